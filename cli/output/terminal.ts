import { clearLine } from 'node:readline';
import { styleText } from 'node:util';
import { plain } from '../../model/util/text.js';
import { wrap } from './layout.js';

export type Colour = 'green' | 'red' | 'yellow' | 'cyan' | 'dim' | 'bold';

export interface Screen {
  /** Makes text safe for a terminal, and colours it if a person is looking. */
  paint: (colour: Colour | undefined, text: string) => string;
  /** Infinite for a pipe or a file, whose lines stay whole for grep. */
  width: number;
}

export function screenOf(stream: NodeJS.WriteStream): Screen {
  const coloured = stream.isTTY && !process.env.NO_COLOR && process.env.TERM !== 'dumb';
  return {
    paint: (colour, text) =>
      coloured && colour ? styleText(colour, plain(text), { validateStream: false }) : plain(text),
    width: stream.isTTY && stream.columns > 0 ? stream.columns : Infinity,
  };
}

export function write(
  stream: NodeJS.WriteStream,
  lines: string[],
  width = screenOf(stream).width,
): void {
  const wrapped = lines.flatMap((line) => wrap(line, width));
  stream.write(wrapped.map((line) => `${line}\n`).join(''));
}

/** Until then, what a pipe's reader has not taken stays in our memory. */
export const flushed = (stream: NodeJS.WriteStream): Promise<unknown> =>
  new Promise((resolve) => stream.write('', resolve));

/** Progress and advice go to stderr, so that stdout holds only data. */
export const say = (text: string, colour?: Colour): void =>
  write(process.stderr, [screenOf(process.stderr).paint(colour, text)]);

export const warn = (text: string): void => say(`warning: ${text}`, 'yellow');

const PROGRESS_MS = 2000;

/** Once the work has taken a while, a terminal shows how far it is. Nothing of that stays on the screen. */
export async function withProgress<T>(describe: () => string, work: Promise<T>): Promise<T> {
  const { stderr } = process;
  if (!stderr.isTTY) return work;
  const began = performance.now();
  let isShown = false;
  const timer = setInterval(() => {
    const seconds = Math.round((performance.now() - began) / 1000);
    stderr.write(`${screenOf(stderr).paint('dim', `${describe()} (${seconds} s)`)}\r`);
    isShown = true;
  }, PROGRESS_MS);
  return work.finally(() => {
    clearInterval(timer);
    if (isShown) clearLine(stderr, 0);
  });
}
