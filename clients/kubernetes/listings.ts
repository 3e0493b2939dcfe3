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
    // Our Role is deleted with its namespace. That must not stop the teardowns in the others.
    const lists = await Promise.allSettled(compact(namespaces).map(list));
    const failures = lists.filter((each) => each.status === 'rejected');
    const areAllFailures = failures.length === lists.length;
    const failure = failures.find(({ reason }) => areAllFailures || !hasStatus(reason, 403));
    if (failure) throw failure.reason as Error;
    const items = lists.flatMap((each) => (each.status === 'fulfilled' ? each.value : []));
    return { items, complete: false };
  }
}

export const listWidely = <T extends KubeObject>(
  kube: Kube,
  kind: GroupKind,
  namespaces: string[],
): Promise<Listing<T>> => mapWidely(kube, kind, namespaces, (object) => object as T);

/** In one namespace, or as widely as we may. */
export const listIn = async <T extends KubeObject>(
  kube: Kube,
  kind: GroupKind,
  where: string | string[],
): Promise<Listing<T>> =>
  typeof where === 'string'
    ? { items: await kube.list<T>(kind, where), complete: true }
    : listWidely<T>(kube, kind, where);
