// Tables with one row for each teardown or plan.
import { sortBy, uniq } from 'es-toolkit/array';
import { omit } from 'es-toolkit/object';
import { nameOfBlocker } from '../../model/teardown/blockers.js';
import type { TeardownDocument } from '../../model/teardown/document.js';
import { withOutcome, type Outcome } from '../../model/teardown/outcomes.js';
import { indexBy } from '../../model/util/collections.js';
import { roughDuration } from '../../model/util/text.js';
import { ageOf } from '../../model/util/time.js';
import { isPlan, lengthOfWindow, timeOf, titleOf, warningsOf } from './facts.js';
import { sizeOf } from './sections.js';

type Columns = Record<string, (document: TeardownDocument) => string>;

const countOf =
  (outcome: Outcome) =>
  ({ resources }: TeardownDocument): string =>
    String(withOutcome(resources, outcome).length);

const lostToCapo = ({ resources }: TeardownDocument): number =>
  resources.filter(({ capoDeletes }) => capoDeletes).length;

const age = (time: string | undefined): string => (time ? roughDuration(ageOf(time)) : '');

const blockersOf = ({ blockers }: TeardownDocument): string[] => uniq(blockers.map(nameOfBlocker));

function firstBlocker(document: TeardownDocument): string {
  const { undoWindow, state } = document;
  const window =
    undoWindow && state === 'running' ? `undo window until ${timeOf(undoWindow.until)}` : '';
  const [first = window, ...others] = blockersOf(document);
  return others.length > 0 ? `${first} (and ${others.length} more)` : first;
}

const protectionOf = (document: TeardownDocument): string =>
  document.protected ? 'protected' : document.undoWindow ? `undo ${lengthOfWindow(document)}` : '';

const PLAN: Columns = {
  CLUSTER: titleOf,
  DELETING: ({ deletingSince }) => age(deletingSince),
  PROTECTION: protectionOf,
  DELETE: countOf('to-delete'),
  KEEP: countOf('kept'),
  LEAVE: countOf('leftover'),
  WARNINGS: (document) => String(warningsOf(document).length + lostToCapo(document)),
  'BLOCKED BY': firstBlocker,
};

const TEARDOWN: Columns = {
  CLUSTER: titleOf,
  STATE: ({ state }) => state,
  AGE: ({ startedAt }) => age(startedAt),
  DELETED: countOf('deleted'),
  KEPT: countOf('kept'),
  LEFT: countOf('leftover'),
  'BLOCKED BY': firstBlocker,
};

const WIDE_PLAN: Columns = {
  ...PLAN,
  'KEPT STORAGE': ({ resources }) => sizeOf(withOutcome(resources, 'kept')),
  'CAPO DELETES': (document) => String(lostToCapo(document)),
};

const WIDE_TEARDOWN: Columns = {
  ...omit(TEARDOWN, ['AGE']),
  STARTED: ({ startedAt }) => timeOf(startedAt),
  FINISHED: ({ finishedAt }) => timeOf(finishedAt),
  'DECIDED BY': ({ decisions }) => uniq(decisions.map(({ by }) => by)).join(','),
  UID: ({ uid }) => uid,
};

/** They are all plans, or all teardowns. The first row holds the headings. */
export function overview(documents: Iterable<TeardownDocument>, wide: boolean): string[][] {
  const rows: string[][] = [];
  for (const document of documents) {
    const [usual, all] = isPlan(document) ? [PLAN, WIDE_PLAN] : [TEARDOWN, WIDE_TEARDOWN];
    const shown = wide ? all : usual;
    if (rows.length === 0) rows.push(Object.keys(shown));
    rows.push(Object.values(shown).map((cell) => cell(document)));
  }
  return rows;
}

/** Each blocker, with the teardowns that it blocks. The commonest comes first. */
export const groupByBlocker = (documents: TeardownDocument[]): [string, TeardownDocument[]][] =>
  sortBy([...indexBy(documents, blockersOf)], [([, its]) => -its.length]);

export function overviewByBlocker(documents: TeardownDocument[]): string[][] {
  const rows = groupByBlocker(documents).map(([blocker, its]) => [
    String(its.length),
    age(its.map(({ startedAt }) => startedAt).sort()[0]),
    blocker,
    its.map(titleOf).join(' '),
  ]);
  return [['COUNT', 'OLDEST', 'BLOCKED BY', 'CLUSTERS'], ...rows];
}
