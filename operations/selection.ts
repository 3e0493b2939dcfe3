// The teardowns that a command is about: those of named clusters, or of the fleet.
import { once } from 'es-toolkit/function';
import pLimit from 'p-limit';
import { KINDS } from '../clients/kubernetes/discovery.js';
import { listWidely } from '../clients/kubernetes/listings.js';
import { selects, type Labels } from '../model/kube/selector.js';
import { oldestFirst, type RecordQuery, type StoredRecord } from '../records/store.js';
import type { TeardownRecord } from '../model/teardown/record.js';
import { clusterUidOf } from '../model/teardown/scope.js';
import type { State } from '../model/teardown/workflow.js';
import { messageOf } from '../model/util/errors.js';
import { count } from '../model/util/text.js';
import type { Management } from './management.js';

/** As many as the client has connections to the API server. */
export const inParallel = pLimit(32);

export const isBlockedBy = ({ blockers }: TeardownRecord, causes: string[] | undefined): boolean =>
  causes === undefined || blockers.some(({ cause }) => causes.includes(cause));

export const UNDER_WAY: State[] = ['running', 'blocked', 'paused'];

/** By UID. */
async function labelsOfClusters({
  kube,
  options,
  settings,
}: Management): Promise<Map<string, Labels>> {
  const clusters = options.namespace
    ? await kube.list(KINDS.cluster, options.namespace)
    : (await listWidely(kube, KINDS.cluster, settings.namespaces)).items;
  return new Map(clusters.map(({ metadata }) => [metadata.uid, metadata.labels ?? {}]));
}

/** Applies -n, -l and --namespaces, if they were typed. A Cluster that is gone had the labels on record. */
export async function* eachSelected(
  management: Management,
  query: RecordQuery,
): AsyncGenerator<StoredRecord> {
  const { records, options, settings, report } = management;
  const { namespace, namespaces, selector } = options;
  const current = once(() => labelsOfClusters(management));
  let unknown = 0;
  const warn = (error: unknown): void => report.warn(messageOf(error));
  for await (const stored of records.each({ ...query, namespace }, warn)) {
    const { record } = stored;
    if (namespaces && !settings.namespaces.includes(record.inventory.namespace)) continue;
    const labels =
      selector === undefined ? {} : ((await current()).get(clusterUidOf(record)) ?? record.labels);
    if (!labels) unknown++;
    else if (selects(selector, labels)) yield stored;
  }
  if (unknown > 0)
    report.warn(`-l passes over ${count(unknown, 'record')} whose Cluster's labels are unknown.`);
}

/** The teardowns of the named clusters. With no names, those in these states that -n and -l leave. */
export async function selectRecords(
  management: Management,
  names: string[],
  states: State[],
  recordsOf = (name: string): Promise<StoredRecord[]> => management.recordsOf(name),
): Promise<StoredRecord[]> {
  if (names.length > 0) return (await inParallel.map(names, (name) => recordsOf(name))).flat();
  return oldestFirst(eachSelected(management, { states }));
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
