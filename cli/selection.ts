// The teardowns that a command is about: those of named clusters, or of the fleet.
import { uniqBy } from 'es-toolkit/array';
import pLimit from 'p-limit';
import type { StoredRecord } from '../records/store.js';
import type { Cluster } from '../model/kube/objects.js';
import type { TeardownRecord } from '../model/teardown/record.js';
import { clusterUidOf } from '../model/teardown/scope.js';
import type { State } from '../model/teardown/workflow.js';
import { compact } from '../model/util/collections.js';
import { UsageError, UserError } from '../model/util/errors.js';
import { EXIT } from './exit-codes.js';
import type { Flags } from './flags.js';
import type { Management } from './management.js';
import { say, warn } from './output/terminal.js';

export interface SelectionFlags extends Flags {
  cause?: string[];
  yes?: boolean;
}

/** A fleet has hundreds of clusters, and the API server has other work too. */
export const inParallel = pLimit(8);

/** True for -A, -l, and --cause on its own. */
export function isForFleet(flags: SelectionFlags, names: string[]): boolean {
  const selects = flags.selector !== undefined || flags.allNamespaces !== undefined;
  if (selects && names.length > 0)
    throw new UsageError('Name clusters, or give -A or -l, but not both.');
  if (!selects && flags.cause === undefined && names.length === 0)
    throw new UsageError('Name a cluster as NAMESPACE/NAME, or give -A or -l.');
  return names.length === 0;
}

export const isBlockedBy = ({ blockers }: TeardownRecord, causes: string[] | undefined): boolean =>
  causes === undefined || blockers.some(({ cause }) => causes.includes(cause));

export const UNDER_WAY: State[] = ['running', 'blocked', 'paused'];

/** The teardowns in these states, of the Clusters that -n and -l leave. */
export async function fleetRecords(
  management: Management,
  states: State[],
): Promise<StoredRecord[]> {
  const { namespace, selector } = management.flags;
  const found = await management.listRecords({ namespace, states });
  if (selector === undefined) return found;
  const uids = new Set((await management.clusters()).map(({ metadata }) => metadata.uid));
  return found.filter(({ record }) => uids.has(clusterUidOf(record)));
}

export async function namedRecords(
  management: Management,
  names: string[],
): Promise<StoredRecord[]> {
  const found = await inParallel.map(names, (name) => management.requireRecordsOf(name));
  return uniqBy(found.flat(), ({ record }) => record.uid);
}

/** Tries every item, and reports each failure. Returns the exit status. */
export async function forEach<T>(
  items: T[],
  nameOf: (item: T) => string,
  work: (item: T) => Promise<unknown>,
): Promise<number> {
  const failed = await inParallel.map(items, async (item) => {
    try {
      await work(item);
      return false;
    } catch (error) {
      if (!(error instanceof UserError)) throw error;
      say(`error: ${nameOf(item)}: ${error.message}`);
      return true;
    }
  });
  return failed.includes(true) ? EXIT.error : EXIT.success;
}

/** A decision has no effect until an installation or `start` acts on it. */
export async function warnIfUnattended(
  management: Management,
  records: TeardownRecord[],
): Promise<void> {
  const attended = await inParallel.map(records, (it) => management.hasRunningStarter(it));
  const names = records.filter((_, n) => attended[n] === false).map(({ cluster }) => cluster);
  if (names.length > 0)
    warn(`no installation is running ${names.join(', ')}. Use \`capo-teardown start\` for each.`);
}

/** With no names, the Clusters that -n and -l leave. */
export async function selectedClusters(
  management: Management,
  names: string[],
): Promise<Cluster[]> {
  if (names.length === 0) return management.clusters();
  return compact(await inParallel.map(names, (it) => management.cluster(management.ref(it))));
}
