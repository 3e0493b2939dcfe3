import { compact, indexBy } from '../util/collections.js';
import { identityKey, identityOf } from './identity.js';
import { CONTROL_PLANE_LABEL } from './names.js';
import {
  finalizersOf,
  type BastionStatus,
  type ClusterObjects,
  type Instance,
  type KubeObject,
  type Machine,
} from './objects.js';

export type Role = 'worker' | 'control-plane' | 'bastion';

/** The objects that stand for one server. They share the OpenStackMachine's name. */
export interface MachineObjects {
  machine?: Machine;
  openStackMachine?: Instance;
  server?: Instance;
  claims: KubeObject[];
}

/** What those objects said while they existed. */
export interface MachineFacts {
  name: string;
  role: Role;
  /** Another provider's machine may have joined a server that somebody else made. */
  provider?: 'CAPO' | 'other';
  /** The key of its identity, if it names one. */
  identity?: string;
  /** Its objects were never seen with a finalizer, so it takes no force to remove them. */
  unheld?: true;
  uids: string[];
  serverIds: string[];
  portIds: string[];
  portNames: string[];
  addresses: string[];
}

/** The name of the OpenStackServer that CAPO makes this IPAddressClaim for. */
export const claimantOf = ({ metadata }: KubeObject): string =>
  metadata.name.replace(/-floating-ip-address$/, '');

export function groupMachines(objects: ClusterObjects): Map<string, MachineObjects> {
  const groups = new Map<string, MachineObjects>();
  const claims = indexBy(objects.claims, (claim) => [claimantOf(claim)]);
  const add = (name: string, part: Partial<MachineObjects>): void => {
    groups.set(name, { claims: claims.get(name) ?? [], ...groups.get(name), ...part });
  };
  for (const machine of objects.machines) {
    add(machine.spec?.infrastructureRef?.name ?? machine.metadata.name, { machine });
  }
  for (const openStackMachine of objects.openStackMachines) {
    add(openStackMachine.metadata.name, { openStackMachine });
  }
  for (const server of objects.servers) add(server.metadata.name, { server });
  for (const name of claims.keys()) add(name, {});
  return groups;
}

export const objectsOf = (group: Partial<MachineObjects>): KubeObject[] =>
  compact([group.machine, group.openStackMachine, group.server, ...(group.claims ?? [])]);

export const serverIdIn = (providerID: string | undefined): string | undefined =>
  /^openstack:\/\/[^/]*\/([^/]+)$/.exec(providerID ?? '')?.[1];

function roleOf(group: MachineObjects): Role {
  const objects = objectsOf(group);
  if (objects.some(({ metadata }) => metadata.labels?.[CONTROL_PLANE_LABEL] !== undefined)) {
    return 'control-plane';
  }
  const owners = group.server?.metadata.ownerReferences ?? [];
  return owners.some((owner) => owner.kind === 'OpenStackCluster') ? 'bastion' : 'worker';
}

function portFacts(statuses: Instance['status'][]): Pick<MachineFacts, 'portIds' | 'portNames'> {
  return {
    portIds: compact(statuses.flatMap((s) => s?.resources?.ports ?? []).map((port) => port.id)),
    portNames: compact(statuses.flatMap((s) => s?.resolved?.ports ?? []).map((port) => port.name)),
  };
}

function providerOf({ machine, ...capo }: MachineObjects): MachineFacts['provider'] {
  if (machine)
    return machine.spec?.infrastructureRef?.kind === 'OpenStackMachine' ? 'CAPO' : 'other';
  return (capo.openStackMachine ?? capo.server) && 'CAPO';
}

export function describeMachine(name: string, group: MachineObjects): MachineFacts {
  const instances = compact([group.server, group.openStackMachine]);
  const identity = instances.map(identityOf).find(Boolean);
  return {
    name,
    role: roleOf(group),
    provider: providerOf(group),
    ...(identity && { identity: identityKey(identity) }),
    ...(objectsOf(group).every((it) => finalizersOf(it).length === 0) && { unheld: true }),
    uids: objectsOf(group).map((object) => object.metadata.uid),
    serverIds: compact([
      serverIdIn(group.machine?.spec?.providerID),
      ...instances.flatMap(({ spec, status }) => [
        status?.instanceID,
        spec?.instanceID,
        serverIdIn(spec?.providerID),
      ]),
    ]),
    ...portFacts(instances.map((instance) => instance.status)),
    addresses: compact(
      instances
        .flatMap((instance) => instance.status?.addresses ?? [])
        .map(({ type, address }) => type === 'InternalIP' && address),
    ),
  };
}

/** Before OpenStackServers, the OpenStackCluster's status was the bastion's only trace. */
export function describeBastion(cluster: string, bastion: BastionStatus): MachineFacts {
  return {
    name: bastion.name ?? `${cluster}-bastion`,
    role: 'bastion',
    uids: [],
    serverIds: compact([bastion.id]),
    ...portFacts([bastion]),
    addresses: compact([bastion.ip]),
  };
}

/** Objects vanish one by one, so what was once known stays known. */
export function mergeMachines(machines: MachineFacts[]): MachineFacts[] {
  return [...indexBy(machines, ({ name }) => [name])].map(([name, views]) => {
    const identity = views.findLast((view) => view.identity)?.identity;
    return {
      name,
      role: views.find((view) => view.role !== 'worker')?.role ?? 'worker',
      provider: views.findLast((view) => view.provider)?.provider,
      ...(identity && { identity }),
      ...(views.every((view) => view.unheld) && { unheld: true }),
      uids: compact(views.flatMap((view) => view.uids)),
      serverIds: compact(views.flatMap((view) => view.serverIds)),
      portIds: compact(views.flatMap((view) => view.portIds)),
      portNames: compact(views.flatMap((view) => view.portNames)),
      addresses: compact(views.flatMap((view) => view.addresses)),
    };
  });
}

/** One machine's objects, with the Cluster for its pause and the OpenStackCluster for its credentials. */
export function narrowToMachine(
  objects: ClusterObjects,
  uids: ReadonlySet<string>,
): ClusterObjects {
  const isIts = (object: KubeObject): boolean => uids.has(object.metadata.uid);
  return {
    ...objects,
    controlPlane: undefined,
    workerOwners: [],
    machines: objects.machines.filter(isIts),
    openStackMachines: objects.openStackMachines.filter(isIts),
    servers: objects.servers.filter(isIts),
    claims: [],
  };
}

/** A key pair has only a name. The prefix keeps it apart from every other ID. */
export const KEY_PAIR_PREFIX = 'key-pair/';

export const serverGroupIdOf = ({ status }: Instance): string | undefined =>
  status?.resolved?.serverGroupID;

export const keyPairIdOf = ({ spec }: Instance): string | undefined =>
  spec?.sshKeyName ? KEY_PAIR_PREFIX + spec.sshKeyName : undefined;

export const isControlPlane = ({ role }: Pick<MachineFacts, 'role'>): boolean =>
  role === 'control-plane';
