import { PROTECT_ANNOTATION } from '../../model/kube/names.js';
import { approvalWait, isProtected, needsApproval } from '../../model/teardown/protection.js';
import { isForCluster } from '../../model/teardown/scope.js';
import type { Wait } from '../../model/teardown/waits.js';
import type { StepContext } from '../step-context.js';

/** Returns the wait for a person's approval, if the Cluster is protected from deletion. */
export async function awaitApproval(context: StepContext): Promise<Wait | undefined> {
  const { kube, store, settings, objects } = context;
  const { cluster } = objects;
  const needed = needsApproval(store.record, cluster, settings);
  if (needed !== Boolean(store.record.protected))
    await store.update((draft) => void (draft.protected = needed || undefined));
  if (needed) return approvalWait(store.record);

  // It was approved. The admission policy would still refuse to let its objects go.
  if (cluster && isForCluster(store.record) && isProtected(cluster, settings))
    await kube.annotate(cluster, { [PROTECT_ANNOTATION]: 'false' });
  return undefined;
}
