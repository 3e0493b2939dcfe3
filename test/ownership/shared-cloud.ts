// Builds a blueprint in the simulator, and remembers whose each thing is.
import { randomUUID } from 'node:crypto';
import type { ClusterObjects } from '../../model/kube/objects.js';
import type { Simulator } from '../support/simulator/index.js';
import { buildClusterCloud } from '../support/world/cluster-cloud.js';
import { buildClusterObjects } from '../support/world/cluster-objects.js';
import {
  addCsiSnapshot,
  addCsiVolume,
  addPodRoutes,
  addServiceLoadBalancer,
  Project,
  resourcesOf,
  type Network,
  type Resource,
  type TestCluster,
} from '../support/world/index.js';
import type { Blueprint, ClusterBlueprint } from './blueprints.js';

export interface Built {
  blueprint: ClusterBlueprint;
  cluster: TestCluster;
  objects: ClusterObjects;
  /** All that is the cluster's: a description of each, by ID. */
  own: Map<string, string>;
  /** Those of its own that nothing in the cloud or in Kubernetes ties to it. */
  traceless: Set<string>;
}

/** Ownership reads objects and nothing else of Kubernetes, so they are only collected. */
const collector: any = {
  access: { apis: { capi: 'v1beta2', capo: 'v1beta1' } },
  apiVersion: () => 'infrastructure.cluster.x-k8s.io/v1beta1',
  ensureNamespace() {},
  get() {},
  create: (object: any) => ({ ...object, metadata: { ...object.metadata, uid: randomUUID() } }),
};

function objectsOf(cluster: TestCluster, { state, lost }: ClusterBlueprint): ClusterObjects {
  const all: any[] = JSON.parse(JSON.stringify(cluster.objects));
  const ofKind = (kind: string) =>
    all.filter(
      (it) =>
        it.kind === kind && !(lost === 'worker' && it.metadata.name === cluster.workers[0].name),
    );
  const [[object], [infrastructure]] = [ofKind('Cluster'), ofKind('OpenStackCluster')];
  if (state === 'deleted') object.metadata.deletionTimestamp = '2026-01-01T00:00:00Z';
  if (lost === 'status') delete infrastructure.status;
  return {
    cluster: object,
    infrastructure,
    workerOwners: ofKind('MachineDeployment'),
    machines: ofKind('Machine'),
    openStackMachines: ofKind('OpenStackMachine'),
    servers: ofKind('OpenStackServer'),
    claims: [],
    heatStacks: [],
  };
}

async function addLodger(cluster: TestCluster) {
  const { project, name, controlPlane } = cluster;
  const port = await project.port(`${name}-database-0`, cluster, {
    groups: [cluster.groups.worker],
  });
  await project.server(controlPlane.name, port);
  await project.port(`${name}-vip`, cluster);
  await project.floatingIp('', port.id);
  const disk = await project.volume('rescued-root', { description: 'Root volume for rescued' });
  await project.attach(disk, controlPlane.server);
}

async function buildOne(
  project: Project,
  blueprint: ClusterBlueprint,
  borrowedNetwork?: Network,
): Promise<Built> {
  const [namespace, name] = blueprint.path.split('/');
  const given = `given-${randomUUID()}`;
  const cloudClusterName =
    { kubernetes: 'kubernetes', own: name }[blueprint.cloudName as string] ?? given;
  const { apiLoadBalancer, bastion, worker } = blueprint;
  const annotations: Record<string, string> =
    blueprint.cloudName === 'annotated' ? { 'capo-teardown.io/cloud-cluster-name': given } : {};
  const options = {
    namespace,
    name,
    apiLoadBalancer,
    bastion,
    workers: [worker],
    borrowedNetwork,
    annotations,
  };
  const cloud = await buildClusterCloud(project, options);
  const made = await buildClusterObjects(collector, project, cloud, options);
  const cluster = { project, namespace, name, ...cloud, ...made } as TestCluster;

  const own = new Map<string, string>();
  const traceless = new Set<string>();
  const add = (resources: Resource[], traceable = true) => {
    for (const resource of resources) {
      own.set(resource.id, String(resource));
      if (!traceable) traceless.add(resource.id);
    }
  };
  add(cloud.owned);
  // A server whose objects are gone is unproven, and is reported in the place of what hangs on it.
  if (blueprint.lost === 'worker')
    add(
      resourcesOf(cloud.workers[0]).filter(({ kind }) => kind === 'trunk' || kind === 'volume'),
      false,
    );

  if (blueprint.service !== 'none') {
    const members = blueprint.service === 'with members' ? [cloud.controlPlane.port] : [];
    const service = await addServiceLoadBalancer(cluster, {
      cloudClusterName,
      members,
      securityGroup: true,
    });
    add(service.all, !borrowedNetwork || members.length > 0 || blueprint.cloudName !== 'untold');
    // The cloud controller puts its group on the workers only.
    if (
      blueprint.lost === 'worker' &&
      (cloudClusterName === 'kubernetes' || blueprint.cloudName === 'untold')
    )
      traceless.add(service.group!.id);
  }
  if (blueprint.volumes) {
    const attached = await addCsiVolume(cluster, {
      cloudClusterName,
      attachTo: cloud.controlPlane.server,
    });
    const loose = await addCsiVolume(cluster, { cloudClusterName });
    add([attached, loose, await addCsiSnapshot(cluster, attached, cloudClusterName)]);
  }
  if (blueprint.routes) {
    for (const [index, { destination, nexthop }] of (await addPodRoutes(cluster)).entries()) {
      const id = `${cloud.router!.id}/${destination}/${nexthop}`;
      own.set(id, `route via ${nexthop}`);
      if (index > 0 && (blueprint.lost === 'worker' || worker.boot)) traceless.add(id);
    }
  }
  if (!borrowedNetwork) {
    for (const id of await cloud.router!.interfaces()) own.set(id, 'router interface');
  }
  if (blueprint.lodger) await addLodger(cluster);
  return { blueprint, cluster, objects: objectsOf(cluster, blueprint), own, traceless };
}

/**
 * Drops what cannot be, and what no evidence could tell apart. One management cluster has one
 * Cluster of a name. One that we cannot see does not lodge on a visible one's network, and is its
 * namesake only while a volume on one of its servers gives it away.
 */
function possible(clusters: ClusterBlueprint[]): ClusterBlueprint[] {
  const nameOf = ({ path }: ClusterBlueprint) => path.split('/')[1];
  const qualified = ({ path }: ClusterBlueprint) => path.replace('/', '-');
  const hides = (it: ClusterBlueprint) =>
    it.state === 'unseen' && (!it.volumes || it.worker.boot !== undefined);
  function clash(one: ClusterBlueprint, other: ClusterBlueprint) {
    if (one.state !== 'unseen' && other.state !== 'unseen') return one.path === other.path;
    const namesakes = nameOf(one) === nameOf(other) && (hides(one) || hides(other));
    return one.project === other.project && (namesakes || qualified(one) === qualified(other));
  }
  const [first, ...others] = clusters;
  const kept: ClusterBlueprint[] = [{ ...first, state: 'deleted', project: 'admin' }];
  for (const it of others) {
    const network = it.state === 'unseen' && it.network === 'first' ? 'shared' : it.network;
    if (!kept.some((other) => clash(it, other))) kept.push({ ...it, network });
  }
  return kept;
}

export async function buildSharedCloud(simulator: Simulator, { clusters }: Blueprint) {
  const built: Built[] = [];
  for (const name of ['admin', 'demo'] as const) {
    const project = await Project.open(simulator.clouds[name]);
    const shared = await project.network('shared');
    let first: Network | undefined;
    for (const blueprint of possible(clusters).filter((it) => it.project === name)) {
      const one = await buildOne(
        project,
        blueprint,
        { own: undefined, shared, first }[blueprint.network],
      );
      first ??= one.cluster;
      built.push(one);
    }
  }
  return built;
}
