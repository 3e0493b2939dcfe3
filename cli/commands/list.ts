import { documentOf } from '../../model/teardown/document.js';
import { STATES } from '../../model/teardown/workflow.js';
import { UsageError } from '../../model/util/errors.js';
import { didYouMean } from '../../model/util/text.js';
import { EXIT } from '../exit-codes.js';
import type { Flags } from '../flags.js';
import { Management } from '../management.js';
import { printMany } from '../output/print.js';
import { say } from '../output/terminal.js';

interface ListFlags extends Flags {
  state?: string[];
  since?: number;
  until?: number;
}

export async function list(flags: ListFlags): Promise<number> {
  const { since = -Infinity, until = Infinity } = flags;
  const known: string[] = STATES.filter((state) => state !== 'planned');
  const states = flags.state?.flatMap((text) => text.toLowerCase().split(/\s*,\s*/)) ?? known;
  const unknown = states.find((state) => !known.includes(state));
  if (unknown !== undefined)
    throw new UsageError(`--state must be among ${known.join(', ')}.${didYouMean(unknown, known)}`);
  if (since >= until) throw new UsageError('--since must be earlier than --until.');

  const management = new Management(flags);
  const documents = (await management.listRecords({ namespace: flags.namespace }))
    .map(({ record }) => record)
    .filter(
      ({ state, startedAt, finishedAt }) =>
        states.includes(state) &&
        Date.parse(startedAt) < until &&
        (finishedAt === null || Date.parse(finishedAt) >= since),
    )
    .map(documentOf);
  if (documents.length === 0)
    say(`No such teardown is on record in the namespace ${management.records.namespace}.`);
  printMany(flags.output, documents);
  return EXIT.success;
}
