import { compact } from '../util/collections.js';
import { heatStackIdentity, identityKey } from './identity.js';
import { isDeleting, type HeatStack } from './objects.js';

/** What a HeatStack said while it existed. */
export interface HeatStackFacts {
  uid: string;
  name: string;
  /** The machine that it serves; none for the cluster's own. */
  machine?: string;
  identity?: string;
  namePrefix: string;
  tag: string;
  suspended: boolean;
  /** No cluster or machine owns it, and nobody has deleted it. So without us it would stay. */
  standsAlone?: true;
  /** The status field that holds the stack's ID is not documented, so any UUID there is a candidate. */
  stackIds: string[];
}

const UUID = /[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}/g;

const uuidsIn = (value: unknown): string[] =>
  compact(JSON.stringify(value ?? null).match(UUID) ?? []);

export const clusterOwners = ({
  metadata,
}: HeatStack): { kind: string; name: string; uid: string }[] =>
  (metadata.ownerReferences ?? []).filter(({ kind }) => /Cluster|Machine/.test(kind));

export function describeHeatStack(object: HeatStack): HeatStackFacts {
  const identity = heatStackIdentity(object);
  return {
    uid: object.metadata.uid,
    name: object.metadata.name,
    identity: identity && identityKey(identity),
    namePrefix: object.spec?.heatStack?.namePrefix ?? '',
    tag: object.spec?.heatStack?.tag ?? '',
    suspended: Boolean(object.spec?.suspend),
    ...(clusterOwners(object).length === 0 && !isDeleting(object) && { standsAlone: true }),
    stackIds: uuidsIn(object.status),
  };
}

/** `web` is a prefix of `web-x`, and none of `web2`. */
export const hasPrefix = (name: string, prefix: string): boolean =>
  prefix !== '' && name.startsWith(prefix) && !/[a-z0-9]/i.test(name.charAt(prefix.length));
