import { uniq } from 'es-toolkit/array';
import type { KubeObject } from '../../model/kube/objects.js';
import type { ObjectSource } from './cluster-objects.js';
import type { GroupKind } from './discovery.js';
import { Indexer } from './indexer.js';
import type { Kube } from './kube.js';
import { RequestCoalescer } from './request-coalescer.js';

interface Lister {
  list: (labelSelector: string | undefined) => Promise<Indexer>;
  waiting: number;
}

/** A teardown lists eight kinds at a time, in up to two steps at once. */
const MANY_READERS = 32;

/** To filter by label, the API server may decode a whole namespace, so its teardowns share their listings. */
export class SharedLists implements ObjectSource {
  private readonly listers = new Map<string, Lister>();
  private readonly coalescer = new RequestCoalescer(MANY_READERS);

  constructor(private readonly kube: Kube) {}

  get<T extends KubeObject>(
    kind: GroupKind,
    namespace: string,
    name: string,
  ): Promise<T | undefined> {
    return this.kube.get<T>(kind, namespace, name);
  }

  async list<T extends KubeObject>(
    kind: GroupKind,
    namespace: string,
    labelSelector?: string,
  ): Promise<T[]> {
    const key = [kind.group, kind.kind, namespace].join();
    const lister = this.listers.get(key) ?? this.listerOf(kind, namespace);
    this.listers.set(key, lister);
    lister.waiting++;
    try {
      return await (await lister.list(labelSelector)).list<T>(kind, namespace, labelSelector);
    } finally {
      if (--lister.waiting === 0) this.listers.delete(key);
    }
  }

  private listerOf(kind: GroupKind, namespace: string): Lister {
    const list = this.coalescer.share(async (selectors: (string | undefined)[]) => {
      const common = uniq(selectors).length === 1 ? selectors[0] : undefined;
      return new Indexer(await this.kube.list(kind, namespace, common));
    });
    return { list, waiting: 0 };
  }
}
