// To save a server, an operator pauses the teardown and takes the machine's objects away.
import { isDeleting, membersOf, type ClusterObjects, type KubeObject } from '../kube/objects.js';
import { compact } from '../util/collections.js';
import type { TeardownRecord } from './record.js';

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

/** Leaves out what still lives of those machines: deleting it would make CAPO delete the server. */
export function withoutSavedMachines(
  { inventory, vanishedWhilePaused: vanished }: TeardownRecord,
  objects: ClusterObjects,
): ClusterObjects {
  if (!vanished) return objects;
  const saved = new Set(
    inventory.machines.flatMap(({ uids }) =>
      uids.some((uid) => vanished.includes(uid)) ? uids : [],
    ),
  );
  const goes = (object: KubeObject): boolean =>
    isDeleting(object) || !saved.has(object.metadata.uid);
  return {
    ...objects,
    machines: objects.machines.filter(goes),
    openStackMachines: objects.openStackMachines.filter(goes),
    servers: objects.servers.filter(goes),
  };
}
