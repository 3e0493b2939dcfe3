import { styleText } from 'node:util';
import { plain } from '../../model/util/text.js';

export type Colour = 'green' | 'red' | 'yellow' | 'cyan' | 'dim' | 'bold';

/** Makes text safe for a terminal, and colours it if a person is looking. */
export type Paint = (colour: Colour | undefined, text: string) => string;

export function painter(stream: NodeJS.WriteStream): Paint {
  const coloured = stream.isTTY && !process.env.NO_COLOR && process.env.TERM !== 'dumb';
  return (colour, text) =>
    coloured && colour ? styleText(colour, plain(text), { validateStream: false }) : plain(text);
}

export function write(stream: NodeJS.WriteStream, lines: string[]): void {
  stream.write(lines.map((line) => `${line}\n`).join(''));
}

/** Progress and advice go to stderr, so that stdout holds only data. */
export const say = (text: string, colour?: Colour): void =>
  write(process.stderr, [painter(process.stderr)(colour, text)]);

export const warn = (text: string): void => say(`warning: ${text}`, 'yellow');

/** Pads all but the last cell of each row, as kubectl does. */
export function columns(rows: string[][]): string[] {
  const cells = rows.map((row) => row.map(plain));
  const widths = (cells[0] ?? []).map((_, index) =>
    cells.reduce((widest, row) => Math.max(widest, row[index]?.length ?? 0), 0),
  );
  return cells.map((row) =>
    row
      .map((cell, index) => cell.padEnd(widths[index] ?? 0))
      .join('  ')
      .trimEnd(),
  );
}
