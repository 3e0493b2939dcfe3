// CAPO deletes a machine's volumes by name if it finds the server gone.
import { a } from '../ownership/situation.js';
import { CAPO_SERVER_FINALIZER, machines, serverAndPort } from './objects.js';
import { Teardown, waitingFor } from './teardown.js';

const DISK = { id: 'disk', name: 'web-a-data', description: 'Additional block device for web-a' };
const PRESERVED = { deleteOnTermination: { disk: false } };

/** Of two workers, `web-a` has a data disk. */
async function withDisk(server: object, serverIds: string[], grace = '30s') {
  const teardown = new Teardown({
    objects: machines(['web-a', 'web-b']),
    resources: [
      ...serverAndPort('web-a', server),
      ...serverAndPort('web-b'),
      a('volume', { ...DISK, serverIds }),
    ],
    settings: { grace },
  });
  await teardown.round('inventory');
  return teardown;
}

test.each([
  ['preserved', PRESERVED, ['web-a-vm']],
  ['detached', {}, []],
])('CAPO itself deletes a server whose disk is %s', async (_, server, serverIds) => {
  const teardown = await withDisk(server, serverIds);

  expect(await teardown.settle('workers')).toMatchObject(
    waitingFor({ id: 'team/web-a', ends: 'surely' }),
  );
  expect(teardown.cloud.deleted).toEqual(['web-b-vm', 'web-b-nic']);

  // CAPO still sleeps after its delete.
  teardown.cloud.forget('web-a-vm');
  expect(await teardown.settle('workers')).toMatchObject({ state: 'waiting' });
  expect(teardown.callsTo('nudge')).toEqual([]);
});

test('the time that Nova takes does not count against CAPO', async () => {
  const teardown = await withDisk({ ...PRESERVED, status: 'deleting' }, ['web-a-vm'], '1ms');
  teardown.cloud.forget('web-b-vm');
  teardown.cloud.lingering = ['web-b-nic'];

  expect(await teardown.settle('workers')).toMatchObject({ state: 'waiting' });
  expect(teardown.record.grace).toEqual({});
});

test('a disk that is preserved after the inventory counts too', async () => {
  const teardown = await withDisk({ deleteOnTermination: { disk: true } }, ['web-a-vm']);
  Object.assign(teardown.cloud.resources[0], PRESERVED);

  await teardown.settle('workers');

  expect(teardown.cloud.deleted).not.toContain('web-a-vm');
});

test('a disk that goes with its server does not make us wait', async () => {
  const teardown = await withDisk({ deleteOnTermination: { disk: true } }, ['web-a-vm']);

  await teardown.round('workers');

  expect(teardown.cloud.deleted).toContain('web-a-vm');
});

test("after its grace period, we delete the server and at once remove CAPO's finalizer", async () => {
  const teardown = await withDisk(PRESERVED, ['web-a-vm'], '0s');

  await teardown.settle('workers');

  expect(teardown.cloud.resources.map(({ id }) => id)).toEqual(['disk']);
  expect(teardown.callsTo('release OpenStackServer/web-a')).toEqual([
    `release OpenStackServer/web-a ${CAPO_SERVER_FINALIZER}`,
  ]);
});
