import { askForStart, waitsForStart } from '../../model/teardown/cancellation.js';
import { documentOf } from '../../model/teardown/document.js';
import { UsageError } from '../../model/util/errors.js';
import { count } from '../../model/util/text.js';
import { EXIT } from '../exit-codes.js';
import { Connection } from '../connection.js';
import type { Flags } from '../flags.js';
import { collectByBlocker, collectFor } from '../output/print.js';
import { say, warn, withProgress } from '../output/terminal.js';
import { eachSelected, isBlockedBy } from '../../operations/selection.js';

interface ListFlags extends Flags {
  state?: string[];
  since?: number;
  until?: number;
  group?: boolean;
}

export async function list(flags: ListFlags): Promise<number> {
  const { since, until, cause, group } = flags;
  if ((since ?? -Infinity) >= (until ?? Infinity))
    throw new UsageError('--since must be earlier than --until.');
  if (group && flags.output === 'name') throw new UsageError('--group has no use with -o name.');

  const management = new Connection(flags);
  const states = flags.state ?? ((cause ?? group) ? ['blocked', 'paused'] : undefined);
  // The clean ones can be too many for one answer.
  const cached = states !== undefined && !states.includes('clean');
  const output = group ? collectByBlocker(flags.output) : collectFor(flags.output);
  let found = 0;
  const waitingForStart: string[] = [];
  async function read(): Promise<void> {
    for await (const { record } of eachSelected(management, { states, since, until, cached })) {
      if (!isBlockedBy(record, cause)) continue;
      output.add(documentOf(record));
      found++;
      if (waitsForStart(record)) waitingForStart.push(record.cluster);
    }
  }
  await withProgress(() => `Found ${count(found, 'teardown')} so far`, read());

  if (found === 0)
    say(`No such teardown is on record in the namespace ${management.records.namespace}.`);
  await output.print();
  for (const cluster of waitingForStart.sort()) warn(askForStart(cluster));
  return EXIT.success;
}
