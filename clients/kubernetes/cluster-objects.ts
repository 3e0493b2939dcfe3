import { clusterNameOf, selectMembers } from '../../model/kube/membership.js';
import { CLUSTER_NAME_LABEL } from '../../model/kube/names.js';
import {
  membersOf,
  NO_MEMBERS,
  type Cluster,
  type ClusterObjects,
  type HeatStack,
  type Instance,
  type KubeObject,
  type Machine,
  type OpenStackCluster,
} from '../../model/kube/objects.js';
import type { ClusterRef, Target } from '../../model/teardown/workflow.js';
import { compact } from '../../model/util/collections.js';
import { CONTROL_PLANE_KINDS, groupOf, KINDS, type GroupKind } from './discovery.js';

/** The API itself, or the starter's cache of it. */
export interface ObjectSource {
  get<T extends KubeObject>(
    kind: GroupKind,
    namespace: string,
    name: string,
  ): Promise<T | undefined>;
  list<T extends KubeObject>(
    kind: GroupKind,
    namespace: string,
    labelSelector?: string,
  ): Promise<T[]>;
}

interface ReadOptions {
  /** Read the Cluster and its OpenStackCluster, and no machines. */
  clusterOnly?: boolean;
}

const OWNER_KINDS = [KINDS.machineSet, KINDS.machine, KINDS.openStackMachine, KINDS.infrastructure];

/** Past this many objects, one listing of their namespace is cheaper than asking for each. */
const MAX_SINGLE_READS = 20;

async function getNamed<T extends KubeObject>(
  source: ObjectSource,
  kind: GroupKind,
  namespace: string,
  names: string[],
): Promise<T[]> {
  if (names.length <= MAX_SINGLE_READS)
    return compact(await Promise.all(names.map((name) => source.get<T>(kind, namespace, name))));
  const wanted = new Set(names);
  return (await source.list<T>(kind, namespace)).filter(({ metadata }) =>
    wanted.has(metadata.name),
  );
}

/** The owners of these objects that belong to another cluster. A label can be stale; an owner says more. */
async function foreignOwners(
  source: ObjectSource,
  { namespace, name }: ClusterRef,
  objects: KubeObject[],
): Promise<string[]> {
  const known = new Set(objects.map(({ metadata }) => metadata.uid));
  const unknown = objects
    .flatMap(({ metadata }) => metadata.ownerReferences ?? [])
    .filter(({ uid }) => !known.has(uid));
  const kinds = OWNER_KINDS.filter(({ kind }) => unknown.some((owner) => owner.kind === kind));
  const listed = await Promise.all(kinds.map((kind) => source.list(kind, namespace)));
  return listed
    .flat()
    .filter((owner) => (clusterNameOf(owner) ?? name) !== name)
    .map(({ metadata }) => metadata.uid);
}

/** All that carries a cluster's name, whichever Cluster it belongs to. */
export async function readCandidates(
  source: ObjectSource,
  { namespace, name }: ClusterRef,
  { clusterOnly }: ReadOptions = {},
): Promise<ClusterObjects> {
  const labelled = <T extends KubeObject>(kind: GroupKind): Promise<T[]> =>
    source.list<T>(kind, namespace, `${CLUSTER_NAME_LABEL}=${name}`);

  /** A controller that is down has not yet labelled what others already refer to. */
  async function withUnlabelled(
    kind: GroupKind,
    found: Instance[],
    names: string[],
  ): Promise<Instance[]> {
    const have = new Set(found.map(({ metadata }) => metadata.name));
    const missing = compact(names).filter((each) => !have.has(each));
    return [...found, ...(await getNamed<Instance>(source, kind, namespace, missing))];
  }

  const cluster = await source.get<Cluster>(KINDS.cluster, namespace, name);
  const { infrastructureRef } = cluster?.spec ?? {};
  const infrastructure = infrastructureRef
    ? await source.get<OpenStackCluster>(KINDS.infrastructure, namespace, infrastructureRef.name)
    : (await labelled<OpenStackCluster>(KINDS.infrastructure))[0];
  if (clusterOnly) return { ...NO_MEMBERS, cluster, infrastructure };

  async function readControlPlane(): Promise<KubeObject | undefined> {
    if (!cluster)
      return (await Promise.all(CONTROL_PLANE_KINDS.map((kind) => labelled(kind)))).flat()[0];
    const ref = cluster.spec?.controlPlaneRef;
    return ref && source.get({ group: groupOf(ref), kind: ref.kind }, namespace, ref.name);
  }

  async function readOwnersAndAddOns(): Promise<Partial<ClusterObjects>> {
    const [controlPlane, deployments, pools, sets, claims, heatStacks] = await Promise.all([
      readControlPlane(),
      labelled(KINDS.machineDeployment),
      labelled(KINDS.machinePool),
      labelled(KINDS.machineSet),
      labelled(KINDS.claim),
      source.list<HeatStack>(KINDS.heatStack, namespace),
    ]);
    return { controlPlane, workerOwners: [...deployments, ...pools, ...sets], claims, heatStacks };
  }

  const [machines, openStackMachines, servers, others] = await Promise.all([
    labelled<Machine>(KINDS.machine),
    labelled<Instance>(KINDS.openStackMachine),
    labelled<Instance>(KINDS.server),
    readOwnersAndAddOns(),
  ]);

  const referred = machines.flatMap(({ spec }) =>
    spec?.infrastructureRef?.kind === KINDS.openStackMachine.kind
      ? [spec.infrastructureRef.name]
      : [],
  );
  const allOpenStackMachines = await withUnlabelled(
    KINDS.openStackMachine,
    openStackMachines,
    referred,
  );
  // Servers copy the OpenStackCluster's label. Without one, only an owner ties a server to us.
  const owners = compact([infrastructure, ...allOpenStackMachines]);
  const serverNames = infrastructure?.metadata.labels?.[CLUSTER_NAME_LABEL]
    ? []
    : [`${name}-bastion`, ...allOpenStackMachines.map(({ metadata }) => metadata.name)];
  const allServers = (await withUnlabelled(KINDS.server, servers, serverNames)).filter(
    (server) =>
      servers.includes(server) ||
      server.metadata.ownerReferences?.some(({ uid }) =>
        owners.some(({ metadata }) => metadata.uid === uid),
      ),
  );

  const candidates = {
    ...NO_MEMBERS,
    ...others,
    cluster,
    infrastructure,
    machines,
    openStackMachines: allOpenStackMachines,
    servers: allServers,
  };
  const otherUids = await foreignOwners(source, { namespace, name }, membersOf(candidates));
  return { ...candidates, otherUids };
}

export async function readClusterObjects(
  source: ObjectSource,
  target: Target,
  recordedUids: ReadonlySet<string>,
  options?: ReadOptions,
): Promise<ClusterObjects> {
  return selectMembers(target, await readCandidates(source, target, options), recordedUids);
}
