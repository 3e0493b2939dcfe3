import type { Settings } from '../../model/settings/settings.js';
import { documentWithCommands, type TeardownDocument } from '../../model/teardown/document.js';
import type { TeardownRecord } from '../../model/teardown/record.js';
import { UsageError } from '../../model/util/errors.js';
import { count, ourCommand } from '../../model/util/text.js';
import { askedIn, type Overrides } from '../../operations/decisions.js';
import { planCluster, planFleet } from '../../operations/preview.js';
import { withSubstitute, type SubstituteFlags } from '../connection.js';
import { dependenciesOf } from '../dependencies.js';
import { EXIT } from '../exit-codes.js';
import {
  checkSelection,
  decisionsGiven,
  invocationOf,
  startInvocation,
  type Flags,
} from '../flags.js';
import { printMany, printOne } from '../output/print.js';
import { say, warn, withProgress } from '../output/terminal.js';

function planDocument(flags: Flags, plan: TeardownRecord): TeardownDocument {
  const invocation =
    plan.watchedAt === undefined
      ? startInvocation(flags, plan.cluster)
      : [...invocationOf(flags, 'resolve', plan.cluster), ...decisionsGiven(flags)];
  return documentWithCommands(plan, invocation);
}

async function printFleet(
  flags: Flags,
  plans: TeardownRecord[],
  settings: Settings,
): Promise<void> {
  const documents = plans.map((it) => planDocument(flags, it));
  await printMany(flags.output, documents);
  const unwatched = plans.filter((it) => it.watchedAt === undefined);
  const since = unwatched.flatMap((it) => it.deletingSince ?? []).sort();
  const outcome = settings.skipAlreadyDeleting
    ? `An installation tears down only those that it had guarded. Each of the others waits for ${ourCommand('start', 'NAMESPACE/NAME')}.`
    : 'skipAlreadyDeleting is off, so an installation tears them down as soon as it starts.';
  if (since[0])
    warn(
      `${count(since.length, 'Cluster')} already deleting, the oldest since ${since[0]}, and no installation has them yet. ${outcome}`,
    );
  const example = plans.find(({ blockers }) => blockers.length > 0) ?? plans[0];
  if (example) say(`For the details of one: ${ourCommand('plan', example.cluster)}`);
}

export async function plan(
  flags: SubstituteFlags & Overrides,
  name: string | undefined,
): Promise<number> {
  const [connection, substitute] = withSubstitute(flags);
  const asked = askedIn(flags);
  if (name !== undefined) checkSelection(flags, [name]);
  else if (!(flags.allNamespaces ?? flags.selector ?? flags.namespace ?? flags.namespaces))
    throw new UsageError('Name a cluster as NAMESPACE/NAME, or give -A for all.');
  else if (substitute !== undefined || asked.length > 0 || flags.uid !== undefined)
    throw new UsageError('Other credentials, decisions and --uid are for one cluster. Name it.');

  await connection.takeInstalledSettings('predict');
  const dependencies = dependenciesOf(connection, flags);
  if (name === undefined) {
    const plans = await withProgress(() => 'Planning', planFleet(connection, dependencies));
    await printFleet(flags, plans, connection.settings);
  } else {
    const planned = await planCluster(connection, dependencies, name, { substitute, asked });
    const commandLeaves = planned.leftByAnswers;
    printOne(flags.output, { ...planDocument(flags, planned.plan), commandLeaves });
  }
  return EXIT.success;
}
