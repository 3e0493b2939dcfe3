// What a report says, whichever format it is printed in.
import type { ResourceEntry, TeardownDocument } from '../../model/teardown/document.js';
import { isKept, isLeftover, isToDelete, type Decision } from '../../model/teardown/record.js';
import { isForOrphans } from '../../model/teardown/scope.js';
import { compact, unique } from '../../model/util/collections.js';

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
    [planned ? 'To keep' : 'Kept', isKept],
    [planned ? 'To leave and report' : 'Leftovers', isLeftover],
    ["Somebody else's", ({ verdict, deleted }) => verdict === 'foreign' && !deleted],
  ];
  return sections
    .map(([title, test]) => ({ title, entries: resources.filter(test) }))
    .filter(({ entries }) => entries.length > 0)
    .map(({ title, entries }) => ({
      title: `${title} (${[entries.length, sizeOf(entries)].filter(Boolean).join(', with ')})`,
      entries,
    }));
}

export function whyOf({ verdict, reason, left, deleted, sizeGiB }: ResourceEntry): string {
  const why = left ?? (verdict === 'unproven' && !deleted ? `unproven: ${reason}` : reason);
  return sizeGiB ? `${why} (${sizeGiB} GiB)` : why;
}

export const ANSWER_HEADINGS = ['MADE IT', 'OTHERS USE IT', 'ASKED TO KEEP'];

/** The three answers in a word each. `why` gives the decisive one in full. */
export function answersOf({ answers }: ResourceEntry): string[] {
  if (!answers) return ANSWER_HEADINGS.map(() => '-');
  return [answers.made.answer, answers.usedBy ? 'yes' : 'no', answers.keptBy ? 'yes' : 'no'];
}

/** What deleting each stack would take with it. */
export const stackRows = ({ resources }: TeardownDocument): string[][] =>
  resources
    .filter(({ deleted }) => !deleted)
    .flatMap(({ name: stack, holds = [] }) =>
      holds.map(({ type, name, id }) => [stack, type, name, id]),
    );

/** A plan has taken none, and most of them mean nothing for orphans. */
export const hasSteps = ({ state, scope }: TeardownDocument): boolean =>
  state !== 'planned' && !isForOrphans({ scope });

export const titleOf = ({ cluster, machine }: TeardownDocument): string =>
  machine ? `${cluster} (machine ${machine})` : cluster;

export const timeOf = (time: string | null): string => time?.replace(/\.\d+Z$/, 'Z') ?? '';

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
    ['Workload', compact([workload?.state, workload?.reason]).join(': ')],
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

/** One row for each teardown or plan, under a row of headings. */
export function overview(documents: TeardownDocument[]): string[][] {
  const tally = (
    { resources }: TeardownDocument,
    test: (entry: ResourceEntry) => boolean,
  ): string => String(resources.filter(test).length);
  const causes = ({ blockers }: TeardownDocument): string =>
    unique(blockers.map(({ cause }) => cause)).join(',');
  if (documents.every(({ state }) => state === 'planned')) {
    return [
      ['CLUSTER', 'DELETE', 'KEEP', 'KEPT STORAGE', 'LEAVE', 'NOTES', 'BLOCKED BY'],
      ...documents.map((each) => [
        titleOf(each),
        tally(each, isToDelete),
        tally(each, isKept),
        sizeOf(each.resources.filter(isKept)),
        tally(each, isLeftover),
        String(each.notes.length),
        causes(each),
      ]),
    ];
  }
  return [
    [
      'CLUSTER',
      'STATE',
      'STARTED',
      'FINISHED',
      'DELETED',
      'KEPT',
      'LEFT',
      'BLOCKED BY',
      'DECIDED BY',
      'UID',
    ],
    ...documents.map((each) => [
      titleOf(each),
      each.state,
      timeOf(each.startedAt),
      timeOf(each.finishedAt),
      tally(each, ({ deleted }) => deleted),
      tally(each, isKept),
      tally(each, isLeftover),
      causes(each),
      unique(each.decisions.map(({ by }) => by)).join(','),
      each.uid,
    ]),
  ];
}
