import { CLUSTER_FINALIZER, OK_TO_DELETE_ANNOTATION } from '../../model/kube/names.js';
import {
  finalizersOf,
  isAnnotated,
  kubectlArgs,
  pathOf,
  type Cluster,
} from '../../model/kube/objects.js';
import { decided } from '../../model/teardown/record.js';
import { byCommand, byDecision, type Wait } from '../../model/teardown/waits.js';
import { nudge } from '../deletion/objects.js';
import { skipped, type Step } from '../step-context.js';

const HOOK = 'BeforeClusterDelete';

/** Without the RuntimeSDK gate the annotation never comes, but the condition moves on. */
const PAST_THE_HOOK = [
  'WaitingForWorkersDeletion',
  'WaitingForControlPlaneDeletion',
  'WaitingForInfrastructureDeletion',
  'DeletionCompleted',
];

function awaitsHook(cluster: Cluster): boolean {
  const { conditions = [], v1beta2 } = cluster.status ?? {};
  const deleting = [...conditions, ...(v1beta2?.conditions ?? [])].find(
    ({ type }) => type === 'Deleting',
  );
  return (
    finalizersOf(cluster).includes(CLUSTER_FINALIZER) &&
    !isAnnotated(cluster, OK_TO_DELETE_ANNOTATION) &&
    !PAST_THE_HOOK.includes(deleting?.reason ?? '')
  );
}

export const awaitDeleteHooks: Step = async (context) => {
  const { cluster } = context.objects;
  if (!cluster?.spec?.topology) return skipped('no ClusterClass');
  const released = decided(context.store.record, 'release').has(HOOK);
  if (released || !awaitsHook(cluster)) return { state: 'done' };

  const wait: Wait = {
    cause: 'hook',
    ends: 'maybe',
    kind: cluster.kind,
    id: pathOf(cluster),
    reason: `Cluster API has not passed the ${HOOK} hook; a backup may be running`,
    remedies: [
      byCommand('See what it waits for:', 'kubectl', 'describe', ...kubectlArgs(cluster)),
      byDecision('Or continue without the hook:', 'release', HOOK),
    ],
    justChanged: (await nudge(context, cluster)) && 'kubernetes',
  };
  return { state: 'waiting', waits: [wait] };
};
