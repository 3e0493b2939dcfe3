// What a teardown does about a server whose objects somebody removed by force.
import { LIVING, machines, NO_MACHINES, serverAndPort } from './objects.js';
import { decisionsIn, Teardown, waitingFor } from './teardown.js';

const withWorker = (metadata = {}, server = {}) =>
  new Teardown({
    objects: machines(['web-a'], metadata),
    resources: serverAndPort('web-a', server),
  });

const UNPROVEN = waitingFor({ cause: 'unproven', ends: 'never', id: 'web-a-vm' });

test.each([
  ['all its objects are gone', {}, NO_MACHINES],
  ['only its Machine is left', {}, { openStackMachines: [], servers: [] }],
  ['its other objects were cut loose from the Machine', LIVING, { machines: [] }],
])('a running server needs a person if %s', async (_, metadata, objects) => {
  const teardown = withWorker(metadata);
  teardown.change(objects);

  const result = await teardown.settle('workers');

  expect(result).toMatchObject(UNPROVEN);
  expect(decisionsIn(result)).toEqual(['delete web-a-vm', 'leave web-a-vm']);
  expect(teardown.calls).toEqual([]);

  teardown.decide('delete', 'web-a-vm');
  await teardown.settle('workers');
  expect(teardown.cloud.deleted).toEqual(['web-a-vm', 'web-a-nic']);
});

test('it goes if CAPO has been asked to delete it', async () => {
  const teardown = withWorker();
  teardown.change({ machines: [] });
  await teardown.settle('workers');

  expect(teardown.cloud.deleted).toEqual(['web-a-vm', 'web-a-nic']);
});

test('nobody is asked about a server that went before its objects', async () => {
  const teardown = withWorker();
  teardown.cloud.forget('web-a-vm');
  teardown.change(NO_MACHINES);

  expect(await teardown.settle('workers')).toMatchObject({ state: 'done' });
});

test('objects that go after the listing stop the delete, and the next listing decides', async () => {
  const teardown = withWorker();
  const list = teardown.cloud.list.bind(teardown.cloud);
  teardown.cloud.list = (kind) => {
    if (kind === 'server') teardown.change(NO_MACHINES);
    return list(kind);
  };

  await expect(teardown.round('workers')).rejects.toThrow('have just gone');
  expect(await teardown.round('workers')).toMatchObject(UNPROVEN);
  expect(teardown.cloud.deleted).toEqual([]);
});
