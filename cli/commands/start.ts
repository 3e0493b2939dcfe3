import type { Blocker } from '../../model/teardown/blockers.js';
import { documentOf, documentWithCommands } from '../../model/teardown/document.js';
import { isEndedOrBlocked, stepOf } from '../../model/teardown/progress.js';
import { isFinal } from '../../model/teardown/workflow.js';
import { UsageError } from '../../model/util/errors.js';
import { ourCommand } from '../../model/util/text.js';
import {
  beginStart,
  isPowerless,
  planStart,
  runToEnd,
  type Started,
} from '../../operations/start.js';
import { confirm } from '../confirm.js';
import { dependenciesOf } from '../dependencies.js';
import { EXIT, EXIT_OF_STATE } from '../exit-codes.js';
import { commandFor, startInvocation, type Flags } from '../flags.js';
import { inForeground } from '../foreground.js';
import { printOne, showPlan } from '../output/print.js';
import { say } from '../output/terminal.js';
import { askAboutBlockers } from '../questions.js';
import { withSubstitute } from '../substitute.js';
import { startFrom, type StartFlags } from './start-from.js';

/** `expected` are the blockers that the plan foresaw. */
function conclude(flags: Flags, { record, followed }: Started, expected: Blocker[] = []): number {
  const invocation = startInvocation(flags, record.cluster);
  if (!isEndedOrBlocked(record)) {
    say(
      followed
        ? `Interrupted. The installation continues; see ${commandFor(flags, 'status', record.cluster, '--watch')}.`
        : `Interrupted, and nothing is lost. Continue with ${ourCommand(...invocation.flat())}.`,
    );
    return EXIT.interrupted;
  }
  const toCome = expected.filter(({ step }) => stepOf(record, step)?.state === 'pending');
  printOne(flags.output, documentWithCommands(record, invocation, toCome));
  const next = followed ? 'the installation continues' : 'run the same command again';
  if (!isFinal(record.state)) say(`If you fix the cause yourself, ${next}.`);
  if (followed && isPowerless(record))
    say('To run it here, with your own rights and settings, add --take-over.');
  if (record.state === 'leftovers')
    say('To retry the leftovers, run this again. To delete an unproven one, add --delete ID.');
  return EXIT_OF_STATE[record.state];
}

export async function start(flags: StartFlags, name: string | undefined): Promise<number> {
  const [connection, substitute] = withSubstitute(flags);
  if (connection.settings.observe)
    throw new UsageError(
      'The setting observe is on, so nothing may be changed. Use `capo-teardown plan`.',
    );
  if (flags.from !== undefined) {
    if (name !== undefined) throw new UsageError('Give a cluster or --from, not both.');
    return startFrom(flags, flags.from);
  }
  if (flags.dead) throw new UsageError('--dead goes only with --from.');
  const dependencies = dependenciesOf(connection, flags);
  const planned = await planStart(connection, dependencies, name, { ...flags, substitute });
  const { record, plan } = planned;
  if (!plan) return conclude(flags, { record, followed: false });

  showPlan(flags.output, documentWithCommands(plan, startInvocation(flags, record.cluster)));
  if (planned.takesOver)
    say('This command takes the teardown over, with your rights and settings.', 'yellow');
  if (planned.hasStarter)
    say(
      'An installation is running this teardown. It uses its own settings, so it may not follow this plan.',
      'yellow',
    );
  if (!flags.yes) await confirm("the cluster's name", record.inventory.name);

  const started = await beginStart(connection, planned, flags);
  if (flags.detach) {
    const watch = commandFor(flags, 'status', record.cluster, '--watch');
    say(`The installation is running it. Follow it with ${watch}.`);
    if (flags.output) printOne(flags.output, documentOf(started.record));
    return EXIT.success;
  }
  const answer = !flags.yes && process.stdin.isTTY ? askAboutBlockers : undefined;
  const last = await inForeground(flags, (foreground) =>
    runToEnd(connection, dependencies, started, foreground, answer),
  );
  return conclude(flags, { ...started, record: last }, plan.blockers);
}
