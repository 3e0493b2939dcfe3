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
import { skipped, waiting, type Step, type StepWait } from '../context.js';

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
  if (deleting) return !PAST_THE_HOOK.includes(deleting.reason ?? '');
  // Cluster API 1.8 and older have no such condition. There, the hook has passed when deletion begins.
  return !hasBegunDeleting(objects);
}

export const awaitDeleteHooks: Step = (context) => {
  const { cluster } = context.objects;
  if (!cluster?.spec?.topology) return skipped('no ClusterClass');
  const released = decided(context.draft.record, 'release').has(HOOK);
  if (released || !awaitsHook(cluster, context.objects)) return { state: 'done' };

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
  return waiting([wait]);
};
