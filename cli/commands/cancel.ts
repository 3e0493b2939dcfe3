import { readClusterObjects } from '../../clients/kubernetes/cluster-objects.js';
import { KINDS } from '../../clients/kubernetes/discovery.js';
import { hasStatus, ignoreKubeError } from '../../clients/kubernetes/errors.js';
import type { StoredRecord } from '../../records/store.js';
import { showOnCluster } from '../../records/tenant-reports.js';
import { removeWorkloadHook } from '../../clients/kubernetes/workload-hook.js';
import { isGuardedBy } from '../../model/kube/guard.js';
import { targetOf } from '../../model/kube/membership.js';
import {
  CANCELLED_ANNOTATION,
  CLUSTER_NAME_LABEL,
  PAUSED_BY_CANCEL_ANNOTATION,
} from '../../model/kube/names.js';
import { isDeleting, pathOf, type Cluster } from '../../model/kube/objects.js';
import { FLEET, isCancelledWithFleet } from '../../model/teardown/cancellation.js';
import { observe } from '../../model/teardown/inventory.js';
import { decide, newClusterRecord } from '../../model/teardown/progress.js';
import type { TeardownRecord } from '../../model/teardown/record.js';
import { isFinal, type ClusterRef } from '../../model/teardown/workflow.js';
import { UserError } from '../../model/util/errors.js';
import { ourCommand } from '../../model/util/text.js';
import { timestamp } from '../../model/util/time.js';
import { invocationOf } from '../flags.js';
import { Management, unlessHidden } from '../management.js';
import { say } from '../output/terminal.js';
import {
  fleetRecords,
  forEach,
  isForFleet,
  namedRecords,
  selectedClusters,
  UNDER_WAY,
  type SelectionFlags,
} from '../selection.js';

type CancelFlags = SelectionFlags & { pause?: boolean };

export async function releaseControlPlane(
  { kube }: Management,
  { namespace, name }: ClusterRef,
): Promise<void> {
  await removeWorkloadHook(
    kube,
    await kube.list(KINDS.machine, namespace, `${CLUSTER_NAME_LABEL}=${name}`),
  );
}

export async function cancelTeardown(
  management: Management,
  stored: StoredRecord,
  { target, paused }: { target?: string; paused?: boolean } = {},
): Promise<StoredRecord> {
  const decision = await management.decision('cancel', { target });
  const cancelled = await management.records.update(stored, (draft) => {
    // Cancelling it by name takes it out of a later `resume -A`.
    const singledOut = target !== FLEET && isCancelledWithFleet(draft);
    if (!isFinal(draft.state) || singledOut) decide(draft, decision);
    // If objects are removed during the pause, their servers are kept when the teardown goes on.
    if (paused && draft.state === 'stopped') draft.clusterPaused = true;
  });
  // An operator's role may not reach Machines. The starter takes the hook off too.
  await releaseControlPlane(management, cancelled.record.inventory).catch(unlessHidden);
  return cancelled;
}

async function pauseCluster({ kube }: Management, cluster: Cluster): Promise<void> {
  if (cluster.spec?.paused) return;
  const annotations = { [PAUSED_BY_CANCEL_ANNOTATION]: timestamp() };
  await kube.patch(cluster, { metadata: { annotations }, spec: { paused: true } });
  say(`Paused the Cluster ${pathOf(cluster)}.`);
}

/** If the starter is down or behind, it would begin this teardown after we have cancelled the others. */
async function openMissingRecord(management: Management, cluster: Cluster): Promise<void> {
  const { kube, records, settings } = management;
  if (!isDeleting(cluster) || !isGuardedBy(cluster, records.namespace)) return;
  if (await records.get(cluster.metadata.uid)) return;
  const record = newClusterRecord(cluster, settings);
  const objects = await readClusterObjects(kube, targetOf(cluster), new Set());
  try {
    await records.open({ ...record, inventory: observe(record.inventory, objects) });
  } catch (error) {
    if (!hasStatus(error, 403)) throw error;
    await kube.annotate(cluster, { [CANCELLED_ANNOTATION]: record.uid });
    say(`The teardown of ${record.cluster} has not begun, and now will not.`);
  }
}

/** With no starter, nobody else would change what the Cluster shows. */
async function showStopped(management: Management, record: TeardownRecord): Promise<void> {
  if (await management.hasRunningStarter(record)) return;
  const cluster = await management.cluster(record.inventory);
  if (cluster?.metadata.uid === record.uid) await showOnCluster(management.kube, cluster, record);
}

export async function cancel(flags: CancelFlags, ...names: string[]): Promise<number> {
  const management = new Management(flags);
  const fleet = isForFleet(flags, names);
  // The records alone are enough to cancel.
  const clusters =
    (await selectedClusters(management, names).catch((error: unknown) => {
      if (flags.pause) throw error;
      unlessHidden(error);
    })) ?? [];

  // The pause comes first, because it stops the stock controllers and our workers at once.
  const statuses = [
    await forEach(flags.pause ? clusters : [], pathOf, (it) => pauseCluster(management, it)),
    await forEach(clusters, pathOf, (it) => openMissingRecord(management, it)),
  ];
  const found = fleet
    ? await fleetRecords(management, UNDER_WAY)
    : await namedRecords(management, names);
  const paused = new Set(flags.pause ? clusters.map(({ metadata }) => metadata.uid) : []);
  async function cancelOne(stored: StoredRecord): Promise<void> {
    const how = { target: fleet ? FLEET : undefined, paused: paused.has(stored.record.uid) };
    const { record } = await cancelTeardown(management, stored, how);
    if (record.state !== 'stopped')
      throw new UserError(`The teardown has ended ${record.state}, so there is nothing to cancel.`);
    await showStopped(management, record).catch(ignoreKubeError);
    say(`The teardown of ${record.cluster} is stopped.`);
  }
  statuses.push(await forEach(found, ({ record }) => record.cluster, cancelOne));

  if (found.length === 0) say('No teardown is under way.');
  if (!flags.pause)
    say('Cluster API and CAPO continue their own deletion. To stop them too, add --pause.');
  const selection = fleet ? (flags.selector ? ['-l', String(flags.selector)] : ['-A']) : names;
  const namespace = flags.namespace ? ['-n', flags.namespace] : [];
  const resume = invocationOf(flags, 'resume', ...selection, ...namespace).flat();
  if (fleet && flags.pause)
    say(`To unpause the Clusters that nobody deleted: ${ourCommand(...resume, '--only-living')}`);
  say(`To let the deletions continue: ${ourCommand(...resume)}`);
  return Math.max(...statuses);
}
