import { InvalidArgumentError, Option } from 'commander';
import {
  refuseRemoved,
  REMOVED_SETTINGS,
  SETTING_NAMES,
  settingsSchema,
  type SettingName,
} from '../model/settings/settings.js';
import { namesCredentials, type Invocation } from '../model/teardown/blockers.js';
import { UsageError } from '../model/util/errors.js';
import { didYouMean } from '../model/util/suggestion.js';
import { kebabCase, ourCommand, parseDuration } from '../model/util/text.js';
import type { ManagementOptions } from '../operations/management.js';

export type Format = 'text' | 'wide' | 'json' | 'yaml' | 'markdown' | 'name' | 'csv';

type SettingFlags = Partial<
  Record<Exclude<SettingName, 'selector' | 'namespaces'>, string | string[] | boolean>
>;

/** What every command is given. Settings arrive unparsed, under their own names. */
export interface Flags extends ManagementOptions, SettingFlags {
  config?: string;
  logLevel?: string;
  output?: Format;
  yes?: boolean;
  cause?: string[];
  /** The flags as they were typed, each with its value. */
  given?: string[][];
}

/** These say where the management cluster and the records are. */
const CONNECTION_FLAGS = ['--kubeconfig', '--context', '--config', '--record-namespace', '--uid'];
/** These are about one run of one command. */
const NOT_REPEATED = [
  '--output',
  '--namespace',
  '--yes',
  '--detach',
  '--from',
  '--all-namespaces',
  '--selector',
  '--retry',
];

/** The `start` command that goes on with the flags in use. */
export const startInvocation = ({ given = [] }: Flags, ...target: string[]): Invocation => [
  ['start'],
  target,
  ...given.filter(([flag = '']) => !NOT_REPEATED.includes(flag)),
];

/** Another command for the same management cluster. */
export const invocationOf = ({ given = [] }: Flags, ...command: string[]): Invocation => [
  command,
  ...given.filter(([flag = '']) => CONNECTION_FLAGS.includes(flag)),
];

const DECISION_FLAGS = ['--release', '--leave', '--delete', '--approve'];

export const decisionsGiven = ({ given = [] }: Flags): Invocation =>
  given.filter((flag) => DECISION_FLAGS.includes(flag[0] ?? '') || namesCredentials(flag));

/** Another command, for use in a sentence. */
export const commandFor = (flags: Flags, ...command: string[]): string =>
  ourCommand(...invocationOf(flags, ...command).flat());

/** With no names, an operation takes the whole fleet, so -A, -l or --cause must ask for that. */
export function checkSelection(flags: Flags, names: string[]): void {
  const selects = flags.selector !== undefined || flags.allNamespaces !== undefined;
  if (selects && names.length > 0)
    throw new UsageError('Name clusters, or give -A or -l, but not both.');
  if (flags.uid !== undefined && names.length !== 1)
    throw new UsageError('--uid chooses among the Clusters of one name, so name one cluster.');
  if (!selects && flags.cause === undefined && names.length === 0)
    throw new UsageError('Name a cluster as NAMESPACE/NAME, or give -A or -l.');
}

/** For a flag that would otherwise drop all of its values but the last. */
export function onlyOnce(value: string, earlier?: string): string {
  if (earlier !== undefined) throw new InvalidArgumentError('Give this flag only once.');
  return value;
}

/** For a flag that takes some of these words, separated by commas. */
export const someOf =
  (known: readonly string[]) =>
  (text: string, earlier: string[] = []): string[] => {
    const words = text.toLowerCase().split(/\s*,\s*/);
    const unknown = words.find((word) => !known.includes(word));
    if (unknown === undefined) return [...earlier, ...words];
    const hint = didYouMean(unknown, [...known]) || ` Choose from ${known.join(', ')}.`;
    throw new InvalidArgumentError(hint.trim());
  };

/** For a flag that may be repeated. */
export const collect = (value: string, earlier: string[] = []): string[] => [...earlier, value];

export function duration(text: string): number {
  const milliseconds = parseDuration(text);
  if (milliseconds === undefined)
    throw new InvalidArgumentError('Give a duration such as 30s or 10m.');
  return milliseconds;
}

export function time(text: string): number {
  const ago = parseDuration(text);
  if (ago !== undefined) return Date.now() - ago;
  const [, day = '', clock, zone = 'Z'] =
    /^(\d{4}-\d\d-\d\d)(?:[T ]([\d:.]+)(Z|[+-]\d\d:\d\d)?)?$/.exec(text) ?? [];
  const parsed = Date.parse(`${day}T${clock ?? '00:00'}${zone}`);
  // Date.parse would take February 30 for March 2.
  if (Number.isNaN(parsed) || !new Date(day).toISOString().startsWith(day)) {
    throw new InvalidArgumentError(
      'Give a date such as 2026-03-01 or 2026-03-01T12:00Z, or an age such as 7d.',
    );
  }
  return parsed;
}

export const output = (formats: Format[] = ['text', 'wide', 'json', 'yaml', 'markdown']): Option =>
  new Option('-o, --output <format>', 'how to print the result').choices(formats);

const SHORT: Partial<Record<SettingName, string>> = { allNamespaces: '-A, ', selector: '-l, ' };
const TOGGLES: SettingName[] = [
  'allNamespaces',
  'ignore',
  'observe',
  'skipAlreadyDeleting',
  'includeShares',
];
const LISTS: SettingName[] = ['namespaces', 'releaseFinalizers', 'allowedEndpoints'];

export const removedOptions = (): Option[] =>
  Object.keys(REMOVED_SETTINGS).map((name) =>
    new Option(`--${kebabCase(name)} [value]`)
      .preset('true')
      .argParser(() => refuseRemoved(name, `--${kebabCase(name)}`))
      .hideHelp(),
  );

/** A flag for each setting. All are accepted, but the help shows only those that matter to the command. */
export function settingOptions(shown: SettingName[]): Option[] {
  return SETTING_NAMES.flatMap((name) => {
    const value = TOGGLES.includes(name) ? '' : LISTS.includes(name) ? ' <list>' : ' <value>';
    const option = new Option(
      `${SHORT[name] ?? ''}--${kebabCase(name)}${value}`,
      settingsSchema.shape[name].description,
    );
    if (LISTS.includes(name))
      option.argParser((text: string, earlier?: string) => (earlier ? `${earlier},${text}` : text));
    if (name === 'selector') option.argParser(onlyOnce);
    const isOnByDefault = settingsSchema.shape[name].safeParse(undefined).data === true;
    const opposite = isOnByDefault ? [new Option(`--no-${kebabCase(name)}`, 'turn that off')] : [];
    return [option, ...opposite].map((each) =>
      each
        .helpGroup('Settings (also in --config and CAPO_TEARDOWN_*):')
        .hideHelp(!shown.includes(name)),
    );
  });
}
