import { memoize } from 'es-toolkit/function';
import { Management } from '../operations/management.js';
import { confirm } from './confirm.js';
import { EXIT } from './exit-codes.js';
import type { Flags } from './flags.js';
import { say, warn } from './output/terminal.js';
import { progressPrinter } from './progress.js';
import { loadSettings } from './settings.js';

/** The management cluster that the flags lead to. It reports on the terminal. */
export class Connection extends Management {
  /** The exit status of a command that goes on after a failure. */
  status: number = EXIT.success;

  constructor(readonly flags: Flags) {
    const fail = (text: string): void => {
      say(`error: ${text}`);
      this.status = EXIT.error;
    };
    super(flags, loadSettings(flags), {
      say,
      // A command that looks twice meets the same trouble twice.
      warn: memoize(warn),
      fail: memoize(fail),
      confirm: (what, word) => (flags.yes ? Promise.resolve() : confirm(what, word)),
      progress: () => progressPrinter({ withRemedies: false }),
    });
  }
}
