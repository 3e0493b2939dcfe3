import { isHeld } from '../../model/kube/guard.js';
import { CLUSTER_FINALIZER, OK_TO_DELETE_ANNOTATION } from '../../model/kube/names.js';
import {
  finalizersOf,
  isAnnotated,
  isDeleting,
  kubectlArgs,
  pathOf,
  type Cluster,
  type ClusterObjects,
} from '../../model/kube/objects.js';
import { decided } from '../../model/teardown/record.js';
import { byCommand, byDecision } from '../../model/teardown/waits.js';
import { nudging } from '../deletion/objects.js';
import { skipped, waiting, type Step, type StepContext, type StepWait } from '../context.js';
import { awaitSafeFromCapo, liftHold } from '../hold.js';
import { renewWorkloadAnswer } from '../workload.js';

const HOOK = 'BeforeClusterDelete';

/**
 * Reasons of the Cluster's Deleting condition that come after the hook. We need them because Cluster API
 * sets the ok-to-delete annotation only if its RuntimeSDK feature gate is on.
 */
const PAST_THE_HOOK = [
  'WaitingForWorkersDeletion',
  'WaitingForControlPlaneDeletion',
  'WaitingForInfrastructureDeletion',
  'DeletionCompleted',
];

/** Cluster API deletes the workers first, and the control plane when they are gone. */
function hasBegunDeleting({ workerOwners, controlPlane, infrastructure }: ClusterObjects): boolean {
  // MachineSets are deleted later, by their MachineDeployment.
  const workers = workerOwners.filter(({ kind }) => kind !== 'MachineSet');
  // Cluster API deletes them all at once. A person may have deleted a single one.
  if (workers.length > 0) return workers.every(isDeleting);
  const deletedNext = controlPlane ?? infrastructure;
  return deletedNext !== undefined && isDeleting(deletedNext);
}

function awaitsHook(cluster: Cluster, objects: ClusterObjects): boolean {
  if (!finalizersOf(cluster).includes(CLUSTER_FINALIZER)) return false;
  if (isAnnotated(cluster, OK_TO_DELETE_ANNOTATION)) return false;
  const { conditions = [], v1beta2 } = cluster.status ?? {};
  const deleting = [...conditions, ...(v1beta2?.conditions ?? [])].find(
    ({ type }) => type === 'Deleting',
  );
  // Cluster API reports that when the hold refuses it a Machine, which it tries only after the hook.
  if (deleting?.reason === 'InternalError' && isHeld(cluster)) return false;
  if (deleting) return !PAST_THE_HOOK.includes(deleting.reason ?? '');
  // Cluster API 1.8 and older have no such condition. There, the hook has passed when deletion begins.
  return !hasBegunDeleting(objects);
}

function awaitHook({ draft, objects }: StepContext): StepWait[] {
  const { cluster } = objects;
  const released = decided(draft.record, 'release').has(HOOK);
  if (!cluster?.spec?.topology || released || !awaitsHook(cluster, objects)) return [];

  const wait: StepWait = {
    cause: 'hook',
    ends: 'maybe',
    kind: cluster.kind,
    id: pathOf(cluster),
    reason: `Cluster API has not passed the ${HOOK} hook; a backup may be running`,
    remedies: [
      byCommand('See what it waits for:', 'kubectl', 'describe', ...kubectlArgs(cluster)),
      byDecision('Or continue without the hook:', 'release', HOOK),
    ],
    ...nudging(cluster),
  };
  return [wait];
}

/** The last step in which the cluster is whole. It ends by letting Cluster API and CAPO go on. */
export const awaitDeleteHooks: Step = async (context) => {
  for (const stage of [awaitHook, renewWorkloadAnswer, awaitSafeFromCapo, liftHold]) {
    const waits = await stage(context);
    if (waits.length > 0) return waiting(waits);
  }
  return context.objects.cluster?.spec?.topology ? { state: 'done' } : skipped('no ClusterClass');
};
