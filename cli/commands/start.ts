import { pick } from 'es-toolkit/object';
import type { Dependencies } from '../../activities/dependencies.js';
import { planTeardown } from '../../operations/plan.js';
import { LEASE_RENEWAL_MS } from '../../clients/kubernetes/lease.js';
import { isDeleting, kubectlArgs } from '../../model/kube/objects.js';
import type { Blocker } from '../../model/teardown/blockers.js';
import { refusalOf, withIdForName } from '../../model/teardown/decisions.js';
import { documentOf, documentWithCommands } from '../../model/teardown/document.js';
import { decide, isEndedOrBlocked, stepOf } from '../../model/teardown/progress.js';
import type { Decision, TeardownRecord } from '../../model/teardown/record.js';
import { isForOrphans } from '../../model/teardown/scope.js';
import { isFinal } from '../../model/teardown/workflow.js';
import { compact } from '../../model/util/collections.js';
import { UsageError, UserError } from '../../model/util/errors.js';
import { inlineCommand, ourCommand } from '../../model/util/text.js';
import { timestamp } from '../../model/util/time.js';
import type { Workflows } from '../../starter/workflows.js';
import { confirm } from '../confirm.js';
import { dependenciesOf } from '../dependencies.js';
import { EXIT, EXIT_OF_STATE } from '../exit-codes.js';
import { invocationOf, startInvocation } from '../flags.js';
import { installationAnswers } from '../follow.js';
import { Lifetime } from '../lifetime.js';
import { locate, type Located } from '../locate.js';
import type { Management } from '../management.js';
import { printOne, showPlan } from '../output/print.js';
import { say } from '../output/terminal.js';
import { askedIn, checkDecisions, newTo, recordDecisions, toDecisions } from '../overrides.js';
import { askAboutBlockers } from '../questions.js';
import { followToEnd, holdRecord, recordStart, releaseSecrets, startOwnWorker } from '../../operations/rescue.js';
import { checkSubstitute, withSubstitute } from '../substitute.js';
import { startFrom, type StartFlags } from './start-from.js';

const NO_INSTALLATION =
  '--detach needs an installation that is running this teardown, and there is none. Run it without --detach.';

function checkStartable(
  { cluster, record }: Located,
  flags: StartFlags,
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
  if (flags.detach && record.watchedAt === undefined) throw new UserError(NO_INSTALLATION);
  if (flags.osCloud !== undefined && !isFinal(record.state) && hasStarter) {
    throw new UserError(
      `An installation is running the teardown of ${record.cluster}, and cannot see your clouds.yaml. Put it in a Secret with ${inlineCommand('kubectl', 'create', 'secret', 'generic', 'rescue', '-n', 'NAMESPACE', '--from-file=clouds.yaml')}, and give --credentials NAMESPACE/rescue. Or add --take-over to run it here.`,
    );
  }
}

/** `expected` are the blockers that the plan foresaw. */
async function conclude(
  management: Management,
  record: TeardownRecord,
  followed: boolean,
  expected: Blocker[] = [],
): Promise<number> {
  const { flags } = management;
  if (!followed && isFinal(record.state)) await releaseSecrets(management, record);
  const invocation = startInvocation(flags, record.cluster);
  const again = ourCommand(...invocation.flat());
  if (!isEndedOrBlocked(record)) {
    const watch = invocationOf(flags, 'status', record.cluster, '--watch').flat();
    say(
      followed
        ? `Interrupted. The installation continues; see ${ourCommand(...watch)}.`
        : `Interrupted, and nothing is lost. Continue with ${again}.`,
    );
    return EXIT.interrupted;
  }
  const toCome = expected.filter(({ step }) => stepOf(record, step)?.state === 'pending');
  printOne(flags.output, documentWithCommands(record, invocation, toCome));
  if (!isFinal(record.state))
    say(
      followed
        ? 'If you fix the cause yourself, the installation continues.'
        : 'If you fix the cause yourself, run the same command again.',
    );
  if (followed && isPowerless(record))
    say('To run it here, with your own rights and settings, add --take-over.');
  if (record.state === 'leftovers')
    say('To retry the leftovers, run this again. To delete an unproven one, add --delete ID.');
  return EXIT_OF_STATE[record.state];
}

/** Plans the teardown with the operator's decisions, and refuses those that could have no effect. */
async function planWithDecisions(
  dependencies: Dependencies,
  record: TeardownRecord,
  asked: { credentials?: Decision; overrides: Decision[] },
): Promise<{ plan: TeardownRecord; decisions: Decision[] }> {
  function planWith(decisions: Decision[]): Promise<TeardownRecord> {
    const draft = structuredClone(record);
    if (record.state === 'clean') for (const decision of decisions) decide(draft, decision);
    else draft.decisions.push(...decisions);
    return planTeardown(dependencies, draft);
  }
  const { credentials } = asked;
  const plan = await planWith(compact([credentials]));
  if (plan.handsOff)
    throw new UserError(
      `${plan.handsOff} Its resources may be in use elsewhere, so they are never touched.`,
    );
  if (credentials) await checkSubstitute(dependencies, plan, credentials);

  // An override answers a blocker, so it is checked against a plan that still has it.
  const blocked = { ...plan, blockers: [...record.blockers, ...plan.blockers] };
  const overrides = newTo(
    record,
    asked.overrides.map((decision) => withIdForName(blocked, decision)),
  );
  checkDecisions(blocked, overrides);
  const decisions = compact([credentials, ...overrides]);
  return { plan: overrides.length > 0 ? await planWith(decisions) : plan, decisions };
}

/** On a terminal it asks about each blocker, and goes on. */
async function followAndAsk(
  management: Management,
  { yes }: StartFlags,
  first: TeardownRecord,
  workflows: Workflows | undefined,
  lifetime: Lifetime,
): Promise<TeardownRecord> {
  for (let record = first; ;) {
    record = await followToEnd(management, record, workflows, lifetime);
    const mayAsk = !yes && process.stdin.isTTY && !lifetime.signal.aborted;
    const answers =
      mayAsk && record.state === 'blocked' ? await askAboutBlockers(record.blockers) : [];
    const stored = answers.length > 0 && (await management.records.get(record.uid));
    if (!stored) return record;
    // The cause may have gone while the operator thought.
    const decisions = (await toDecisions(management, answers)).filter(
      (decision) => !refusalOf(stored.record, decision),
    );
    record = await recordDecisions(management, stored, decisions);
  }
}

/** The installation's worker is refused by Kubernetes, for example because its Role was deleted. */
const isPowerless = ({ blockers }: TeardownRecord): boolean =>
  blockers.some(({ cause }) => cause === 'kubernetes-error');

export async function start(flags: StartFlags, argument: string | undefined): Promise<number> {
  const { management, substitute } = withSubstitute(flags);
  if (management.settings.observe)
    throw new UsageError(
      'The setting observe is on, so nothing may be changed. Use `capo-teardown plan`.',
    );
  if (flags.from !== undefined) {
    if (argument !== undefined) throw new UsageError('Give a cluster or --from, not both.');
    return startFrom(flags, flags.from);
  }
  if (flags.dead) throw new UsageError('--dead goes only with --from.');
  const dependencies = dependenciesOf(management, flags);
  const located = await locate(management, argument);
  const { record } = located;
  // Our settings may keep less than the installation's, so a person must ask for it or see the plan.
  const takesOver = flags.takeOver ?? (isPowerless(record) && !flags.detach && !flags.yes);
  const hasStarter = !takesOver && (await management.hasRunningStarter(record));
  checkStartable(located, flags, hasStarter);
  if (record.state === 'clean' && !flags.delete) return conclude(management, record, false);

  const { plan, decisions } = await planWithDecisions(
    dependencies,
    takesOver ? { ...record, watchedAt: undefined } : record,
    {
      credentials: substitute && (await management.decision('credentials', substitute)),
      overrides: await toDecisions(management, askedIn(flags)),
    },
  );
  if (record.state === 'clean' && decisions.every(({ action }) => action !== 'delete'))
    return conclude(management, record, false);
  showPlan(flags.output, documentWithCommands(plan, startInvocation(flags, record.cluster)));
  if (takesOver)
    say('This command takes the teardown over, with your rights and settings.', 'yellow');
  if (hasStarter)
    say(
      'An installation is running this teardown. It uses its own settings, so it may not follow this plan.',
      'yellow',
    );
  if (!flags.yes) await confirm("the cluster's name", record.inventory.name);

  // What the plan saw goes on record, since the stock controllers may have removed it meanwhile.
  // A workload cluster that is out of reach from here may still answer an installation's worker.
  const workload = plan.workload?.state === 'heard' ? plan.workload : record.workload;
  const draft = {
    ...record,
    ...pick(plan, ['inventory', 'protected']),
    workload,
    startedAt: timestamp(),
  };
  const started = await recordStart(management, draft, decisions, { takeOver: takesOver });
  // A busy starter must not be taken for a dead one.
  const timeoutMs = (await management.hasRunningStarter(started)) ? LEASE_RENEWAL_MS : undefined;
  const followed =
    !takesOver && (await installationAnswers(management.records, started, timeoutMs));
  if (flags.detach) {
    if (!followed) throw new UserError(NO_INSTALLATION);
    const watch = invocationOf(flags, 'status', record.cluster, '--watch').flat();
    say(`The installation is running it. Follow it with ${ourCommand(...watch)}.`);
    if (flags.output) printOne(flags.output, documentOf(started));
    return EXIT.success;
  }
  const last = await Lifetime.of(async (lifetime) => {
    const workflows = followed
      ? undefined
      : await startOwnWorker(management, dependencies, [started], lifetime);
    if (workflows) await holdRecord(management, started, lifetime);
    return followAndAsk(management, flags, started, workflows, lifetime);
  });
  return conclude(management, last, followed, plan.blockers);
}
