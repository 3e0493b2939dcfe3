import pLimit from 'p-limit';
import { planTeardown } from '../../operations/plan.js';
import { documentWithCommands, type TeardownDocument } from '../../model/teardown/document.js';
import type { TeardownRecord } from '../../model/teardown/record.js';
import { compact } from '../../model/util/collections.js';
import { UsageError } from '../../model/util/errors.js';
import { count, ourCommand } from '../../model/util/text.js';
import { dependenciesOf } from '../dependencies.js';
import { EXIT } from '../exit-codes.js';
import { invocationOf, startInvocation, type Flags } from '../flags.js';
import { locate, recordFor } from '../locate.js';
import { warnIfDamaged, type Management } from '../management.js';
import { printMany, printOne } from '../output/print.js';
import { say, warn } from '../output/terminal.js';
import { checkSubstitute, withSubstitute, type SubstituteFlags } from '../substitute.js';

const PLANS_AT_ONCE = 4;

function planDocument(flags: Flags, plan: TeardownRecord): TeardownDocument {
  const invocation =
    plan.watchedAt === undefined
      ? startInvocation(flags, plan.cluster)
      : invocationOf(flags, 'resolve', plan.cluster);
  return documentWithCommands(plan, invocation);
}

function warnOfEarlierDeletions(plans: TeardownRecord[]): void {
  const since = compact(plans.map((it) => it.watchedAt === undefined && it.deletingSince)).sort();
  const amount = plans.filter((it) => it.watchedAt === undefined && it.deletingSince).length;
  if (amount === 0) return;
  warn(
    `${count(amount, 'Cluster')} already deleting, the oldest since ${since[0] ?? ''}, and no installation has them yet. An installation tears those down as soon as it starts, unless you set skipAlreadyDeleting.`,
  );
}

async function planFleet(management: Management): Promise<void> {
  const dependencies = dependenciesOf(management);
  const since = Date.now();
  const clusters = await management.clusters();
  say(`Looking at ${count(clusters.length, 'cluster')}. Nothing is changed.`);
  const planned = await pLimit(PLANS_AT_ONCE).map(clusters, async (cluster) => {
    const record = await recordFor(management, cluster).catch(warnIfDamaged);
    return record && planTeardown(dependencies, record, since);
  });
  const plans = compact(planned);
  printMany(
    management.flags.output,
    plans.map((it) => planDocument(management.flags, it)),
  );
  warnOfEarlierDeletions(plans);
  const example = plans.find(({ blockers }) => blockers.length > 0) ?? plans[0];
  if (example) say(`For the details of one: ${ourCommand('plan', example.cluster)}`);
}

export async function plan(flags: SubstituteFlags, argument: string | undefined): Promise<number> {
  const { management, substitute } = withSubstitute(flags);
  if (argument === undefined) {
    if (!flags.allNamespaces && !flags.selector && !flags.namespace)
      throw new UsageError('Name a cluster as NAMESPACE/NAME, or give -A for all.');
    if (substitute) throw new UsageError('Other credentials can be given for one cluster only.');
    await planFleet(management);
    return EXIT.success;
  }

  const dependencies = dependenciesOf(management, flags);
  const { record } = await locate(management, argument);
  const decision = substitute && (await management.decision('credentials', substitute));
  const planned = await planTeardown(dependencies, {
    ...record,
    decisions: [...record.decisions, ...(decision ? [decision] : [])],
  });
  if (decision) await checkSubstitute(dependencies, planned, decision);
  printOne(flags.output, planDocument(flags, { ...planned, decisions: record.decisions }));
  return EXIT.success;
}
