import { KINDS } from '../clients/kubernetes/discovery.js';
import { Informer } from '../clients/kubernetes/informer.js';
import type { Kube } from '../clients/kubernetes/kube.js';
import { decodeRecord, NOT_CLEAN, Records } from '../clients/kubernetes/records.js';
import type { Logger } from '../clients/telemetry/log.js';
import { messageOf } from '../model/errors.js';
import type { KubeObject } from '../model/objects.js';
import { STARTER_LOOK_MS } from '../model/progress.js';
import { isLeftover, type TeardownRecord } from '../model/record.js';
import { isFinal, type ClusterRef } from '../model/runs.js';
import { WorkQueue } from './queue.js';
import type { Runs } from './runs.js';

/** Past this, looks that do not vouch are left out: they would slow the teardowns that they check. */
const MANY_TEARDOWNS = 50;

type Cached = KubeObject & { record?: TeardownRecord };

/** Follows the records, and sees to it that each open one has a workflow that has heard its decisions. */
export class Teardowns {
  /** By UID, the records that are not clean. Of their resources only the leftovers are kept here. */
  readonly known = new Map<string, TeardownRecord>();
  readonly informer: Informer<Cached>;
  onChange?: (cluster: ClusterRef) => void;
  private readonly records: Records;
  private readonly queue: WorkQueue;
  /** By UID, how many decisions the workflow has been woken for. */
  private readonly heard = new Map<string, number>();

  constructor(
    kube: Kube,
    namespace: string,
    private readonly runs: Runs,
    private readonly log: Logger,
  ) {
    this.records = new Records(kube, namespace);
    this.queue = new WorkQueue('uid', log, (uid) => this.tend(uid));
    this.informer = new Informer<Cached>(kube, {
      kind: KINDS.configMap,
      namespace,
      labelSelector: NOT_CLEAN,
      slim: (object) => this.slim(object),
      onChange: ({ record }) => record && this.changed(record),
      onDelete: ({ record }) => record && this.left(record),
      onError: (error) =>
        this.onChange && log.warn({ kind: 'record', error: messageOf(error) }, 'watch broken'),
    });
  }

  of({ namespace, name }: ClusterRef): TeardownRecord[] {
    return [...this.known.values()].filter(
      ({ subject }) => subject.namespace === namespace && subject.name === name,
    );
  }

  /** Opens the record unless there is one, and takes charge of its run. Returns the one that counts. */
  async begin(uid: string, draft: () => Promise<TeardownRecord>): Promise<TeardownRecord> {
    const known = this.known.get(uid);
    if (known && (known.watchedAt !== undefined || isFinal(known.state))) return known;

    const watchedAt = new Date().toISOString();
    const stored = await this.records.open({ ...(await draft()), watchedAt });
    if (stored.record.watchedAt === watchedAt)
      this.log.info({ cluster: stored.record.cluster, uid }, 'teardown opened');
    const { record } = await this.records.update(stored, (theirs) => {
      if (!isFinal(theirs.state)) theirs.watchedAt ??= watchedAt;
    });
    // The watch will bring it too, but its Secrets must count as needed from now on.
    if (!this.known.has(uid) && stored.record.watchedAt === watchedAt) this.changed(record);
    return record;
  }

  /** Changes an open record, and wakes its run to look. */
  async amend(uid: string, change: (draft: TeardownRecord) => void): Promise<void> {
    const stored = await this.records.get(uid);
    if (!stored || isFinal(stored.record.state)) return;
    await this.records.update(stored, (draft) => {
      if (!isFinal(draft.state)) change(draft);
    });
    await this.runs.wake(stored.record);
  }

  stop(): void {
    this.informer.stop();
    this.queue.stop();
  }

  private slim(object: KubeObject): Cached {
    const { apiVersion, kind, metadata } = object;
    try {
      const { record } = decodeRecord(object);
      return {
        apiVersion,
        kind,
        metadata,
        record: {
          ...record,
          resources: record.resources.filter(isLeftover),
          workload: record.workload && { ...record.workload, storage: [], services: [] },
        },
      };
    } catch (error) {
      this.log.error(messageOf(error));
      return { apiVersion, kind, metadata };
    }
  }

  private changed(record: TeardownRecord): void {
    const before = this.known.get(record.uid);
    this.known.set(record.uid, record);
    const isNews =
      before?.decisions.length !== record.decisions.length ||
      isFinal(before.state) !== isFinal(record.state) ||
      before.watchedAt === undefined;
    // A record that no starter ever vouched for belongs to somebody's `start`.
    if (isNews && record.watchedAt !== undefined) this.queue.add(record.uid);
    this.onChange?.(record.subject);
  }

  private left(record: TeardownRecord): void {
    this.known.delete(record.uid);
    this.heard.delete(record.uid);
    this.onChange?.(record.subject);
  }

  /** This is also what brings a run back after Temporal has lost its database. */
  private async tend(uid: string): Promise<number | undefined> {
    const stored = await this.records.get(uid);
    if (!stored) return;
    const { record } = stored;
    const open = !isFinal(record.state);
    if (open) await this.runs.ensure(record);

    const decided = record.decisions.length !== (this.heard.get(uid) ?? 0);
    if (decided || record.state === 'stopped') await this.runs.wake(record);
    if (this.known.has(uid)) this.heard.set(uid, record.decisions.length);
    if (!open) return;

    // A write may conflict with the worker's, so only every second look makes one.
    const vouchedAgo = Date.now() - Date.parse(record.watchedAt ?? '');
    const vouch = decided || vouchedAgo > 1.5 * STARTER_LOOK_MS;
    if (vouch) {
      await this.records.update(
        stored,
        (draft) => void (draft.watchedAt = new Date().toISOString()),
      );
    }
    const skipNext = vouch && this.known.size > MANY_TEARDOWNS;
    return skipNext ? 2 * STARTER_LOOK_MS : STARTER_LOOK_MS;
  }
}
