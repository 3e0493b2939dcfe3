import { uniq } from 'es-toolkit/array';
import type { KubeObject } from '../../model/kube/objects.js';
import { batchedBy, type Batch } from '../../model/util/batch.js';
import type { ObjectSource } from './cluster-objects.js';
import type { GroupKind } from './discovery.js';
import { Indexer } from './indexer.js';
import type { Kube } from './kube.js';

type Query = Parameters<ObjectSource['list']>;

/** To filter by label, the API server may decode a whole namespace, so its teardowns share their listings. */
export class SharedLists implements ObjectSource {
  readonly get: ObjectSource['get'] = (...args) => this.kube.get(...args);

  private readonly listShared = batchedBy(
    ([{ group, kind }, namespace]: Query) => [group, kind, namespace].join(),
    async (queries: Batch<Query>) => {
      const [[kind, namespace, selector]] = queries;
      const isCommon = uniq(queries.map(([, , each]) => each)).length === 1;
      return new Indexer(await this.kube.list(kind, namespace, isCommon ? selector : undefined));
    },
  );

  constructor(private readonly kube: Kube) {}

  async list<T extends KubeObject>(
    kind: GroupKind,
    namespace: string,
    labelSelector?: string,
  ): Promise<T[]> {
    const objects = await this.listShared([kind, namespace, labelSelector]);
    return objects.list<T>(kind, namespace, labelSelector);
  }
}
