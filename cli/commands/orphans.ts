import { sortBy } from 'es-toolkit/array';
import { DEFAULT_CLUSTER_NAME } from '../../model/cloud/markers.js';
import type { ClusterRef } from '../../model/teardown/workflow.js';
import { UsageError } from '../../model/util/errors.js';
import { count } from '../../model/util/text.js';
import { toCsv } from '../../operations/orphans/csv.js';
import { findOrphans, itemOf, type Found } from '../../operations/orphans/find.js';
import { totalsOf, type Row } from '../../operations/orphans/rows.js';
import { Connection } from '../connection.js';
import { dependenciesOf } from '../dependencies.js';
import { EXIT } from '../exit-codes.js';
import type { Flags } from '../flags.js';
import { amountOf, orphanLines } from '../output/orphans.js';
import { print, printParts } from '../output/print.js';
import { say, warn, withProgress } from '../output/terminal.js';

interface OrphansFlags extends Flags {
  osCloud: string[];
  olderThan: number;
  allProjects?: boolean;
  cluster?: string;
  kind?: string[];
  mark?: boolean;
  dead?: string[];
}

const MAX_WARNINGS = 5;

function checkFlags({ output, mark, dead, selector }: OrphansFlags): void {
  if (mark && output !== 'csv')
    throw new UsageError('--mark fills in a column of the CSV. Add -o csv.');
  if (dead && output === 'csv')
    throw new UsageError('The CSV has no place for the evidence that --dead needs. Use -o json.');
  if (selector !== undefined)
    throw new UsageError('A deleted cluster has no labels to select by. Use -n or --cluster.');
}

/** Unlike in other commands, a name without a namespace means every namespace. */
function onlyOf(connection: Connection, { cluster, namespace }: OrphansFlags): Partial<ClusterRef> {
  if (cluster === undefined) return { namespace };
  const ref = connection.ref(cluster === 'unknown' ? DEFAULT_CLUSTER_NAME : cluster);
  return cluster.includes('/') ? ref : { namespace, name: ref.name };
}

function warnOfLife(found: Found[]): void {
  const living = found.filter(
    ({ alive, cluster, rows }) => alive && rows.length > 0 && cluster !== DEFAULT_CLUSTER_NAME,
  );
  for (const { cluster, alive = '' } of living.slice(0, MAX_WARNINGS))
    warn(`${cluster} may be alive: ${alive}`);
  if (living.length > MAX_WARNINGS) warn(`${living.length - MAX_WARNINGS} more may be alive`);
  if (living.some(({ evidence }) => evidence.dead.length > 0))
    say(
      'If another management cluster has one of these, add its --context. If you know that one is dead, add --dead CLUSTER.',
    );
}

function advise({ output, mark }: OrphansFlags, rows: Row[]): void {
  const amount = (deletable: Row['deletable']): number =>
    rows.filter((row) => row.deletable === deletable).length;
  const start = '`capo-teardown start --from FILE`';
  if (amount('no') === rows.length) return;
  if (output === 'json' || output === 'yaml')
    say(
      `Take out of \`items\` what must stay, and run ${start}. Add --delete ID for each resource that is not owned.`,
    );
  else if (output !== 'csv')
    say(`To delete some, save this with --mark -o csv, review the file, and run ${start}.`);
  else if (mark)
    say(
      `${amount('yes')} are marked yes, ${amount('review')} are for you to decide, and ${amount('no')} cannot be deleted. Review the file, and run ${start}.`,
    );
  else say(`Write yes in the column delete of each row that may go, and run ${start}.`);
}

export async function orphans(flags: OrphansFlags): Promise<number> {
  checkFlags(flags);
  const { osCloud: clouds, allProjects = false, dead = [], olderThan, output } = flags;
  const madeBefore = Date.now() - olderThan;
  const connection = new Connection(flags);
  await connection.takeInstalledSettings('delete');
  const search = findOrphans(connection, {
    clouds,
    allProjects,
    dead,
    madeBefore,
    only: onlyOf(connection, flags),
    kinds: flags.kind,
    // The default only protects clusters that are being built. It must not hide what was just kept.
    leftBefore: flags.given?.some(([flag]) => flag === '--older-than') ? madeBefore : undefined,
    newDependencies: () => dependenciesOf(connection),
  });
  const { found, contexts, projects } = await withProgress(
    () => 'Reading the cloud and the records',
    search,
  );

  const rows = found.flatMap((each) => sortBy(each.rows, ['kind', ({ pvc, name }) => pvc ?? name]));
  const totals = totalsOf(rows);
  if (output === 'csv') await printParts(toCsv(rows, { contexts, olderThan }, flags.mark ?? false));
  else {
    const about = { cloud: clouds[0], project: projects[0], allProjects, contexts };
    const items = output === 'json' || output === 'yaml' ? found.map(itemOf) : [];
    const data = {
      ...about,
      madeBefore: new Date(madeBefore).toISOString(),
      items,
      resources: rows,
      totals,
    };
    print(output, data, ({ width }) => orphanLines(output, rows, totals, width));
  }
  warnOfLife(found);
  say(
    `Found ${amountOf(rows)} in ${count(projects.length, 'project')}. The Clusters of the context ${contexts.join(' and ')} count as alive.`,
  );
  advise(flags, rows);
  return EXIT.success;
}
