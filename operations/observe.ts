import type { Dependencies } from '../activities/dependencies.js';
import type { Cache } from '../clients/kubernetes/cache.js';
import { planTeardown } from './plan.js';
import { isDeleting } from '../model/kube/objects.js';
import { inScope } from '../model/settings/policy.js';
import { documentOf } from '../model/teardown/document.js';
import { parseRef, refOf } from '../model/teardown/workflow.js';
import { clusterRecord } from '../starter/new-records.js';
import { WorkQueue } from '../starter/queue.js';
import type { Running } from '../starter/starter.js';

/** The starter under `observe`: it logs the plan for each deletion, and writes nothing. */
export async function startObserver(dependencies: Dependencies, cache: Cache): Promise<Running> {
  const { log } = dependencies;
  const settings = dependencies.currentSettings();
  await cache.start();

  const planned = new Set<string>();
  const clusters = new WorkQueue('cluster', log, async (key) => {
    const cluster = cache.cluster(parseRef(key));
    if (!cluster || !isDeleting(cluster) || !inScope(cluster, settings)) return;
    if (planned.has(cluster.metadata.uid)) return;
    const plan = await planTeardown(
      dependencies,
      await clusterRecord({ cache, settings }, cluster),
    );
    planned.add(cluster.metadata.uid);
    log.info({ cluster: key, plan: documentOf(plan) }, 'would tear down');
    return undefined;
  });
  cache.listen({
    changed: (ref) => clusters.add(refOf(ref)),
    vanished: ({ metadata }) => planned.delete(metadata.uid),
  });
  return clusters;
}
