// What CAPO deletes by an ID, an address or a name, wherever that is now.
import { capoDeletions } from '../../../model/ownership/capo-deletions.js';
import { INFRASTRUCTURE_FINALIZER } from '../../../model/kube/names.js';
import { infrastructure, machines, serverAndPort } from '../steps/objects.js';
import { a, on } from './situation.js';

const ADDRESS = '198.18.0.9';
const moved = a('floating-ip', { address: ADDRESS, portId: 'their-nic' });
const disk = a('volume', { name: 'web-a-data', description: 'Additional block device for web-a' });

test.each([
  [true, "a machine's port on another server", a('port', { id: 'web-a-nic', ...on('theirs') }), {}],
  [false, 'another port on that server', a('port', on('theirs')), {}],
  [true, "the bastion's address on another port", moved, {}],
  [false, 'the same, if the spec names it', moved, { spec: { bastion: { floatingIP: ADDRESS } } }],
  [false, 'another address on that port', { ...moved, address: '198.18.0.10' }, {}],
  [true, 'the disk of a machine whose server is gone', disk, {}],
  [false, 'the same, once it is renamed', { ...disk, name: 'saved' }, {}],
  [false, 'the detached disk of a server that runs', disk, { listed: serverAndPort('web-a') }],
])('%s for %s', (expected, _, resource, { spec = {}, listed = [] }) => {
  const objects = {
    ...machines(['web-a']),
    infrastructure: infrastructure({ finalizers: [INFRASTRUCTURE_FINALIZER] }, spec, {
      bastion: { floatingIP: ADDRESS },
    }),
  };

  expect(capoDeletions(objects, listed, [])(resource) !== undefined).toBe(expected);
});
