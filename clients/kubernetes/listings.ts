import type { KubeObject } from '../../model/kube/objects.js';
import { compact } from '../../model/util/collections.js';
import type { GroupKind } from './discovery.js';
import { hasStatus } from './errors.js';
import type { Kube } from './kube.js';

export interface Listing<T> {
  items: T[];
  /** False when only some namespaces could be read. */
  complete: boolean;
}

/** Lists every namespace, or just these where that is all that we may read. Only one page is held whole. */
export async function mapWidely<R>(
  kube: Kube,
  kind: GroupKind,
  namespaces: string[],
  reduce: (object: KubeObject) => R,
): Promise<Listing<R>> {
  async function list(namespace?: string): Promise<R[]> {
    const items: R[] = [];
    for await (const page of kube.pages(kind, namespace)) items.push(...page.items.map(reduce));
    return items;
  }
  try {
    return { items: await list(), complete: true };
  } catch (error) {
    if (!hasStatus(error, 403) || namespaces.length === 0) throw error;
    return { items: (await Promise.all(compact(namespaces).map(list))).flat(), complete: false };
  }
}

export const listWidely = <T extends KubeObject>(
  kube: Kube,
  kind: GroupKind,
  namespaces: string[],
): Promise<Listing<T>> => mapWidely(kube, kind, namespaces, (object) => object as T);
