import { describeMachine, isControlPlane, keyPairIdOf, serverGroupIdOf } from '../kube/machines.js';
import { clusterNameOf, targetOf } from '../kube/membership.js';
import { CLUSTER_NAME_LABEL, MOVE_ANNOTATION } from '../kube/names.js';
import {
  isAnnotated,
  isDeleting,
  namespaceOf,
  NO_MEMBERS,
  ownerUids,
  pathOf,
  type Cluster,
  type Instance,
  type Machine,
  type OpenStackCluster,
} from '../kube/objects.js';
import { policyOf } from '../settings/policy.js';
import type { Settings } from '../settings/settings.js';
import { isPaused } from '../teardown/intent.js';
import {
  annotationsOf,
  emptyInventory,
  observe,
  recordedIdsOf,
  type Inventory,
} from '../teardown/inventory.js';
import type { ClusterRef } from '../teardown/workflow.js';
import { compact, indexBy } from '../util/collections.js';

/** What we need to know about another cluster. */
export interface Neighbour {
  uid: string;
  inventory: Inventory;
  living: boolean;
  /** Until then, CAPO adopts whatever has the right name. */
  provisioned: boolean;
  cloudClusterName: string;
  /** The ID of the network that its floating addresses come from. */
  externalNetwork?: string;
  /** Names by which its spec asks for a network, subnet or router. */
  wantedNames: string[];
}

/** A Machine, an OpenStackMachine or an OpenStackServer, anywhere in the management cluster. */
export interface FleetMachine extends ClusterRef {
  kind: string;
  uid: string;
  clusterName?: string;
  /** Of its server and its ports. */
  ids: string[];
  /** Of its server group and its key pair. */
  sharedIds: string[];
}

export function toFleetMachine(object: Machine | Instance): FleetMachine {
  const { kind, metadata } = object;
  const group = kind === 'Machine' ? { machine: object } : { server: object as Instance };
  const { serverIds, portIds } = describeMachine(metadata.name, { ...group, claims: [] });
  return {
    kind,
    namespace: namespaceOf(object),
    name: metadata.name,
    uid: metadata.uid,
    clusterName: (object as Machine).spec?.clusterName ?? clusterNameOf(object),
    ids: [...serverIds, ...portIds],
    sharedIds: compact([serverGroupIdOf(object as Instance), keyPairIdOf(object as Instance)]),
  };
}

function toNeighbour(
  settings: Settings,
  object: Cluster | OpenStackCluster,
  { cluster, infrastructure }: { cluster?: Cluster; infrastructure?: OpenStackCluster },
): Neighbour {
  const { spec = {}, status = {} } = infrastructure ?? {};
  const owner = object.metadata.ownerReferences?.find(({ kind }) => kind === 'Cluster');
  const name = owner?.name ?? object.metadata.labels?.[CLUSTER_NAME_LABEL] ?? object.metadata.name;
  const target = cluster
    ? targetOf(cluster)
    : { namespace: namespaceOf(object), name, uid: owner?.uid ?? object.metadata.uid };
  const inventory = observe(emptyInventory(target), { ...NO_MEMBERS, cluster, infrastructure });
  const params = status.network
    ? []
    : [spec.network, spec.subnet, spec.router, ...(spec.subnets ?? [])];
  return {
    uid: target.uid,
    inventory,
    living: !isDeleting(object) || isPaused({ cluster }) || isAnnotated(object, MOVE_ANNOTATION),
    provisioned: Boolean(status.ready) || Boolean(status.initialization?.provisioned),
    cloudClusterName: policyOf(settings, annotationsOf(inventory)).cloudClusterName ?? target.name,
    externalNetwork: status.externalNetwork?.id,
    wantedNames: compact(params.flatMap((param) => [param?.name, param?.filter?.name])),
  };
}

type Described = { settings: Settings; infrastructure?: OpenStackCluster; neighbour: Neighbour };

/** A watch replaces an object when it changes. So in a large fleet, nearly all are described already. */
const described = new WeakMap<Cluster, Described>();

function describeCluster(
  settings: Settings,
  cluster: Cluster,
  infrastructure?: OpenStackCluster,
): Neighbour {
  const last = described.get(cluster);
  if (last?.settings === settings && last.infrastructure === infrastructure) return last.neighbour;
  const neighbour = toNeighbour(settings, cluster, { cluster, infrastructure });
  described.set(cluster, { settings, infrastructure, neighbour });
  return neighbour;
}

/** An OpenStackCluster without a Cluster counts too: its Cluster may be about to be applied. */
export function describeFleet(
  clusters: Cluster[],
  infrastructures: OpenStackCluster[],
  settings: Settings,
): Neighbour[] {
  const byPath = new Map(infrastructures.map((object) => [pathOf(object), object]));
  const clusterUids = new Set(clusters.map((cluster) => cluster.metadata.uid));
  const paired = new Set<OpenStackCluster | undefined>();
  const whole = clusters.map((cluster) => {
    const ref = cluster.spec?.infrastructureRef;
    const infrastructure =
      ref?.kind === 'OpenStackCluster'
        ? byPath.get(`${namespaceOf(cluster)}/${ref.name}`)
        : undefined;
    paired.add(infrastructure);
    return describeCluster(settings, cluster, infrastructure);
  });
  const alone = infrastructures
    .filter((object) => !paired.has(object) && !ownerUids(object).some((u) => clusterUids.has(u)))
    .map((infrastructure) => toNeighbour(settings, infrastructure, { infrastructure }));
  return [...whole, ...alone];
}

/** Separate clouds may hand out the same floating address, so its network is part of the key. */
function referencesOf({ inventory, externalNetwork = '', wantedNames }: Neighbour): string[] {
  return [
    ...inventory.recorded.map(({ id }) => id),
    ...recordedIdsOf(inventory, 'server'),
    ...recordedIdsOf(inventory, 'port'),
    ...[...inventory.floatingAddresses, ...inventory.supplied].map(
      (a) => `${externalNetwork}/${a}`,
    ),
    ...wantedNames.map((name) => `name:${name}`),
  ];
}

/** A cloud resource, as far as another cluster's objects can name it. */
interface Referable {
  kind?: string;
  id: string;
  name: string;
  address?: string;
  networkId?: string;
}

function keysOf({ kind = '', id, name, address = '', networkId = '' }: Referable): string[] {
  if (kind === 'floating-ip') return [`${networkId}/${address}`, `/${address}`];
  return ['network', 'subnet', 'router'].includes(kind) ? [id, `name:${name}`] : [id];
}

/** Teardowns that run side by side get the same lists, and so share their indexes. */
function sharedIndex<T>(keysOfItem: (item: T) => string[]): (items: T[]) => Map<string, T[]> {
  const indexes = new WeakMap<T[], Map<string, T[]>>();
  return (items) => {
    const index = indexes.get(items) ?? indexBy(items, keysOfItem);
    indexes.set(items, index);
    return index;
  };
}

const byReference = sharedIndex(referencesOf);
const machinesById = sharedIndex<FleetMachine>(({ ids, sharedIds }) => [...ids, ...sharedIds]);

/** The clusters other than the one being judged. */
export class Neighbours {
  readonly all: Neighbour[];

  constructor(
    private readonly fleet: Neighbour[],
    /** False when some namespaces could not be read: then no name is known to be unique. */
    readonly complete: boolean,
    /** The machines of any cluster or of none. Read only where a verdict needs them. */
    private readonly fleetMachines: FleetMachine[] = [],
    /** The cluster that is being judged, if it is in those lists. */
    private readonly judged?: { uid: string; isOurs: (machine: FleetMachine) => boolean },
  ) {
    this.all = fleet.filter(({ uid }) => uid !== judged?.uid);
  }

  get machines(): FleetMachine[] {
    return this.withoutOurs(this.fleetMachines);
  }

  /** A living cluster that refers to the resource. */
  userOf(resource: Referable): Neighbour | undefined {
    const { kind, address = '', networkId = '' } = resource;
    // An unattached port may hold the virtual IP of a cluster's API.
    const byVirtualIp = (kind === 'port' ? this.referringTo(networkId) : []).filter(
      ({ inventory }) => inventory.floatingAddresses.includes(address),
    );
    return [...keysOf(resource).flatMap((key) => this.referringTo(key)), ...byVirtualIp].find(
      ({ living }) => living,
    );
  }

  /** Those that have this server, port, server group or key pair. */
  machinesWith(id: string): FleetMachine[] {
    return this.withoutOurs(machinesById(this.fleetMachines).get(id) ?? []);
  }

  hasServers({ inventory }: Neighbour): boolean {
    return this.machines.some(
      ({ namespace, clusterName, ids }) =>
        namespace === inventory.namespace && clusterName === inventory.name && ids.length > 0,
    );
  }

  /** A living Cluster of the same name that has one of our control plane's servers is a copy of ours. */
  copyOf({ name, machines }: Inventory): Neighbour | undefined {
    const users = machines
      .filter(isControlPlane)
      .flatMap(({ serverIds }) => serverIds.flatMap((id) => this.machinesWith(id)));
    return this.all.find(
      ({ living, inventory }) =>
        living &&
        inventory.name === name &&
        users.some(
          ({ namespace, clusterName }) => namespace === inventory.namespace && clusterName === name,
        ),
    );
  }

  refers(neighbour: Neighbour, id: string, name: string): boolean {
    return [id, `name:${name}`].some((key) => this.referringTo(key).includes(neighbour));
  }

  /** Whether any of them refers to it, even one that is being deleted. */
  anyRefers(id: string, name: string): boolean {
    return [id, `name:${name}`].some((key) => this.referringTo(key).length > 0);
  }

  /** Whether CAPO made this network for one of them. */
  manages(networkId: string): boolean {
    return this.referringTo(networkId).some(
      ({ inventory }) =>
        inventory.infrastructure?.managedNetwork &&
        inventory.recorded.some(({ id, slot }) => id === networkId && slot),
    );
  }

  private referringTo(id: string): Neighbour[] {
    return (byReference(this.fleet).get(id) ?? []).filter(({ uid }) => uid !== this.judged?.uid);
  }

  private withoutOurs(machines: FleetMachine[]): FleetMachine[] {
    return machines.filter((machine) => !this.judged?.isOurs(machine));
  }

  /** True only if it is certain that no neighbour passes the test. */
  noneThat(test: (neighbour: Neighbour) => boolean): boolean {
    return this.complete && !this.all.some(test);
  }
}
