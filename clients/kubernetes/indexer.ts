import { CLUSTER_NAME_LABEL } from '../../model/kube/names.js';
import { namespaceOf, pathOf, type KubeObject } from '../../model/kube/objects.js';
import type { ObjectSource } from './cluster-objects.js';
import type { GroupKind } from './discovery.js';

type ByName = Map<string, KubeObject>;

const keyOf = (kind: string, namespace = '', selector = ''): string =>
  [kind, namespace, selector].join();

/** In place of a namespace, for the index of a whole kind. */
const ANYWHERE = '*';

const labelOf = ({ metadata }: KubeObject): string | undefined =>
  metadata.labels?.[CLUSTER_NAME_LABEL];

/** Each index that holds the object, and its name there. */
function placesOf(object: KubeObject): [key: string, name: string][] {
  const { kind, metadata } = object;
  const label = labelOf(object);
  const selectors = label ? ['', `${CLUSTER_NAME_LABEL}=${label}`] : [''];
  return [
    [keyOf(kind, ANYWHERE), pathOf(object)],
    ...selectors.map((it): [string, string] => [
      keyOf(kind, namespaceOf(object), it),
      metadata.name,
    ]),
  ];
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

  all(kind: string, namespace = ANYWHERE): KubeObject[] {
    return [...this.byName(kind, namespace).values()];
  }

  /** An object that changes keeps its place in the lists, unless its label has changed. */
  put(object: KubeObject): void {
    const stored = this.byName(object.kind, namespaceOf(object)).get(object.metadata.name);
    if (stored && labelOf(stored) !== labelOf(object)) this.remove(stored);
    for (const [key, name] of placesOf(object)) {
      const objects = this.index.get(key) ?? new Map<string, KubeObject>();
      this.index.set(key, objects.set(name, object));
    }
  }

  /** Removes the stored object with this name, whose labels may differ. */
  remove({ kind, metadata: { namespace, name } }: KubeObject): void {
    const stored = this.byName(kind, namespace).get(name);
    for (const [key, nameThere] of stored ? placesOf(stored) : []) {
      this.index.get(key)?.delete(nameThere);
      if (this.index.get(key)?.size === 0) this.index.delete(key);
    }
  }
}
