import { CLUSTER_NAME_LABEL } from '../../model/kube/names.js';
import { namespaceOf, type KubeObject } from '../../model/kube/objects.js';
import type { ObjectSource } from './cluster-objects.js';
import type { GroupKind } from './discovery.js';

type ByName = Map<string, KubeObject>;

const keyOf = (kind: string, namespace = '', selector = ''): string =>
  [kind, namespace, selector].join();

function keysOf(object: KubeObject): string[] {
  const label = object.metadata.labels?.[CLUSTER_NAME_LABEL];
  const selectors = label ? ['', `${CLUSTER_NAME_LABEL}=${label}`] : [''];
  return selectors.map((selector) => keyOf(object.kind, namespaceOf(object), selector));
}

/** Objects in memory, indexed by kind and namespace, and by the label with their cluster's name. */
export class Indexer implements ObjectSource {
  private readonly index = new Map<string, ByName>();

  constructor(objects: KubeObject[] = []) {
    for (const object of objects) this.put(object);
  }

  byName(kind: string, namespace?: string, selector?: string): ReadonlyMap<string, KubeObject> {
    return this.index.get(keyOf(kind, namespace, selector)) ?? new Map();
  }

  get<T>({ kind }: GroupKind, namespace: string, name: string): Promise<T | undefined> {
    return Promise.resolve(this.byName(kind, namespace).get(name) as T | undefined);
  }

  list<T>({ kind }: GroupKind, namespace: string, selector?: string): Promise<T[]> {
    return Promise.resolve([...this.byName(kind, namespace, selector).values()] as T[]);
  }

  all(kind: string): KubeObject[] {
    return [...this.index]
      .filter(([key]) => key.startsWith(`${kind},`) && key.endsWith(','))
      .flatMap(([, objects]) => [...objects.values()]);
  }

  put(object: KubeObject): void {
    this.remove(object);
    for (const key of keysOf(object)) {
      const objects = this.index.get(key) ?? new Map<string, KubeObject>();
      this.index.set(key, objects.set(object.metadata.name, object));
    }
  }

  /** Removes the stored object with this name, whose labels may differ. */
  remove({ kind, metadata: { namespace, name } }: KubeObject): void {
    const stored = this.byName(kind, namespace).get(name);
    for (const key of stored ? keysOf(stored) : []) {
      this.index.get(key)?.delete(name);
      if (this.index.get(key)?.size === 0) this.index.delete(key);
    }
  }
}
