import { createInterface } from 'node:readline/promises';
import { UsageError, UserError } from '../model/util/errors.js';
import { plain } from '../model/util/text.js';
import { Interrupted } from './exit-codes.js';
import { wrap } from './output/layout.js';
import { say, screenOf, write } from './output/terminal.js';

/** Undefined after Ctrl-C or Ctrl-D. `room` is for the answer. */
export async function ask(question: string, room = 2): Promise<string | undefined> {
  const { width } = screenOf(process.stderr);
  const fitted = wrap(plain(question), width);
  const lines = (fitted.at(-1)?.length ?? 0) + room < width - 1 ? fitted : [...fitted, '>'];
  write(process.stderr, lines.slice(0, -1));
  const terminal = createInterface({ input: process.stdin, output: process.stderr });
  const closed = new Promise<undefined>((resolve) =>
    terminal.on('close', () => resolve(undefined)),
  );
  const asked = terminal.question(`${lines.at(-1) ?? ''} `).catch(() => undefined);
  const answer = await Promise.race([asked, closed]);
  terminal.close();
  return answer?.trim();
}

/** Returns only if the operator types the word. `flag` is the way to go ahead without a terminal. */
export async function confirm(what: string, word: string, flag = '--yes'): Promise<void> {
  if (!process.stdin.isTTY)
    throw new UsageError(
      `There is no terminal to ask on, so nothing was changed. Add ${flag} to go ahead.`,
    );
  say('This cannot be undone.');
  const answer = await ask(`Type ${what}, ${word}, to go ahead:`, word.length);
  if (answer === undefined) throw new Interrupted('Nothing was changed.');
  if (answer !== word) throw new UserError(`That is not ${word}, so nothing was changed.`);
}
