// What must hold before any step may want anything.
import { hasWorkloadHook } from '../clients/kubernetes/workload-hook.js';
import { PROTECT_ANNOTATION, WORKLOAD_HOOK } from '../model/kube/names.js';
import { intentOf } from '../model/teardown/intent.js';
import { askWorkloadOnceMore, mayStart, stopForGood } from '../model/teardown/progress.js';
import { approvalWait, isProtected, needsApproval } from '../model/teardown/protection.js';
import { isForCluster } from '../model/teardown/scope.js';
import type { StepName } from '../model/teardown/steps.js';
import { waiting, type Step, type StepContext, type StepWait } from './context.js';
import { releaseObject } from './deletion/objects.js';
import { STEP_FUNCTIONS } from './steps/index.js';
import { askWorkloadOnce } from './workload.js';

/** A protected Cluster needs a person's approval. */
function awaitApproval(context: StepContext): StepWait[] {
  const { draft, settings, objects } = context;
  const { cluster } = objects;
  const needed = needsApproval(draft.record, cluster, settings);
  draft.update((record) => void (record.protected = needed || undefined));
  if (needed) return [approvalWait(draft.record)];

  // It was approved. The admission policy would still refuse to let its objects go.
  return cluster && isForCluster(draft.record) && isProtected(cluster, settings)
    ? releaseObject(context, cluster, { annotations: { [PROTECT_ANNOTATION]: 'false' } })
    : [];
}

export const withPreconditions =
  (name: StepName): Step =>
  async (context) => {
    const { draft, objects } = context;
    const intent = intentOf(draft.record, objects);
    if (intent.act === 'stop') {
      draft.update((record) => stopForGood(record, intent.reason));
      return { state: 'skipped' };
    }
    const paused = (intent.act === 'pause' && objects.cluster !== undefined) || undefined;
    draft.update((record) => {
      record.clusterPaused = paused;
      if (paused) askWorkloadOnceMore(record);
    });
    // What the objects said may have made earlier steps pending again.
    if (!mayStart(draft.record, name)) return { state: 'skipped' };
    if (intent.act === 'pause') return waiting([intent.wait]);

    // Its answer is saved before anything else is done, since it may be the last.
    if (await askWorkloadOnce(context)) return waiting([]);
    const hooks = objects.machines
      .filter(hasWorkloadHook)
      .flatMap((it) => releaseObject(context, it, { annotations: { [WORKLOAD_HOOK]: null } }));
    // The inventory deletes nothing, and its IDs are lost if Cluster API goes on without us.
    const waits = hooks.length > 0 || name === 'inventory' ? hooks : awaitApproval(context);
    return waits.length > 0 ? waiting(waits) : STEP_FUNCTIONS[name](context);
  };
