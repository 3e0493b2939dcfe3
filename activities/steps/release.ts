import { isGuarded } from '../../model/kube/guard.js';
import { CLUSTER_FINALIZER, GUARD } from '../../model/kube/names.js';
import { finalizersOf, type KubeObject } from '../../model/kube/objects.js';
import { doneUnless, waiting, type Step, type StepContext, type StepResult } from '../context.js';
import { awaitOrRemove } from '../deletion/finalizers.js';
import { releaseObject, stillThere } from '../deletion/objects.js';

function removeGuard(context: StepContext, object: KubeObject): StepResult {
  const [open] = isGuarded(object) ? releaseObject(context, object, { finalizers: [GUARD] }) : [];
  return waiting([open ?? stillThere(object, isGuarded(object))]);
}

export const releaseCluster: Step = (context) => {
  const { cluster, infrastructure } = context.objects;
  // The OpenStackCluster goes first, because Cluster API keeps its finalizer until that is gone.
  if (infrastructure) return removeGuard(context, infrastructure);
  if (!cluster) return { state: 'done' };
  if (isGuarded(cluster) && !finalizersOf(cluster).includes(CLUSTER_FINALIZER)) {
    context.draft.update((record) => void (record.removingLastGuard = true));
    return removeGuard(context, cluster);
  }
  return doneUnless(awaitOrRemove(context, cluster));
};
