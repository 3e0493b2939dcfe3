import type { Dependencies } from '../activities/dependencies.js';
import { planTeardown } from '../activities/plan.js';
import { documentOf } from '../model/document.js';
import { isDeleting } from '../model/objects.js';
import { inScope } from '../model/policy.js';
import { parseRef, refOf } from '../model/runs.js';
import { Cache } from './cache.js';
import { clusterRecord } from './openings.js';
import { WorkQueue } from './queue.js';
import type { Running } from './starter.js';

/** The starter under `observe`: it logs the plan for each deletion, and writes nothing. */
export async function startObserver(dependencies: Dependencies): Promise<Running> {
  const { kube, log } = dependencies;
  const settings = dependencies.settings();
  const cache = new Cache(kube, log, settings.namespaces);
  await cache.fill();

  const planned = new Set<string>();
  const clusters = new WorkQueue('cluster', log, async (key) => {
    const cluster = cache.cluster(parseRef(key));
    if (
      !cluster ||
      !isDeleting(cluster) ||
      !inScope(cluster, settings) ||
      planned.has(cluster.metadata.uid)
    )
      return;
    const plan = await planTeardown(dependencies, await clusterRecord(cache, cluster));
    planned.add(cluster.metadata.uid);
    log.info({ cluster: key, plan: documentOf(plan) }, 'would tear down');
    return undefined;
  });
  cache.listen({
    changed: (ref) => clusters.add(refOf(ref)),
    vanished: ({ metadata }) => planned.delete(metadata.uid),
  });
  return {
    stop() {
      cache.stop();
      clusters.stop();
    },
  };
}
