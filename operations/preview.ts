// The plans of clusters as they are now, deleted or not.
import pLimit from 'p-limit';
import type { Dependencies } from '../activities/dependencies.js';
import { FleetReader } from '../clients/kubernetes/fleet.js';
import type { TeardownRecord } from '../model/teardown/record.js';
import { compact } from '../model/util/collections.js';
import { count } from '../model/util/text.js';
import { locate, recordFor } from './locate.js';
import type { Management } from './management.js';
import { planTeardown } from './plan.js';
import { checkSubstitute, type Substitute } from './substitute.js';

const PLANS_AT_ONCE = 4;

export async function planFleet(
  management: Management,
  dependencies: Dependencies,
): Promise<TeardownRecord[]> {
  const clusters = await management.clusters();
  management.report.say(`Looking at ${count(clusters.length, 'cluster')}. Nothing is changed.`);
  // A plan deletes nothing, so one listing of the fleet serves all of them.
  const fleet = new FleetReader(management.kube, undefined, Infinity);
  const plans = await pLimit(PLANS_AT_ONCE).map(clusters, async (cluster) => {
    const record = await recordFor(management, cluster).catch(management.warnIfDamaged);
    return record && planTeardown({ ...dependencies, fleet }, record);
  });
  return compact(plans);
}

export async function planCluster(
  management: Management,
  dependencies: Dependencies,
  name: string,
  substitute?: Substitute,
): Promise<TeardownRecord> {
  const { record } = await locate(management, name);
  const credentials = substitute && (await management.decision('credentials', substitute));
  const decisions = compact([...record.decisions, credentials]);
  const plan = await planTeardown(dependencies, { ...record, decisions });
  if (credentials) await checkSubstitute(dependencies, plan, credentials);
  return { ...plan, decisions: record.decisions };
}
