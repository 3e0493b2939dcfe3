import { PREFIX } from '../../model/kube/names.js';
import { isForOrphans } from '../../model/teardown/scope.js';
import { UsageError } from '../../model/util/errors.js';
import { kebabCase } from '../../model/util/text.js';
import { askedIn, describeDecision, type Overrides } from '../../operations/decisions.js';
import { resolve as resolveTeardowns } from '../../operations/resolve.js';
import { withSubstitute, type SubstituteFlags } from '../connection.js';
import { dependenciesOf } from '../dependencies.js';
import { checkSelection, commandFor, type Flags } from '../flags.js';
import { columns } from '../output/layout.js';
import { say, screenOf, write } from '../output/terminal.js';

type ResolveFlags = SubstituteFlags & Overrides & { retry?: boolean };

const POLICIES = [
  'volumes',
  'dnsRecords',
  'serviceFloatingIps',
  'credentials',
  'cloudClusterName',
] as const;

/** Every command takes every setting, but the worker of a run that is under way would never hear of it. */
function refusePolicies(flags: Flags): void {
  const policy = POLICIES.find((name) => flags[name] !== undefined);
  if (policy)
    throw new UsageError(
      `resolve cannot change a policy. Annotate the Cluster with ${PREFIX}${kebabCase(policy)}, then use --retry.`,
    );
}

export async function resolve(flags: ResolveFlags, ...names: string[]): Promise<number> {
  const [connection, substitute] = withSubstitute(flags);
  refusePolicies(connection.flags);
  const asked = askedIn(flags);
  if (substitute) asked.push({ action: 'credentials', ...substitute });
  if (flags.retry) asked.push({ action: 'retry' });
  if (asked.length === 0)
    throw new UsageError(
      'Give a decision: --retry, --release, --leave, --delete, --approve or --credentials.',
    );
  checkSelection(flags, names);

  await resolveTeardowns(connection, names, {
    asked,
    causes: flags.cause,
    dependencies: dependenciesOf(connection),
    show(proposals) {
      const rows = proposals.map(({ record, decisions, skips }) => [
        record.cluster,
        decisions.map(describeDecision).join(', ') || `skipped: ${skips[0] ?? ''}`,
      ]);
      const { width } = screenOf(process.stderr);
      write(process.stderr, columns([['CLUSTER', 'DECISION'], ...rows], width));
    },
    onUnattended(record) {
      const target = isForOrphans(record) ? ['--from', 'PLAN'] : [record.cluster];
      say(
        `No installation is running this teardown. If \`start\` has exited, continue with ${commandFor(flags, 'start', ...target)}.`,
      );
    },
  });
  return connection.status;
}
