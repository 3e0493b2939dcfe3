import { z } from 'zod';
import type { KubeObject } from '../model/kube/objects.js';
import {
  leftInPlaceBy,
  type LeftInPlace,
  type PastTeardowns,
  type UnreadableRecord,
} from '../model/ownership/past-teardowns.js';
import { batched } from '../model/util/batch.js';
import { indexBy } from '../model/util/collections.js';
import { KINDS } from '../clients/kubernetes/discovery.js';
import type { Kube } from '../clients/kubernetes/kube.js';
import {
  contentOf,
  decodeRecord,
  MAY_HAVE_LEFT_SOMETHING,
  NAME_LABEL,
  type ConfigMap,
} from './store.js';

/** Past this many changed records, one listing of them all is cheaper than asking for each. */
const MAX_SINGLE_READS = 50;

interface Summary {
  resourceVersion: string;
  uid?: string;
  left: [id: string, LeftInPlace][];
  unreadable?: UnreadableRecord;
}

const withResources = z.object({ resources: z.array(z.object({ id: z.string() })) });

function idsIn(object: ConfigMap): string[] | undefined {
  try {
    return withResources.parse(contentOf(object)).resources.map(({ id }) => id);
  } catch {
    return undefined;
  }
}

function summarise(object: ConfigMap): Summary {
  const { name, labels, resourceVersion } = object.metadata;
  try {
    const { record } = decodeRecord(object);
    return { resourceVersion, uid: record.uid, left: leftInPlaceBy(record) };
  } catch {
    // One damaged record must not stop every other teardown. It only casts doubt on what it may list.
    const unreadable = { name, clusterName: labels?.[NAME_LABEL], ids: idsIn(object) };
    return { resourceVersion, left: [], unreadable };
  }
}

/** Reads what the records say was left in place. Records are many and large, so each version is read once. */
export class PastTeardownReader {
  private summaries = new Map<string, Summary>();
  private readonly refresh = batched<undefined>(() => this.refreshNow());

  constructor(
    private readonly kube: Kube,
    private readonly namespace: string,
  ) {}

  /** As they are now, for all teardowns but this one. */
  async besides(uid: string): Promise<PastTeardowns> {
    await this.refresh(undefined);
    const left = [...this.summaries.values()].flatMap((each) =>
      each.uid === uid ? [] : each.left,
    );
    const byId = indexBy(left, ([id]) => [id]);
    const unreadable = [...this.summaries.values()].flatMap((each) => each.unreadable ?? []);
    const past = new Map([...byId].map(([id, entries]) => [id, entries.map(([, entry]) => entry)]));
    return Object.assign(past, { unreadable });
  }

  private async refreshNow(): Promise<void> {
    const { kube, namespace } = this;
    const selector = MAY_HAVE_LEFT_SOMETHING;
    const listed = await kube.listMetadata(KINDS.configMap, namespace, selector);
    const current = new Map<string, Summary>();
    const changed: KubeObject[] = [];
    for (const object of listed) {
      const { name, resourceVersion } = object.metadata;
      const known = this.summaries.get(name);
      if (known?.resourceVersion === resourceVersion) current.set(name, known);
      else changed.push(object);
    }

    const take = (object: ConfigMap | undefined): void => {
      if (object) current.set(object.metadata.name, summarise(object));
    };
    if (changed.length > MAX_SINGLE_READS) {
      for await (const { items } of kube.pages<ConfigMap>(KINDS.configMap, namespace, selector))
        items.forEach(take);
    } else {
      const reads = changed.map(({ metadata }) =>
        kube.get<ConfigMap>(KINDS.configMap, namespace, metadata.name),
      );
      (await Promise.all(reads)).forEach(take);
    }
    this.summaries = current;
  }
}
