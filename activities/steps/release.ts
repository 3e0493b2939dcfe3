import { ignoreConflict } from '../../clients/kubernetes/errors.js';
import { isGuarded } from '../../model/kube/guard.js';
import { CLUSTER_FINALIZER, GUARD } from '../../model/kube/names.js';
import { finalizersOf, type KubeObject } from '../../model/kube/objects.js';
import { awaitOrRemove } from '../deletion/finalizers.js';
import { stillThere } from '../deletion/objects.js';
import { doneUnless, type Step, type StepContext, type StepResult } from '../step-context.js';

async function removeGuard({ kube }: StepContext, object: KubeObject): Promise<StepResult> {
  if (isGuarded(object)) await kube.removeFinalizers(object, GUARD).catch(ignoreConflict);
  return { state: 'waiting', waits: [stillThere(object, isGuarded(object))] };
}

export const releaseCluster: Step = async (context) => {
  const { cluster, infrastructure } = context.objects;
  // The OpenStackCluster goes first, because Cluster API keeps its finalizer until that is gone.
  if (infrastructure) return removeGuard(context, infrastructure);
  if (!cluster) return { state: 'done' };
  if (isGuarded(cluster) && !finalizersOf(cluster).includes(CLUSTER_FINALIZER)) {
    await context.store.update((draft) => void (draft.removingLastGuard = true));
    return removeGuard(context, cluster);
  }
  return doneUnless(await awaitOrRemove(context, cluster));
};
