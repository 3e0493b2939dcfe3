import {
  JANITOR,
  NUDGE_ANNOTATION,
  PREFIX,
  STATUS_ANNOTATION,
  UNDO_WINDOW_ANNOTATION,
} from '../kube/names.js';
import { isOpenStack, namespaceOf, type Cluster, type KubeObject } from '../kube/objects.js';
import { selects, type Labels } from '../kube/selector.js';
import { didYouMean } from '../util/suggestion.js';
import { kebabCase, parseBoolean, parseDuration } from '../util/text.js';
import { hasScope, settingsSchema, type Settings } from './settings.js';

const CHOICES = ['volumes', 'dnsRecords', 'serviceFloatingIps', 'credentials'] as const;
const annotationOf = (setting: string): string => PREFIX + kebabCase(setting);
const KNOWN = [...CHOICES, 'cloudClusterName', 'ignore', 'protect', 'undoWindow'].map(annotationOf);

/** Also matches a typo in the prefix, so that a "keep" is never ignored. */
const isMeantForUs = (key: string): boolean => /^capo-?teardown\b/i.test(key);

/** The settings as they apply to one cluster. */
export interface Policy extends Pick<
  Settings,
  (typeof CHOICES)[number] | 'cloudClusterName' | 'includeShares'
> {
  /** Annotations that were not understood. */
  warnings: string[];
}

/** The annotations that set a policy. The record keeps them, since the object will be deleted. */
export function policyAnnotations(object: KubeObject): Labels {
  return Object.fromEntries(
    Object.entries(object.metadata.annotations ?? {}).filter(
      ([key]) =>
        (isMeantForUs(key) && key !== STATUS_ANNOTATION && key !== NUDGE_ANNOTATION) ||
        key === JANITOR.volumesPolicy ||
        key === JANITOR.credentialPolicy,
    ),
  );
}

/** In milliseconds. NaN if it makes no sense, and undefined if there is no such annotation. */
export function annotatedUndoWindow(annotations: Labels | undefined): number | undefined {
  const value = annotations?.[UNDO_WINDOW_ANNOTATION];
  if (value === undefined) return undefined;
  return parseBoolean(value) === false ? 0 : (parseDuration(value) ?? NaN);
}

/** Our annotation beats the janitor's, which beats the setting. Whatever is unclear means keep. */
export function policyOf(settings: Settings, annotations: Labels): Policy {
  const unknown = Object.keys(annotations).filter(
    (key) => isMeantForUs(key) && !KNOWN.includes(key),
  );
  const warnings = unknown.map(
    (key) =>
      `The annotation ${key} is unknown, so all that a policy could keep is kept.${didYouMean(key, KNOWN)}`,
  );

  function choose<S extends (typeof CHOICES)[number]>(setting: S, janitors?: string): Settings[S] {
    if (unknown.length > 0) return 'keep';
    const value = annotations[annotationOf(setting)];
    if (value === undefined) {
      if (janitors === undefined) return settings[setting];
      return janitors === 'delete' ? 'delete' : 'keep';
    }
    const { data, error } = settingsSchema.shape[setting].safeParse(value);
    if (error) {
      const choices = error.issues[0]?.message ?? '';
      warnings.push(`The annotation ${annotationOf(setting)} ${choices}; keep is used.`);
    }
    return (data ?? 'keep') as Settings[S];
  }

  if (Number.isNaN(annotatedUndoWindow(annotations)))
    warnings.push(`The annotation ${UNDO_WINDOW_ANNOTATION} must be a duration, such as 2h or 0s.`);

  const annotatedName = annotations[annotationOf('cloudClusterName')]?.trim();
  if (annotatedName === '') {
    warnings.push(`The annotation ${annotationOf('cloudClusterName')} is empty, and is ignored.`);
  }
  return {
    volumes: choose('volumes', annotations[JANITOR.volumesPolicy]),
    includeShares: settings.includeShares,
    dnsRecords: choose('dnsRecords'),
    serviceFloatingIps: choose('serviceFloatingIps'),
    credentials: choose('credentials', annotations[JANITOR.credentialPolicy]),
    cloudClusterName: annotatedName?.length ? annotatedName : settings.cloudClusterName,
    warnings,
  };
}

/** Anything but a clear "false" opts out. */
export function isIgnored(annotations: Labels | undefined, byDefault = false): boolean {
  const value = annotations?.[annotationOf('ignore')];
  return value === undefined ? byDefault : parseBoolean(value) !== false;
}

export const coversNamespace = (settings: Settings, namespace: string): boolean =>
  settings.namespaces.length === 0 || settings.namespaces.includes(namespace);

export const inScope = (cluster: Cluster, settings: Settings): boolean =>
  hasScope(settings) &&
  isOpenStack(cluster) &&
  coversNamespace(settings, namespaceOf(cluster)) &&
  selects(settings.selector, cluster.metadata.labels) &&
  !isIgnored(cluster.metadata.annotations, settings.ignore);
