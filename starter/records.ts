import { createHash } from 'node:crypto';
import { KINDS } from '../clients/kubernetes/discovery.js';
import { Informer } from '../clients/kubernetes/informer.js';
import type { Kube } from '../clients/kubernetes/kube.js';
import { NOT_CLEAN } from '../records/labels.js';
import { decodeRecord, Records } from '../records/store.js';
import type { Logger } from '../clients/telemetry/log.js';
import { teardownsOpened } from '../clients/telemetry/metrics.js';
import type { TemporalMonitor } from '../clients/temporal/monitor.js';
import { otherHooksOn } from '../model/kube/finalizers.js';
import { MANAGED_BY_ANNOTATION, OK_TO_DELETE_ANNOTATION } from '../model/kube/names.js';
import {
  finalizersOf,
  isAnnotated,
  membersOf,
  type ClusterObjects,
  type KubeObject,
} from '../model/kube/objects.js';
import { policyAnnotations } from '../model/settings/policy.js';
import { askForStart, isSettled, waitsForStart } from '../model/teardown/cancellation.js';
import { isHeldByStart, isLeftover, type TeardownRecord } from '../model/teardown/record.js';
import { isFinal, refOf, type ClusterRef } from '../model/teardown/workflow.js';
import { compact } from '../model/util/collections.js';
import { messageOf } from '../model/util/errors.js';
import { timestamp } from '../model/util/time.js';
import { WorkQueue } from './queue.js';
import type { Workflows } from './workflows.js';

/** How often each open record is checked for a workflow. */
const RECHECK_MS = 20_000;
/** Past this, the checks are made half as often, or they would slow the teardowns. */
const MANY_TEARDOWNS = 50;
/** How often a call that waits for Temporal looks whether it is back. That costs no request. */
const OUTAGE_RETRY_MS = 1000;

type Cached = KubeObject & { record?: TeardownRecord };
type NewRecord = () => TeardownRecord | Promise<TeardownRecord>;

/** A digest of all that a blocker can wait for in these objects, without what we write ourselves. */
function holdsOn(objects: ClusterObjects): string {
  const all = [...compact([objects.cluster]), ...membersOf(objects), ...objects.heatStacks];
  const holds = all.map((object) => [
    object.metadata.uid,
    finalizersOf(object),
    otherHooksOn(object).map(({ name }) => name),
    policyAnnotations(object),
    isAnnotated(object, MANAGED_BY_ANNOTATION),
    isAnnotated(object, OK_TO_DELETE_ANNOTATION),
  ]);
  return createHash('sha256').update(JSON.stringify(holds.sort())).digest('base64');
}

/**
 * Watches the records. Keeps a workflow running for each open one, and wakes it for each decision.
 * Only its own two queues call Temporal, so none of its methods waits for that.
 */
export class RecordController {
  /** By UID, the records that are not clean. Of their resources only the leftovers are kept here. */
  readonly known = new Map<string, TeardownRecord>();
  readonly informer: Informer<Cached>;
  /** The names of the ConfigMaps that cannot be read. */
  readonly damaged = new Set<string>();
  onChange?: (cluster: ClusterRef) => void;
  /** By cluster, the UIDs of its known records. */
  private readonly uids = new Map<string, Set<string>>();
  private readonly records: Records;
  private readonly queue: WorkQueue;
  private readonly wakes: WorkQueue;
  /** By UID, the records whose workflows are still to be woken. */
  private readonly toWake = new Map<string, TeardownRecord>();
  /** By UID, how many decisions the workflow has been woken for. */
  private readonly heard = new Map<string, number>();

  /** By UID, what a blocked teardown's objects looked like when it was last woken. */
  private readonly wokenFor = new Map<string, string>();

  constructor(
    kube: Kube,
    namespace: string,
    private readonly temporal: Pick<TemporalMonitor, 'attempt'>,
    private readonly workflows: Pick<Workflows, 'ensure' | 'wake'>,
    private readonly log: Logger,
  ) {
    this.records = new Records(kube, namespace);
    // Prometheus sees an increase only if it has seen the counter before.
    teardownsOpened.inc({ scope: 'cluster' }, 0);
    this.queue = new WorkQueue('uid', log, (uid) => this.reconcile(uid));
    this.wakes = new WorkQueue('uid', log, (uid) => this.sendWake(uid));
    this.informer = new Informer<Cached>(kube, {
      kind: KINDS.configMap,
      namespace,
      labelSelector: NOT_CLEAN,
      slim: (object) => this.slim(object),
      onChange: ({ record, metadata }) => {
        if (!record) return void this.damaged.add(metadata.name);
        this.damaged.delete(metadata.name);
        this.changed(record);
      },
      onDelete: ({ record, metadata }) => {
        this.damaged.delete(metadata.name);
        if (record) this.left(record);
      },
      onError: (error) =>
        this.onChange && log.warn({ kind: 'record', error: messageOf(error) }, 'watch broken'),
    });
  }

  of(ref: ClusterRef): TeardownRecord[] {
    return compact([...(this.uids.get(refOf(ref)) ?? [])].map((uid) => this.known.get(uid)));
  }

  /** Opens the record unless there is one, and marks it as this starter's. Returns the stored one. */
  async begin(uid: string, draft: NewRecord): Promise<TeardownRecord> {
    const known = this.known.get(uid);
    if (known && (known.watchedAt !== undefined || isFinal(known.state))) return known;

    const watchedAt = timestamp();
    const stored = await this.records.open({ ...(await draft()), watchedAt });
    if (stored.record.watchedAt === watchedAt) {
      this.log.info({ cluster: stored.record.cluster, uid }, 'teardown opened');
      teardownsOpened.inc({ scope: stored.record.scope });
      const { cluster } = stored.record;
      if (waitsForStart(stored.record)) this.log.warn({ cluster, uid }, askForStart(cluster));
    }
    const { record } = await this.records.update(stored, (theirs) => {
      if (!isFinal(theirs.state)) theirs.watchedAt ??= watchedAt;
    });
    // The watch will bring it too, but its Secrets must count as needed from now on.
    if (!this.known.has(uid) && stored.record.watchedAt === watchedAt) this.changed(record);
    return record;
  }

  /** Changes an open or cancelled record, and wakes its workflow. */
  async amend(uid: string, change: (draft: TeardownRecord) => void): Promise<void> {
    const stored = await this.records.get(uid);
    if (!stored || isSettled(stored.record)) return;
    await this.records.update(stored, (draft) => {
      if (!isSettled(draft)) change(draft);
    });
    this.wake(stored.record);
  }

  /** Wakes a sleeping teardown when its objects have changed, since that may have ended its wait. */
  wakeOnChange(record: TeardownRecord, objects: ClusterObjects): void {
    if (record.state !== 'blocked' && !record.undoWindow) return;
    const now = holdsOn(objects);
    if (this.wokenFor.get(record.uid) === now) return;
    this.wake(record);
    this.wokenFor.set(record.uid, now);
  }

  stop(): void {
    this.informer.stop();
    this.queue.stop();
    this.wakes.stop();
  }

  private wake(record: TeardownRecord): void {
    // A copy, so that a signal which is under way is not taken for this one.
    this.toWake.set(record.uid, { ...record });
    this.wakes.add(record.uid);
  }

  private async sendWake(uid: string): Promise<number | undefined> {
    const record = this.toWake.get(uid);
    if (!record) return;
    if (!(await this.temporal.attempt(() => this.workflows.wake(record)))) return OUTAGE_RETRY_MS;
    if (this.toWake.get(uid) === record) this.toWake.delete(uid);
    return undefined;
  }

  private slim(object: KubeObject): Cached {
    const { apiVersion, kind, metadata } = object;
    try {
      const { record } = decodeRecord(object);
      record.resources = record.resources.filter(isLeftover);
      record.workload &&= { ...record.workload, storage: [], services: [] };
      return { apiVersion, kind, metadata, record };
    } catch (error) {
      this.log.error(messageOf(error));
      return { apiVersion, kind, metadata };
    }
  }

  private changed(record: TeardownRecord): void {
    const before = this.known.get(record.uid);
    this.known.set(record.uid, record);
    const key = refOf(record.inventory);
    this.uids.set(key, (this.uids.get(key) ?? new Set<string>()).add(record.uid));
    const isNews =
      before?.decisions.length !== record.decisions.length ||
      isFinal(before.state) !== isFinal(record.state) ||
      isHeldByStart(before) !== isHeldByStart(record) ||
      before.watchedAt === undefined;
    // A record that no starter has taken is run by the `start` command.
    if (isNews && record.watchedAt !== undefined) this.queue.add(record.uid);
    this.onChange?.(record.inventory);
  }

  private left(record: TeardownRecord): void {
    this.known.delete(record.uid);
    if (this.of(record.inventory).length === 0) this.uids.delete(refOf(record.inventory));
    this.heard.delete(record.uid);
    this.wokenFor.delete(record.uid);
    this.onChange?.(record.inventory);
  }

  /** This is also what brings a run back after Temporal has lost its database. */
  private async reconcile(uid: string): Promise<number | undefined> {
    const record = this.known.get(uid);
    if (!record) return;
    const open = !isFinal(record.state);
    if (open && isHeldByStart(record)) return RECHECK_MS;
    if (open && !(await this.temporal.attempt(() => this.workflows.ensure(record))))
      return OUTAGE_RETRY_MS;

    const decided = record.decisions.length !== (this.heard.get(uid) ?? 0);
    if (decided || record.state === 'stopped') this.wake(record);
    if (this.known.has(uid)) this.heard.set(uid, record.decisions.length);
    if (!open) return;

    // A command that has written a decision waits for this answer.
    const stored = decided && (await this.records.get(uid));
    if (stored) await this.records.update(stored, (draft) => void (draft.watchedAt = timestamp()));
    return this.known.size > MANY_TEARDOWNS ? 2 * RECHECK_MS : RECHECK_MS;
  }
}
