import { gunzipSync, gzipSync } from 'node:zlib';
import { mapValues, omitBy } from 'es-toolkit/object';
import { isNull } from 'es-toolkit/predicate';
import { PREFIX } from '../model/kube/names.js';
import { pathOf, type KubeObject } from '../model/kube/objects.js';
import { leftInPlaceBy } from '../model/ownership/past-teardowns.js';
import { LIMITS } from '../model/settings/limits.js';
import { FORMAT_VERSION, type TeardownRecord } from '../model/teardown/record.js';
import { byDecision, WaitError } from '../model/teardown/waits.js';
import type { ClusterRef } from '../model/teardown/workflow.js';
import { UserError } from '../model/util/errors.js';
import { KINDS } from '../clients/kubernetes/discovery.js';
import { hasStatus, ignoreStatus } from '../clients/kubernetes/errors.js';
import { FROM_CACHE, type Kube } from '../clients/kubernetes/kube.js';
import { invalidFieldOf } from './schema.js';
import { storedFormOf, upgrade, type StoredForm } from './upgrade.js';

export const RECORD_LABEL = `${PREFIX}record`;
const NAMESPACE_LABEL = `${PREFIX}cluster-namespace`;
export const NAME_LABEL = `${PREFIX}cluster-name`;
const STATE_LABEL = `${PREFIX}state`;
/** Selects the records that may yet be acted on: a stopped one can be started again. */
const RESUMABLE = `${RECORD_LABEL},${STATE_LABEL} notin (clean,leftovers)`;

const LEFT_LABEL = `${PREFIX}left`;
/** It also selects the records that lack that label. */
export const MAY_HAVE_LEFT_SOMETHING = `${RECORD_LABEL},${LEFT_LABEL}!=nothing`;

export const NOT_CLEAN = `${RECORD_LABEL},${STATE_LABEL}!=clean`;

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
export const labelValue = (text: string): string =>
  text
    .replace(/[^\w.-]/g, '-')
    .slice(0, 63)
    .replace(/^[\W_]+|[\W_]+$/g, '');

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
  const labels = {
    [RECORD_LABEL]: record.scope,
    [NAMESPACE_LABEL]: record.inventory.namespace,
    [NAME_LABEL]: labelValue(record.inventory.name),
    [STATE_LABEL]: record.state,
    [LEFT_LABEL]: record.state === 'clean' && leftInPlaceBy(record).length === 0 ? 'nothing' : null,
  };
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

export interface RecordFilter extends Partial<ClusterRef> {
  resumable?: boolean;
  states?: string[];
  /** For showing a few records among many. The answer may be a moment old, so nothing may act on it. */
  cached?: boolean;
}

/** One ConfigMap for each teardown. */
export class Records {
  constructor(
    private readonly kube: Kube,
    readonly namespace: string,
  ) {}

  async get(uid: string): Promise<StoredRecord | undefined> {
    const object = await this.kube.get<ConfigMap>(KINDS.configMap, this.namespace, nameOf(uid));
    return object && decodeRecord(object);
  }

  /** Oldest first. One that cannot be read goes to `unreadable`, and hides no other. */
  async list(
    { namespace, name, resumable, states, cached }: RecordFilter = {},
    unreadable: (error: unknown, clusterNamespace?: string) => void = (error) => {
      throw error;
    },
  ): Promise<StoredRecord[]> {
    const selector = [
      resumable ? RESUMABLE : RECORD_LABEL,
      ...(states === undefined ? [] : [`${STATE_LABEL} in (${states.join()})`]),
      ...(namespace === undefined ? [] : [`${NAMESPACE_LABEL}=${labelValue(namespace)}`]),
      ...(name === undefined ? [] : [`${NAME_LABEL}=${labelValue(name)}`]),
    ].join();
    const request = cached ? FROM_CACHE : {};
    const objects = await this.kube.list(KINDS.configMap, this.namespace, selector, request);
    const stored: StoredRecord[] = [];
    for (const object of objects) {
      try {
        stored.push(decodeRecord(object));
      } catch (error) {
        unreadable(error, object.metadata.labels?.[NAMESPACE_LABEL]);
      }
    }
    return stored
      .filter(({ record }) => name === undefined || record.inventory.name === name)
      .sort((a, b) => a.record.startedAt.localeCompare(b.record.startedAt));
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
