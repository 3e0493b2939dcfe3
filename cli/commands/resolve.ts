import { hasStatus } from '../../clients/kubernetes/errors.js';
import type { StoredRecord } from '../../clients/kubernetes/records.js';
import { PREFIX } from '../../model/kube/names.js';
import { refusalOf, withIdForName } from '../../model/teardown/decisions.js';
import { decide } from '../../model/teardown/progress.js';
import type { Decision, TeardownRecord } from '../../model/teardown/record.js';
import { clusterUidOf, isForOrphans } from '../../model/teardown/scope.js';
import { isFinal } from '../../model/teardown/workflow.js';
import { messageOf, UsageError } from '../../model/util/errors.js';
import { kebabCase, ourCommand } from '../../model/util/text.js';
import { dependenciesOf } from '../dependencies.js';
import { EXIT } from '../exit-codes.js';
import type { Flags } from '../flags.js';
import { installationAnswers } from '../follow.js';
import type { Management } from '../management.js';
import { say, warn } from '../output/terminal.js';
import { askedIn, checkDecisions, toDecisions, type OverrideFlags } from '../overrides.js';
import {
  checkSubstitute,
  SubstituteRefused,
  withSubstitute,
  type SubstituteFlags,
} from '../substitute.js';

interface ResolveFlags extends SubstituteFlags, OverrideFlags {
  retry?: boolean;
}

const POLICIES = [
  'volumes',
  'dnsRecords',
  'serviceFloatingIps',
  'credentials',
  'cloudClusterName',
] as const;

/** The teardowns under way in every namespace, or of the Clusters that -l selects. */
async function selected(management: Management): Promise<StoredRecord[]> {
  const { flags } = management;
  const open = (
    await management.listRecords({ namespace: flags.namespace, resumable: true })
  ).filter(({ record }) => !isFinal(record.state));
  if (flags.selector === undefined) return open;
  const uids = new Set((await management.clusters()).map(({ metadata }) => metadata.uid));
  return open.filter(({ record }) => uids.has(clusterUidOf(record)));
}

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
  asked: Decision[],
): Promise<void> {
  const { records } = management;
  const decisions = asked.map((decision) => withIdForName(stored.record, decision));
  const written = (
    await records.update(stored, (draft) => {
      for (const decision of decisions) {
        checkDecisions(draft, [decision]);
        decide(draft, decision);
      }
    })
  ).record;
  for (const { action, target, by } of decisions)
    say(
      `Recorded for ${written.cluster}: ${[action, target].filter(Boolean).join(' ')}, by ${by}.`,
    );

  if (written.state === 'leftovers') return;
  if (written.state !== 'stopped' && (await installationAnswers(records, written))) return;
  const again = isForOrphans(written) ? ['--from', 'PLAN'] : [written.cluster];
  say(
    `No installation is running this teardown. If \`start\` has exited, continue with ${ourCommand('start', ...again)}.`,
  );
}

/** Every command takes every setting, but the worker of a run that is under way would never hear of it. */
function refusePolicies(flags: Flags): void {
  const [policy] = POLICIES.filter((name) => flags[name] !== undefined).map(kebabCase);
  if (!policy) return;
  throw new UsageError(
    `resolve cannot change a policy. Annotate the Cluster with ${PREFIX}${policy}, then use --retry.`,
  );
}

export async function resolve(flags: ResolveFlags, argument: string | undefined): Promise<number> {
  const { management, substitute } = withSubstitute(flags);
  refusePolicies(management.flags);
  const asked = askedIn(flags);
  if (substitute) asked.push(['credentials', substitute]);
  const many = flags.selector !== undefined || flags.allNamespaces !== undefined;
  if (many && (argument !== undefined || asked.length > 0))
    throw new UsageError('-l and -A go only with --retry, and in place of a cluster.');
  if (flags.retry) asked.push(['retry', {}]);
  if (asked.length === 0)
    throw new UsageError(
      'Give a decision: --retry, --release, --leave, --delete or --credentials.',
    );

  const found = many ? await selected(management) : await management.requireRecordsOf(argument);
  const decisions = await toDecisions(management, asked);
  // Of several stuck machines, a decision may concern only one.
  const fitting = found.filter((stored) =>
    decisions.every(
      (decision) => !refusalOf(stored.record, withIdForName(stored.record, decision)),
    ),
  );
  const concerned = fitting.length > 0 ? fitting : found;

  const credentials = decisions.find(({ action }) => action === 'credentials');
  if (credentials)
    for (const stored of concerned) await checkCredentials(management, stored.record, credentials);
  await Promise.all(concerned.map((stored) => record(management, stored, decisions)));
  if (found.length === 0) say('No teardown that is under way matches.');
  return EXIT.success;
}
