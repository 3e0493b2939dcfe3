import { createInterface } from 'node:readline/promises';
import { UsageError, UserError } from '../model/util/errors.js';
import { plain } from '../model/util/text.js';
import { Interrupted } from './exit-codes.js';

/** Returns only if the operator types the word. */
export async function confirm(what: string, word: string): Promise<void> {
  if (!process.stdin.isTTY)
    throw new UsageError(
      'There is no terminal to ask on, so nothing was changed. Add --yes to go ahead.',
    );
  const terminal = createInterface({ input: process.stdin, output: process.stderr });
  // Ctrl-C and Ctrl-D close it.
  const closed = new Promise<undefined>((resolve) =>
    terminal.on('close', () => resolve(undefined)),
  );
  const asked = terminal
    .question(`This cannot be undone. Type ${what}, ${plain(word)}, to go ahead: `)
    .catch(() => undefined);
  const answer = await Promise.race([asked, closed]);
  terminal.close();
  if (answer === undefined) throw new Interrupted('Nothing was changed.');
  if (answer.trim() !== word) throw new UserError(`That is not ${word}, so nothing was changed.`);
}
