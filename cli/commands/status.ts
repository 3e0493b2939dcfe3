import { isDeleting } from '../../model/kube/objects.js';
import { documentOf } from '../../model/teardown/document.js';
import { isEndedOrBlocked } from '../../model/teardown/progress.js';
import type { TeardownRecord } from '../../model/teardown/record.js';
import { isForCluster } from '../../model/teardown/scope.js';
import { isFinal } from '../../model/teardown/workflow.js';
import { UsageError } from '../../model/util/errors.js';
import { ourCommand } from '../../model/util/text.js';
import { EXIT, EXIT_OF_STATE } from '../exit-codes.js';
import type { Flags } from '../flags.js';
import { follow, pause, progressPrinter } from '../follow.js';
import { Management, unlessHidden } from '../management.js';
import { printOne } from '../output/print.js';
import { say, warn } from '../output/terminal.js';

interface StatusFlags extends Flags {
  watch?: boolean;
  wait?: boolean;
  timeout?: number;
}

/** A pipeline asks right after its `kubectl delete`, perhaps before the starter has opened the record. */
async function awaitRecord(
  management: Management,
  argument: string | undefined,
  signal: AbortSignal,
): Promise<void> {
  for (let looks = 1; !signal.aborted && !management.flags.uid; looks++) {
    const cluster = await management.cluster(management.ref(argument)).catch(unlessHidden);
    if (!cluster || !isDeleting(cluster) || (await management.records.get(cluster.metadata.uid)))
      return;
    if (looks === 10)
      say(
        `Waiting for a teardown to begin. If nothing guards the cluster, use \`capo-teardown start\`.`,
      );
    await pause(signal);
  }
}

export async function status(flags: StatusFlags, argument: string | undefined): Promise<number> {
  const following = flags.wait ?? flags.watch;
  if (flags.timeout !== undefined && !following)
    throw new UsageError('--timeout needs --wait or --watch.');
  const management = new Management(flags);
  const signal =
    flags.timeout === undefined
      ? new AbortController().signal
      : AbortSignal.timeout(Math.min(Math.ceil(flags.timeout), 2 ** 31 - 1));

  if (following) await awaitRecord(management, argument, signal);
  let [{ record }] = await management.requireRecordsOf(argument);
  const until = flags.wait
    ? isEndedOrBlocked
    : ({ state }: TeardownRecord): boolean => isFinal(state);
  if (following)
    record = await follow(management.records, record, { until, signal, each: progressPrinter() });

  printOne(flags.output, documentOf(record));
  if (!isFinal(record.state) && (await management.hasRunningStarter(record)) === false) {
    say(
      `No installation is running this teardown. If nobody else is running it, continue with ${ourCommand('start', record.cluster)}.`,
    );
  }
  if (record.state === 'leftovers' && isForCluster(record)) {
    const resolve = ourCommand('resolve', record.cluster, '--delete', 'ID');
    say(
      `Some resources are left. To delete an unproven one, run ${resolve}. To try again, use --retry.`,
    );
  }
  if (following && !until(record))
    warn(`the time is up, and the teardown is still ${record.state}`);
  return flags.wait ? EXIT_OF_STATE[record.state] : EXIT.success;
}
