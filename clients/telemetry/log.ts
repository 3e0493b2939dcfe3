import { pino, type Logger } from 'pino';
import pretty from 'pino-pretty';
import { escapeControls, plain } from '../../model/util/text.js';

export type { Logger };

/** JSON on stderr, or plain lines where a person is reading. */
export function createLogger(level: string): Logger {
  const options = {
    level,
    base: undefined,
    timestamp: pino.stdTimeFunctions.isoTime,
    hooks: { streamWrite: escapeControls },
    formatters: { level: (label: string) => ({ level: label }) },
  };
  if (!process.stderr.isTTY) return pino(options, pino.destination({ fd: 2, sync: true }));
  const colorize = !process.env.NO_COLOR;
  // pino-pretty parses the JSON again, so its escapes would become the characters once more.
  const hooks = { streamWrite: (line: string): string => `${plain(line.trimEnd())}\n` };
  return pino(
    { ...options, hooks },
    pretty({ destination: 2, sync: true, singleLine: true, colorize }),
  );
}
