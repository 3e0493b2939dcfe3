// The starter publishes its settings, so that a command on another machine can use the same.
import { mapValues, omit, pick, pickBy } from 'es-toolkit/object';
import { SETTING_NAMES, settingsSchema, type SettingName, type Settings } from './settings.js';

/** As a settings file has them. */
export type WrittenSettings = Partial<Record<SettingName, unknown>>;

/** These decide what a teardown deletes. */
export const POLICIES: SettingName[] = [
  'workload',
  'volumes',
  'includeShares',
  'dnsRecords',
  'serviceFloatingIps',
  'credentials',
  'cloudClusterName',
  'releaseFinalizers',
];

/** They are about one process. And the scope must not narrow what -A means, as in `cancel -A`. */
const UNPUBLISHED: SettingName[] = [
  'namespaces',
  'selector',
  'allNamespaces',
  'observe',
  'recordNamespace',
  'caCerts',
  'httpAddress',
];

export const PUBLISHED = SETTING_NAMES.filter((name) => !UNPUBLISHED.includes(name));

/** A duration is parsed into milliseconds, and must be written with its unit. */
export const toPublished = (settings: Settings): WrittenSettings =>
  mapValues(omit(settings, UNPUBLISHED), (value: unknown, name: SettingName) =>
    typeof value === 'number' && !settingsSchema.shape[name].safeParse(value).success
      ? `${value}ms`
      : value,
  );

/** Undefined if they make no sense to this release. Settings that it does not know are passed over. */
export function fromPublished(published: unknown): WrittenSettings | undefined {
  if (typeof published !== 'object' || published === null) return undefined;
  const known = pick(published as WrittenSettings, PUBLISHED);
  return settingsSchema.safeParse(known).success ? known : undefined;
}

/** Only those that spare something. An installation that is gone must not make a command delete more. */
export const onlySparing = (settings: WrittenSettings): WrittenSettings =>
  pickBy(
    settings,
    (value, name) => value === 'keep' || ['protectSelector', 'allowedEndpoints'].includes(name),
  );
