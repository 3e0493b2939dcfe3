import { a, neighbour } from '../ownership/situation.js';
import { csiVolume, strangersPort } from './objects.js';
import { Teardown, waitingFor } from './teardown.js';

const VOLUME = csiVolume('data');
const SNAPSHOT = a('snapshot', {
  id: 'copy',
  name: 'snapshot-1',
  status: 'available',
  volumeId: 'data',
  metadata: VOLUME.metadata,
});

const deleting = (resources, more = {}) =>
  new Teardown({ resources, settings: { volumes: 'delete' }, ...more });

test('a volume is deleted only after its snapshot has gone', async () => {
  const teardown = deleting([VOLUME, SNAPSHOT]);
  await teardown.round('volumes');
  expect(teardown.cloud.deleted).toEqual(['copy']);

  expect(await teardown.settle('volumes')).toMatchObject({ state: 'done' });
  expect(teardown.cloud.deleted).toEqual(['copy', 'data']);
});

test.each([
  ['by default', VOLUME, { settings: {} }, 'kept'],
  ["on a stranger's server", csiVolume('data', 'web', { serverIds: ['their-vm'] }), {}, 'kept'],
  [
    'if another cluster has the same name',
    VOLUME,
    { neighbours: [neighbour('other/web')] },
    'unproven',
  ],
  [
    "with another cluster's name",
    csiVolume('data', 'shop'),
    { neighbours: [neighbour('team/shop')] },
    undefined,
  ],
])('a volume stays %s', async (_, volume, more, verdict) => {
  const teardown = deleting([volume, strangersPort()], more);

  expect(await teardown.settle('volumes')).toMatchObject({ state: 'done' });
  expect(teardown.cloud.deleted).toEqual([]);
  expect(teardown.finding('data')?.verdict).toBe(verdict);
});

test('--delete approves one unproven volume, and no other', async () => {
  const teardown = deleting([VOLUME, csiVolume('logs')], { neighbours: [neighbour('other/web')] });
  teardown.decide('delete', 'logs');
  await teardown.settle('volumes');

  expect(teardown.cloud.deleted).toEqual(['logs']);
});

test("somebody else's snapshot stays with its volume, and does not block", async () => {
  const teardown = deleting([VOLUME, { ...SNAPSHOT, description: '', metadata: {} }]);

  expect(await teardown.settle('volumes')).toMatchObject({ state: 'done' });
  expect(teardown.cloud.deleted).toEqual([]);
  expect(teardown.finding('data').verdict).toBe('kept');
});

test('a backup is never deleted', async () => {
  const teardown = deleting([VOLUME, { ...SNAPSHOT, kind: 'backup' }]);
  await teardown.round('inventory');
  await teardown.settle('volumes');

  expect(teardown.cloud.deleted).toEqual(['data']);
});

test.each([
  ['detaching', 'maybe'],
  ['error_deleting', 'never'],
])('a volume that is %s is waited for, which ends: %s', async (status, ends) => {
  const teardown = deleting([{ ...VOLUME, status }]);

  expect(await teardown.settle('volumes')).toMatchObject(
    waitingFor({ cause: 'stuck', ends, id: 'data' }),
  );
  expect(teardown.cloud.deleted).toEqual([]);
});

test('with no Cinder in the catalog, the step is skipped', async () => {
  const teardown = deleting([]);
  teardown.cloud.missingServices = ['volume'];

  expect(await teardown.round('volumes')).toMatchObject({ state: 'skipped' });
});
