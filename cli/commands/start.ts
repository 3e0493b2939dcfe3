import { planTeardown } from '../../activities/plan/plan.js';
import { LEASE_RENEWAL_MS } from '../../clients/kubernetes/lease.js';
import { isDeleting, kubectlArgs } from '../../model/kube/objects.js';
import { withIdForName } from '../../model/teardown/decisions.js';
import { documentOf, withStartRemedies } from '../../model/teardown/document.js';
import { isEndedOrBlocked } from '../../model/teardown/progress.js';
import type { Decision, TeardownRecord } from '../../model/teardown/record.js';
import { isForOrphans } from '../../model/teardown/scope.js';
import { isFinal } from '../../model/teardown/workflow.js';
import { compact } from '../../model/util/collections.js';
import { UsageError, UserError } from '../../model/util/errors.js';
import { inlineCommand, ourCommand } from '../../model/util/text.js';
import { timestamp } from '../../model/util/time.js';
import { confirm } from '../confirm.js';
import { dependenciesOf } from '../dependencies.js';
import { EXIT, EXIT_OF_STATE } from '../exit-codes.js';
import { installationAnswers } from '../follow.js';
import { Lifetime } from '../lifetime.js';
import { locate, type Located } from '../locate.js';
import type { Management } from '../management.js';
import { printOne, showPlan } from '../output/print.js';
import { say } from '../output/terminal.js';
import { askedIn, checkDecisions, newTo, toDecisions } from '../overrides.js';
import { followToEnd, recordStart, releaseSecrets, startOwnWorker } from '../rescue.js';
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
      `An installation is running the teardown of ${record.cluster}, and cannot see your clouds.yaml. Put it in a Secret with ${inlineCommand('kubectl', 'create', 'secret', 'generic', 'rescue', '-n', 'NAMESPACE', '--from-file=clouds.yaml')}, and give --credentials NAMESPACE/rescue.`,
    );
  }
}

async function conclude(
  management: Management,
  record: TeardownRecord,
  followed: boolean,
): Promise<number> {
  if (!followed && isFinal(record.state)) await releaseSecrets(management, record);
  const again = ourCommand(...process.argv.slice(2));
  if (!isEndedOrBlocked(record)) {
    say(
      followed
        ? `Interrupted. The installation continues; see ${ourCommand('status', record.cluster, '--watch')}.`
        : `Interrupted, and nothing is lost. Continue with ${again}.`,
    );
    return EXIT.interrupted;
  }
  printOne(
    management.flags.output,
    documentOf(followed ? record : withStartRemedies(record, record.cluster)),
  );
  if (!isFinal(record.state))
    say(
      followed
        ? 'Fix the cause. The installation then continues by itself.'
        : `Fix the cause, then continue with ${again}.`,
    );
  if (record.state === 'leftovers')
    say(
      'Some resources are left. To retry, run this again. To delete an unproven resource, add --delete ID.',
    );
  return EXIT_OF_STATE[record.state];
}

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
  const dependencies = dependenciesOf(management, flags);
  const located = await locate(management, argument);
  const { record } = located;
  const hasStarter = await management.hasRunningStarter(record);
  checkStartable(located, flags, hasStarter);
  if (record.state === 'clean') return conclude(management, record, false);

  const credentials = substitute && (await management.decision('credentials', substitute));
  const planWith = (more: Decision[]): Promise<TeardownRecord> =>
    planTeardown(dependencies, { ...record, decisions: [...record.decisions, ...more] });
  let plan = await planWith(compact([credentials]));
  if (plan.handsOff)
    throw new UserError(
      `${plan.handsOff} Its resources may be in use elsewhere, so they are never touched.`,
    );
  if (credentials) await checkSubstitute(dependencies, plan, credentials);
  // An override answers a blocker, so it is checked against a plan that still has it.
  const blocked = { ...plan, blockers: [...record.blockers, ...plan.blockers] };
  const asked = await toDecisions(management, askedIn(flags));
  const overrides = newTo(
    record,
    asked.map((decision) => withIdForName(blocked, decision)),
  );
  const decisions = compact([credentials, ...overrides]);
  if (overrides.length > 0) {
    checkDecisions(blocked, overrides);
    plan = await planWith(decisions);
  }
  showPlan(withStartRemedies(plan, record.cluster));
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
    inventory: plan.inventory,
    workload,
    startedAt: timestamp(),
  };
  const started = await recordStart(management, draft, decisions);
  // A busy starter must not be taken for a dead one.
  const timeoutMs = (await management.hasRunningStarter(started)) ? LEASE_RENEWAL_MS : undefined;
  const followed = await installationAnswers(management.records, started, timeoutMs);
  if (flags.detach) {
    if (!followed) throw new UserError(NO_INSTALLATION);
    say(
      `The installation is running it. Follow it with ${ourCommand('status', record.cluster, '--watch')}.`,
    );
    if (flags.output) printOne(flags.output, documentOf(started));
    return EXIT.success;
  }
  const last = await Lifetime.of(async (lifetime) => {
    const workflows = followed
      ? undefined
      : await startOwnWorker(management, dependencies, [started], lifetime);
    return followToEnd(management, started, workflows, lifetime);
  });
  return conclude(management, last, followed);
}
