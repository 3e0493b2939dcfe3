// What `undo` cannot bring back, and whether enough is left to try.
import { difference, uniqBy } from 'es-toolkit/array';
import { KINDS } from '../../clients/kubernetes/discovery.js';
import { keyOf, keyOfObject, type Reference } from '../../clients/kubernetes/references.js';
import { describe } from '../../model/cloud/resources.js';
import { hasJanitor } from '../../model/kube/finalizers.js';
import { groupMachines, objectsOf, type MachineObjects } from '../../model/kube/machines.js';
import {
  isDeleting,
  labelOf,
  type ClusterObjects,
  type KubeObject,
} from '../../model/kube/objects.js';
import type { Inventory } from '../../model/teardown/inventory.js';
import type { TeardownRecord } from '../../model/teardown/record.js';
import { refOf } from '../../model/teardown/workflow.js';
import { compact } from '../../model/util/collections.js';
import { UserError } from '../../model/util/errors.js';
import { count, inlineCommand, ourCommand } from '../../model/util/text.js';
import type { Backup } from '../../records/saved-objects.js';
import type { Surroundings } from './surroundings.js';

interface Remains {
  objects: ClusterObjects;
  inventory: Inventory;
  record?: TeardownRecord;
  backup?: Backup;
  /** What is referred to, and is neither there nor saved. */
  missing: Reference[];
  surroundings: Surroundings;
  /** Of all that comes back. */
  keys: Set<string>;
}

interface MachineStatus {
  nodeRef?: { name: string };
}

interface ControlPlaneStatus {
  initialized?: boolean;
  initialization?: { controlPlaneInitialized?: boolean };
}

export class TooLate extends UserError {}

/** A deleted Machine may still wait at a hook. CAPO deletes its server only when its own objects are deleted. */
function keepsItsServer({ machine, openStackMachine, server }: MachineObjects): boolean {
  const ofCapo = compact([openStackMachine, server]);
  const isOfAnotherProvider =
    machine && machine.spec?.infrastructureRef?.kind !== 'OpenStackMachine';
  return isOfAnotherProvider ? !isDeleting(machine) : ofCapo.length > 0 && !ofCapo.some(isDeleting);
}

function isInitialized({ status }: KubeObject): boolean {
  const { initialized, initialization } = (status ?? {}) as ControlPlaneStatus;
  return initialized ?? initialization?.controlPlaneInitialized ?? false;
}

function reasonTooLate({ objects, inventory, keys }: Remains, saved: string[]): string | undefined {
  const { cluster, infrastructure, controlPlane } = objects;
  if (!cluster) return 'its Cluster is gone';
  if (!infrastructure) return 'its OpenStackCluster is gone';
  if (cluster.spec?.controlPlaneRef && !controlPlane) return 'its control plane is gone';
  const authority = {
    ...KINDS.secret,
    namespace: inventory.namespace,
    name: `${inventory.name}-ca`,
  };
  // The control plane provider would make a new one, which no node trusts.
  if (controlPlane && isInitialized(controlPlane) && !keys.has(keyOf(authority)))
    return `the Secret ${authority.name} is gone, and only a backup of yours can bring it back`;
  const servers = inventory.machines.filter(({ role }) => role === 'control-plane');
  return servers.length > 0 && !servers.some(({ name }) => saved.includes(name))
    ? 'all its control plane servers are gone, or are being deleted'
    : undefined;
}

/** heat-operator heeds no pause, and the hold does not cover a HeatStack that somebody applied. */
function lostHeatStacks({ objects, inventory }: Remains): string[] {
  const living = objects.heatStacks
    .filter((it) => !isDeleting(it))
    .map(({ metadata }) => metadata.uid);
  return inventory.heatStacks.filter(({ uid }) => !living.includes(uid)).map(({ name }) => name);
}

/** The janitor heeds no pause, and begins as soon as the OpenStackCluster is deleted. */
function lossesToJanitor({ objects: { infrastructure }, backup }: Remains): string[] {
  return infrastructure &&
    isDeleting(infrastructure) &&
    hasJanitor(infrastructure, backup?.hadJanitor)
    ? [
        "If the janitor runs: the Services' load balancers, floating IPs and security groups, the snapshots, and the volumes that were not attached.",
      ]
    : [];
}

function lossesOfNamespace({ surroundings, keys }: Remains): string[] {
  const { content, deletedNamespace } = surroundings;
  const kinds = content.unlisted.map(({ kind }) => kind).join(', ');
  const held = content.objects.filter(
    (it) => it.metadata.finalizers?.length && !keys.has(keyOfObject(it)),
  );
  const isAlone = held.every(({ kind }) => kind !== 'Cluster');
  return compact([
    kinds && `You cannot list these kinds, so any that the cluster owns are lost: ${kinds}.`,
    deletedNamespace &&
      'All else that was in the namespace, such as RoleBindings, ConfigMaps, other Secrets and Helm releases.',
    deletedNamespace &&
      isAlone &&
      held.length > 0 &&
      `${held.map(labelOf).join(', ')}. The undo waits until their finalizers have let them go.`,
  ]);
}

/** Throws if the control plane is lost. */
export function accountOf(remains: Remains): {
  machines: string[];
  losses: string[];
  lostObjects: KubeObject[];
} {
  const { objects, inventory, record, backup, missing } = remains;
  const groups = [...groupMachines(objects)];
  const machines = groups.filter(([, group]) => keepsItsServer(group)).map(([name]) => name);
  const reason = reasonTooLate(remains, machines);
  const cluster = refOf(inventory);
  if (reason)
    throw new TooLate(
      `${cluster} cannot be brought back: ${reason}. To keep what is left, run ${ourCommand('cancel', cluster, '--pause')}. ${ourCommand('plan', cluster)} shows it.`,
    );

  const lost = difference(
    compact([...(backup?.machines ?? []), ...inventory.machines.map(({ name }) => name)]),
    machines,
  );
  const deleted = (record?.resources ?? []).filter(
    (it) => !it.claim?.machine && (it.deleted || record?.deletesSent?.[it.id]),
  );
  // Cluster API never uncordons a node.
  const drained = compact(
    groups.map(
      ([name, { machine }]) =>
        machines.includes(name) &&
        machine &&
        isDeleting(machine) &&
        (machine.status as MachineStatus | undefined)?.nodeRef?.name,
    ),
  );
  const losses = [
    ...(lost.length > 0
      ? [`The servers of ${count(lost.length, 'machine')}: ${lost.join(', ')}.`]
      : []),
    ...drained.map(
      (node) =>
        `Perhaps the pods of the node ${node}. In the workload cluster, run ${inlineCommand('kubectl', 'uncordon', node)}.`,
    ),
    ...lostHeatStacks(remains).map((name) => `What the HeatStack ${name} held.`),
    ...lossesToJanitor(remains),
    ...deleted.map((it) => `The ${describe(it)}.`),
    ...uniqBy(missing, keyOf).map(({ kind, name }) => `The ${kind} ${name}. Apply it again.`),
    ...lossesOfNamespace(remains),
  ];
  const lostObjects = groups
    .filter(([name]) => lost.includes(name))
    .flatMap(([, group]) => objectsOf(group));
  return { machines, losses, lostObjects: [...lostObjects, ...objects.heatStacks] };
}
