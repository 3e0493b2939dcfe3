import { pick } from 'es-toolkit/object';
import type { Dependencies } from '../activities/dependencies.js';
import { planTeardown } from './plan.js';
import { LEASE_RENEWAL_MS } from '../clients/kubernetes/lease.js';
import { isDeleting, kubectlArgs } from '../model/kube/objects.js';
import { LOCAL_CLOUD, type Blocker } from '../model/teardown/blockers.js';
import { decide } from '../model/teardown/progress.js';
import { isInForce, refusalOf, withIdForName } from '../model/teardown/decisions.js';
import type { Decision, TeardownRecord } from '../model/teardown/record.js';
import { isForOrphans } from '../model/teardown/scope.js';
import { isFinal } from '../model/teardown/workflow.js';
import { compact } from '../model/util/collections.js';
import { UserError } from '../model/util/errors.js';
import { inlineCommand } from '../model/util/text.js';
import { timestamp } from '../model/util/time.js';
import { installationAnswers } from './follow.js';
import { Lifetime } from './lifetime.js';
import { locate, type Located } from './locate.js';
import type { Management } from './management.js';
import { askedIn, checkDecisions, recordDecisions, toDecisions } from './decisions.js';
import type { Asked, Overrides } from './decisions.js';
import { recordStart, releaseSecrets, Rescue } from './rescue.js';
import { checkSubstitute, type Substitute } from './substitute.js';

export interface StartRequest extends Overrides {
  substitute?: Substitute;
  /** Nobody will look at the plan. */
  yes?: boolean;
  /** Only an installation may run the teardown. */
  detach?: boolean;
  takeOver?: boolean;
  dependencies: Dependencies;
  showPlan: (plan: TeardownRecord) => void;
  /** Absent if nobody can be asked. */
  answer?: (blockers: Blocker[]) => Promise<Asked[]>;
}

export interface StartResult {
  record: TeardownRecord;
  /** Absent if the teardown had ended, and nothing was left to do. */
  plan?: TeardownRecord;
  /** An installation runs the teardown, and we only look on. */
  followed?: boolean;
}

const NO_INSTALLATION =
  '--detach needs an installation that is running this teardown, and there is none. Run it without --detach.';

function checkStartable(
  { cluster, record }: Located,
  { detach, substitute }: StartRequest,
  hasStarter?: boolean,
): void {
  if (cluster && !isDeleting(cluster)) {
    throw new UserError(
      `The Cluster ${record.cluster} is not being deleted, and \`start\` never deletes one. If you mean it: ${inlineCommand('kubectl', 'delete', ...kubectlArgs(cluster), '--wait=false')}`,
    );
  }
  if (isForOrphans(record))
    throw new UserError(
      `${record.cluster} is on record as orphans. Use \`capo-teardown start --from PLAN\`.`,
    );
  if (detach && record.watchedAt === undefined) throw new UserError(NO_INSTALLATION);
  if (substitute?.target?.startsWith(LOCAL_CLOUD) && !isFinal(record.state) && hasStarter) {
    throw new UserError(
      `An installation is running the teardown of ${record.cluster}, and cannot see your clouds.yaml. Put it in a Secret with ${inlineCommand('kubectl', 'create', 'secret', 'generic', 'rescue', '-n', 'NAMESPACE', '--from-file=clouds.yaml')}, and give --credentials NAMESPACE/rescue. Or add --take-over to run it here.`,
    );
  }
}

/** Plans the teardown with the operator's decisions, and refuses those that could have no effect. */
async function planWithDecisions(
  management: Management,
  { dependencies, substitute, ...request }: StartRequest,
  record: TeardownRecord,
): Promise<{ plan: TeardownRecord; decisions: Decision[] }> {
  function planWith(decisions: Decision[]): Promise<TeardownRecord> {
    const draft = structuredClone(record);
    if (record.state === 'clean') for (const decision of decisions) decide(draft, decision);
    else draft.decisions.push(...decisions);
    return planTeardown(dependencies, draft);
  }
  const credentials = substitute && (await management.decision('credentials', substitute));
  const plan = await planWith(compact([credentials]));
  if (plan.handsOff)
    throw new UserError(
      `${plan.handsOff} Its resources may be in use elsewhere, so they are never touched.`,
    );
  if (credentials) await checkSubstitute(dependencies, plan, credentials);

  // An override answers a blocker, so it is checked against a plan that still has it.
  const blocked = { ...plan, blockers: [...record.blockers, ...plan.blockers] };
  const overrides = (await toDecisions(management, askedIn(request)))
    .map((decision) => withIdForName(blocked, decision))
    .filter((decision) => !isInForce(record, decision));
  checkDecisions(blocked, overrides);
  const decisions = compact([credentials, ...overrides]);
  return { plan: overrides.length > 0 ? await planWith(decisions) : plan, decisions };
}

/** The installation's worker is refused by Kubernetes, for example because its Role was deleted. */
export const isPowerless = ({ blockers }: TeardownRecord): boolean =>
  blockers.some(({ cause }) => cause === 'kubernetes-error');

/** Returns when the teardown has ended, is interrupted, or has a blocker that gets no answer. */
function runToEnd(
  management: Management,
  { dependencies, answer }: StartRequest,
  { record, followed }: StartResult,
): Promise<TeardownRecord> {
  return Lifetime.of(async (lifetime) => {
    const rescue = new Rescue(management, lifetime);
    if (!followed) await rescue.startWorker(dependencies, [record]);
    for (;;) {
      record = await rescue.follow(record);
      if (!answer || record.state !== 'blocked' || lifetime.signal.aborted) return record;
      const answers = await answer(record.blockers);
      const stored = answers.length > 0 && (await management.records.get(record.uid));
      if (!stored) return record;
      // The cause may have gone while the operator thought.
      const decisions = (await toDecisions(management, answers)).filter(
        (decision) => !refusalOf(stored.record, decision),
      );
      record = await recordDecisions(management, stored, decisions);
    }
  });
}

async function planAndRun(
  management: Management,
  located: Located,
  request: StartRequest,
): Promise<StartResult> {
  const { record } = located;
  // Our settings may keep less than the installation's, so a person must ask for it or see the plan.
  const takeOver = request.takeOver ?? (isPowerless(record) && !request.detach && !request.yes);
  const hasStarter = !takeOver && (await management.hasRunningStarter(record));
  checkStartable(located, request, hasStarter);
  if (record.state === 'clean' && !request.delete) return { record };

  const ours = takeOver ? { ...record, watchedAt: undefined } : record;
  const { plan, decisions } = await planWithDecisions(management, request, ours);
  if (record.state === 'clean' && decisions.every(({ action }) => action !== 'delete'))
    return { record };
  const { say, confirm } = management.report;
  request.showPlan(plan);
  if (takeOver)
    say('This command takes the teardown over, with your rights and settings.', 'yellow');
  if (hasStarter)
    say(
      'An installation is running this teardown. It uses its own settings, so it may not follow this plan.',
      'yellow',
    );
  await confirm("the cluster's name", plan.inventory.name);

  // What the plan saw goes on record, since the stock controllers may have removed it meanwhile.
  // A workload cluster that is out of reach from here may still answer an installation's worker.
  const workload = plan.workload?.state === 'heard' ? plan.workload : record.workload;
  const seen = { ...pick(plan, ['inventory', 'protected']), workload };
  const draft = { ...record, ...seen, startedAt: timestamp() };
  const started = await recordStart(management, draft, decisions, { takeOver });
  // A busy starter must not be taken for a dead one.
  const timeoutMs = (await management.hasRunningStarter(started)) ? LEASE_RENEWAL_MS : undefined;
  const followed = !takeOver && (await installationAnswers(management, started, timeoutMs));
  if (request.detach && !followed) throw new UserError(NO_INSTALLATION);
  const begun = { record: started, plan, followed };
  return request.detach ? begun : { ...begun, record: await runToEnd(management, request, begun) };
}

export async function start(
  management: Management,
  name: string | undefined,
  request: StartRequest,
): Promise<StartResult> {
  const result = await planAndRun(management, await locate(management, name), request);
  if (!result.followed && isFinal(result.record.state))
    await releaseSecrets(management, result.record);
  return result;
}
