import { PAUSED_BY_CANCEL_ANNOTATION } from '../../model/kube/names.js';
import { isAnnotated, isDeleting, pathOf, type Cluster } from '../../model/kube/objects.js';
import type { TeardownRecord } from '../../model/teardown/record.js';
import { isForOrphans } from '../../model/teardown/scope.js';
import { unique } from '../../model/util/collections.js';
import { confirm } from '../confirm.js';
import { EXIT } from '../exit-codes.js';
import { Management, unlessHidden } from '../management.js';
import { say } from '../output/terminal.js';
import { recordStart } from '../rescue.js';
import {
  fleetRecords,
  forEach,
  inParallel,
  isForFleet,
  selectedClusters,
  warnIfUnattended,
  type SelectionFlags,
} from '../selection.js';
import { FLEET } from './cancel.js';

type ResumeFlags = SelectionFlags & { onlyLiving?: boolean };

/** A teardown that was cancelled on its own had its own reason, which may still hold. */
const wasCancelledWithFleet = ({ decisions }: TeardownRecord): boolean =>
  decisions.findLast(({ action }) => action === 'cancel')?.target === FLEET;

async function cancelledRecords(
  management: Management,
  names: string[],
): Promise<TeardownRecord[]> {
  const found =
    names.length > 0
      ? (await inParallel.map(names, (name) => management.recordsOf(name))).flat()
      : await fleetRecords(management, ['stopped']);
  return found
    .map(({ record }) => record)
    .filter((record) => record.state === 'stopped' && !record.handsOff && !isForOrphans(record))
    .filter((record) => names.length > 0 || wasCancelledWithFleet(record));
}

async function unpause({ kube }: Management, cluster: Cluster): Promise<void> {
  const annotations = { [PAUSED_BY_CANCEL_ANNOTATION]: null };
  await kube.patch(cluster, { metadata: { annotations }, spec: { paused: false } });
  say(`Unpaused the Cluster ${pathOf(cluster)}.`);
}

/** Undoes `cancel`. */
export async function resume(flags: ResumeFlags, ...names: string[]): Promise<number> {
  const management = new Management(flags);
  isForFleet(flags, names);
  const paused = ((await selectedClusters(management, names).catch(unlessHidden)) ?? []).filter(
    (it) => isAnnotated(it, PAUSED_BY_CANCEL_ANNOTATION) && !(flags.onlyLiving && isDeleting(it)),
  );
  const records = flags.onlyLiving ? [] : await cancelledRecords(management, names);
  if (paused.length + records.length === 0) {
    say('`cancel` has stopped no such teardown, and paused no such Cluster.');
    return EXIT.success;
  }

  // Cluster API goes on deleting a Cluster as soon as it is unpaused.
  const doomed = unique([
    ...paused.filter(isDeleting).map(pathOf),
    ...records.map((it) => it.cluster),
  ]);
  for (const name of doomed) say(`The deletion of ${name} will continue.`, 'yellow');
  if (doomed.length > 0 && !flags.yes)
    await confirm('the number of deletions', String(doomed.length));

  const statuses = [
    await forEach(paused, pathOf, (cluster) => unpause(management, cluster)),
    await forEach(
      records,
      ({ cluster }) => cluster,
      async (record) => {
        await recordStart(management, record, []);
        say(`The teardown of ${record.cluster} continues.`);
      },
    ),
  ];
  await warnIfUnattended(management, records);
  return Math.max(...statuses);
}
