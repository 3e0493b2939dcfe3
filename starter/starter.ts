import { setTimeout as sleep } from 'node:timers/promises';
import type { Dependencies } from '../activities/dependencies.js';
import { KINDS } from '../clients/kubernetes/discovery.js';
import { hasStatus } from '../clients/kubernetes/errors.js';
import { renewLease } from '../clients/kubernetes/lease.js';
import { listWidely } from '../clients/kubernetes/listings.js';
import { targetOf } from '../model/kube/membership.js';
import { namespaceOf, type Cluster } from '../model/kube/objects.js';
import { parseRef, refOf } from '../model/teardown/workflow.js';
import { compact } from '../model/util/collections.js';
import { Cache } from './cache.js';
import { reconcileCluster, reconcileVanished } from './clusters.js';
import type { StarterContext } from './context.js';
import { registerGauges } from './gauges.js';
import { Guards } from './guards.js';
import { annotateSharing } from './protection.js';
import { WorkQueue } from './queue.js';
import { RecordController } from './records.js';
import { expireRecords } from './retention.js';
import { SecretController } from './secrets/controller.js';
import { SecretGuards } from './secrets/guards.js';
import { IdentityPoller } from './secrets/identities.js';
import { declareNeeds } from './secrets/needs.js';
import { watchSecrets } from './secrets/watch.js';
import { warnOfDeletedSecret } from './warnings.js';
import type { Workflows } from './workflows.js';

export interface Running {
  stop(): void;
}

/** A namespace that has left the scope is watched for as long as it has guards to lose. */
async function namespacesToWatch(
  { kube, currentSettings }: Dependencies,
  guards: Guards,
): Promise<string[]> {
  const { namespaces } = currentSettings();
  if (namespaces.length === 0) return [];
  const { items } = await listWidely(kube, KINDS.cluster, namespaces);
  return compact([
    ...namespaces,
    ...items.filter((cluster) => guards.holds(cluster)).map(namespaceOf),
  ]);
}

/** Guards the clusters in scope, and starts a teardown for each that is deleted. */
export async function startStarter(
  dependencies: Dependencies,
  workflows: Workflows,
  hasEmbeddedTemporal: boolean,
): Promise<Running> {
  const { kube, log } = dependencies;
  const settings = dependencies.currentSettings();
  const guards = new Guards(kube, settings.recordNamespace);
  const secrets = new SecretGuards(kube, settings.recordNamespace);
  const secretController = new SecretController(secrets, settings.grace, log, (cluster, secret) =>
    warnOfDeletedSecret(context, parseRef(cluster), secret),
  );
  const cache = new Cache(kube, log, await namespacesToWatch(dependencies, guards));
  const teardowns = new RecordController(kube, settings.recordNamespace, workflows, log);
  const identities = new IdentityPoller(kube, Math.max(1000, 10 * settings.grace), log);
  const context: StarterContext = {
    kube,
    log,
    settings,
    cache,
    guards,
    secrets,
    secretController,
    identities,
    teardowns,
    failing: new Set(),
  };
  await Promise.all([cache.fill(), teardowns.informer.start()]);

  const vanished = new Map<string, Cluster[]>();
  const clusters = new WorkQueue('cluster', log, async (key) => {
    for (let gone; (gone = vanished.get(key)?.[0]); vanished.get(key)?.shift())
      await reconcileVanished(context, gone);
    vanished.delete(key);
    return reconcileCluster(context, parseRef(key));
  });
  const sharing = new WorkQueue('task', log, async () => {
    const began = Date.now();
    await annotateSharing(context);
    // It looks at the whole fleet, so it may take only a small share of the processor.
    await sleep(Math.min(20 * (Date.now() - began), 10_000), undefined, { ref: false });
    return undefined;
  });
  const fleetChanged = (): void => sharing.add('find shared resources');
  fleetChanged();
  teardowns.onChange = (ref) => clusters.add(refOf(ref));
  identities.onChange = (key) => clusters.add(key);
  const known = cache.listen({
    changed: teardowns.onChange,
    fleetChanged,
    vanished(cluster) {
      const key = refOf(targetOf(cluster));
      vanished.set(key, [...(vanished.get(key) ?? []), cluster]);
    },
  });

  const tasks = new WorkQueue('task', log, async (task) => {
    if (task === 'renew the Lease')
      return renewLease(kube, settings.recordNamespace, hasEmbeddedTemporal);
    if (task === 'expire records') return expireRecords(context);
    const recorded = [...teardowns.known.values()].map(({ inventory }) => inventory);
    for (const ref of [...known, ...recorded])
      await declareNeeds(context, ref).catch((error: unknown) => {
        // That cluster says so itself. It must not keep the other clusters' Secrets guarded.
        if (!hasStatus(error, 403)) throw error;
      });
    await secretController.beginReleasing();
    return undefined;
  });
  tasks.add('renew the Lease');
  tasks.add('expire records');
  tasks.add('release Secrets');
  const secretWatch = watchSecrets(context);
  void secretController.poll(secretWatch.covers);
  registerGauges(context);

  return {
    stop() {
      for (const part of [
        cache,
        teardowns,
        clusters,
        sharing,
        tasks,
        identities,
        secretWatch,
        secretController,
      ])
        part.stop();
    },
  };
}
