import type { Dependencies } from '../activities/dependencies.js';
import { KINDS } from '../clients/kubernetes/discovery.js';
import { listWidely } from '../clients/kubernetes/listings.js';
import { compact } from '../model/collections.js';
import { targetOf } from '../model/membership.js';
import { namespaceOf, type Cluster } from '../model/objects.js';
import { parseRef, refOf } from '../model/runs.js';
import { Cache } from './cache.js';
import { seeOff, tendCluster } from './clusters.js';
import { registerGauges } from './gauges.js';
import { Guards } from './guards.js';
import { declareNeeds } from './needs.js';
import type { Parts } from './parts.js';
import { WorkQueue } from './queue.js';
import { expireRecords } from './retention.js';
import type { Runs } from './runs.js';
import { SecretGuards } from './secret-guards.js';
import { SecretKeeper } from './secret-keeper.js';
import { Teardowns } from './teardowns.js';

export interface Running {
  stop(): void;
}

/** A namespace that has left the scope is watched for as long as it has guards to lose. */
async function namespacesToWatch(
  { kube, settings }: Dependencies,
  guards: Guards,
): Promise<string[]> {
  const { namespaces } = settings();
  if (namespaces.length === 0) return [];
  const { items } = await listWidely(kube, KINDS.cluster, namespaces);
  return compact([
    ...namespaces,
    ...items.filter((cluster) => guards.holds(cluster)).map(namespaceOf),
  ]);
}

/** Guards the clusters in scope, and starts a teardown for each that is deleted. */
export async function startStarter(dependencies: Dependencies, runs: Runs): Promise<Running> {
  const { kube, log } = dependencies;
  const settings = dependencies.settings();
  const guards = new Guards(kube, settings.recordNamespace);
  const secrets = new SecretGuards(kube, settings.recordNamespace);
  const keeper = new SecretKeeper(secrets, settings.grace, log);
  const cache = new Cache(kube, log, await namespacesToWatch(dependencies, guards));
  const teardowns = new Teardowns(kube, settings.recordNamespace, runs, log);
  const parts: Parts = { kube, log, settings, cache, guards, secrets, keeper, teardowns };
  await Promise.all([cache.fill(), teardowns.informer.start()]);

  const vanished = new Map<string, Cluster[]>();
  const clusters = new WorkQueue('cluster', log, async (key) => {
    for (let gone; (gone = vanished.get(key)?.[0]); vanished.get(key)?.shift())
      await seeOff(parts, gone);
    vanished.delete(key);
    return tendCluster(parts, parseRef(key));
  });
  teardowns.onChange = (ref) => clusters.add(refOf(ref));
  const known = cache.listen({
    changed: teardowns.onChange,
    vanished(cluster) {
      const key = refOf(targetOf(cluster));
      vanished.set(key, [...(vanished.get(key) ?? []), cluster]);
    },
  });

  const chores = new WorkQueue('chore', log, async (chore) => {
    if (chore === 'expire records') return expireRecords(parts);
    for (const ref of [...known, ...[...teardowns.known.values()].map(({ subject }) => subject)])
      await declareNeeds(parts, ref);
    await keeper.beginReleasing();
    return undefined;
  });
  chores.add('expire records');
  chores.add('release Secrets');
  registerGauges(parts);

  return {
    stop() {
      for (const part of [cache, teardowns, clusters, chores, keeper]) part.stop();
    },
  };
}
