import { peakMegabytes } from '../bench/measure.js';
import type { Child } from '../support/processes.js';

/** The chart's limit for a worker. Node gives itself half of a container's limit as its heap. */
const LIMIT_MIB = 1024;
export const CAPPED_HEAP = `--max-old-space-size=${LIMIT_MIB / 2}`;

/** Follows the daemon's memory and event loop. The function that it returns says whether both were well. */
export function watchHealth(daemon: Child, address: string) {
  let longestStall = 0;
  const scrape = async () => {
    const metrics = await (await fetch(`http://${address}/metrics`)).text();
    const [, stall] = /^nodejs_eventloop_lag_max_seconds (\S+)/m.exec(metrics)!;
    longestStall = Math.max(longestStall, Number(stall));
  };
  // The last scrape below fails if the daemon has gone.
  const timer = setInterval(() => scrape().catch(() => {}), 5000);

  return async ({ judgeStalls }: { judgeStalls: boolean }) => {
    clearInterval(timer);
    await scrape();
    const mib = (peakMegabytes(daemon) * 1e6) / 2 ** 20;
    console.log(
      `The daemon took at most ${mib.toFixed()} MiB, and its event loop stalled for at most ${longestStall.toFixed(2)} s.`,
    );
    return mib < LIMIT_MIB && (!judgeStalls || longestStall < 1);
  };
}
