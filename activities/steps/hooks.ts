import { CLUSTER_FINALIZER, OK_TO_DELETE_ANNOTATION } from '../../model/names.js';
import {
  finalizersOf,
  isAnnotated,
  kubectlArgs,
  pathOf,
  type Cluster,
} from '../../model/objects.js';
import { resolveWith, shell, type Obstacle } from '../../model/obstacles.js';
import { decided } from '../../model/record.js';
import { nudge } from '../holds.js';
import type { Pass } from '../pass.js';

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
    Boolean(cluster.spec?.topology) &&
    finalizersOf(cluster).includes(CLUSTER_FINALIZER) &&
    !isAnnotated(cluster, OK_TO_DELETE_ANNOTATION) &&
    !PAST_THE_HOOK.includes(deleting?.reason ?? '')
  );
}

export async function awaitDeleteHooks(pass: Pass): Promise<Obstacle[]> {
  const { cluster } = pass.objects;
  if (!cluster?.spec?.topology) {
    pass.skipped = true;
    pass.note = 'no ClusterClass';
    return [];
  }
  if (!awaitsHook(cluster) || decided(pass.record, 'release').has(HOOK)) return [];

  await nudge(pass, cluster);
  return [
    {
      cause: 'hook',
      ends: 'maybe',
      kind: cluster.kind,
      id: pathOf(cluster),
      reason: `Cluster API has not passed the ${HOOK} hook; a backup may be running`,
      remedy: `See ${shell('kubectl', 'describe', ...kubectlArgs(cluster))}. To go on without the hook: ${resolveWith('--release', HOOK)}`,
    },
  ];
}
