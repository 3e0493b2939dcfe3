import { describe } from '../../model/cloud/resources.js';
import type { Invocation } from '../../model/teardown/blockers.js';
import { documentWithCommands } from '../../model/teardown/document.js';
import { withOutcome } from '../../model/teardown/outcomes.js';
import { isEndedOrBlocked } from '../../model/teardown/progress.js';
import { isToDelete } from '../../model/teardown/record.js';
import { isFinal } from '../../model/teardown/workflow.js';
import { compact } from '../../model/util/collections.js';
import { UsageError } from '../../model/util/errors.js';
import { commandLine } from '../../model/util/text.js';
import type { Overrides } from '../../operations/decisions.js';
import { planOfMarked } from '../../operations/orphans/marked.js';
import { evidenceNotes, readPlan } from '../../operations/orphans/plan-file.js';
import { removeOrphans, type Checked, type Removal } from '../../operations/orphans/remove.js';
import { Connection, type SubstituteFlags } from '../connection.js';
import { dependenciesOf } from '../dependencies.js';
import { EXIT, EXIT_OF_STATE } from '../exit-codes.js';
import { startInvocation } from '../flags.js';
import { amountOf, linesToDelete } from '../output/orphans.js';
import { print, report, showPlan } from '../output/print.js';
import { say, screenOf, warn, write } from '../output/terminal.js';
import { confirm } from '../questions.js';

interface StartFromFlags extends SubstituteFlags, Overrides {
  dead?: string[];
}

/** Returns true if it asked anything. */
async function showAndConfirm(
  flags: StartFromFlags,
  invocation: Invocation,
  cloud: string,
  due: Checked[],
): Promise<boolean> {
  for (const { plan } of due)
    if (plan.blockers.length > 0 || flags.output === 'wide')
      showPlan(flags.output, documentWithCommands(plan, invocation));
  const rows = due.flatMap(({ plan: { cluster, resources } }) =>
    resources.filter(isToDelete).map((finding) => ({ ...finding, cluster })),
  );
  write(process.stderr, linesToDelete(rows, screenOf(process.stderr).width));
  say(`This deletes ${amountOf(rows)} from the cloud ${cloud}.`, 'bold');

  let asked = false;
  for (const { item, evidence } of due.filter((it) => it.item.declaredDead)) {
    say(`The plan calls ${item.cluster} dead.`, 'bold');
    for (const note of evidenceNotes(evidence)) say(note, 'yellow');
    // Not even --yes deletes the servers of a cluster whose name nobody typed.
    if (flags.dead?.includes(item.cluster)) continue;
    const flag = commandLine('--dead', item.cluster);
    await confirm('the name of the dead cluster', item.cluster, flag);
    asked = true;
  }
  if (flags.yes) return asked;
  await confirm("the cloud's name", cloud);
  return true;
}

function conclude({ output }: StartFromFlags, invocation: Invocation, removal: Removal): number {
  const { records, staying, spared } = removal;
  if (!records.every(isEndedOrBlocked)) {
    say('Interrupted, and nothing is lost. Run the same command again to continue.');
    return EXIT.interrupted;
  }
  const documents = records.map((record) => documentWithCommands(record, invocation));
  const shown = documents.filter(({ state }) => (output ?? 'text') !== 'text' || !isFinal(state));
  print(output, { items: documents }, () =>
    shown.flatMap((item, index) => [...(index > 0 ? [''] : []), ...report(output, item)]),
  );
  for (const { cluster, finding } of staying)
    warn(
      `the ${describe(finding)} of ${cluster} is still there: ${finding.left ?? finding.reason}`,
    );
  const deleted = records.flatMap(({ resources }) => withOutcome(resources, 'deleted'));
  say(
    records.length > 0
      ? `Deleted ${amountOf(deleted)}.`
      : 'The file lists nothing more that may be deleted.',
  );
  // Blocked comes before leftovers: it is the one that asks for action.
  const statuses = records.map(({ state }) => EXIT_OF_STATE[state]);
  return (
    compact([...statuses, (spared || staying.length > 0) && EXIT.leftovers]).sort()[0] ??
    EXIT.success
  );
}

export async function startFrom(flags: StartFromFlags, path: string): Promise<number> {
  const file = readPlan(path);
  if ('rows' in file && (flags.delete ?? flags.dead ?? flags.leave))
    throw new UsageError(
      'With a CSV file, only its column delete counts. Leave out --delete, --leave and --dead.',
    );
  if ((flags.namespace ?? flags.namespaces) !== undefined)
    throw new UsageError(
      'The file says what is deleted. To choose a namespace, give -n to `orphans` instead.',
    );
  const connection = new Connection({ ...flags, context: flags.context ?? file.contexts });
  await connection.takeInstalledSettings('delete');
  const options = { osCloud: flags.osCloud, newDependencies: () => dependenciesOf(connection) };
  const { reviewed, approved } =
    'rows' in file
      ? await planOfMarked(connection, file, options)
      : { reviewed: file, approved: flags.delete };
  const invocation = startInvocation(flags, '--from', path);
  const removal = await removeOrphans(connection, {
    ...flags,
    ...options,
    reviewed,
    delete: approved,
    confirm: (cloud, due) => showAndConfirm(flags, invocation, cloud, due),
  });
  return conclude(flags, invocation, removal);
}
