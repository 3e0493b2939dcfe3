// What is read must not grow with the records, and what they keep must stay safe all the same.
import { newRecord } from '../../model/teardown/progress.js';
import { RecordIndexer, SETTLED_MS } from '../../records/resource-index.js';
import { storedFormOf } from '../../records/upgrade.js';
import { expireRecords } from '../../starter/retention.js';
import { pass } from '../in-memory/worker.js';
import { HOME } from './ownership/situation.js';
import { csiVolume } from './steps/objects.js';
import { Teardown } from './steps/teardown.js';

const DAY = 86_400_000;
const ago = (milliseconds) => new Date(Date.now() - milliseconds).toISOString();
const kept = (id, fields = {}) => ({
  ...{ kind: 'volume', id, name: id, place: HOME, verdict: 'kept', reason: 'r', deleted: false },
  claim: { evidence: 'e', proven: true },
  answers: { made: { answer: 'yes', evidence: 'e' }, keptBy: 'r' },
  ...fields,
});

/** A record with the labels that release 0.6.0 gave it. */
function addOldRecord({ worker }, name, resources, fields = {}) {
  const record = {
    ...newRecord({ namespace: 'team', name, uid: name }, ago(9 * DAY)),
    ...{ state: 'clean', finishedAt: ago(9 * DAY), resources, ...fields },
  };
  const labels = {
    'capo-teardown.io/record': 'cluster',
    'capo-teardown.io/cluster-namespace': 'team',
    'capo-teardown.io/cluster-name': name,
    'capo-teardown.io/state': record.state,
  };
  return worker.api.put({
    kind: 'ConfigMap',
    metadata: { namespace: 'capo-teardown', name: `teardown-${name}`, labels },
    data: { 'record.json': JSON.stringify(storedFormOf(record as any)) },
  });
}

async function index({ worker }) {
  const indexer = new RecordIndexer(worker.kube, 'capo-teardown');
  await indexer.run();
  pass(SETTLED_MS);
  await indexer.run();
}

async function beside(amount: number) {
  const resources = [csiVolume('own'), csiVolume('kept-3')];
  const teardown = new Teardown({ resources, settings: { volumes: 'delete' } });
  for (let n = 0; n < amount; n++) addOldRecord(teardown, `old-${n}`, [kept(`kept-${n}`)]);
  await index(teardown);
  return teardown;
}

async function bytesReadBy({ worker: { api } }, work) {
  const send = api.send;
  let bytes = 0;
  api.send = async function (...request) {
    const reply = await send.apply(this, request);
    bytes += JSON.stringify(reply ?? '').length;
    return reply;
  };
  await work();
  api.send = send;
  return bytes;
}

const recordsOf = ({ worker }) =>
  Object.assign(Object.create(worker.records), { kube: worker.kube });

test.each([
  ['a teardown', (teardown) => teardown.run()],
  [
    'the newest record of a name',
    (it) => recordsOf(it).newest({ namespace: 'team', name: 'old-3' }),
  ],
  ['the last minute', (it) => recordsOf(it).list({ since: Date.now() - 60_000 })],
  ['the time before them', (it) => recordsOf(it).list({ until: Date.now() - 10 * DAY })],
  ['what is left in another project', (it) => recordsOf(it).list({ leftIn: 'blog' })],
])('%s reads no more beside 500 records than beside 5', async (_, work) => {
  const bytes: number[] = [];
  for (const amount of [5, 500]) {
    const teardown = await beside(amount);
    bytes.push(await bytesReadBy(teardown, () => work(teardown)));
  }

  expect(bytes[1]).toBeLessThan(bytes[0] * 1.05 + 10);
});

test('a period has the records of an earlier release, with and without the new labels', async () => {
  const teardown = await beside(2);
  addOldRecord(teardown, 'unlabelled', [kept('v')]);
  addOldRecord(teardown, 'earlier', [], { startedAt: ago(20 * DAY), finishedAt: ago(20 * DAY) });
  const period = { since: Date.now() - 10 * DAY, until: Date.now() - 8 * DAY, leftIn: 'shop' };

  const found = await teardown.worker.records.list(period);

  expect(found.map(({ record }) => record.uid).sort()).toEqual(['old-0', 'old-1', 'unlabelled']);
});

describe('what an earlier teardown kept stays', () => {
  const deleting = (...ids) =>
    new Teardown({ resources: ids.map((id) => csiVolume(id)), settings: { volumes: 'delete' } });

  test('once its record is indexed', async () => {
    const teardown = await beside(5);
    await teardown.run();

    expect(teardown.cloud.deleted).toEqual(['own']);
  });

  test.each([
    ['merely listed it', [kept('data', { claim: { evidence: 'e', proven: false } })]],
    ['lists too much for labels', [...Array(1001).keys(), 'data'].map((id) => kept(String(id)))],
  ])('if its record %s', async (_, resources) => {
    const teardown = deleting('data', 'own');
    addOldRecord(teardown, 'old', resources);
    await index(teardown);
    await teardown.run();

    expect(teardown.cloud.deleted).toEqual(['own']);
  });

  test('among more resources than are asked for one by one', async () => {
    const teardown = deleting();
    addOldRecord(teardown, 'old', [kept('7')]);
    await index(teardown);
    const ids = [...Array(300).keys()].map(String);

    expect([
      ...(await teardown.worker.dependencies.pastTeardowns.besides('web', ids)).keys(),
    ]).toEqual(['7']);
  });

  test('if its record is written and indexed after the worker first asked', async () => {
    const teardown = deleting();
    const { api, kube, dependencies } = teardown.worker;
    const isKnown = async () =>
      (await dependencies.pastTeardowns.besides('web', ['data'])).has('data');
    const indexer = new RecordIndexer(kube, 'capo-teardown');
    expect(await isKnown()).toBe(false);

    const object = addOldRecord(teardown, 'old', [kept('data')]);
    for (let step = 0; step < 6; step++) {
      await indexer.run();
      expect(await isKnown()).toBe(true);
      pass(SETTLED_MS / 4);
    }
    expect(api.find(object).metadata.labels['capo-teardown.io/left']).toBe('indexed');
  });

  test('if its record gains it after it was indexed', async () => {
    const teardown = deleting('data', 'own');
    const { records } = teardown.worker;
    addOldRecord(teardown, 'old', [kept('other')]);
    await index(teardown);
    await records.update(
      (await records.get('old'))!,
      (it) => void it.resources.push(kept('data') as any),
    );
    await teardown.run();

    expect(teardown.cloud.deleted).toEqual(['own']);
  });
});

test("a tenant's reports expire with their record, and not before", async () => {
  const teardown = new Teardown({ resources: [csiVolume('data')] });
  const { api, records, dependencies } = teardown.worker;
  await teardown.run();
  teardown.decide('delete', 'data');
  await teardown.run();
  api.put({ kind: 'ConfigMap', metadata: { namespace: 'team', name: 'teardown-report-web-9' } });
  const names = () =>
    api
      .all('ConfigMap')
      .map(({ metadata }) => metadata.name)
      .sort();
  const expire = () =>
    expireRecords({ records, log: dependencies.log, settings: { recordRetention: DAY } } as any);
  const change = async (edit) => records.update((await records.get('web'))!, edit);

  await change((it) => void (it.startedAt = it.finishedAt = ago(2 * DAY)));
  await expire();
  expect(names()).toHaveLength(4);

  await change((it) => void (it.followUps[0].finishedAt = ago(2 * DAY)));
  await expire();
  expect(names()).toEqual(['teardown-report-web-9']);
});

test.each([
  [10, 8, ['old']],
  [7, 5, []],
  [4, 2, ['old']],
])(
  'from %i to %i days ago, a teardown or its follow-up was under way: %j',
  async (from, to, uids) => {
    const teardown = await beside(0);
    const followUp = {
      by: 'a',
      startedAt: ago(3 * DAY),
      finishedAt: ago(3 * DAY),
      stateBefore: 'clean',
      deleted: [],
    };
    addOldRecord(teardown, 'old', [], { followUps: [followUp] });

    const found = await teardown.worker.records.list({
      since: Date.now() - from * DAY,
      until: Date.now() - to * DAY,
    });

    expect(found.map(({ record }) => record.uid)).toEqual(uids);
  },
);
