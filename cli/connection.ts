import { memoize } from 'es-toolkit/function';
import { hasStatus, KubeError } from '../clients/kubernetes/errors.js';
import { readInstalled } from '../clients/kubernetes/lease.js';
import type { WrittenSettings } from '../model/settings/published.js';
import { LOCAL_CLOUD, namesCredentials } from '../model/teardown/blockers.js';
import { refOf } from '../model/teardown/workflow.js';
import { UsageError } from '../model/util/errors.js';
import { Management } from '../operations/management.js';
import type { Substitute } from '../operations/substitute.js';
import { EXIT } from './exit-codes.js';
import type { Flags } from './flags.js';
import { settingsToTake, whoseSettings, type Found, type Purpose } from './installed-settings.js';
import { say, warn } from './output/terminal.js';
import { progressPrinter } from './progress.js';
import { confirm, type ChosenCredentials } from './questions.js';
import { loadSettings } from './settings.js';

/** The management cluster that the flags lead to. It reports on the terminal. */
export class Connection extends Management {
  /** The exit status of a command that goes on after a failure. */
  status: number = EXIT.success;
  installation: Found;
  /** What it has taken from the installation. The user's own settings override these. */
  installedSettings: WrittenSettings = {};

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

  /** Uses the installation's settings where the user gave none, and says whose it uses. */
  async takeInstalledSettings(purpose: Purpose): Promise<void> {
    this.installation = await readInstalled(this.kube, this.records.namespace).catch(
      (error: unknown) => {
        // An emergency stop must not depend on this.
        if (hasStatus(error, 403) || (purpose === 'steer' && error instanceof KubeError))
          return 'hidden' as const;
        throw error;
      },
    );
    this.installedSettings = settingsToTake(this.installation, purpose);
    this.settings = loadSettings(this.flags, process.env, this.installedSettings);
    const whose = whoseSettings(this.installation, purpose, this.settings);
    if (whose) (whose.isWarning ? warn : say)(whose.text);
  }
}

export interface SubstituteFlags extends Flags {
  osCloud?: string;
  confirmProject?: string;
  /** It was chosen at a question. Typed, it arrives as `credentials`. */
  secret?: string;
}

/** The flags with these credentials in place of any others, as if they had been typed. */
export function withCredentials<F extends SubstituteFlags>(
  flags: F,
  { osCloud, secret }: ChosenCredentials,
): F {
  const typed = osCloud ? ['--os-cloud', osCloud] : ['--credentials', secret ?? ''];
  const given = [...(flags.given ?? []).filter((flag) => !namesCredentials(flag)), typed];
  const credentials = isPolicy(flags.credentials) ? flags.credentials : undefined;
  return { ...flags, osCloud, secret, credentials, confirmProject: undefined, given };
}

const isPolicy = (credentials: unknown): boolean =>
  credentials === 'keep' || credentials === 'delete';

/** `--credentials` is the policy when it says keep or delete, and otherwise names a Secret. */
export function withSubstitute(flags: SubstituteFlags): [Connection, Substitute | undefined] {
  const { credentials, osCloud, confirmProject } = flags;
  const namesSecret = typeof credentials === 'string' && !isPolicy(credentials);
  const secret = namesSecret ? credentials : flags.secret;
  if (secret !== undefined && !/^([a-z0-9-]+\/)?[a-z0-9][a-z0-9.-]*$/.test(secret))
    throw new UsageError('--credentials must name a Secret as NAMESPACE/NAME.');
  if (confirmProject !== undefined && secret === undefined && osCloud === undefined)
    throw new UsageError('--confirm-project needs --credentials or --os-cloud.');

  const connection = new Connection(namesSecret ? { ...flags, credentials: undefined } : flags);
  if (osCloud !== undefined) return [connection, { target: LOCAL_CLOUD + osCloud, confirmProject }];
  const target = secret?.includes('/') === false ? refOf(connection.ref(secret)) : secret;
  return [connection, target === undefined ? undefined : { target, confirmProject }];
}
