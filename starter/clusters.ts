// What the starter does about one cluster, decided from its current state alone.
import { hasHoldPolicy, liftControlPlaneHold } from '../clients/kubernetes/hold.js';
import { showOnCluster } from '../records/tenant-reports.js';
import { removeWorkloadHook } from '../clients/kubernetes/workload-hook.js';
import { installationOf, isGuarded, isHeld, wasCancelled } from '../model/kube/guard.js';
import { CANCELLED_ANNOTATION, MOVE_ANNOTATION } from '../model/kube/names.js';
import {
  isAnnotated,
  isDeleting,
  NO_MEMBERS,
  ownerUids,
  pathOf,
  type Cluster,
  type ClusterObjects,
  type OpenStackCluster,
} from '../model/kube/objects.js';
import { inScope } from '../model/settings/policy.js';
import {
  BY_ANNOTATION,
  isCancelled,
  isSettled,
  wasStartedByHand,
} from '../model/teardown/cancellation.js';
import { intentOf, isPaused, optsOut, VANISHED_WHILE_PAUSED } from '../model/teardown/intent.js';
import { wasPaused } from '../model/teardown/paused-objects.js';
import { decide, isBeforeFirstDelete, stopForGood } from '../model/teardown/progress.js';
import { decided, type TeardownRecord } from '../model/teardown/record.js';
import { isFinal, refOf, type ClusterRef } from '../model/teardown/workflow.js';
import { compact } from '../model/util/collections.js';
import { ourCommand } from '../model/util/text.js';
import { timestamp } from '../model/util/time.js';
import type { StarterContext } from './context.js';
import { hookMachines, missingMarks } from './hold.js';
import { clusterRecord, currentObjects, deletingMachines } from './new-records.js';
import { protectParts } from './protection.js';
import { declareNeeds } from './secrets/needs.js';
import { clearRefusal, reportRefusal, warn } from './warnings.js';

const DELETED_ALONE =
  'The OpenStackCluster was deleted, but its Cluster was not. It is held until the Cluster is deleted too.';

/** If scopes overlap, a guarded Cluster belongs to the installation that guarded it. */
const isOurs = ({ settings, guards }: StarterContext, cluster: Cluster): boolean =>
  isGuarded(cluster) ? guards.holds(cluster) : inScope(cluster, settings);

/**
 * Wakes the workflow for a pause, the end of a pause, or a move. In a back-off it would miss them. A
 * cancelled teardown has no workflow, and must know of them when it is resumed.
 */
async function relayIntent(
  { teardowns }: StarterContext,
  record: TeardownRecord,
  objects: ClusterObjects,
  paused: boolean,
): Promise<void> {
  if (isSettled(record)) return;
  const intent = intentOf({ ...record, clusterPaused: paused || record.clusterPaused }, objects);
  // Only the worker clears a pause in the record. It must first check which objects were removed.
  const began = (paused || intent.act === 'pause') && !record.clusterPaused;
  const ended = !isCancelled(record) && wasPaused(record) && intent.act === 'proceed';
  if (intent.act !== 'stop' && !began && !ended) return;
  await teardowns.amend(record.uid, (draft) => {
    if (began) draft.clusterPaused = true;
    if (intent.act === 'stop') stopForGood(draft, intent.reason);
  });
}

/** Returns the milliseconds until the next machine counts as stuck. */
async function freeStuckMachines(
  { settings: { stuckMachineAfter }, teardowns }: StarterContext,
  cluster: Cluster,
  objects: ClusterObjects,
): Promise<number | undefined> {
  if (stuckMachineAfter === undefined) return;
  const waits = deletingMachines(cluster, objects).map((machine) => ({
    ...machine,
    wait: machine.since + stuckMachineAfter - Date.now(),
  }));
  for (const { uid, record } of waits.filter(({ wait }) => wait <= 0))
    await teardowns.begin(uid, record);
  const [next] = waits.filter(({ wait }) => wait > 0).sort((a, b) => a.wait - b.wait);
  return next?.wait;
}

async function reconcileLiving(
  context: StarterContext,
  ref: ClusterRef,
  cluster: Cluster,
  objects: ClusterObjects,
): Promise<number | undefined> {
  const { settings, guards, secretController, log } = context;
  const { infrastructure } = objects;
  // A backup that was taken in mid-deletion brings our hook back with it.
  if (!isPaused(objects)) await removeWorkloadHook(context.kube, objects.machines);
  if (!inScope(cluster, settings)) {
    await context.backups.removeUnless(ref);
    if (guards.holds(cluster)) await liftControlPlaneHold(context.kube, cluster);
    if (await guards.drop(infrastructure, cluster)) log.info({ cluster: refOf(ref) }, 'unguarded');
    return;
  }
  // `clusterctl move` pauses a cluster and strips its finalizers; putting ours back would hang it.
  if (isPaused(objects) || isAnnotated(cluster, MOVE_ANNOTATION) || !infrastructure) return;

  // The Cluster comes last, so a guard on it means that the others have theirs.
  if (!isGuarded(cluster))
    await Promise.all(
      (await declareNeeds(context, ref)).refs.map((secret) => secretController.guard(secret)),
    );
  if (await guards.add(infrastructure)) context.backups.invalidate(ref);
  const marks = await missingMarks(context.kube, cluster);
  if (await guards.add(cluster, marks)) {
    log.info({ cluster: refOf(ref) }, 'guarded');
    context.backups.invalidate(ref);
  } else if (marks && guards.holds(cluster)) {
    const { resourceVersion } = cluster.metadata;
    await context.kube.patch(cluster, { metadata: { ...marks, resourceVersion } });
  }

  await protectParts(context, cluster, objects);

  if (isDeleting(infrastructure) && isGuarded(infrastructure))
    await warn(context, ref, cluster, DELETED_ALONE);

  const nextBackup = guards.holds(cluster)
    ? await context.backups.refresh(cluster, objects)
    : undefined;
  const waits = compact([nextBackup, await freeStuckMachines(context, cluster, objects)]);
  return waits.length > 0 ? Math.min(...waits) : undefined;
}

const isUnanswered = (record: TeardownRecord): boolean =>
  !isFinal(record.state) && !wasStartedByHand(record);

/** Somebody may delete the record. The teardown must then not begin again. */
async function rememberCancellation(
  { kube, teardowns }: StarterContext,
  cluster: Cluster,
  record: TeardownRecord,
): Promise<void> {
  const cancelled = isCancelled(record);
  if (wasCancelled(cluster) && isUnanswered(record))
    await teardowns.amend(record.uid, (draft) => {
      // `cancel` annotated the Cluster just before we opened the record from an older copy of it.
      if (isUnanswered(draft))
        decide(draft, { action: 'cancel', by: BY_ANNOTATION, at: timestamp() });
    });
  else if (cancelled !== wasCancelled(cluster))
    await kube.annotate(cluster, { [CANCELLED_ANNOTATION]: cancelled ? record.uid : null });
}

async function reconcileDeleting(
  context: StarterContext,
  cluster: Cluster,
  objects: ClusterObjects,
): Promise<void> {
  const { kube, settings } = context;
  const record = await context.teardowns.begin(cluster.metadata.uid, async () => {
    const draft = await clusterRecord(context, cluster);
    if (
      draft.undoWindow &&
      !(isHeld(cluster) && (await hasHoldPolicy(kube, settings.recordNamespace)))
    )
      draft.undoWindow.notGuaranteed = true;
    return draft;
  });
  // `undo` needs the hold until it has replaced the objects.
  if (decided(record, 'undo').size > 0) return;
  if (record.handsOff) await context.guards.drop(objects.infrastructure, cluster);
  else await relayIntent(context, record, objects, isPaused(objects));
  await hookMachines(context, record, objects);
  if (!isBeforeFirstDelete(record)) await context.backups.removeUnless(record.inventory);
  await rememberCancellation(context, cluster, record);
  // No worker runs a cancelled teardown, and news of a window must not wait for one.
  if (record.state === 'stopped' || record.undoWindow) await showOnCluster(kube, cluster, record);
}

/** A guarded OpenStackCluster whose Cluster is gone. We did not see why, so a person must decide. */
async function reconcileWithoutCluster(
  context: StarterContext,
  ref: ClusterRef,
  infrastructure: OpenStackCluster,
): Promise<void> {
  const record = context.teardowns
    .of(ref)
    .find(({ inventory }) => inventory.infrastructure?.uid === infrastructure.metadata.uid);
  const orphaned = !isDeleting(infrastructure) && ownerUids(infrastructure).length === 0 && !record;
  if (record?.handsOff || orphaned || isAnnotated(infrastructure, MOVE_ANNOTATION)) {
    await context.guards.drop(infrastructure);
  } else if (!record && isDeleting(infrastructure)) {
    const note = `Its Cluster was removed while no starter was running. Tear down what is left with ${ourCommand('start', refOf(ref))}, or keep it with ${ourCommand('unguard', refOf(ref))}.`;
    await warn(context, ref, infrastructure, note);
  }
}

/** The Cluster object is gone. It may have been quicker than its record, or may have been moved. */
export async function reconcileVanished(context: StarterContext, cluster: Cluster): Promise<void> {
  const { teardowns } = context;
  const { uid } = cluster.metadata;
  const leaving =
    isPaused({ cluster }) ||
    isAnnotated(cluster, MOVE_ANNOTATION) ||
    optsOut(cluster, teardowns.known.get(uid));
  if (!teardowns.known.has(uid) && !(isOurs(context, cluster) && (isDeleting(cluster) || leaving)))
    return;

  const record = await teardowns.begin(uid, async () => {
    const draft = await clusterRecord(context, cluster);
    if (leaving) stopForGood(draft, VANISHED_WHILE_PAUSED, draft.startedAt);
    return draft;
  });
  await relayIntent(context, record, NO_MEMBERS, leaving);
}

/** Takes over the guards of an installation that does not exist. True if it did. */
async function adoptGuards(
  context: StarterContext,
  cluster: Cluster,
  objects: ClusterObjects,
): Promise<boolean> {
  const { settings, guards, teardowns, log } = context;
  const isMoving = isPaused(objects) || isAnnotated(cluster, MOVE_ANNOTATION);
  if (isMoving || !inScope(cluster, settings)) return false;
  const adoptedInfrastructure = await guards.adopt(objects.infrastructure);
  if (!(await guards.isAbandoned(cluster))) return adoptedInfrastructure;
  // It was deleted before we guarded it, and the record must say so before the guard is ours.
  if (isDeleting(cluster)) {
    const unguarded = { ...cluster, metadata: { ...cluster.metadata, finalizers: [] } };
    await teardowns.begin(cluster.metadata.uid, () => clusterRecord(context, unguarded));
  }
  await guards.adopt(cluster);
  log.info({ cluster: pathOf(cluster), from: installationOf(cluster) }, 'guard adopted');
  return true;
}

async function reconcile(context: StarterContext, ref: ClusterRef): Promise<number | undefined> {
  const objects = await currentObjects(context.cache, ref);
  const { cluster, infrastructure } = objects;
  for (const record of context.teardowns.of(ref)) context.teardowns.wakeOnChange(record, objects);
  await context.backups.removeUnless(ref, cluster?.metadata.uid);
  // The watch brings the changed objects, and with them another reconcile.
  if (cluster && (await adoptGuards(context, cluster, objects))) return undefined;
  if (cluster && !isDeleting(cluster)) return reconcileLiving(context, ref, cluster, objects);
  if (cluster && isOurs(context, cluster)) await reconcileDeleting(context, cluster, objects);
  else if (!cluster && context.guards.holds(infrastructure))
    await reconcileWithoutCluster(context, ref, infrastructure);
  return undefined;
}

/** Returns the milliseconds until the next reconcile, if no watch event will trigger it. */
export async function reconcileCluster(
  context: StarterContext,
  ref: ClusterRef,
): Promise<number | undefined> {
  const wait = await reconcile(context, ref).catch(async (error: unknown) => {
    await reportRefusal(context, ref, error);
    await declareNeeds(context, ref);
    throw error;
  });
  const { identities, areLocated } = await declareNeeds(context, ref).catch(
    async (error: unknown) => {
      await reportRefusal(context, ref, error);
      throw error;
    },
  );
  await clearRefusal(context, ref);
  context.identities.track(refOf(ref), identities);
  // A new label on its namespace may admit it to an identity, and we do not watch namespaces.
  return areLocated ? wait : Math.min(wait ?? Infinity, context.identities.intervalMs);
}
