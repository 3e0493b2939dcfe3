// To save a server, an operator pauses the teardown and takes the machine's objects away.
import { groupMachines, type MachineFacts } from '../kube/machines.js';
import {
  isDeleting,
  membersOf,
  ownerUids,
  type ClusterObjects,
  type KubeObject,
} from '../kube/objects.js';
import { compact } from '../util/collections.js';
import { decided, type TeardownRecord } from './record.js';

export const wasPaused = (record: TeardownRecord): boolean =>
  record.clusterPaused === true || record.state === 'paused';

/** Adds the objects that are missing now to those on record, if the last look found a pause. */
export function vanishedWhilePaused(
  record: TeardownRecord,
  objects: ClusterObjects,
): string[] | undefined {
  if (!wasPaused(record)) return record.vanishedWhilePaused;
  const { machines, infrastructure } = record.inventory;
  const present = new Set(membersOf(objects).map(({ metadata }) => metadata.uid));
  const missing = machines.map(({ uids }) => uids.find((uid) => !present.has(uid)));
  const all = compact([
    ...(record.vanishedWhilePaused ?? []),
    ...missing,
    !objects.infrastructure && infrastructure?.uid,
  ]);
  return all.length > 0 ? all : undefined;
}

/**
 * The machines that lost an object, and whose servers nobody is known to have asked to delete. CAPO
 * lets its objects go only after the server. So if that still runs, they were removed by force, and
 * perhaps during a pause that we did not see.
 */
export function abandonedMachines(record: TeardownRecord, objects: ClusterObjects): MachineFacts[] {
  const present = new Set(membersOf(objects).map(({ metadata }) => metadata.uid));
  const instances = [...objects.openStackMachines, ...objects.servers];
  const deleting = new Set(instances.filter(isDeleting).map(({ metadata }) => metadata.name));
  return record.inventory.machines.filter(
    ({ name, uids, serverIds, unheld }) =>
      !unheld &&
      uids.some((uid) => !present.has(uid)) &&
      !uids.some((uid) => record.vanishedWhilePaused?.includes(uid)) &&
      !deleting.has(name) &&
      !serverIds.some((id) => record.deletesSent?.[id]),
  );
}

/** Somebody removed the Machine and cut its dependents loose, as `--cascade=orphan` does. */
function orphanedMachines(record: TeardownRecord, objects: ClusterObjects): MachineFacts[] {
  const groups = groupMachines(objects);
  const approved = decided(record, 'delete');
  return abandonedMachines(record, objects).filter(({ name, serverIds }) => {
    const { machine, openStackMachine, server } = groups.get(name) ?? {};
    const outermost = openStackMachine ?? server;
    const isCutLoose = !machine && outermost && ownerUids(outermost).length === 0;
    return isCutLoose && serverIds.some((id) => !approved.has(id));
  });
}

/** Leaves out what still lives of those machines: deleting it would make CAPO delete the server. */
export function withoutSavedMachines(
  record: TeardownRecord,
  objects: ClusterObjects,
): ClusterObjects {
  const { inventory, vanishedWhilePaused: vanished = [] } = record;
  const paused = inventory.machines.filter(({ uids }) => uids.some((it) => vanished.includes(it)));
  const saved = new Set([...paused, ...orphanedMachines(record, objects)].flatMap((it) => it.uids));
  const goes = (object: KubeObject): boolean =>
    isDeleting(object) || !saved.has(object.metadata.uid);
  return {
    ...objects,
    machines: objects.machines.filter(goes),
    openStackMachines: objects.openStackMachines.filter(goes),
    servers: objects.servers.filter(goes),
  };
}
