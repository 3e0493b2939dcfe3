import { compact } from '../../model/collections.js';
import type { KubeObject } from '../../model/objects.js';
import type { ObjectSource } from './cluster-objects.js';
import { KINDS, type GroupKind } from './discovery.js';
import { hasStatus } from './errors.js';
import type { Kube } from './kube.js';
import { Shelves } from './shelves.js';

export interface Listing<T> {
  items: T[];
  /** False when only some namespaces could be read. */
  complete: boolean;
}

/** Lists every namespace, or just these where that is all that we may read. */
export async function listWidely<T extends KubeObject>(
  kube: Kube,
  kind: GroupKind,
  namespaces: string[],
  labelSelector?: string,
): Promise<Listing<T>> {
  try {
    return { items: await kube.list<T>(kind, undefined, labelSelector), complete: true };
  } catch (error) {
    if (!hasStatus(error, 403) || namespaces.length === 0) throw error;
    const lists = await Promise.all(
      compact(namespaces).map((namespace) => kube.list<T>(kind, namespace, labelSelector)),
    );
    return { items: lists.flat(), complete: false };
  }
}

type Shelved = Listing<KubeObject> & { shelves: Shelves };

/** Too many to list whole for the sake of one that lacks its label. */
const NUMEROUS: GroupKind[] = [KINDS.openStackMachine, KINDS.server];

/** Lists each kind once for all namespaces, so that a hundred clusters cost no more calls than one. */
export class Snapshot implements ObjectSource {
  private readonly listings = new Map<string, Promise<Shelved>>();

  constructor(
    private readonly kube: Kube,
    private readonly namespaces: string[],
  ) {}

  async all<T extends KubeObject>(kind: GroupKind): Promise<Listing<T>> {
    const { items, complete } = await this.listing(kind);
    return { items: items as T[], complete };
  }

  async get<T extends KubeObject>(
    kind: GroupKind,
    namespace: string,
    name: string,
  ): Promise<T | undefined> {
    const source = NUMEROUS.includes(kind) ? this.kube : (await this.listing(kind)).shelves;
    return source.get<T>(kind, namespace, name);
  }

  async list<T extends KubeObject>(
    kind: GroupKind,
    namespace: string,
    labelSelector?: string,
  ): Promise<T[]> {
    return (await this.listing(kind, labelSelector)).shelves.list<T>(
      kind,
      namespace,
      labelSelector,
    );
  }

  private listing(kind: GroupKind, labelSelector?: string): Promise<Shelved> {
    const key = [kind.group, kind.kind, labelSelector].join();
    const listing =
      this.listings.get(key) ??
      listWidely(this.kube, kind, this.namespaces, labelSelector).then((found) => ({
        ...found,
        shelves: new Shelves(found.items),
      }));
    this.listings.set(key, listing);
    listing.catch(() => this.listings.delete(key));
    return listing;
  }
}
