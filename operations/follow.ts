import { setTimeout as sleep } from 'node:timers/promises';
import { hasStatus } from '../clients/kubernetes/errors.js';
import type { TeardownRecord } from '../model/teardown/record.js';
import { messageOf, UserError } from '../model/util/errors.js';
import type { Management } from './management.js';

const POLL_MS = 400;
/** How long a starter may take to answer a decision before we take it to be gone. */
const ANSWER_MS = 8000;

export const pause = (signal: AbortSignal): Promise<void> =>
  sleep(POLL_MS, undefined, { signal }).catch(() => undefined);

export interface Following {
  until: (record: TeardownRecord) => boolean;
  signal: AbortSignal;
  /** Sees each version that is read. */
  each?: (record: TeardownRecord) => unknown;
}

/** Reads a record again and again, until it is as wanted or the signal comes. Returns the last that it saw. */
export async function follow(
  { records, report }: Management,
  first: TeardownRecord,
  { until, signal, each }: Following,
): Promise<TeardownRecord> {
  let trouble: string | undefined;
  for (let record = first; ;) {
    await each?.(record);
    if (until(record) || signal.aborted) return record;
    await pause(signal);
    try {
      const stored = await records.get(record.uid);
      if (!stored) throw new UserError(`The record of ${record.cluster} was deleted.`);
      ({ record } = stored);
      trouble = undefined;
    } catch (error) {
      if (!hasStatus(error, 0, 429, 500, 502, 503, 504)) throw error;
      if (!trouble) report.warn(`${(trouble = messageOf(error))} Trying again.`);
    }
  }
}

/** Whether a starter reacts to a record that we have just written. It sets `watchedAt` for each decision. */
export async function installationAnswers(
  management: Management,
  written: TeardownRecord,
  timeoutMs = ANSWER_MS,
): Promise<boolean> {
  if (written.watchedAt === undefined) return false;
  const answered = ({ watchedAt, finishedAt }: TeardownRecord): boolean =>
    watchedAt !== written.watchedAt || finishedAt !== null;
  return answered(
    await follow(management, written, { until: answered, signal: AbortSignal.timeout(timeoutMs) }),
  );
}
