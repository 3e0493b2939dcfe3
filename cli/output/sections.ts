// What a report says, whichever format it is printed in.
import { partition } from 'es-toolkit/array';
import type { ResourceEntry, TeardownDocument } from '../../model/teardown/document.js';
import { isKept, isLeftover, isToDelete, type Decision } from '../../model/teardown/record.js';
import { isForOrphans } from '../../model/teardown/scope.js';
import { unique } from '../../model/util/collections.js';

export interface ResourceSection {
  title: string;
  entries: ResourceEntry[];
}

function sizeOf(entries: ResourceEntry[]): string {
  const total = entries.reduce((sum, { sizeGiB = 0 }) => sum + sizeGiB, 0);
  return total > 0 ? `${total} GiB` : '';
}

export function resourceSections({ state, resources }: TeardownDocument): ResourceSection[] {
  const planned = state === 'planned';
  const sections: [string, (entry: ResourceEntry) => boolean][] = [
    ['Deleted', ({ deleted }) => deleted],
    [planned ? 'To delete, in this order' : 'Still to delete', isToDelete],
    [planned ? 'To keep' : 'Kept on purpose', isKept],
    [planned ? 'To leave and report' : 'Leftovers, to be checked', isLeftover],
    ["Somebody else's", ({ verdict, deleted }) => verdict === 'foreign' && !deleted],
  ];
  const [capos, ours] = partition(resources, ({ capoDeletes }) => capoDeletes !== undefined);
  return sections
    .map(([title, test]) => ({ title, entries: ours.filter(test) }))
    .concat({ title: 'CAPO will delete these, although we would not', entries: capos })
    .filter(({ entries }) => entries.length > 0)
    .map(({ title, entries }) => ({
      title: `${title} (${[entries.length, sizeOf(entries)].filter(Boolean).join(', with ')})`,
      entries,
    }));
}

export function whyOf(entry: ResourceEntry): string {
  const { verdict, reason, left, deleted, sizeGiB, capoDeletes } = entry;
  if (capoDeletes) return capoDeletes;
  const why =
    left ??
    (verdict === 'unproven' && !deleted ? `not proven to be the cluster's: ${reason}` : reason);
  return sizeGiB ? `${why} (${sizeGiB} GiB)` : why;
}

/** The three answers in a word each. `why` gives the decisive one in full. */
function answersOf({ answers }: ResourceEntry): string[] {
  if (!answers) return ['-', '-', '-'];
  return [answers.made.answer, answers.usedBy ? 'yes' : 'no', answers.keptBy ? 'yes' : 'no'];
}

/** What deleting each stack would take with it. */
export const stackRows = ({ resources }: TeardownDocument): string[][] =>
  resources
    .filter(({ deleted }) => !deleted)
    .flatMap(({ name: stack, holds = [] }) =>
      holds.map(({ type, name, id }) => [stack, type, name, id]),
    );

/** A plan has run no step, and most steps do not apply to orphans. */
export const hasSteps = ({ state, scope }: TeardownDocument): boolean =>
  state !== 'planned' && !isForOrphans({ scope });

export const titleOf = ({ cluster, machine }: TeardownDocument): string =>
  machine ? `${cluster} (machine ${machine})` : cluster;

export const timeOf = (time: string | null): string => time?.replace(/\.\d+Z$/, 'Z') ?? '';

function describeWorkload(workload: TeardownDocument['workload']): string {
  if (!workload) return '';
  return workload.state === 'heard' ? 'answered' : `no answer: ${workload.reason ?? ''}`;
}

export function factsOf({
  state,
  uid,
  project,
  startedAt,
  finishedAt,
  workload,
}: TeardownDocument): [string, string][] {
  const facts: [string, string][] = [
    ['UID', uid],
    ['Project', project ?? ''],
    ['Workload cluster', describeWorkload(workload)],
    ['Started', state === 'planned' ? '' : timeOf(startedAt)],
    ['Finished', state === 'planned' ? '' : timeOf(finishedAt)],
  ];
  return facts.filter(([, value]) => value);
}

export const decisionRow = ({ at, by, action, target = '', reason = '' }: Decision): string[] => [
  timeOf(at),
  by,
  `${action} ${target}`.trim(),
  reason,
];

type Columns = Record<string, (document: TeardownDocument) => string>;

const countOf =
  (test: (entry: ResourceEntry) => boolean) =>
  ({ resources }: TeardownDocument): string =>
    String(resources.filter(test).length);

const causesOf = ({ blockers }: TeardownDocument): string =>
  unique(blockers.map(({ cause }) => cause)).join(',');

const PLAN_COLUMNS: Columns = {
  CLUSTER: titleOf,
  DELETE: countOf(isToDelete),
  KEEP: countOf(isKept),
  'KEPT STORAGE': ({ resources }) => sizeOf(resources.filter(isKept)),
  LEAVE: countOf(isLeftover),
  'CAPO DELETES': countOf(({ capoDeletes }) => capoDeletes !== undefined),
  NOTES: ({ notes }) => String(notes.length),
  'BLOCKED BY': causesOf,
};

const TEARDOWN_COLUMNS: Columns = {
  CLUSTER: titleOf,
  STATE: ({ state }) => state,
  STARTED: ({ startedAt }) => timeOf(startedAt),
  FINISHED: ({ finishedAt }) => timeOf(finishedAt),
  DELETED: countOf(({ deleted }) => deleted),
  KEPT: countOf(isKept),
  LEFT: countOf(isLeftover),
  'BLOCKED BY': causesOf,
  'DECIDED BY': ({ decisions }) => unique(decisions.map(({ by }) => by)).join(','),
  UID: ({ uid }) => uid,
};

/** One row for each teardown or plan, under a row of headings. */
export function overview(documents: TeardownDocument[]): string[][] {
  const columns = documents.every(({ state }) => state === 'planned')
    ? PLAN_COLUMNS
    : TEARDOWN_COLUMNS;
  const rows = documents.map((document) => Object.values(columns).map((cell) => cell(document)));
  return [Object.keys(columns), ...rows];
}

/** The headings, and then each resource with the answers to the three questions. */
export const answerRows = (entries: ResourceEntry[]): string[][] => [
  ['Kind', 'Name', 'ID', 'Cluster made it', 'Used by others', 'Keep requested', 'Why'],
  ...entries.map((entry) => [entry.kind, entry.name, entry.id, ...answersOf(entry), whyOf(entry)]),
];
