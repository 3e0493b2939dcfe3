// The teardowns that a command is about: those of named clusters, or of the fleet.
import pLimit from 'p-limit';
import type { StoredRecord } from '../records/store.js';
import type { TeardownRecord } from '../model/teardown/record.js';
import { clusterUidOf } from '../model/teardown/scope.js';
import type { State } from '../model/teardown/workflow.js';
import { messageOf } from '../model/util/errors.js';
import type { Management } from './management.js';

/** As many as the client has connections to the API server. */
export const inParallel = pLimit(32);

export const isBlockedBy = ({ blockers }: TeardownRecord, causes: string[] | undefined): boolean =>
  causes === undefined || blockers.some(({ cause }) => causes.includes(cause));

export const UNDER_WAY: State[] = ['running', 'blocked', 'paused'];

/** The teardowns of the named clusters. With no names, those in these states that -n and -l leave. */
export async function selectRecords(
  management: Management,
  names: string[],
  states: State[],
  recordsOf = (name: string): Promise<StoredRecord[]> => management.recordsOf(name),
): Promise<StoredRecord[]> {
  if (names.length > 0) return (await inParallel.map(names, (name) => recordsOf(name))).flat();
  const { namespace, selector } = management.options;
  const found = await management.listRecords({ namespace, states });
  if (selector === undefined) return found;
  const uids = new Set((await management.clusters()).map(({ metadata }) => metadata.uid));
  return found.filter(({ record }) => uids.has(clusterUidOf(record)));
}

export const clusterOf = ({ record }: StoredRecord): string => record.cluster;

/** Tries every item, and reports each failure. Returns the results of the others. */
export async function tryEach<T, R>(
  { report }: Management,
  items: T[],
  nameOf: (item: T) => string,
  work: (item: T) => Promise<R>,
): Promise<R[]> {
  const results: R[] = [];
  await inParallel.map(items, (item) =>
    work(item).then(
      (result) => results.push(result),
      (error: unknown) => report.fail(`${nameOf(item)}: ${messageOf(error)}`),
    ),
  );
  return results;
}

/** A decision has no effect until an installation or `start` acts on it. */
export async function warnIfUnattended(
  management: Management,
  found: StoredRecord[],
): Promise<void> {
  const attended = await inParallel.map(found, (it) => management.hasRunningStarter(it.record));
  const names = found.filter((_, n) => attended[n] === false).map(clusterOf);
  if (names.length > 0)
    management.report.warn(
      `no installation is running ${names.join(', ')}. Use \`capo-teardown start\` for each.`,
    );
}
