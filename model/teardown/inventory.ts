import { capo } from '../cloud/markers.js';
import { describeHeatStack, type HeatStackFacts } from '../kube/heat-stacks.js';
import { heatStackIdentity, identityKey, identityOf, type Identity } from '../kube/identity.js';
import {
  describeBastion,
  describeMachine,
  groupMachines,
  keyPairIdOf,
  mergeMachines,
  serverGroupIdOf,
  type MachineFacts,
} from '../kube/machines.js';
import { MANAGED_BY_ANNOTATION } from '../kube/names.js';
import {
  apiLoadBalancerOf,
  isAnnotated,
  type ClusterObjects,
  type HeatStack,
  type OpenStackCluster,
} from '../kube/objects.js';
import type { Labels } from '../kube/selector.js';
import { policyAnnotations } from '../settings/policy.js';
import { compact, mergeBy } from '../util/collections.js';
import type { Kind } from './steps.js';
import type { ClusterRef } from './workflow.js';

/** What the OpenStackCluster's spec says. Only the spec tells what CAPO made from what it borrowed. */
export interface Infrastructure {
  uid: string;
  identity?: string;
  externallyManaged: boolean;
  managedNetwork: boolean;
  managedRouter: boolean;
  managedSecurityGroups: boolean;
  annotations: Labels;
}

export interface RecordedId {
  kind: Kind;
  id: string;
  /** The name that CAPO looks this one up by, if the ID comes from the OpenStackCluster. */
  slot?: string;
}

/** All that a cluster's Kubernetes objects have said. It is stored in the record. */
export interface Inventory extends ClusterRef {
  /** `namespace-name`, as CAPO writes it into names. */
  qualifiedName: string;
  /** The Cluster's creationTimestamp, which a move or a restore resets. */
  createdAt?: string;
  annotations: Labels;
  infrastructure?: Infrastructure;
  identities: Identity[];
  /** The UIDs of the cluster's objects, other than its machines'. */
  uids: string[];
  recorded: RecordedId[];
  floatingAddresses: string[];
  /** Which of those is the bastion's. */
  bastionAddress?: string;
  podCidrs?: string[];
  /** Floating addresses, and security groups by ID or name, that the user supplied. */
  supplied: string[];
  machines: MachineFacts[];
  heatStacks: HeatStackFacts[];
}

export function emptyInventory({ namespace, name }: ClusterRef): Inventory {
  return {
    namespace,
    name,
    qualifiedName: [namespace, name].filter(Boolean).join('-'),
    annotations: {},
    identities: [],
    uids: [],
    recorded: [],
    floatingAddresses: [],
    supplied: [],
    machines: [],
    heatStacks: [],
  };
}

function describeInfrastructure(object: OpenStackCluster): Infrastructure {
  const { spec = {} } = object;
  const identity = identityOf(object);
  const managedNetwork = Boolean(spec.nodeCidr) || Boolean(spec.managedSubnets?.length);
  return {
    uid: object.metadata.uid,
    identity: identity && identityKey(identity),
    externallyManaged: isAnnotated(object, MANAGED_BY_ANNOTATION),
    managedNetwork,
    managedRouter: managedNetwork && !spec.router,
    managedSecurityGroups: Boolean(spec.managedSecurityGroups),
    annotations: policyAnnotations(object),
  };
}

function recordedIds(qualified: string, objects: ClusterObjects): RecordedId[] {
  const { spec = {}, status = {} } = objects.infrastructure ?? {};
  const balancer = apiLoadBalancerOf(objects.infrastructure);
  const instances = [...objects.servers, ...objects.openStackMachines];
  const resolved = instances.flatMap((instance) => instance.status?.resolved?.ports ?? []);
  const asked = instances.flatMap((instance) => instance.spec?.ports ?? []);
  const ids = (kind: Kind, found: (string | undefined)[], slot?: string): RecordedId[] =>
    compact(found).map((id) => ({ kind, id, ...(slot && { slot }) }));
  const group = (role: string, found?: { id?: string }): RecordedId[] =>
    ids('security-group', [found?.id], capo.securityGroup(qualified, role));
  const network = capo.network(qualified);

  return [
    ...ids('network', [
      spec.network?.id,
      balancer?.loadBalancerNetwork?.id,
      ...resolved.map((port) => port.networkID),
      ...asked.map((port) => port.network?.id),
    ]),
    ...ids('subnet', [spec.subnet?.id, ...(spec.subnets ?? []).map(({ id }) => id)]),
    ...ids('router', [spec.router?.id]),
    ...ids('security-group', [
      ...resolved.flatMap((port) => port.securityGroups ?? []),
      ...asked.flatMap((port) => port.securityGroups ?? []).map(({ id }) => id),
    ]),
    ...ids('server-group', instances.map(serverGroupIdOf)),
    ...ids('key-pair', instances.map(keyPairIdOf)),
    ...ids('network', [status.network?.id], network),
    ...ids('subnet', status.network?.subnets?.map(({ id }) => id) ?? [], network),
    ...ids('router', [status.router?.id], network),
    ...ids('load-balancer', [balancer?.id], capo.loadBalancer(qualified)),
    ...group('controlplane', status.controlPlaneSecurityGroup),
    ...group('worker', status.workerSecurityGroup),
    ...group('bastion', status.bastionSecurityGroup),
  ];
}

function floatingAddresses({ cluster, infrastructure }: ClusterObjects): string[] {
  const { spec = {}, status = {} } = infrastructure ?? {};
  return compact([
    cluster?.spec?.controlPlaneEndpoint?.host,
    spec.controlPlaneEndpoint?.host,
    status.apiServerManagedLoadBalancer?.ip,
    status.apiServerLoadBalancer?.ip,
    status.bastion?.floatingIP,
  ]);
}

function supplied({ infrastructure, openStackMachines }: ClusterObjects): string[] {
  const { spec = {} } = infrastructure ?? {};
  const groups = openStackMachines.flatMap((machine) => [
    ...(machine.spec?.securityGroups ?? []),
    ...(machine.spec?.ports ?? []).flatMap((port) => port.securityGroups ?? []),
  ]);
  return compact([
    spec.apiServerFloatingIP,
    spec.apiServer?.floatingIP,
    spec.bastion?.floatingIP,
    spec.bastion?.instance?.floatingIP,
    ...openStackMachines.map((machine) => machine.spec?.floatingIP),
    ...groups.flatMap((group) => [group.id, group.name, group.filter?.name]),
  ]);
}

/** Adds what the objects say now. IDs accumulate; the spec and annotations are replaced. */
export function observe(known: Inventory, objects: ClusterObjects): Inventory {
  const { cluster, infrastructure, controlPlane, workerOwners } = objects;
  const credentialed = [infrastructure, ...objects.servers, ...objects.openStackMachines];
  const recorded = [...known.recorded, ...recordedIds(known.qualifiedName, objects)];
  const holders = compact([infrastructure, controlPlane, ...workerOwners]);
  return {
    ...known,
    createdAt: cluster?.metadata.creationTimestamp ?? known.createdAt,
    annotations: cluster ? policyAnnotations(cluster) : known.annotations,
    infrastructure: infrastructure ? describeInfrastructure(infrastructure) : known.infrastructure,
    identities: mergeBy(
      [...known.identities, ...compact(credentialed.map(identityOf))],
      identityKey,
    ),
    uids: compact([...known.uids, ...holders.map((object) => object.metadata.uid)]),
    recorded: mergeBy([...recorded, ...recorded.filter(({ slot }) => slot)], ({ id }) => id),
    floatingAddresses: compact([...known.floatingAddresses, ...floatingAddresses(objects)]),
    bastionAddress: infrastructure?.status?.bastion?.floatingIP ?? known.bastionAddress,
    podCidrs: cluster?.spec?.clusterNetwork?.pods?.cidrBlocks ?? known.podCidrs,
    supplied: compact([...known.supplied, ...supplied(objects)]),
    machines: mergeMachines([
      ...known.machines,
      ...[...groupMachines(objects)].map(([name, group]) => describeMachine(name, group)),
      ...compact([infrastructure?.status?.bastion]).map((it) => describeBastion(known.name, it)),
    ]),
  };
}

/** Adds HeatStacks that were found to be the cluster's, each with the machine that it serves. */
export function adoptHeatStacks(
  known: Inventory,
  owned: { object: HeatStack; machine?: string }[],
): Inventory {
  const earlier = new Map(known.heatStacks.map((facts) => [facts.uid, facts]));
  const adopted = owned.map(({ object, machine }) => {
    const facts = describeHeatStack(object);
    const stackIds = compact([...(earlier.get(facts.uid)?.stackIds ?? []), ...facts.stackIds]);
    return { ...facts, stackIds, machine };
  });
  const identities = compact(owned.map(({ object }) => heatStackIdentity(object)));
  return {
    ...known,
    heatStacks: mergeBy([...known.heatStacks, ...adopted], ({ uid }) => uid),
    identities: mergeBy([...known.identities, ...identities], identityKey),
  };
}

/** The identities that something still names. One that was rotated away is no longer needed. */
export function identitiesInUse(inventory: Inventory): Identity[] {
  const keys = [inventory.infrastructure, ...inventory.machines, ...inventory.heatStacks].map(
    (user) => user?.identity,
  );
  return inventory.identities.filter((identity) => keys.includes(identityKey(identity)));
}

export function recordedIdsOf(inventory: Inventory, kind: Kind): string[] {
  if (kind === 'server') return inventory.machines.flatMap((machine) => machine.serverIds);
  if (kind === 'port') return inventory.machines.flatMap((machine) => machine.portIds);
  return inventory.recorded.filter((recorded) => recorded.kind === kind).map(({ id }) => id);
}

export const knownUids = (inventory: Inventory): Set<string> =>
  new Set([...inventory.uids, ...inventory.machines.flatMap((machine) => machine.uids)]);

/** The Cluster's annotations beat the OpenStackCluster's. */
export const annotationsOf = (inventory: Inventory): Labels => ({
  ...inventory.infrastructure?.annotations,
  ...inventory.annotations,
});

export const hasApiLoadBalancer = (inventory: Inventory): boolean =>
  recordedIdsOf(inventory, 'load-balancer').length > 0;
