import { LIMITS } from '../../../model/settings/limits.js';
import { machine } from '../ownership/situation.js';
import { cloudError, csiVolume, LIVING, machines, serverAndPort } from './objects.js';
import { Teardown, waitingFor } from './teardown.js';

const withOneMachine = () =>
  new Teardown({
    objects: machines(['web-a'], LIVING),
    resources: [...serverAndPort('web-a'), ...serverAndPort('shop-a'), csiVolume('data')],
  });

const verdictsOf = ({ record }) =>
  Object.fromEntries(record.resources.map(({ id, verdict }) => [id, verdict]));
const VERDICTS = { 'web-a-vm': 'owned', 'web-a-nic': 'owned', data: 'kept' };

test('it records a verdict on what is tied to the cluster, and changes nothing', async () => {
  const teardown = withOneMachine();

  expect(await teardown.round('inventory')).toMatchObject({ state: 'done' });
  expect(verdictsOf(teardown)).toEqual(VERDICTS);
  expect(teardown.record.notes).toEqual([]);
  expect(teardown.calls).toEqual([]);
});

test.each(['load-balancer', 'stack', 'share', 'backup'])(
  'it goes on if the kind %s cannot be listed',
  async (kind) => {
    const teardown = withOneMachine();
    teardown.cloud.errors[kind] = cloudError(503);

    expect(await teardown.round('inventory')).toMatchObject({ state: 'done' });
    expect(verdictsOf(teardown)).toEqual(VERDICTS);
  },
);

// Deleting the machines would erase the evidence about these.
test.each(['server', 'port', 'volume', 'floating-ip'])(
  'it fails if the kind %s cannot be listed',
  async (kind) => {
    const teardown = withOneMachine();
    teardown.cloud.errors[kind] = cloudError(503);

    await expect(teardown.round('inventory')).rejects.toBe(teardown.cloud.errors[kind]);
  },
);

test('a cluster with too many machines is blocked before anything is listed', async () => {
  const teardown = withOneMachine();
  teardown.record.inventory.machines = Array.from({ length: LIMITS.machines }, (_, n) =>
    machine({ name: `web-${n}` }),
  );
  const result = await teardown.round('inventory');

  expect(result).toMatchObject(waitingFor({ cause: 'limit', ends: 'never', id: 'team/web' }));
  expect(result.waits[0].remedies.map(({ command }) => command)).toEqual([
    ['capo-teardown', 'cancel', 'team/web'],
    ['capo-teardown', 'unguard', 'team/web'],
  ]);
  expect(teardown.record.resources).toEqual([]);
});
