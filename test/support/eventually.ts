import { setTimeout as sleep } from 'node:timers/promises';

export interface Patience {
  timeoutMs?: number;
  everyMs?: number;
  /** What a reader of the time-out needs to see. */
  explain?: () => string | Promise<string>;
}

/** Asks until `check` gives something truthy, and returns that. An error in `check` ends the wait. */
export async function eventually<T>(
  what: string,
  check: () => T | Promise<T>,
  {
    timeoutMs = Number(process.env.TEST_WAIT_SECONDS ?? 240) * 1000,
    everyMs = 200,
    explain,
  }: Patience = {},
) {
  const deadline = Date.now() + timeoutMs;
  for (;;) {
    const result = await check();
    if (result) return result as Exclude<NonNullable<T>, false>;
    if (Date.now() > deadline) {
      throw new Error(`Gave up waiting for ${what}.\n${(await explain?.()) ?? ''}`);
    }
    await sleep(everyMs);
  }
}
