import { compact } from '../../model/collections.js';
import type { KubeObject } from '../../model/objects.js';
import type { ObjectSource } from './cluster-objects.js';
import type { GroupKind } from './discovery.js';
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
): Promise<Listing<T>> {
  try {
    return { items: await kube.list<T>(kind), complete: true };
  } catch (error) {
    if (!hasStatus(error, 403) || namespaces.length === 0) throw error;
    const lists = await Promise.all(
      compact(namespaces).map((namespace) => kube.list<T>(kind, namespace)),
    );
    return { items: lists.flat(), complete: false };
  }
}

type Shelved = Listing<KubeObject> & { shelves: Shelves };

/** Past this many listings of one kind, a single one of all namespaces is cheaper. */
export const MOST_NARROW_LISTINGS = 10;

/** What is known of one kind: all of it, or the parts that were asked for. */
interface Listed {
  wide?: Promise<Shelved>;
  narrow: Map<string, Promise<KubeObject[]>>;
}

/** Reads nothing twice, and never scans a kind twice, so a hundred clusters cost little more than ten. */
export class Snapshot implements ObjectSource {
  private readonly kinds = new Map<string, Listed>();

  constructor(
    private readonly kube: Kube,
    private readonly namespaces: string[],
  ) {}

  async all<T extends KubeObject>(kind: GroupKind): Promise<Listing<T>> {
    const { items, complete } = await this.wide(kind);
    return { items: items as T[], complete };
  }

  async get<T extends KubeObject>(
    kind: GroupKind,
    namespace: string,
    name: string,
  ): Promise<T | undefined> {
    return (await this.list<T>(kind, namespace)).find(({ metadata }) => metadata.name === name);
  }

  async list<T extends KubeObject>(
    kind: GroupKind,
    namespace: string,
    labelSelector?: string,
  ): Promise<T[]> {
    const { wide, narrow } = this.listed(kind);
    const key = [namespace, labelSelector].join();
    let listing = narrow.get(key);
    if (!listing && !wide && narrow.size < MOST_NARROW_LISTINGS) {
      listing = this.kube.list(kind, namespace, labelSelector);
      narrow.set(key, listing);
      listing.catch(() => narrow.delete(key));
    }
    return listing
      ? (listing as Promise<T[]>)
      : (await this.wide(kind)).shelves.list<T>(kind, namespace, labelSelector);
  }

  private wide(kind: GroupKind): Promise<Shelved> {
    const listed = this.listed(kind);
    if (!listed.wide) {
      listed.wide = listWidely(this.kube, kind, this.namespaces).then((found) => ({
        ...found,
        shelves: new Shelves(found.items),
      }));
      listed.wide.catch(() => delete listed.wide);
    }
    return listed.wide;
  }

  private listed({ group, kind }: GroupKind): Listed {
    const key = `${kind}.${group}`;
    const listed = this.kinds.get(key) ?? { narrow: new Map() };
    this.kinds.set(key, listed);
    return listed;
  }
}
