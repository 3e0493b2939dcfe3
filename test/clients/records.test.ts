// The record's ConfigMap, on a real API server.
import { SharedRecord } from '../../activities/runner/shared-record.js';
import { Kube } from '../../clients/kubernetes/kube.js';
import { PastTeardownReader } from '../../records/past-teardowns.js';
import { Records } from '../../records/store.js';
import { newRecord } from '../../model/teardown/progress.js';
import { eventually } from '../support/eventually.js';
import { unique } from '../support/scene.js';
import { sharedServers } from '../support/shared-servers.js';
import { WatchProxy } from '../support/watch-proxy.js';

let proxy: WatchProxy;
beforeAll(async () => void (proxy = await WatchProxy.open(sharedServers().kube.access)));
afterAll(() => proxy.close());

function store() {
  const kube = Kube.connect({ kubeconfig: proxy.kubeconfig() });
  const records = new Records(kube, unique('records'));
  const open = (name: string, fields: object = {}) =>
    records.open({
      ...newRecord({ namespace: 'team', name, uid: name }, new Date().toISOString()),
      ...fields,
    });
  return { kube, records, open };
}

const note = (text: string) => (draft: { notes: string[] }) => void draft.notes.push(text);

test('steps that share a record write once each, and lose nothing that others wrote', async () => {
  const { records, open } = store();
  await open('shop');
  const shared = new SharedRecord();
  const read = async () => ({ records, stored: (await records.get('shop'))! });
  const [workers, bastion] = await Promise.all([shared.open(read), shared.open(read)]);

  proxy.reset();
  await Promise.all([workers.update(note('workers')), bastion.update(note('bastion'))]);
  expect(proxy.requests).toHaveLength(2);

  await records.update((await read()).stored, note('operator'));
  await workers.update(note('last'));
  expect((await records.get('shop'))!.record.notes).toEqual([
    'workers',
    'bastion',
    'operator',
    'last',
  ]);
});

test('a cached listing selects the same records', async () => {
  const { records, open } = store();
  await Promise.all([open('shop', { state: 'blocked' }), open('blog', { state: 'clean' })]);
  const names = async (filter: object) =>
    (await records.list({ ...filter, cached: true })).map(({ record }) => record.cluster);

  await eventually('the cache', async () => (await names({})).length === 2);
  expect(await names({ states: ['blocked'] })).toEqual(['team/shop']);
  expect(await names({ name: 'blog' })).toEqual(['team/blog']);
});

test('a clean teardown is read again only if it left something in place', async () => {
  const { kube, records, open } = store();
  const volume = {
    kind: 'volume',
    id: 'v',
    name: 'data',
    place: 'p/r',
    verdict: 'kept',
    reason: 'Retain',
    deleted: false,
  };
  await open('empty', { state: 'clean' });
  await open('keeper', { state: 'clean', resources: [volume] });

  proxy.reset();
  const past = await new PastTeardownReader(kube, records.namespace).besides('other');

  expect([...past.keys()]).toEqual(['v']);
  expect(proxy.requests.join()).not.toContain('teardown-empty');
});

test('a write does not get the whole record sent back', async () => {
  const { records, open } = store();
  const long = 'x'.repeat(100_000);
  const stored = await open('shop');

  proxy.reset();
  await records.update(stored, note(long));
  expect(proxy.bytes).toBeLessThan(5000);
  expect((await records.get('shop'))!.record.notes).toEqual([long]);
});
