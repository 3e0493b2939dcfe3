import { blockingDependentsOf } from '../../clients/kubernetes/dependents.js';
import { isGuarded } from '../../model/kube/guard.js';
import { CLUSTER_FINALIZER, FOREGROUND_FINALIZER, GUARD } from '../../model/kube/names.js';
import { finalizersOf, type Cluster, type KubeObject } from '../../model/kube/objects.js';
import { stepOf } from '../../model/teardown/progress.js';
import { byCommand, type Wait } from '../../model/teardown/waits.js';
import { ageOf, timestamp } from '../../model/util/time.js';
import { doneUnless, waiting, type Step, type StepContext, type StepResult } from '../context.js';
import { awaitOrRemove } from '../deletion/finalizers.js';
import { releaseObject, stillThere } from '../deletion/objects.js';

function removeGuard(context: StepContext, object: KubeObject): StepResult {
  const [open] = isGuarded(object) ? releaseObject(context, object, { finalizers: [GUARD] }) : [];
  return waiting([open ?? stillThere(object, isGuarded(object))]);
}

function heldByDependent(dependent: KubeObject): Wait {
  const wait = stillThere(dependent);
  const reason = `the Cluster was deleted in the foreground, and its ${wait.reason}`;
  return { ...wait, reason, ends: 'never' };
}

/** After a foreground deletion, Kubernetes keeps the Cluster until the objects that it owns are gone. */
async function awaitDependents(context: StepContext, cluster: Cluster): Promise<Wait[]> {
  const { kube, draft, settings, replies } = context;
  // The garbage collector usually needs only a moment, and the search lists every kind.
  const isSlow =
    ageOf(stepOf(draft.record, 'release')?.startedAt ?? timestamp()) >= settings.blockedAfter / 2;
  const dependents = isSlow
    ? await replies.once('dependents', () => blockingDependentsOf(kube, cluster))
    : [];
  // With no starter, `start` lets the Secrets go only when the teardown has ended.
  if (dependents.length > 0)
    return dependents.filter((it) => finalizersOf(it).join() !== GUARD).map(heldByDependent);
  const wait = stillThere(cluster);
  const text = `It waits for an object that it owns. To have that named here, allow us to list its kind, with rbac.extraRules. Or look for the owner ${cluster.metadata.uid} among these kinds:`;
  const search = byCommand(text, 'kubectl', 'api-resources', '--namespaced', '--verbs=list');
  return [{ ...wait, remedies: [search] }];
}

export const releaseCluster: Step = async (context) => {
  const { cluster, infrastructure } = context.objects;
  // The OpenStackCluster goes first, because Cluster API keeps its finalizer until that is gone.
  if (infrastructure) return removeGuard(context, infrastructure);
  if (!cluster) return { state: 'done' };
  if (isGuarded(cluster) && !finalizersOf(cluster).includes(CLUSTER_FINALIZER)) {
    context.draft.update((record) => void (record.removingLastGuard = true));
    return removeGuard(context, cluster);
  }
  const waits = awaitOrRemove(context, cluster);
  const isInForeground = finalizersOf(cluster).includes(FOREGROUND_FINALIZER);
  return doneUnless(
    waits.length === 0 && isInForeground ? await awaitDependents(context, cluster) : waits,
  );
};
