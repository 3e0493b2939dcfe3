import { setTimeout as sleep } from 'node:timers/promises';
import type { Dependencies } from '../activities/dependencies.js';
import type { Cache } from '../clients/kubernetes/cache.js';
import { ignoreStatus } from '../clients/kubernetes/errors.js';
import { renewLease } from '../clients/kubernetes/lease.js';
import type { TemporalMonitor } from '../clients/temporal/monitor.js';
import { targetOf } from '../model/kube/membership.js';
import { isDeleting, namespaceOf, type Cluster } from '../model/kube/objects.js';
import { parseRef, refOf, type ClusterRef } from '../model/teardown/workflow.js';
import { RecordIndexer } from '../records/resource-index.js';
import { Records } from '../records/store.js';
import { BackupController } from './backups.js';
import { brakeMassDeletion } from './brake.js';
import { reconcileCluster, reconcileVanished } from './clusters.js';
import type { StarterContext } from './context.js';
import { registerGauges } from './gauges.js';
import { Guards } from './guards.js';
import { PolicyController } from './policies.js';
import { annotateSharing } from './protection.js';
import { WorkQueue } from './queue.js';
import { RecordController } from './records.js';
import { expireRecords } from './retention.js';
import { SecretController } from './secrets/controller.js';
import { releaseInDeletedNamespaces } from './secrets/deleted-namespaces.js';
import { SecretGuards } from './secrets/guards.js';
import { IdentityPoller } from './secrets/identities.js';
import { declareNeeds } from './secrets/needs.js';
import { migrateOldList } from './secrets/old-list.js';
import { warnWithEvent } from './warnings.js';
import { Workflows } from './workflows.js';

export interface Running {
  stop(): void;
}

/** The cache may see more than our namespaces. One that has left the scope counts while it has guards to lose. */
function namespaceFilter(context: StarterContext): (ref: ClusterRef) => boolean {
  const { settings, cache, guards } = context;
  const held = cache.clusters().filter((cluster) => guards.holds(cluster));
  const ours = new Set([...settings.namespaces, ...held.map(namespaceOf)]);
  return ({ namespace }) => settings.namespaces.length === 0 || ours.has(namespace);
}

/** Guards the clusters in scope, and starts a teardown for each that is deleted. */
export async function startStarter(
  dependencies: Dependencies,
  cache: Cache,
  temporal: TemporalMonitor,
): Promise<Running> {
  const { kube, log } = dependencies;
  const settings = dependencies.currentSettings();
  const records = new Records(kube, settings.recordNamespace);
  const guards = new Guards(kube, settings.recordNamespace);
  const secrets = new SecretGuards(kube, settings.recordNamespace);
  const isDeleted = (key: string): boolean => {
    const cluster = cache.cluster(parseRef(key));
    return cluster !== undefined && isDeleting(cluster);
  };
  const secretController = new SecretController(kube, secrets, settings, log, {
    isDeleted,
    warn: (key, reason, note) => warnWithEvent(context, parseRef(key), reason, note),
  });
  const workflows = new Workflows(temporal.client, settings.taskQueue);
  const teardowns = new RecordController(kube, settings.recordNamespace, temporal, workflows, log);
  const identities = new IdentityPoller(kube, Math.max(1000, 10 * settings.grace), log);
  const context: StarterContext = {
    kube,
    log,
    settings,
    cache,
    records,
    guards,
    backups: new BackupController(kube, settings, (...args) => warnWithEvent(context, ...args)),
    secrets,
    secretController,
    identities,
    teardowns,
    failing: new Set(),
  };
  const [backedUp] = await Promise.all([
    context.backups.start(),
    cache.start(),
    teardowns.informer.start(),
    secretController.start(),
  ]);
  const isOurs = namespaceFilter(context);

  const vanished = new Map<string, Cluster[]>();
  async function reconcile(key: string): Promise<number | undefined> {
    for (let gone; (gone = vanished.get(key)?.[0]); vanished.get(key)?.shift())
      await reconcileVanished(context, gone);
    vanished.delete(key);
    return reconcileCluster(context, parseRef(key));
  }
  // After a start, the living clusters of a large fleet fill the queue for minutes.
  const clusters = new WorkQueue(
    'cluster',
    log,
    reconcile,
    (key) => isDeleted(key) || vanished.has(key),
  );
  const policies = new PolicyController(context);
  const sharing = new WorkQueue('task', log, async () => {
    const began = performance.now();
    await annotateSharing(context);
    if (policies.isDue) tasks.add('look after the policies');
    // It looks at the whole fleet, so it may take only a small share of the processor.
    await sleep(Math.min(20 * (performance.now() - began), 10_000), undefined, { ref: false });
    return undefined;
  });
  const fleetChanged = (): void => sharing.add('find shared resources');
  fleetChanged();
  identities.onChange = (key) => clusters.add(key);
  const known = cache.listen({
    changed: (ref) => isOurs(ref) && clusters.add(refOf(ref)),
    fleetChanged,
    vanished(cluster) {
      if (!isOurs(targetOf(cluster))) return;
      const key = refOf(targetOf(cluster));
      vanished.set(key, [...(vanished.get(key) ?? []), cluster]);
    },
  });

  // Their Clusters may have gone while we were down.
  for (const ref of backedUp) clusters.add(refOf(ref));

  async function releaseSecrets(): Promise<undefined> {
    const recorded = [...teardowns.known.values()].map(({ inventory }) => inventory);
    // A cluster that is refused says so itself. It must not keep the other clusters' Secrets guarded.
    for (const ref of [...known.filter(isOurs), ...recorded])
      await declareNeeds(context, ref).catch(ignoreStatus(403));
    await secretController.beginReleasing();
  }
  const indexer = new RecordIndexer(kube, settings.recordNamespace);
  const jobs: Record<string, () => Promise<number | undefined>> = {
    'renew the Lease': () => renewLease(kube, records, temporal, dependencies.currentSettings()),
    'check for a mass deletion': () => brakeMassDeletion(context),
    'look after the policies': () => policies.reconcile(),
    'free deleted namespaces': () => releaseInDeletedNamespaces(context),
    'expire records': () => expireRecords(context),
    'index records': () => indexer.run(),
    'release Secrets': releaseSecrets,
    'label Secrets': () => migrateOldList(context),
  };
  const tasks = new WorkQueue('task', log, async (task) => jobs[task]?.());
  for (const task of Object.keys(jobs)) tasks.add(task);
  teardowns.onChange = (ref) => {
    clusters.add(refOf(ref));
    tasks.add('check for a mass deletion');
  };
  temporal.on('change', () => tasks.add('renew the Lease'));
  registerGauges(context, temporal);

  const parts = [teardowns, clusters, sharing, tasks, identities, secretController];
  return { stop: () => parts.forEach((part) => part.stop()) };
}
