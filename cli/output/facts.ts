// What a report says about the teardown as a whole, whichever format it is printed in.
import { sortBy } from 'es-toolkit/array';
import { describeManager, howToFindWhoDeleted, type Deletion } from '../../model/kube/deletion.js';
import type { TeardownDocument } from '../../model/teardown/document.js';
import { summaryOf, withOutcome, type Outcome } from '../../model/teardown/outcomes.js';
import type { Decision, FollowUp } from '../../model/teardown/record.js';
import { isForOrphans } from '../../model/teardown/scope.js';
import { describeUndoWindow } from '../../model/teardown/undo-window.js';
import { compact } from '../../model/util/collections.js';
import { count, roughDuration } from '../../model/util/text.js';

export const isPlan = ({ state }: TeardownDocument): boolean => state === 'planned';

/** A plan has run no step, and most steps do not apply to orphans. */
export const hasSteps = (document: TeardownDocument): boolean =>
  !isPlan(document) && !isForOrphans(document);

export const titleOf = ({ cluster, machine }: TeardownDocument): string =>
  machine ? `${cluster} (machine ${machine})` : cluster;

export const timeOf = (time?: string | null): string => time?.replace(/\.\d+Z$/, 'Z') ?? '';

/** Such as ` (14 deleted, 2 kept, 0 leftovers)`. */
export function totalsOf(document: TeardownDocument): string {
  const { resources, blockers } = document;
  if (!isPlan(document)) return resources.length > 0 ? ` (${summaryOf({ resources })})` : '';
  const amount = (outcome: Outcome): number => withOutcome(resources, outcome).length;
  return ` (${amount('to-delete')} to delete, ${amount('kept')} to keep, ${amount('leftover')} to leave, ${count(blockers.length, 'blocker')})`;
}

/** In a plan of a living cluster: how long it would stay whole. */
export const lengthOfWindow = ({ undoWindow, startedAt }: TeardownDocument): string =>
  undoWindow ? roughDuration(Date.parse(undoWindow.until) - Date.parse(startedAt)) : '';

function describeWindow(document: TeardownDocument): string {
  const { cluster, undoWindow, deletingSince, state } = document;
  if (isPlan(document) && !deletingSince)
    return undoWindow ? `${lengthOfWindow(document)} after a deletion` : '';
  // The clock does not end the window of a cancelled teardown.
  return undoWindow && state !== 'stopped' ? describeUndoWindow(cluster, undoWindow) : '';
}

function describeDeletion({ at, cascade }: Deletion): string {
  return cascade === 'background' ? timeOf(at) : `${timeOf(at)}, with --cascade=${cascade}`;
}

function describeWorkload(
  { state, reason }: NonNullable<TeardownDocument['workload']>,
  detailed: boolean,
): string | false {
  if (state === 'unheard') return `did not answer: ${reason ?? ''}`;
  return reason === undefined ? detailed && 'answered' : `stopped answering: ${reason}`;
}

/** Without `detailed`, only those that a person may have to act on, or is often asked about. */
export function factsOf(document: TeardownDocument, detailed: boolean): [string, string][] {
  const { uid, project, startedAt, finishedAt, deletion, deletingSince, workload } = document;
  const hasRun = !isPlan(document);
  const facts: [string, string | false | null | undefined][] = [
    ['UID', detailed && uid],
    ['Project', detailed && project],
    ['Cluster deleted', deletion ? describeDeletion(deletion) : timeOf(deletingSince)],
    ['Managed by', deletion?.managedBy.map(describeManager).join(', ')],
    ['Deleted by', detailed && deletion && howToFindWhoDeleted(deletion)],
    ['Started', hasRun && (detailed || !deletion) && timeOf(startedAt)],
    ['Finished', hasRun && timeOf(finishedAt)],
    ['Protected', document.protected && 'yes, so its teardown needs an approval'],
    ['Undo window', describeWindow(document)],
    ['Workload cluster', workload && describeWorkload(workload, detailed)],
  ];
  return compact(facts.map(([name, value]) => value && ([name, value] as [string, string])));
}

const decisionRow = ({ at, by, action, target, reason = '' }: Decision): string[] => [
  timeOf(at),
  by,
  compact([action, target]).join(' '),
  reason,
];

const followUpRow = ({ finishedAt, by, deleted }: FollowUp): string[] => [
  timeOf(finishedAt),
  by,
  `deleted ${count(deleted.length, 'resource')} after the end`,
  '',
];

/** When, who, what and why: the decisions, and what came of those that were made after the end. */
export function historyRows({ decisions, followUps = [] }: TeardownDocument): string[][] {
  const later = followUps.filter(({ finishedAt }) => finishedAt).map(followUpRow);
  return sortBy([...decisions.map(decisionRow), ...later], [([time = '']) => time]);
}

/** Records hold their notes as text, so only the wording tells which ones ask nothing of a person. */
const ROUTINE_NOTES = [
  /^The catalog has no /,
  /^Released the /,
  /^Round \d+: /,
  /^CAPO recorded the /,
  / when the teardown began, so /,
];

export const warningsOf = ({ notes }: TeardownDocument): string[] =>
  notes.filter((note) => !ROUTINE_NOTES.some((routine) => routine.test(note)));
