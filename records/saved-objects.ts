// Kubernetes objects that are saved for `undo`. They may hold secrets, so they are stored in Secrets.
import { gunzipSync, gzipSync } from 'node:zlib';
import { KINDS } from '../clients/kubernetes/discovery.js';
import { ignoreStatus } from '../clients/kubernetes/errors.js';
import type { Kube } from '../clients/kubernetes/kube.js';
import { PREFIX } from '../model/kube/names.js';
import type { KubeObject, Secret } from '../model/kube/objects.js';
import { LIMITS } from '../model/settings/limits.js';
import { UserError } from '../model/util/errors.js';
import { refOf, type Target } from '../model/teardown/workflow.js';
import { Records } from './store.js';

const KEY = 'objects.json.gz';
const SUMMARY_ANNOTATION = `${PREFIX}summary`;

/** One Secret for each Cluster. Its summary can be listed without reading its content. */
class SavedObjects<Summary extends Target, Content> {
  private readonly records: Records;

  constructor(
    private readonly kube: Kube,
    private readonly namespace: string,
    private readonly purpose: string,
  ) {
    this.records = new Records(kube, namespace);
  }

  async list(): Promise<Summary[]> {
    const secrets = await this.kube.listMetadata(
      KINDS.secret,
      this.namespace,
      PREFIX + this.purpose,
    );
    return secrets.map((secret) => this.summaryOf(secret));
  }

  async get(uid: string): Promise<(Summary & Content) | undefined> {
    const secret = await this.kube.get<Secret>(KINDS.secret, this.namespace, this.nameOf(uid));
    if (!secret) return undefined;
    const packed = Buffer.from(secret.data?.[KEY] ?? '', 'base64');
    const json = gunzipSync(packed, { maxOutputLength: LIMITS.unpackedRecordBytes }).toString();
    return { ...this.summaryOf(secret), ...(JSON.parse(json) as Content) };
  }

  async put(summary: Summary, content: Content): Promise<void> {
    const stored = await this.look(summary.uid);
    await (stored
      ? this.kube.patchLarge(stored, this.encode(summary, content))
      : this.add(summary, content));
  }

  /** Does nothing if somebody else was quicker. */
  async add(summary: Summary, content: Content): Promise<void> {
    await this.records
      .createOwn(KINDS.secret, this.encode(summary, content))
      .catch(ignoreStatus(409));
  }

  async remove(uid: string): Promise<void> {
    const stored = await this.look(uid);
    if (stored) await this.records.deleteOwn(stored);
  }

  private encode(summary: Summary, content: Content): { metadata: object; data: object } {
    const packed = gzipSync(JSON.stringify(content));
    if (packed.length > LIMITS.recordBytes)
      throw new UserError(
        `The objects of ${refOf(summary)} do not fit in one Secret, which holds 1 MiB.`,
      );
    const metadata = {
      name: this.nameOf(summary.uid),
      labels: { [PREFIX + this.purpose]: 'true' },
      annotations: { [SUMMARY_ANNOTATION]: JSON.stringify(summary) },
    };
    return { metadata, data: { [KEY]: packed.toString('base64') } };
  }

  private look(uid: string): Promise<KubeObject | undefined> {
    return this.kube.getMetadata(KINDS.secret, this.namespace, this.nameOf(uid));
  }

  private nameOf(uid: string): string {
    return `${this.purpose}-${uid}`;
  }

  private summaryOf({ metadata }: KubeObject): Summary {
    return JSON.parse(metadata.annotations?.[SUMMARY_ANNOTATION] ?? '{}') as Summary;
  }
}

export interface BackupSummary extends Target {
  takenAt: string;
  /** Of what the cluster looked like then. */
  digest: string;
  /** The names of its certificates, and of the other Secrets that it refers to. They are guarded, and not copied. */
  secrets: string[];
  /** Until then it also holds a node group that was deleted, since a prune may go on to the Cluster. */
  keepsRemovedUntil?: string;
}

export interface BackupContent {
  objects: KubeObject[];
  /** The names of the machines that it had. */
  machines: string[];
  /** The janitor takes its finalizer off when it has finished, and leaves no other trace. */
  hadJanitor?: boolean;
}

export type Backup = BackupSummary & BackupContent;

/** Of a living cluster, the objects that have no finalizer, and so would be gone before we saw its deletion. */
export class Backups extends SavedObjects<BackupSummary, BackupContent> {
  constructor(kube: Kube, namespace: string) {
    super(kube, namespace, 'backup');
  }
}

export interface JournalContent {
  /** All that must be there at the end, as it was. */
  objects: KubeObject[];
  /** Only if it was deleted. */
  deletedNamespace?: KubeObject;
  /** The UIDs of owners that cannot be restored. The garbage collector would delete what still names one. */
  lostOwners: string[];
  /** The UIDs of the objects of machines that CAPO has begun to delete. They are left to finish. */
  lostObjects: string[];
  /** Somebody had paused it for a reason of their own. */
  staysPaused: boolean;
  /** The names of the machines that keep their servers. */
  machines: string[];
  /** What cannot be restored, in sentences. */
  losses: string[];
}

export type Journal = Target & JournalContent;

/** What an `undo` is restoring, so that it can be killed and run again. */
export class Journals extends SavedObjects<Target, JournalContent> {
  constructor(kube: Kube, namespace: string) {
    super(kube, namespace, 'undo');
  }
}
