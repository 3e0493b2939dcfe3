import { setTimeout as sleep } from 'node:timers/promises';
import { clamp } from 'es-toolkit/math';

/** A busy worker may leave five minutes between two attempts, so this must be longer. */
export const WAIT_MS = Number(process.env.TEST_WAIT_SECONDS ?? 420) * 1000;

export interface Patience {
  timeoutMs?: number;
  everyMs?: number;
  /** Asks less often as the wait goes on, since a lab spends its processor on each answer. */
  backsOff?: boolean;
  /** What a reader of the time-out needs to see. */
  explain?: () => string | Promise<string>;
}

/** Asks until `check` gives something truthy, and returns that. An error in `check` ends the wait. */
export async function eventually<T>(
  what: string,
  check: () => T | Promise<T>,
  { timeoutMs = WAIT_MS, everyMs = 200, backsOff = false, explain }: Patience = {},
) {
  const deadline = Date.now() + timeoutMs;
  for (let tries = 0; ; tries++) {
    const result = await check();
    if (result) return result as Exclude<NonNullable<T>, false>;
    if (Date.now() > deadline) {
      throw new Error(`Gave up waiting for ${what}.\n${(await explain?.()) ?? ''}`);
    }
    await sleep(everyMs * (backsOff ? clamp(tries - 3, 1, 15) : 1));
  }
}
