// Settings come from the installation, the file, the environment and flags. The later wins.
import { existsSync, readFileSync } from 'node:fs';
import { isDeepStrictEqual } from 'node:util';
import { parseYaml } from '../clients/yaml.js';
import { JANITOR } from '../model/kube/names.js';
import type { WrittenSettings } from '../model/settings/published.js';
import {
  refuseRemoved,
  REMOVED_SETTINGS,
  SETTING_NAMES,
  settingsSchema,
  type SettingName,
  type Settings,
} from '../model/settings/settings.js';
import { messageOf, UsageError } from '../model/util/errors.js';
import { didYouMean } from '../model/util/suggestion.js';
import { kebabCase } from '../model/util/text.js';
import type { Flags } from './flags.js';

const POD_NAMESPACE = '/var/run/secrets/kubernetes.io/serviceaccount/namespace';
const ENV_PREFIX = 'CAPO_TEARDOWN_';
const OTHER_VARIABLES = ['CONFIG', 'STATE_DIR', 'LOG_LEVEL'].map((name) => ENV_PREFIX + name);

/** A value, and where it came from in words that the user will recognise. */
type Entry = [name: SettingName, value: unknown, source: string];

const variableOf = (name: string): string =>
  ENV_PREFIX + kebabCase(name).replaceAll('-', '_').toUpperCase();

function readSettingsFile(path: string): unknown {
  try {
    const content = parseYaml(readFileSync(path), 'it') ?? {};
    // The chart's values file has them under `settings`.
    return (content as { settings?: unknown }).settings ?? content;
  } catch (error) {
    throw new UsageError(`Cannot use the settings file ${path}: ${messageOf(error)}.`);
  }
}

function fromFile(path = ''): Entry[] {
  const content = path ? readSettingsFile(path) : {};
  if (typeof content !== 'object' || content === null || Array.isArray(content))
    throw new UsageError(`${path} must be a map of settings, such as "namespaces: [team-a]".`);
  return Object.entries(content).flatMap(([key, value]): Entry[] => {
    const name = SETTING_NAMES.find((each) => each === key);
    if (name) return value === null ? [] : [[name, value, `${name} in ${path}`]];
    if (Object.hasOwn(REMOVED_SETTINGS, key)) refuseRemoved(key, `${key} in ${path}`);
    const hint = didYouMean(key, SETTING_NAMES) || ' See `capo-teardown run --help`.';
    throw new UsageError(`${path} has the unknown setting ${key}.${hint}`);
  });
}

function fromEnvironment(env: NodeJS.ProcessEnv): Entry[] {
  for (const name of Object.keys(REMOVED_SETTINGS))
    if (env[variableOf(name)]) refuseRemoved(name, variableOf(name));
  const known = [...SETTING_NAMES.map(variableOf), ...OTHER_VARIABLES];
  const withoutPrefix = (variable: string): string => variable.slice(ENV_PREFIX.length);
  for (const variable of Object.keys(env).filter(
    (key) => key.startsWith(ENV_PREFIX) && !known.includes(key),
  )) {
    // Only a near miss is refused: Kubernetes makes such variables for a Service named like us.
    const meant = didYouMean(withoutPrefix(variable), known.map(withoutPrefix));
    if (meant)
      throw new UsageError(
        `${variable} is not a setting.${meant.replace('mean ', `mean ${ENV_PREFIX}`)}`,
      );
  }
  const given = SETTING_NAMES.filter((name) => env[variableOf(name)]);
  return given.map((name) => [name, env[variableOf(name)], variableOf(name)]);
}

function fromSurroundings(flags: Flags, env: NodeJS.ProcessEnv): Entry[] {
  const entries: Entry[] = [];
  if (env[JANITOR.defaultVolumesPolicy] === 'delete')
    entries.push(['volumes', 'delete', JANITOR.defaultVolumesPolicy]);
  if (!flags.kubeconfig && !env.KUBECONFIG && existsSync(POD_NAMESPACE)) {
    entries.push(['recordNamespace', readFileSync(POD_NAMESPACE, 'utf8'), "the pod's namespace"]);
  }
  return entries;
}

const fromFlags = (flags: Flags): Entry[] =>
  SETTING_NAMES.filter((name) => flags[name] !== undefined).map((name) => [
    name,
    flags[name],
    `--${kebabCase(name)}`,
  ]);

const fromInstallation = (installed: WrittenSettings): Entry[] =>
  SETTING_NAMES.filter((name) => name in installed).map((name) => [
    name,
    installed[name],
    `The installation's ${name}`,
  ]);

export function loadSettings(
  flags: Flags,
  env = process.env,
  installed: WrittenSettings = {},
): Settings {
  const entries = [
    ...fromInstallation(installed),
    ...fromSurroundings(flags, env),
    ...fromFile(flags.config),
    ...fromEnvironment(env),
    ...fromFlags(flags),
  ];
  const { data, error } = settingsSchema.safeParse(Object.fromEntries(entries));
  if (data) return data;
  const { path, message } = error.issues[0] ?? { path: [], message: 'is wrong' };
  const [name] = path;
  throw new UsageError(
    `${entries.findLast(([each]) => each === name)?.[2] ?? 'A setting'} ${message}.`,
  );
}

const REREAD_MS = 1000;

/** Follows edits to the file. A bad edit is reported, and the last good settings stay. */
export function liveSettings(
  flags: Flags,
  complain: (message: string) => void,
  installed?: WrittenSettings,
): () => Settings {
  const load = (): Settings => loadSettings(flags, process.env, installed);
  let settings = load();
  let readAt = performance.now();
  let complaint = '';
  const hadContent = fromFile(flags.config).length > 0;
  return () => {
    if (performance.now() - readAt < REREAD_MS) return settings;
    readAt = performance.now();
    try {
      // A file is empty for a moment while it is saved, and the defaults may delete more.
      if (hadContent && fromFile(flags.config).length === 0)
        throw new UsageError(`The settings file ${flags.config ?? ''} is empty.`);
      // These two say which installation we are.
      const { recordNamespace, taskQueue } = settings;
      const reread = { ...load(), recordNamespace, taskQueue };
      // What a worker knows of the fleet is cached for as long as this is the same object.
      if (!isDeepStrictEqual(reread, settings)) settings = reread;
      complaint = '';
    } catch (error) {
      if (complaint !== messageOf(error))
        complain(`${messageOf(error)} The earlier settings stay in force.`);
      complaint = messageOf(error);
    }
    return settings;
  };
}
