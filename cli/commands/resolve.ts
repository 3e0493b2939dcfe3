import { hasStatus } from '../../clients/kubernetes/errors.js';
import type { StoredRecord } from '../../records/store.js';
import { PREFIX } from '../../model/kube/names.js';
import { awaitedBy, refusalOf, withIdForName } from '../../model/teardown/decisions.js';
import type { Decision, TeardownRecord } from '../../model/teardown/record.js';
import { isForOrphans } from '../../model/teardown/scope.js';
import type { State } from '../../model/teardown/workflow.js';
import { messageOf, UsageError, UserError } from '../../model/util/errors.js';
import { kebabCase, ourCommand } from '../../model/util/text.js';
import { confirm } from '../confirm.js';
import { dependenciesOf } from '../dependencies.js';
import { EXIT } from '../exit-codes.js';
import { invocationOf, type Flags } from '../flags.js';
import { installationAnswers } from '../follow.js';
import type { Management } from '../management.js';
import { columns } from '../output/layout.js';
import { say, screenOf, warn, write } from '../output/terminal.js';
import {
  askedIn,
  describeDecision,
  recordDecisions,
  toDecisions,
  type OverrideFlags,
} from '../overrides.js';
import {
  fleetRecords,
  forEach,
  inParallel,
  isBlockedBy,
  isForFleet,
  namedRecords,
  UNDER_WAY,
  warnIfUnattended,
  type SelectionFlags,
} from '../selection.js';
import {
  checkSubstitute,
  SubstituteRefused,
  withSubstitute,
  type SubstituteFlags,
} from '../substitute.js';

interface ResolveFlags extends SubstituteFlags, OverrideFlags, SelectionFlags {
  retry?: boolean;
}

const POLICIES = [
  'volumes',
  'dnsRecords',
  'serviceFloatingIps',
  'credentials',
  'cloudClusterName',
] as const;

async function checkCredentials(
  management: Management,
  record: TeardownRecord,
  decision: Decision,
): Promise<void> {
  try {
    await checkSubstitute(dependenciesOf(management), record, decision);
  } catch (error) {
    // The operator may not read the Secret, or reach the cloud, where the worker can.
    const unreachable = error instanceof SubstituteRefused && error.wait.ends !== 'never';
    if (!unreachable && !hasStatus(error, 403)) throw error;
    warn(
      `the credentials cannot be checked from here, so the worker will check them: ${messageOf(error).replace(/^Refused: /, '')}`,
    );
  }
}

async function record(
  management: Management,
  stored: StoredRecord,
  decisions: Decision[],
): Promise<TeardownRecord> {
  const written = await recordDecisions(management, stored, decisions);
  for (const decision of decisions)
    say(`Recorded for ${written.cluster}: ${describeDecision(decision)}, by ${decision.by}.`);
  return written;
}

async function resolveOne(
  management: Management,
  found: StoredRecord[],
  asked: Decision[],
): Promise<number> {
  const all = found.map((stored) => ({
    stored,
    decisions: asked.map((decision) => withIdForName(stored.record, decision)),
  }));
  // Of several stuck machines, a decision may concern only one.
  const fitting = all.filter(({ stored, decisions }) =>
    decisions.every((decision) => !refusalOf(stored.record, decision)),
  );
  const credentials = asked.find(({ action }) => action === 'credentials');
  for (const { stored, decisions } of fitting.length > 0 ? fitting : all) {
    if (credentials) await checkCredentials(management, stored.record, credentials);
    const written = await record(management, stored, decisions);
    if (written.state === 'leftovers') continue;
    if (written.state !== 'stopped' && (await installationAnswers(management.records, written)))
      continue;
    const again = isForOrphans(written) ? ['--from', 'PLAN'] : [written.cluster];
    const start = ourCommand(...invocationOf(management.flags, 'start', ...again).flat());
    say(
      `No installation is running this teardown. If \`start\` has exited, continue with ${start}.`,
    );
  }
  return EXIT.success;
}

/** Why a decision for many teardowns is not for this one; undefined if it is. */
async function reasonToSkip(
  management: Management,
  record: TeardownRecord,
  decision: Decision,
): Promise<string | undefined> {
  const { action, target = '' } = decision;
  // One cluster may be given a release in advance. A whole fleet may not.
  if (action === 'release' && !awaitedBy(record).includes(target))
    return `It does not wait for ${target}.`;
  if (action !== 'credentials') return refusalOf(record, decision);
  try {
    await checkCredentials(management, record, decision);
    return refusalOf(record, decision);
  } catch (error) {
    if (!(error instanceof SubstituteRefused)) throw error;
    return error.message;
  }
}

async function resolveMany(
  management: Management,
  flags: ResolveFlags,
  found: StoredRecord[],
  asked: Decision[],
): Promise<number> {
  const all = await inParallel.map(found, async (stored) => {
    const wanted = asked.map((decision) => withIdForName(stored.record, decision));
    const skips = await Promise.all(
      wanted.map((it) => reasonToSkip(management, stored.record, it)),
    );
    return { stored, decisions: wanted.filter((_, n) => !skips[n]), skips };
  });
  const unused = asked.find((_, n) => all.every(({ skips }) => skips[n]));
  const rows = all.map(({ stored, decisions, skips }) => [
    stored.record.cluster,
    decisions.map(describeDecision).join(', ') || `skipped: ${skips[0] ?? ''}`,
  ]);
  write(
    process.stderr,
    columns([['CLUSTER', 'DECISION'], ...rows], screenOf(process.stderr).width),
  );
  if (unused)
    throw new UserError(
      `None of these teardowns can take "${describeDecision(unused)}", so nothing was changed.`,
    );

  const due = all.filter(({ decisions }) => decisions.length > 0);
  // A retry decides nothing, and scripts have always run it without --yes.
  if (!flags.yes && asked.some(({ action }) => action !== 'retry'))
    await confirm('the number of teardowns', String(due.length));
  const status = await forEach(
    due,
    ({ stored }) => stored.record.cluster,
    ({ stored, decisions }) => record(management, stored, decisions),
  );
  await warnIfUnattended(
    management,
    due.map(({ stored }) => stored.record),
  );
  return status;
}

/** Every command takes every setting, but the worker of a run that is under way would never hear of it. */
function refusePolicies(flags: Flags): void {
  const [policy] = POLICIES.filter((name) => flags[name] !== undefined).map(kebabCase);
  if (!policy) return;
  throw new UsageError(
    `resolve cannot change a policy. Annotate the Cluster with ${PREFIX}${policy}, then use --retry.`,
  );
}

export async function resolve(flags: ResolveFlags, ...names: string[]): Promise<number> {
  const { management, substitute } = withSubstitute(flags);
  refusePolicies(management.flags);
  const asked = askedIn(flags);
  if (substitute) asked.push(['credentials', substitute]);
  if (flags.retry) asked.push(['retry', {}]);
  if (asked.length === 0)
    throw new UsageError(
      'Give a decision: --retry, --release, --leave, --delete, --approve or --credentials.',
    );

  const states: State[] = flags.delete ? [...UNDER_WAY, 'leftovers'] : UNDER_WAY;
  const candidates = isForFleet(flags, names)
    ? await fleetRecords(management, states)
    : await namedRecords(management, names);
  const found = candidates.filter(({ record }) => isBlockedBy(record, flags.cause));
  if (found.length === 0) {
    say('No teardown that is under way matches.');
    return EXIT.success;
  }
  const decisions = await toDecisions(management, asked);
  return names.length === 1
    ? resolveOne(management, found, decisions)
    : resolveMany(management, flags, found, decisions);
}
