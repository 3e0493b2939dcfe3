// Between a verdict and its DELETE, something changes. The real rounds and gate run on in-memory clients.
import { jest } from '@jest/globals';
import { progressOf } from '../../activities/run-step.js';
import { KubeError } from '../../clients/kubernetes/errors.js';
import { documentOf } from '../../model/teardown/document.js';
import { pass } from '../in-memory/worker.js';
import { object } from './ownership/objects.js';
import { csiVolume, machines, serverAndPort } from './steps/objects.js';
import { TARGET, Teardown } from './steps/teardown.js';

const AT_ONCE = 16;
const NAMES = Array.from({ length: 40 }, (_, index) => `web-${index}`);
const CLUSTER = object('Cluster', 'web');

const withMachines = (names = NAMES) =>
  new Teardown({
    objects: machines(names),
    resources: names.flatMap((name) => serverAndPort(name)),
  });

const withVolume = (more = {}) =>
  new Teardown({ resources: [csiVolume('data')], settings: { volumes: 'delete' }, ...more });

const isCloud = (method, kind) => (call) =>
  call.to === 'cloud' && call.method === method && call.kind === kind;

/** True for the nth call that passes the test. */
const nth = (n, test) => (call) => test(call) && --n === 0;

const sentIds = ({ record }) =>
  Object.keys(record.deletesSent)
    .filter((id) => /-(vm|nic)$/.test(id))
    .sort();

afterEach(() => jest.useRealTimers());

describe('a change that arrives while the first batch is under way', () => {
  const annotate =
    (key, value) =>
    ({ worker }) =>
      worker.api.patch(CLUSTER, { metadata: { annotations: { [key]: value } } });

  test.each([
    ['cancel', ({ worker }) => worker.decide(TARGET, 'cancel'), 'stopped'],
    [
      'spec.paused',
      ({ worker }) => worker.api.patch(CLUSTER, { spec: { paused: true } }),
      'paused',
    ],
    ['the paused annotation', annotate('cluster.x-k8s.io/paused', ''), 'paused'],
    ['ignore', annotate('capo-teardown.io/ignore', 'true'), 'paused'],
    ['protect', annotate('capo-teardown.io/protect', 'true'), 'blocked'],
    ['a move', annotate('clusterctl.cluster.x-k8s.io/delete-for-move', ''), 'stopped'],
  ])('%s lets no second batch go, and the record has the first', async (_, change, state) => {
    const teardown = withMachines();
    teardown.worker.calls.once(isCloud('DELETE', 'server'), () => change(teardown));

    expect(await teardown.run()).toMatchObject({ state });
    expect(teardown.cloud.deleted).toHaveLength(AT_ONCE);
    expect(sentIds(teardown)).toEqual(teardown.cloud.deleted.toSorted());
    const shown = documentOf(teardown.record).resources.filter((it) => it.deleteSentAt);
    expect(shown.map(({ id }) => id).sort()).toEqual(teardown.cloud.deleted.toSorted());
  });

  test('--leave saves a server of a later batch', async () => {
    const teardown = withMachines();
    teardown.worker.calls.once(isCloud('DELETE', 'server'), () =>
      teardown.worker.decide(TARGET, 'leave', 'web-39-vm'),
    );

    expect(await teardown.run()).toMatchObject({ state: 'leftovers' });
    expect(teardown.cloud.resources.map(({ id }) => id)).toEqual(['web-39-vm', 'web-39-nic']);
  });

  test('a delete that is held up until `cancel` has returned is not sent, nor recorded', async () => {
    const teardown = withMachines();
    teardown.worker.calls.once(isCloud('DELETE', 'server'), async () => {
      await teardown.worker.decide(TARGET, 'cancel');
      pass(1250);
    });

    expect(await teardown.run()).toMatchObject({ state: 'stopped' });
    expect(teardown.cloud.deleted).toEqual([]);
    expect(sentIds(teardown)).toEqual([]);
  });
});

test("a large cluster's batch is larger, and still ends with its permit", async () => {
  const teardown = withMachines(Array.from({ length: 320 }, (_, index) => `web-${index}`));
  let batch;
  teardown.worker.calls.once(nth(2 * AT_ONCE + 1, isCloud('DELETE', 'server')), async () => {
    await teardown.worker.decide(TARGET, 'cancel');
    batch = sentIds({ record: await teardown.worker.record(TARGET) });
    pass(1250);
  });

  expect(await teardown.run()).toMatchObject({ state: 'stopped' });
  expect(batch).toHaveLength(40);
  expect(teardown.cloud.deleted.length).toBeLessThanOrEqual(2 * AT_ONCE);
  expect(sentIds(teardown)).toEqual(teardown.cloud.deleted.toSorted());
});

test('a delete whose permit has run out does not count as one that failed', async () => {
  const teardown = new Teardown({
    objects: machines(['web-a']),
    resources: serverAndPort('web-a', { status: 'ERROR' }),
  });
  teardown.worker.calls.once(isCloud('DELETE', 'server'), () => pass(1250));

  expect(await teardown.run()).toMatchObject({ state: 'clean' });
  expect(teardown.finding('web-a-vm').deleteFailed).toBeUndefined();
  expect(sentIds(teardown)).toEqual(['web-a-nic', 'web-a-vm']);
});

test('a delete is on record before it is sent, in case the worker dies', async () => {
  const teardown = withVolume();
  let onRecord;
  teardown.worker.calls.once(isCloud('DELETE', 'volume'), async () => {
    onRecord = (await teardown.worker.record(TARGET)).deletesSent;
  });
  await teardown.run();

  expect(onRecord).toEqual({ data: expect.any(String) });
});

test("a living cluster's server stays although the wall clock steps back", async () => {
  jest.useFakeTimers({
    doNotFake: ['performance', 'nextTick', 'queueMicrotask', 'setTimeout', 'setImmediate'],
  });
  const teardown = withMachines(['web-a']);
  // The inventory has just read the other clusters.
  teardown.worker.calls.once(nth(2, isCloud('LIST', 'server')), () => {
    jest.setSystemTime(Date.now() - 300_000);
    const [server] = machines(['web-a'], {
      namespace: 'heir',
      uid: 'its',
      deletionTimestamp: undefined,
    }).servers;
    teardown.worker.api.put(server);
  });
  await teardown.run();

  expect(teardown.cloud.deleted).toEqual([]);
  expect(teardown.finding('web-a-vm')).toMatchObject({ verdict: 'kept' });
});

// The step lists the volumes, and then again with the ports.
test.each([2, 3])(
  'a Cluster of the same name that appears before listing %i keeps the volume',
  async (n) => {
    const teardown = withVolume();
    teardown.worker.calls.once(nth(n, isCloud('LIST', 'volume')), () =>
      teardown.worker.api.put(object('Cluster', 'web', { namespace: 'other', uid: 'namesake' })),
    );

    expect(await teardown.run()).toMatchObject({ state: 'leftovers' });
    expect(teardown.cloud.deleted).toEqual([]);
  },
);

test('a policy that changes after the listing counts', async () => {
  const teardown = withVolume();
  const { worker } = teardown;
  worker.calls.once(nth(3, isCloud('LIST', 'volume')), () => {
    worker.settings = { ...worker.settings, volumes: 'keep' };
  });

  expect(await teardown.run()).toMatchObject({ state: 'clean' });
  expect(teardown.cloud.deleted).toEqual([]);
});

test('a teardown finishes although every listing of Kubernetes takes seconds', async () => {
  const teardown = withMachines(['web-a']);
  teardown.worker.calls.onCall = ({ to, method }) =>
    to === 'kubernetes' && method === 'LIST' && pass(3000);
  await teardown.store();

  expect(await teardown.worker.run(TARGET, { inTurn: true })).toMatchObject({ state: 'clean' });
});

test('the progress counts each kind', async () => {
  const teardown = withMachines(NAMES.slice(0, 3));
  teardown.cloud.lingering = ['web-0-vm'];
  await teardown.round('inventory');
  await teardown.settle('workers');

  expect(progressOf(teardown.record, 'workers')).toBe('2 of 3 servers gone, 2 of 3 ports gone');
});

describe('a decision after the end touches only what it names', () => {
  const SECRET = object('Secret', 'cloud');

  /** Two volumes are unproven, and an operator has left a port. */
  async function withLeftovers() {
    const teardown = new Teardown({
      resources: [csiVolume('data'), csiVolume('logs'), ...serverAndPort('web-a')],
      objects: machines(['web-a']),
      settings: { volumes: 'delete', credentials: 'delete' },
    });
    teardown.worker.api.put(object('Cluster', 'web', { namespace: 'other', uid: 'namesake' }));
    teardown.decide('leave', 'web-a-nic');
    expect(await teardown.run()).toMatchObject({ state: 'leftovers' });
    teardown.cloud.deleted.length = 0;
    return teardown;
  }

  test('approving the leftovers, one by one, never takes a new Secret of the same name', async () => {
    const teardown = await withLeftovers();
    const { api } = teardown.worker;
    api.remove(SECRET);
    teardown.worker.addCredentials('team');

    for (const [id, state] of [
      ['data', 'leftovers'],
      ['web-a-nic', 'leftovers'],
      ['logs', 'clean'],
    ]) {
      teardown.decide('delete', id);
      expect(await teardown.run()).toMatchObject({ state });
      expect(teardown.cloud.deleted.splice(0)).toEqual([id]);
    }
    expect(api.find(SECRET)).toBeDefined();
  });

  test('a leftover whose doubt has gone since stays a leftover', async () => {
    const teardown = await withLeftovers();
    teardown.worker.api.remove(object('Cluster', 'web', { namespace: 'other' }));
    teardown.decide('delete', 'data');
    await teardown.run();

    expect(teardown.cloud.deleted).toEqual(['data']);
    expect(teardown.finding('logs')).toMatchObject({ verdict: 'unproven' });
  });

  test.each([
    ['the same Secret is deleted', false],
    ['a new Secret of that name stays', true],
  ])('when a Secret that was left is tried again, %s', async (_, isNew) => {
    const teardown = new Teardown({ settings: { credentials: 'delete' } });
    const { api, kube } = teardown.worker;
    jest.spyOn(kube, 'deleteObject').mockRejectedValueOnce(new KubeError(403, 'forbidden'));
    expect(await teardown.run()).toMatchObject({ state: 'leftovers' });
    if (isNew) teardown.worker.addCredentials('team');
    teardown.decide('retry');

    expect(await teardown.run()).toMatchObject({ state: 'clean' });
    expect(api.find(SECRET) !== undefined).toBe(isNew);
  });
});
