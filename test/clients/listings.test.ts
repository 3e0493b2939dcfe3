// Many clusters must not cost many listings.
import { jest } from '@jest/globals';
import { KINDS } from '../../clients/kubernetes/discovery.js';
import { FleetReader } from '../../clients/kubernetes/fleet.js';
import { Kube } from '../../clients/kubernetes/kube.js';
import { SharedLists } from '../../clients/kubernetes/shared-lists.js';
import { settingsSchema } from '../../model/settings.js';
import { emptySubject, recordedIdsOf } from '../../model/subject.js';
import { unique } from '../support/scene.js';
import { sharedServers } from '../support/shared-servers.js';
import { startSimulator, type Simulator } from '../support/simulator/index.js';
import { buildCluster, Project, stripObjects, type TestCluster } from '../support/world/index.js';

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

test("one listing tells the servers of all of a cluster's namesakes", async () => {
  const name = unique('main');
  const namesakes = await Promise.all([1, 2, 3].map(() => build(unique('team'), name)));
  const { kube, callsTo } = watchedKube();
  const target = { namespace: 'default', name, uid: 'ours' };

  const { all } = await new FleetReader(kube).neighboursOf(
    target,
    emptySubject(target),
    settingsSchema.parse({}),
    0,
  );

  const servers = all.flatMap(({ subject }) => recordedIdsOf(subject, 'server'));
  expect(servers.sort()).toEqual(
    namesakes.map(({ controlPlane }) => controlPlane.server.id).sort(),
  );
  expect(callsTo('machines')).toHaveLength(1);
  expect(callsTo('openstackservers')).toHaveLength(1);
});

test('a crowd of teardowns shares one listing of the fleet, and the next is as fresh as asked', async () => {
  const { kube, callsTo } = watchedKube();
  const reader = new FleetReader(kube);
  const target = { namespace: 'default', name: 'ours', uid: 'ours' };
  const crowd = () => {
    const now = Date.now();
    const read = async () => {
      const settings = settingsSchema.parse({});
      const { all } = await reader.neighboursOf(target, emptySubject(target), settings, now);
      return all.map(({ uid }) => uid);
    };
    return Promise.all(Array.from({ length: 10 }, read));
  };

  await crowd();
  const late = await build(unique('late'), 'newcomer');

  for (const uids of await crowd()) expect(uids).toContain(late.uid);
  expect(callsTo('clusters')).toHaveLength(2);
});
