import { setTimeout as sleep } from 'node:timers/promises';
import type { TemporalMonitor } from '../clients/temporal/monitor.js';
import { UserError } from '../model/util/errors.js';
import type { RunningWorker } from './worker.js';

const RETRY_MS = 2000;

/** Starts a worker as soon as Temporal works. The starter in the same process must not wait for that. */
export function startWhenUp(
  temporal: TemporalMonitor,
  start: () => Promise<RunningWorker>,
): RunningWorker {
  let worker: RunningWorker | undefined;
  async function unlessOutage(error: unknown): Promise<undefined> {
    if (!(error instanceof UserError) && (await temporal.isUp())) throw error;
  }
  async function run(): Promise<void> {
    for (;;) {
      if (await temporal.isUp()) worker = await start().catch(unlessOutage);
      if (worker) return worker.ended;
      await sleep(RETRY_MS);
    }
  }
  return { ended: run(), stop: async () => worker?.stop() };
}
