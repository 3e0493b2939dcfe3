import { setTimeout as sleep } from 'node:timers/promises';
import { hasStatus } from '../clients/kubernetes/errors.js';
import type { Records } from '../records/store.js';
import type { TeardownRecord } from '../model/teardown/record.js';
import { messageOf, UserError } from '../model/util/errors.js';
import { screenOf, warn, write } from './output/terminal.js';
import { blockerLine, blockerLines, stepLine } from './output/text.js';

const POLL_MS = 400;
/** How long a starter may take to answer a decision before we take it to be gone. */
const ANSWER_MS = 8000;
/** A worker that is started on demand may take this long. */
const WORKER_MS = 90_000;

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
  records: Records,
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
      if (!trouble) warn(`${(trouble = messageOf(error))} Trying again.`);
    }
  }
}

/** Returns a function that shows, on stderr, what is new in each record that it is given. */
export function progressPrinter({ withRemedies = true } = {}): (
  record: Pick<TeardownRecord, 'steps' | 'blockers'>,
) => void {
  const screen = screenOf(process.stderr);
  const shown = new Map<string, string>();
  let doubtAt = Date.now() + WORKER_MS;
  return ({ steps, blockers }) => {
    if (steps.some(({ state }) => state === 'running' || state === 'blocked')) doubtAt = Infinity;
    if (Date.now() > doubtAt) {
      doubtAt = Infinity;
      warn('no step is under way. Is a worker running? `capo-teardown doctor` tells.');
    }
    for (const step of steps.filter(({ state }) => state !== 'pending')) {
      const its = blockers.filter((blocker) => blocker.step === step.name);
      // Waits and request IDs change by the second; only a new state or a new blocker is news.
      const news = [step.state, ...its.map(({ cause, id }) => cause + id)].join();
      if (shown.get(step.name) === news) continue;
      shown.set(step.name, news);
      const blocked = withRemedies
        ? blockerLines(its, screen)
        : its.map((blocker) => blockerLine(blocker, screen));
      write(process.stderr, its.length > 0 ? blocked : [stepLine(step, screen)]);
    }
  };
}

/** Whether a starter reacts to a record that we have just written. It sets `watchedAt` for each decision. */
export async function installationAnswers(
  records: Records,
  written: TeardownRecord,
  timeoutMs = ANSWER_MS,
): Promise<boolean> {
  if (written.watchedAt === undefined) return false;
  const answered = ({ watchedAt, finishedAt }: TeardownRecord): boolean =>
    watchedAt !== written.watchedAt || finishedAt !== null;
  return answered(
    await follow(records, written, { until: answered, signal: AbortSignal.timeout(timeoutMs) }),
  );
}
