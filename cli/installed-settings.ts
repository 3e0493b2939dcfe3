// Which of an installation's settings a command takes, and what it says about that.
import { isDeepStrictEqual } from 'node:util';
import type { Installed } from '../clients/kubernetes/lease.js';
import { onlySparing, PUBLISHED, type WrittenSettings } from '../model/settings/published.js';
import { settingsSchema, type SettingName, type Settings } from '../model/settings/settings.js';

/** What a command does with the settings. To `steer` is to record a decision, which hardly needs them. */
export type Purpose = 'predict' | 'delete' | 'steer';

/** `hidden` if the user may not read the starter's Lease. */
export type Found = Installed | 'hidden' | undefined;

export function settingsToTake(found: Found, purpose: Purpose): WrittenSettings {
  if (found === 'hidden' || !found?.settings) return {};
  return found.running || purpose === 'predict' ? found.settings : onlySparing(found.settings);
}

/** The settings that the user has given another value than the running installation has. */
export function overriddenSettings(found: Found, used: Settings): SettingName[] {
  if (found === 'hidden' || !found?.running || !found.settings) return [];
  const installed = settingsSchema.parse(found.settings);
  return PUBLISHED.filter((name) => !isDeepStrictEqual(installed[name], used[name]));
}

interface Whose {
  text: string;
  /** The teardown may not do what the command shows. */
  isWarning?: boolean;
}

export function whoseSettings(found: Found, purpose: Purpose, used: Settings): Whose | undefined {
  const installation = `the installation in ${used.recordNamespace}`;
  const own = 'your own settings and the defaults';
  if (found !== 'hidden' && found?.running && found.settings) {
    const overridden = overriddenSettings(found, used);
    const but = overridden.length > 0 ? `, but your own ${overridden.join(', ')}` : '';
    return { text: `Using the settings of ${installation}${but}.` };
  }
  if (purpose === 'steer') return undefined;

  if (found === 'hidden' || found?.running) {
    const why = found === 'hidden' ? 'You may not read' : 'This release cannot read';
    const text = `using ${own}. ${why} those of ${installation}, and it may delete more, such as volumes.`;
    return { text, isWarning: true };
  }
  if (!found?.settings)
    return { text: `Using ${own}. No installation is running in ${used.recordNamespace}.` };
  return purpose === 'predict'
    ? { text: `Using the last settings of ${installation}, which is not running.` }
    : { text: `Using ${own}, and keeping what ${installation} would keep. It is not running.` };
}
