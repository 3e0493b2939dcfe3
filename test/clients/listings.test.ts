// Many clusters must not cost many listings.
import { jest } from '@jest/globals';
import { KINDS } from '../../clients/kubernetes/discovery.js';
import { FleetReader } from '../../clients/kubernetes/fleet.js';
import { Kube } from '../../clients/kubernetes/kube.js';
import { SharedLists } from '../../clients/kubernetes/shared-lists.js';
import { NO_MEMBERS } from '../../model/kube/objects.js';
import { settingsSchema } from '../../model/settings/settings.js';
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

const query = (name: string, more = {}) => ({
  target: { namespace: 'default', name, uid: 'ours' },
  settings: SETTINGS,
  fresh: false,
  withMachines: false,
  own: NO_MEMBERS,
  isOurs: () => false,
  ...more,
});

test("the fleet's machines are read only when they are asked for, in one scan", async () => {
  const others = [await build(unique('team'), 'a'), await build(unique('team'), 'b')];
  const { kube, callsTo } = watchedKube();
  const reader = new FleetReader(kube);

  await reader.neighboursOf(query('ours'));
  expect(callsTo('openstackservers')).toEqual([]);

  const neighbours = await reader.neighboursOf(query('ours', { withMachines: true }));
  for (const { controlPlane } of others) {
    const kinds = neighbours.machinesWith(controlPlane.server.id).map(({ kind }) => kind);
    expect(kinds).toEqual(['Machine', 'OpenStackMachine', 'OpenStackServer']);
  }
  expect(callsTo('openstackservers')).toHaveLength(1);
  // Another cluster's control plane may be of a kind that we have no right to read.
  expect(callsTo('kubeadmcontrolplanes')).toEqual([]);
});

test('they are also read when a living Cluster has our name, since it may be a restored copy', async () => {
  const { name, controlPlane } = await build(unique('team'), unique('twin'));

  const neighbours = await new FleetReader(watchedKube().kube).neighboursOf(query(name));

  expect(neighbours.machinesWith(controlPlane.server.id)).not.toEqual([]);
});

test('a crowd of teardowns shares one listing of the fleet, and the next is as fresh as asked', async () => {
  const { kube, callsTo } = watchedKube();
  const reader = new FleetReader(kube);
  const crowd = () => {
    const read = async () => {
      const { all } = await reader.neighboursOf(query('ours', { fresh: true }));
      return all.map(({ uid }) => uid);
    };
    return Promise.all(Array.from({ length: 10 }, read));
  };

  await crowd();
  const late = await build(unique('late'), 'newcomer');

  for (const uids of await crowd()) expect(uids).toContain(late.uid);
  expect(callsTo('clusters')).toHaveLength(2);
});
