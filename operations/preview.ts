// The plans of clusters as they are now, deleted or not.
import pLimit from 'p-limit';
import type { Dependencies } from '../activities/dependencies.js';
import { ObjectReader } from '../activities/object-reader.js';
import { FleetReader } from '../clients/kubernetes/fleet.js';
import { SharedLists } from '../clients/kubernetes/shared-lists.js';
import { installationOf, isGuarded } from '../model/kube/guard.js';
import type { Cluster } from '../model/kube/objects.js';
import { answersForAll } from '../model/teardown/blockers.js';
import { isCancelled } from '../model/teardown/cancellation.js';
import { isInForce, withIdForName } from '../model/teardown/decisions.js';
import { addNotes, decide } from '../model/teardown/progress.js';
import { isToDelete, type Decision, type TeardownRecord } from '../model/teardown/record.js';
import { compact } from '../model/util/collections.js';
import { count } from '../model/util/text.js';
import { checkDecisions, refuseLeaveWithDelete, toDecisions, type Asked } from './decisions.js';
import { locate, recordFor } from './locate.js';
import type { Management } from './management.js';
import { KubeForPlans } from './optional-rights.js';
import { planTeardown } from './plan.js';
import { checkSubstitute, type Substitute } from './substitute.js';

const PLANS_AT_ONCE = 4;

/** What an operator would decide. */
export interface Intentions {
  substitute?: Substitute;
  asked?: Asked[];
}

export interface Planned {
  plan: TeardownRecord;
  /** Those that are not on record yet. */
  decisions: Decision[];
}

function planWith(
  dependencies: Dependencies,
  record: TeardownRecord,
  decisions: Decision[],
): Promise<TeardownRecord> {
  const draft = structuredClone(record);
  if (record.state === 'clean') for (const decision of decisions) decide(draft, decision);
  else draft.decisions.push(...decisions);
  return planTeardown(dependencies, draft, decisions);
}

/** Plans the teardown with the operator's decisions, and refuses those that could have no effect. */
export async function planWithDecisions(
  management: Management,
  dependencies: Dependencies,
  record: TeardownRecord,
  { substitute, asked = [] }: Intentions,
): Promise<Planned> {
  const credentials = substitute && (await management.decision('credentials', substitute));
  const plan = await planWith(dependencies, record, compact([credentials]));
  if (credentials && !plan.handsOff) await checkSubstitute(dependencies, plan, credentials);

  // An override answers a blocker, so it is checked against a plan that still has it.
  const blocked = { ...plan, blockers: [...record.blockers, ...plan.blockers] };
  const given = (await toDecisions(management, asked)).map((it) => withIdForName(blocked, it));
  refuseLeaveWithDelete(given);
  const overrides = given.filter((decision) => !isInForce(record, decision));
  checkDecisions(blocked, overrides);
  const decisions = compact([credentials, ...overrides]);
  if (overrides.length === 0) return { plan, decisions };
  // A workload cluster that does not answer takes long, so it is asked only once.
  const again = await planWith(dependencies, { ...record, workload: plan.workload }, decisions);
  return { plan: again, decisions };
}

/** A plan deletes nothing, so one listing of the fleet serves for all of it. */
const readingThrough = (kube: KubeForPlans, dependencies: Dependencies): Dependencies => ({
  ...dependencies,
  kube,
  objectReader: new ObjectReader(new SharedLists(kube)),
  fleet: new FleetReader(kube, undefined, Infinity),
});

function noteHiddenKinds(plan: TeardownRecord, { hiddenKinds }: KubeForPlans): void {
  if (hiddenKinds.size === 0) return;
  const kinds = [...hiddenKinds].sort().join(', ');
  addNotes(
    plan,
    `You may not read ${kinds} objects. If the cluster has any, this plan misses them.`,
  );
}

function otherInstallationOf({ records }: Management, cluster?: Cluster): string | undefined {
  const installation = cluster && isGuarded(cluster) ? installationOf(cluster) : undefined;
  return installation === records.namespace ? undefined : installation;
}

const askForItsSettings = (installation: string): string =>
  `The installation in ${installation} guards this cluster, and may delete more. To use its settings, add --record-namespace ${installation}.`;

export async function planFleet(
  management: Management,
  dependencies: Dependencies,
): Promise<TeardownRecord[]> {
  const clusters = await management.clusters();
  management.report.say(`Looking at ${count(clusters.length, 'cluster')}. Nothing is changed.`);
  const kube = new KubeForPlans(management.kube);
  const reading = readingThrough(kube, dependencies);
  const plans = await pLimit(PLANS_AT_ONCE).map(clusters, async (cluster) => {
    const record = await recordFor(management, cluster).catch(management.warnIfDamaged);
    const plan = record && (await planTeardown(reading, record));
    const other = otherInstallationOf(management, cluster);
    if (plan) noteHiddenKinds(plan, kube);
    if (plan && other) addNotes(plan, askForItsSettings(other));
    return plan;
  });
  return compact(plans);
}

export interface ClusterPlan {
  plan: TeardownRecord;
  /** The IDs that are to be deleted, but stay if the blockers are answered as the plan proposes. */
  leftByAnswers?: string[];
}

export async function planCluster(
  management: Management,
  dependencies: Dependencies,
  name: string,
  intentions: Intentions = {},
): Promise<ClusterPlan> {
  const kube = new KubeForPlans(management.kube);
  const reading = readingThrough(kube, dependencies);
  const { record, cluster } = await locate(management, name, kube);
  const planned = await planWithDecisions(management, reading, record, intentions);
  const plan = { ...planned.plan, decisions: record.decisions };

  noteHiddenKinds(plan, kube);
  const other = otherInstallationOf(management, cluster);
  if (other) addNotes(plan, askForItsSettings(other));
  if (isCancelled(record))
    addNotes(plan, 'The teardown is stopped. This is what it would do if somebody started it.');
  else if (cluster && !isGuarded(cluster) && record.decisions.length === 0)
    management.report.say(
      'No installation guards this cluster yet, so only `start` would do this.',
    );

  const leaves = answersForAll(plan.blockers).filter(({ action }) => action === 'leave');
  if (leaves.length === 0) return { plan };
  const decisions = [...planned.decisions, ...(await toDecisions(management, leaves))];
  const answered = await planWith(reading, { ...record, workload: plan.workload }, decisions);
  const going = new Set(answered.resources.filter(isToDelete).map(({ id }) => id));
  const left = plan.resources.filter((finding) => isToDelete(finding) && !going.has(finding.id));
  return { plan, leftByAnswers: left.map(({ id }) => id) };
}
