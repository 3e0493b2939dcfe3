// "Who else uses this?" from a watch must be as safe as from a listing, whatever the watch does.
import { Cache } from '../../clients/kubernetes/cache.js';
import { FleetReader, MIN_OBJECTS } from '../../clients/kubernetes/fleet.js';
import { createLogger } from '../../clients/telemetry/log.js';
import { NO_MEMBERS } from '../../model/kube/objects.js';
import { settingsSchema } from '../../model/settings/settings.js';
import { startControlPlane, type ControlPlane } from '../support/control-plane.js';
import { eventually } from '../support/eventually.js';
import { Kube } from '../../clients/kubernetes/kube.js';
import { startSimulator, type Simulator } from '../support/simulator/index.js';
import { WatchProxy } from '../support/watch-proxy.js';
import { addCrowd } from '../support/world/crowd.js';
import { buildCluster, Project, stripObjects, type TestCluster } from '../support/world/index.js';

let plane: ControlPlane;
let simulator: Simulator;
let project: Project;
let proxy: WatchProxy;
let reader: FleetReader;
let cache: Cache;
let ours: TestCluster;

const build = (name: string) =>
  buildCluster(plane.kube, project, { namespace: name, name, isolated: true });

beforeAll(async () => {
  [plane, simulator] = await Promise.all([startControlPlane(), startSimulator()]);
  project = await Project.open(simulator.clouds.demo);
  await addCrowd(plane.kube, project, MIN_OBJECTS);
  ours = await build('ours');
});
afterAll(() => Promise.all([plane.stop(), simulator.close()]));

beforeEach(async () => {
  proxy = await WatchProxy.open(plane.kube.access);
  const kube = Kube.connect({ kubeconfig: proxy.kubeconfig() });
  cache = new Cache(kube, createLogger('error'), []);
  reader = new FleetReader(kube, cache);
  await cache.start();
  // A first look may still be a listing.
  await eventually('the watches to serve', async () => {
    proxy.reset();
    await ask({ fresh: true });
    return proxy.fleetListings.length === 0;
  });
});
afterEach(() => {
  cache.stop();
  return proxy.close();
});

function ask(query: object) {
  const ofKind = (kind: string) => ours.objects.filter((it) => it.kind === kind);
  return reader.neighboursOf({
    target: ours,
    settings: settingsSchema.parse({}),
    withMachines: true,
    isOurs: ({ namespace }) => namespace === ours.namespace,
    own: {
      cluster: ours.cluster,
      infrastructure: ours.openStackCluster,
      machines: ofKind('Machine'),
      openStackMachines: ofKind('OpenStackMachine'),
      servers: ofKind('OpenStackServer'),
    },
    fresh: true,
    ...query,
  } as any);
}

/** How much of a cluster the answer shows: its network, and the objects that have its server. */
async function seen({ network, controlPlane }: TestCluster, query = {}) {
  const neighbours = await ask(query);
  return [
    neighbours.userOf({ id: network.id, name: network.name })?.inventory.name,
    neighbours.machinesWith(controlPlane.server.id).length,
  ];
}

test('a healthy watch shows a cluster that was made a moment ago, with no listing', async () => {
  const other = await build('healthy');

  expect(await seen(other)).toEqual(['healthy', 3]);
  expect(await seen(ours)).toEqual([undefined, 0]);
  expect(proxy.fleetListings).toEqual([]);
});

test('an answer that need not be fresh follows the watch, and costs no request', async () => {
  const other = await build('unhurried');
  proxy.reset();

  await eventually('the cluster to show', async () => {
    const [name, machines] = await seen(other, { fresh: false });
    return name === 'unhurried' && machines === 3;
  });

  expect(proxy.requests).toEqual([]);
});

test('a watch that lags is waited for', async () => {
  proxy.lag();
  const other = await build('lagging');
  expect(await seen(other, { fresh: false })).toEqual([undefined, 0]);

  proxy.reset();
  const answer = seen(other);
  await eventually(
    'our writes',
    () => proxy.requests.filter((it) => it.startsWith('PATCH')).length >= 5,
    { everyMs: 10 },
  );
  proxy.catchUp();

  expect(await answer).toEqual(['lagging', 3]);
});

test('a watch that never catches up is replaced by a listing', async () => {
  proxy.lag();
  const other = await build('stalled');

  expect(await seen(other)).toEqual(['stalled', 3]);
  expect(proxy.fleetListings).toHaveLength(5);
});

test.each(['drop', 'expire'] as const)(
  'what was missed before a watch had to %s is seen',
  async (end) => {
    const gone = await build(`gone-${end}`);
    expect(await seen(gone)).toEqual([gone.name, 3]);
    proxy.lag();
    const other = await build(end);
    await stripObjects(gone);
    proxy[end]();
    proxy.catchUp();

    // Every answer is right, from the listings at first to the watches that have come back.
    await eventually('the watches to serve again', async () => {
      proxy.reset();
      expect([await seen(other), await seen(gone)]).toEqual([
        [end, 3],
        [undefined, 0],
      ]);
      return proxy.fleetListings.length === 0;
    });
  },
);

test('with no object of our own to write to, it lists', async () => {
  proxy.lag();
  const other = await build('unwritable');
  const vanished = { ...ours.cluster, metadata: { ...ours.cluster.metadata, name: 'vanished' } };

  expect(await seen(other, { own: { ...NO_MEMBERS, cluster: vanished } })).toEqual([
    'unwritable',
    3,
  ]);
});

test("the proof does not make our next write conflict, but another's change still does", async () => {
  const kube = Kube.connect(plane.kube.access);
  const { cluster: built } = await build('writable');
  const cluster: any = await plane.kube.get(built);
  const prove = () => ask({ own: { ...NO_MEMBERS, cluster } });

  await prove();
  await expect(
    kube.patch(cluster, { metadata: { resourceVersion: cluster.metadata.resourceVersion } }),
  ).resolves.toBeDefined();

  await plane.kube.patch(built, { spec: { paused: true } });
  await prove();
  await expect(
    kube.patch(cluster, { metadata: { resourceVersion: cluster.metadata.resourceVersion } }),
  ).rejects.toThrow('has been modified');
});
