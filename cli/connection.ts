import { memoize } from 'es-toolkit/function';
import { LOCAL_CLOUD } from '../model/teardown/blockers.js';
import { refOf } from '../model/teardown/workflow.js';
import { UsageError } from '../model/util/errors.js';
import { Management } from '../operations/management.js';
import type { Substitute } from '../operations/substitute.js';
import { EXIT } from './exit-codes.js';
import type { Flags } from './flags.js';
import { say, warn } from './output/terminal.js';
import { progressPrinter } from './progress.js';
import { confirm } from './questions.js';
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

export interface SubstituteFlags extends Flags {
  osCloud?: string;
  confirmProject?: string;
}

/** `--credentials` is the policy when it says keep or delete, and otherwise names a Secret. */
export function withSubstitute(flags: SubstituteFlags): [Connection, Substitute | undefined] {
  const { credentials, osCloud, confirmProject } = flags;
  const secret =
    typeof credentials === 'string' && !['keep', 'delete'].includes(credentials)
      ? credentials
      : undefined;
  if (secret !== undefined && !/^([a-z0-9-]+\/)?[a-z0-9][a-z0-9.-]*$/.test(secret))
    throw new UsageError('--credentials must name a Secret as NAMESPACE/NAME.');
  if (confirmProject !== undefined && secret === undefined && osCloud === undefined)
    throw new UsageError('--confirm-project needs --credentials or --os-cloud.');

  const connection = new Connection(
    secret === undefined ? flags : { ...flags, credentials: undefined },
  );
  if (osCloud !== undefined) return [connection, { target: LOCAL_CLOUD + osCloud, confirmProject }];
  const target = secret?.includes('/') === false ? refOf(connection.ref(secret)) : secret;
  return [connection, target === undefined ? undefined : { target, confirmProject }];
}
