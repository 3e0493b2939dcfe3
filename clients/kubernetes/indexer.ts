import { CLUSTER_NAME_LABEL } from '../../model/kube/names.js';
import { namespaceOf, type KubeObject } from '../../model/kube/objects.js';
import type { ObjectSource } from './cluster-objects.js';
import type { GroupKind } from './discovery.js';

/** Objects by name, on shelves that are named by kind, namespace and perhaps a label. */
export class Indexer implements ObjectSource {
  private readonly shelves = new Map<string, Map<string, KubeObject>>();

  constructor(objects: KubeObject[] = []) {
    for (const object of objects) this.put(object);
  }

  shelf(kind: string, namespace = '', labelSelector = ''): ReadonlyMap<string, KubeObject> {
    return this.shelves.get([kind, namespace, labelSelector].join()) ?? new Map();
  }

  get<T extends KubeObject>(
    { kind }: GroupKind,
    namespace: string,
    name: string,
  ): Promise<T | undefined> {
    return Promise.resolve(this.shelf(kind, namespace).get(name) as T | undefined);
  }

  list<T extends KubeObject>(
    { kind }: GroupKind,
    namespace: string,
    labelSelector?: string,
  ): Promise<T[]> {
    return Promise.resolve([...this.shelf(kind, namespace, labelSelector).values()] as T[]);
  }

  all(kind: string): KubeObject[] {
    const whole = [...this.shelves].filter(
      ([key]) => key.startsWith(`${kind},`) && key.endsWith(','),
    );
    return whole.flatMap(([, shelf]) => [...shelf.values()]);
  }

  put(object: KubeObject): void {
    this.remove(this.shelf(object.kind, namespaceOf(object)).get(object.metadata.name));
    for (const key of Indexer.keysOf(object)) {
      this.shelves.set(
        key,
        (this.shelves.get(key) ?? new Map<string, KubeObject>()).set(object.metadata.name, object),
      );
    }
  }

  remove(object: KubeObject | undefined): void {
    if (!object) return;
    for (const key of Indexer.keysOf(object)) {
      const shelf = this.shelves.get(key);
      if (shelf?.get(object.metadata.name)?.metadata.uid === object.metadata.uid)
        shelf.delete(object.metadata.name);
      if (shelf?.size === 0) this.shelves.delete(key);
    }
  }

  private static keysOf(object: KubeObject): string[] {
    const label = object.metadata.labels?.[CLUSTER_NAME_LABEL];
    const selectors = label ? ['', `${CLUSTER_NAME_LABEL}=${label}`] : [''];
    return selectors.map((selector) => [object.kind, namespaceOf(object), selector].join());
  }
}
