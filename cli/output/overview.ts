// Tables with one row for each teardown or plan.
import { sortBy, uniq } from 'es-toolkit/array';
import { omit } from 'es-toolkit/object';
import { nameOfBlocker } from '../../model/teardown/blockers.js';
import type { ResourceEntry, TeardownDocument } from '../../model/teardown/document.js';
import { isKept, isLeftover, isToDelete } from '../../model/teardown/record.js';
import { indexBy } from '../../model/util/collections.js';
import { roughDuration } from '../../model/util/text.js';
import { ageOf } from '../../model/util/time.js';
import { sizeOf, timeOf, titleOf } from './sections.js';

type Columns = Record<string, (document: TeardownDocument) => string>;

const countOf =
  (test: (entry: ResourceEntry) => boolean) =>
  ({ resources }: TeardownDocument): string =>
    String(resources.filter(test).length);

const age = (time: string | undefined): string => (time ? roughDuration(ageOf(time)) : '');

const blockersOf = ({ blockers }: TeardownDocument): string[] => uniq(blockers.map(nameOfBlocker));

function firstBlocker(document: TeardownDocument): string {
  const [first = '', ...others] = blockersOf(document);
  return others.length > 0 ? `${first} (and ${others.length} more)` : first;
}

const PLAN: Columns = {
  CLUSTER: titleOf,
  DELETING: ({ deletingSince }) => age(deletingSince),
  DELETE: countOf(isToDelete),
  KEEP: countOf(isKept),
  LEAVE: countOf(isLeftover),
  WARNINGS: ({ notes, resources }) =>
    String(notes.length + resources.filter(({ capoDeletes }) => capoDeletes).length),
  'BLOCKED BY': firstBlocker,
};

const TEARDOWN: Columns = {
  CLUSTER: titleOf,
  STATE: ({ state }) => state,
  AGE: ({ startedAt }) => age(startedAt),
  DELETED: countOf(({ deleted }) => deleted),
  KEPT: countOf(isKept),
  LEFT: countOf(isLeftover),
  'BLOCKED BY': firstBlocker,
};

const WIDE_PLAN: Columns = {
  ...PLAN,
  'KEPT STORAGE': ({ resources }) => sizeOf(resources.filter(isKept)),
  'CAPO DELETES': countOf(({ capoDeletes }) => capoDeletes !== undefined),
};

const WIDE_TEARDOWN: Columns = {
  ...omit(TEARDOWN, ['AGE']),
  STARTED: ({ startedAt }) => timeOf(startedAt),
  FINISHED: ({ finishedAt }) => timeOf(finishedAt),
  'DECIDED BY': ({ decisions }) => uniq(decisions.map(({ by }) => by)).join(','),
  UID: ({ uid }) => uid,
};

/** The first row holds the headings. */
export function overview(documents: TeardownDocument[], wide: boolean): string[][] {
  const arePlans = documents.every(({ state }) => state === 'planned');
  const [usual, all] = arePlans ? [PLAN, WIDE_PLAN] : [TEARDOWN, WIDE_TEARDOWN];
  const shown = wide ? all : usual;
  const rows = documents.map((document) => Object.values(shown).map((cell) => cell(document)));
  return [Object.keys(shown), ...rows];
}

/** One row for each blocker, with the clusters that it blocks. The commonest comes first. */
export function overviewByBlocker(documents: TeardownDocument[]): string[][] {
  const groups = sortBy([...indexBy(documents, blockersOf)], [([, its]) => -its.length]);
  const rows = groups.map(([blocker, its]) => [
    String(its.length),
    age(its.map(({ startedAt }) => startedAt).sort()[0]),
    blocker,
    its.map(titleOf).join(' '),
  ]);
  return [['COUNT', 'OLDEST', 'BLOCKED BY', 'CLUSTERS'], ...rows];
}
