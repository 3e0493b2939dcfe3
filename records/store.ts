import { gunzipSync, gzipSync } from 'node:zlib';
import { sortBy } from 'es-toolkit/array';
import { mapValues, omitBy } from 'es-toolkit/object';
import { isNull } from 'es-toolkit/predicate';
import { pathOf, type KubeObject } from '../model/kube/objects.js';
import { LIMITS } from '../model/settings/limits.js';
import { FORMAT_VERSION, type TeardownRecord } from '../model/teardown/record.js';
import { byDecision, WaitError } from '../model/teardown/waits.js';
import { refOf, type ClusterRef } from '../model/teardown/workflow.js';
import { compact, indexBy } from '../model/util/collections.js';
import { UserError } from '../model/util/errors.js';
import { KINDS } from '../clients/kubernetes/discovery.js';
import { hasStatus, ignoreStatus } from '../clients/kubernetes/errors.js';
import { FROM_CACHE, ONLY_METADATA_LIST, type Kube } from '../clients/kubernetes/kube.js';
import {
  labelsOf,
  NAME_LABEL,
  NAMESPACE_LABEL,
  passes,
  selectorsFor,
  STARTED_LABEL,
  type RecordFilter,
} from './labels.js';
import { invalidFieldOf } from './schema.js';
import { storedFormOf, upgrade, type StoredForm } from './upgrade.js';

/** Records are large, and a page is in memory three times over while it is decoded. */
export const SMALL_PAGES = { query: { limit: '100' } };

const PLAIN_KEY = 'record.json';
const PACKED_KEY = 'record.json.gz';
/** Up to this size a record stays readable with kubectl. */
const PLAIN_BYTES = 256 * 1024;

export type ConfigMap = KubeObject & {
  data?: Record<string, string | undefined>;
  binaryData?: Record<string, string | undefined>;
};

export interface StoredRecord {
  record: TeardownRecord;
  object: KubeObject;
}

export class DamagedRecord extends UserError {}

const nameOf = (uid: string): string => `teardown-${uid}`;

/** The stored JSON, unchecked. It throws if there is none. */
export function contentOf({ data, binaryData }: Pick<ConfigMap, 'data' | 'binaryData'>): unknown {
  const packed = Buffer.from(binaryData?.[PACKED_KEY] ?? '', 'base64');
  const limit = { maxOutputLength: LIMITS.unpackedRecordBytes };
  return JSON.parse(data?.[PLAIN_KEY] ?? gunzipSync(packed, limit).toString());
}

export function decodeRecord({ data, binaryData, ...object }: ConfigMap): StoredRecord {
  const where = `The record ${object.metadata.namespace ?? ''}/${object.metadata.name}`;
  const damaged = (why: string): UserError =>
    new DamagedRecord(
      `${where} is damaged (${why}). Restore it, or delete that ConfigMap to begin again.`,
    );
  let stored: { formatVersion?: unknown };
  try {
    stored = contentOf({ data, binaryData }) as typeof stored;
    if (typeof stored.formatVersion !== 'number') throw new Error('no format version');
  } catch {
    throw damaged('it is not a record');
  }
  if (stored.formatVersion !== FORMAT_VERSION) {
    throw new UserError(
      `${where} has format ${stored.formatVersion}, from a later release. Upgrade capo-teardown.`,
    );
  }
  const field = invalidFieldOf(stored);
  if (field) throw damaged(`${field} is missing or invalid`);
  return { record: upgrade(stored as StoredForm), object };
}

/** The parts of a merge patch, in which `null` removes a key. */
type Encoded = Record<'labels' | 'data' | 'binaryData', Record<string, string | null>>;

function encode(record: TeardownRecord): Encoded {
  const json = JSON.stringify(storedFormOf(record));
  const labels = labelsOf(record);
  if (Buffer.byteLength(json) <= PLAIN_BYTES)
    return { labels, data: { [PLAIN_KEY]: json }, binaryData: { [PACKED_KEY]: null } };
  const packed = gzipSync(json);
  if (packed.length > LIMITS.recordBytes) {
    throw new WaitError({
      cause: 'limit',
      ends: 'never',
      kind: 'record',
      id: record.uid,
      reason: 'the cluster has more resources than fit in a ConfigMap',
      remedies: [byDecision('Delete some of them by hand, then try again:', 'retry')],
    });
  }
  const binaryData = { [PACKED_KEY]: packed.toString('base64') };
  return { labels, data: { [PLAIN_KEY]: null }, binaryData };
}

export interface RecordQuery extends RecordFilter {
  /** For showing a few records among many. The answer may be a moment old, so nothing may act on it. */
  cached?: boolean;
}

type OnUnreadable = (error: unknown, clusterNamespace?: string) => void;

const rethrow: OnUnreadable = (error) => {
  throw error;
};

const startOf = ({ metadata }: KubeObject): number =>
  1000 * Number(metadata.labels?.[STARTED_LABEL]) ||
  Date.parse(metadata.creationTimestamp ?? '') ||
  0;

export async function oldestFirst(records: AsyncIterable<StoredRecord>): Promise<StoredRecord[]> {
  const all: StoredRecord[] = [];
  for await (const stored of records) all.push(stored);
  return sortBy(all, [({ record }) => record.startedAt]);
}

/** One ConfigMap for each teardown. */
export class Records {
  constructor(
    private readonly kube: Kube,
    readonly namespace: string,
  ) {}

  get(uid: string): Promise<StoredRecord | undefined> {
    return this.named(nameOf(uid));
  }

  private async named(name: string): Promise<StoredRecord | undefined> {
    const object = await this.kube.get<ConfigMap>(KINDS.configMap, this.namespace, name);
    return object && decodeRecord(object);
  }

  /** Holds only a page at a time. One that cannot be read goes to `unreadable`, and hides no other. */
  async *each(query: RecordQuery = {}, unreadable = rethrow): AsyncGenerator<StoredRecord> {
    const request = query.cached ? FROM_CACHE : SMALL_PAGES;
    const seen = new Set<string>();
    for (const selector of selectorsFor(query)) {
      const pages = this.kube.pages(KINDS.configMap, this.namespace, selector, request);
      for await (const { items } of pages) {
        for (const object of items.filter(({ metadata }) => !seen.has(metadata.name))) {
          seen.add(object.metadata.name);
          try {
            const stored = decodeRecord(object);
            if (passes(stored.record, query)) yield stored;
          } catch (error) {
            unreadable(error, object.metadata.labels?.[NAMESPACE_LABEL]);
          }
        }
      }
    }
  }

  list(query?: RecordQuery, unreadable?: OnUnreadable): Promise<StoredRecord[]> {
    return oldestFirst(this.each(query, unreadable));
  }

  /** A pipeline may have used one name thousands of times, so the others are not read. */
  async newest(query: RecordQuery & Pick<ClusterRef, 'name'>): Promise<StoredRecord | undefined> {
    const request = { ...(query.cached && FROM_CACHE), headers: ONLY_METADATA_LIST };
    const [selector] = selectorsFor(query);
    const listed = await this.kube.list(KINDS.configMap, this.namespace, selector, request);
    const bySecond = [...indexBy(listed, (object) => [String(startOf(object))])];
    for (const [, objects] of sortBy(bySecond, [([start]) => -Number(start)])) {
      const read = await Promise.all(objects.map(({ metadata }) => this.named(metadata.name)));
      const fitting = compact(read).filter(({ record }) => passes(record, query));
      if (fitting.length > 0) return sortBy(fitting, [({ record }) => record.startedAt]).at(-1);
    }
    return undefined;
  }

  /** The clusters of the first few records, for a suggestion. */
  async someClusters(filter: Partial<ClusterRef>): Promise<string[]> {
    const [selector] = selectorsFor(filter);
    const request = { ...SMALL_PAGES, headers: ONLY_METADATA_LIST };
    const first = await this.kube.pages(KINDS.configMap, this.namespace, selector, request).next();
    return (first.done ? [] : first.value.items).map(({ metadata: { labels = {} } }) =>
      refOf({ namespace: labels[NAMESPACE_LABEL] ?? '', name: labels[NAME_LABEL] ?? '' }),
    );
  }

  /** Stores a new record, unless somebody else was quicker. Returns the one that counts. */
  async open(record: TeardownRecord): Promise<StoredRecord> {
    const { labels, ...content } = mapValues(encode(record), (part) => omitBy(part, isNull));
    const body = { metadata: { labels, name: nameOf(record.uid) }, ...content };
    try {
      return decodeRecord(await this.createOwn<ConfigMap>(KINDS.configMap, body));
    } catch (error) {
      const existing = hasStatus(error, 409) && (await this.get(record.uid));
      if (!existing) throw error;
      return existing;
    }
  }

  /** Applies `change` to the newest version, as often as it takes. It writes only if that changes anything. */
  async update(
    stored: StoredRecord,
    change: (draft: TeardownRecord) => void,
  ): Promise<StoredRecord> {
    const before = JSON.stringify(stored.record);
    const record = JSON.parse(before) as TeardownRecord;
    change(record);
    if (JSON.stringify(record) === before) return stored;

    const { labels, ...content } = encode(record);
    const { resourceVersion } = stored.object.metadata;
    const written = await this.kube
      .patchLarge(stored.object, { ...content, metadata: { labels, resourceVersion } })
      .catch(ignoreStatus(409));
    if (written) return { record, object: { ...stored.object, metadata: written } };
    const newest = await this.get(record.uid);
    if (!newest) throw new UserError(`The record of ${record.cluster} was deleted meanwhile.`);
    return this.update(newest, change);
  }

  /** Deletes an expired record or another object of our own. All else is the gate's to delete. */
  async deleteOwn(object: KubeObject): Promise<void> {
    if (object.metadata.namespace !== this.namespace)
      throw new Error(`${object.kind} ${pathOf(object)} is not in the record namespace.`);
    await this.kube.deleteObject(object);
  }

  /** Without the chart's admission policies we lack the right, and the tenant's reports stay. */
  async deleteReports({
    inventory: { namespace },
    uid,
    reports = [],
  }: TeardownRecord): Promise<void> {
    for (const name of reports.filter((it) => it.startsWith(`teardown-report-${uid}-`))) {
      // We may not read it, so its UID is unknown.
      const report = {
        ...KINDS.configMap,
        metadata: { namespace, name } as KubeObject['metadata'],
      };
      await this.kube.deleteObject(report).catch(ignoreStatus(403));
    }
  }

  /** Creates an object in our namespace, and the namespace if it is missing. */
  async createOwn<T extends KubeObject>(kind: typeof KINDS.configMap, body: object): Promise<T> {
    const created = await this.kube.create<T>(kind, this.namespace, body).catch(ignoreStatus(404));
    if (created) return created;
    await this.kube
      .create(KINDS.namespace, undefined, { metadata: { name: this.namespace } })
      .catch(ignoreStatus(409));
    return this.kube.create<T>(kind, this.namespace, body);
  }
}
