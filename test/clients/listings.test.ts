// Many clusters must not cost many listings.
import { jest } from '@jest/globals';
import { KINDS } from '../../clients/kubernetes/discovery.js';
import { FleetReader } from '../../clients/kubernetes/fleet.js';
import { Kube } from '../../clients/kubernetes/kube.js';
import { SharedLists } from '../../clients/kubernetes/shared-lists.js';
import { MOST_NARROW_LISTINGS } from '../../clients/kubernetes/snapshot.js';
import { settingsSchema } from '../../model/settings.js';
import { emptySubject, recordedIdsOf } from '../../model/subject.js';
import { unique } from '../support/scene.js';
import { sharedServers } from '../support/shared-servers.js';
import { startSimulator, type Simulator } from '../support/simulator/index.js';
import { buildCluster, Project, stripObjects, type TestCluster } from '../support/world/index.js';

const SETTINGS = settingsSchema.parse({});

let simulator: Simulator;
const built: TestCluster[] = [];
beforeAll(async () => (simulator = await startSimulator()));
afterAll(() => Promise.all([simulator.close(), ...built.map((cluster) => stripObjects(cluster))]));

async function build(namespace: string, name: string) {
  const project = await Project.open(simulator.clouds.demo);
  const cluster = await buildCluster(sharedServers().kube, project, {
    namespace,
    name,
    isolated: true,
    controlPlaneKind: 'KubeadmControlPlane',
  });
  built.push(cluster);
  return cluster;
}

function watchedKube() {
  const kube = Kube.connect({ kubeconfig: sharedServers().kube.access.kubeconfig });
  const send = jest.spyOn(kube.transport, 'send');
  return {
    kube,
    callsTo: (plural: string) =>
      send.mock.calls.filter(([path]) => path.split('/').includes(plural)),
  };
}

test('teardowns in one namespace share a listing, and each gets only its own objects', async () => {
  const namespace = unique('shared');
  const clusters = [await build(namespace, 'a'), await build(namespace, 'b')];
  const { kube, callsTo } = watchedKube();
  const lists = new SharedLists(kube);
  const machinesOf = async ({ name }: { name: string }) =>
    (await lists.list(KINDS.machine, namespace, `cluster.x-k8s.io/cluster-name=${name}`)).map(
      ({ metadata }) => metadata.name,
    );

  expect(await Promise.all([...clusters, { name: 'c' }].map(machinesOf))).toEqual([
    ...clusters.map(({ controlPlane }) => [controlPlane.name]),
    [],
  ]);
  expect(callsTo('machines')).toHaveLength(1);

  const late = await build(namespace, 'c');
  expect(await machinesOf(late)).toEqual([late.controlPlane.name]);
});

/** Builds clusters in namespaces of their own, and reads them as the twins of one with their endpoint. */
async function readTwins(amount: number) {
  const host = `${unique('api')}.example.com`;
  const twins = await Promise.all(
    Array.from({ length: amount }, async () => {
      const twin = await build(unique('team'), unique('twin'));
      await twin.kube.patch(twin.cluster, { spec: { controlPlaneEndpoint: { host } } });
      return twin;
    }),
  );
  const { kube, callsTo } = watchedKube();
  const target = { namespace: 'default', name: 'ours', uid: 'ours' };
  const subject = { ...emptySubject(target), floatingAddresses: [host] };

  const { all } = await new FleetReader(kube).neighboursOf(target, subject, SETTINGS, 0);

  const servers = all.flatMap((each) => recordedIdsOf(each.subject, 'server'));
  expect(servers.sort()).toEqual(twins.map(({ controlPlane }) => controlPlane.server.id).sort());
  // A twin's control plane may be of a kind that we have no right to read.
  expect(callsTo('kubeadmcontrolplanes')).toEqual([]);
  const calls = callsTo('openstackservers');
  const scans = calls.filter(([path]) => !path.includes('/namespaces/'));
  return { calls: calls.length, scans: scans.length };
}

test("a few twins' machines are read without a scan of all namespaces", async () => {
  expect(await readTwins(3)).toEqual({ calls: 3, scans: 0 });
});

test('one scan serves many twins, whatever their names', async () => {
  expect(await readTwins(MOST_NARROW_LISTINGS + 3)).toEqual({
    calls: MOST_NARROW_LISTINGS + 1,
    scans: 1,
  });
});

test('a crowd of teardowns shares one listing of the fleet, and the next is as fresh as asked', async () => {
  const { kube, callsTo } = watchedKube();
  const reader = new FleetReader(kube);
  const target = { namespace: 'default', name: 'ours', uid: 'ours' };
  const crowd = () => {
    const now = Date.now();
    const read = async () => {
      const { all } = await reader.neighboursOf(target, emptySubject(target), SETTINGS, now);
      return all.map(({ uid }) => uid);
    };
    return Promise.all(Array.from({ length: 10 }, read));
  };

  await crowd();
  const late = await build(unique('late'), 'newcomer');

  for (const uids of await crowd()) expect(uids).toContain(late.uid);
  expect(callsTo('clusters')).toHaveLength(2);
});
