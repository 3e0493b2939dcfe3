import type { InForeground } from '../operations/rescue.js';
import { databasePath } from './dependencies.js';
import type { Flags } from './flags.js';
import { Lifetime } from './lifetime.js';
import { progressPrinter } from './progress.js';

export function foregroundOf(flags: Flags): InForeground {
  return (work) =>
    Lifetime.of((lifetime) =>
      work({
        signal: lifetime.signal,
        own: (part) => lifetime.own(part),
        databasePath: (name) => databasePath(flags, name),
        progress: () => progressPrinter({ withRemedies: false }),
      }),
    );
}
