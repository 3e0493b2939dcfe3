// What a cluster's objects refer to: templates, Secrets and a ClusterClass.
import { uniqBy } from 'es-toolkit/array';
import { isPlainObject } from 'es-toolkit/predicate';
import { namespaceOf, type KubeObject, type ObjectRef } from '../../model/kube/objects.js';
import { compact } from '../../model/util/collections.js';
import { groupOf, KINDS, type GroupKind } from './discovery.js';

export interface Reference extends GroupKind {
  namespace: string;
  name: string;
}

export type OwnerReference = NonNullable<KubeObject['metadata']['ownerReferences']>[number];

export const referenceTo = (object: KubeObject): Reference => ({
  group: groupOf(object),
  kind: object.kind,
  namespace: namespaceOf(object),
  name: object.metadata.name,
});

export const keyOf = ({ group, kind, namespace, name }: Reference): string =>
  [group, kind, namespace, name].join('/');

export const keyOfObject = (object: KubeObject): string => keyOf(referenceTo(object));

export const referenceToOwner = (object: KubeObject, owner: OwnerReference): Reference => ({
  group: groupOf(owner),
  kind: owner.kind,
  namespace: namespaceOf(object),
  name: owner.name,
});

export const ownersOf = (object: KubeObject): Reference[] =>
  (object.metadata.ownerReferences ?? []).map((owner) => referenceToOwner(object, owner));

export const isOfClusterApi = ({ group }: GroupKind): boolean =>
  /(^|\.)cluster\.x-k8s\.io$/.test(group);

/** The fields whose name says which kind they refer to. */
const KIND_BY_FIELD = new Map<string, GroupKind>([
  ['secret', KINDS.secret],
  ['secretRef', KINDS.secret],
  ['dataSecretName', KINDS.secret],
  ['configMap', KINDS.configMap],
  ['classRef', KINDS.clusterClass],
]);
/** These hold anything, also names that are still to be filled in. */
const FREE_FORM = ['variables', 'patches'];

function referencesIn(value: unknown, field: string, namespace: string): Reference[] {
  if (FREE_FORM.includes(field)) return [];
  if (Array.isArray(value)) return value.flatMap((item) => referencesIn(item, field, namespace));
  const known = KIND_BY_FIELD.get(field);
  if (typeof value === 'string')
    return known && value ? [{ ...known, namespace, name: value }] : [];
  if (!isPlainObject(value)) return [];

  const ref = value as Partial<ObjectRef> & { namespace?: string; class?: string };
  // Cluster API's v1beta1 has `topology.class` for `topology.classRef`.
  if (field === 'topology')
    return referencesIn(
      value.classRef ?? ref.class,
      'classRef',
      (value.classNamespace as string | undefined) ?? namespace,
    );
  const kind =
    known ??
    (ref.kind && (ref.apiGroup ?? ref.apiVersion) && { group: groupOf(ref), kind: ref.kind });
  if (kind && typeof ref.name === 'string')
    return (ref.namespace ?? namespace) === namespace
      ? [{ ...kind, namespace, name: ref.name }]
      : [];
  return Object.entries(value).flatMap(([key, item]) => referencesIn(item, key, namespace));
}

/** A template of a ClusterClass is patched before it is used, so the names in it may be placeholders. */
function referencesOf(object: KubeObject): Reference[] {
  const isPlaceholder = ownersOf(object).some(({ kind }) => kind === KINDS.clusterClass.kind);
  if (isPlaceholder || !isOfClusterApi(referenceTo(object))) return [];
  const namespace = namespaceOf(object);
  return referencesIn(object.spec, 'spec', namespace).filter((it) => it.namespace === namespace);
}

export interface Followed {
  /** With the ones that it began from. */
  objects: KubeObject[];
  missing: Reference[];
}

/** Follows the references of these objects, and of all that they lead to. */
export async function followReferences(
  objects: KubeObject[],
  find: (reference: Reference) => Promise<KubeObject | undefined>,
): Promise<Followed> {
  const followed: Followed = { objects: uniqBy(objects, keyOfObject), missing: [] };
  const seen = new Set(objects.map(keyOfObject));
  for (let next = followed.objects; next.length > 0;) {
    const wanted = uniqBy(next.flatMap(referencesOf), keyOf).filter((it) => !seen.has(keyOf(it)));
    for (const reference of wanted) seen.add(keyOf(reference));
    const found = await Promise.all(wanted.map(find));
    next = compact(found);
    followed.objects = [...followed.objects, ...next];
    followed.missing.push(...wanted.filter((_, n) => !found[n]));
  }
  return followed;
}
