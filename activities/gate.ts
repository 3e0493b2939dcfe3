// The only way to a destructive call, in the cloud or in Kubernetes. The linter enforces that.
import { difference } from 'es-toolkit/array';
import { isEqual } from 'es-toolkit/predicate';
import pLimit from 'p-limit';
import { KINDS } from '../clients/kubernetes/discovery.js';
import { KubeError } from '../clients/kubernetes/errors.js';
import type { Kube } from '../clients/kubernetes/kube.js';
import { at } from '../clients/openstack/adapters/adapter.js';
import { adapterFor } from '../clients/openstack/adapters/index.js';
import { preserveVolume } from '../clients/openstack/adapters/servers.js';
import { PermitExpired, type Permit } from '../clients/permit.js';
import { deletions } from '../clients/telemetry/metrics.js';
import { finalizersOf, namespaceOf, pathOf, type Cluster } from '../model/kube/objects.js';
import { PERMIT_MS } from '../model/teardown/cancellation.js';
import { termsOf } from '../model/teardown/intent.js';
import type { TeardownRecord } from '../model/teardown/record.js';
import { clusterUidOf } from '../model/teardown/scope.js';
import { compact } from '../model/util/collections.js';
import { timestamp } from '../model/util/time.js';
import { Records } from '../records/store.js';
import { waitsOf, type Step, type StepContext, type StepResult } from './context.js';
import type { Delete } from './deletes.js';
import { readContext } from './read-context.js';

/** No delete rests on a listing that is older. A slow API server is given longer. */
const MAX_LISTING_AGE_MS = 1500;
/** One reading of the management cluster serves the batches that follow within this time. */
const MAX_CONTEXT_AGE_MS = 500;
const CONFIRM_ATTEMPTS = 3;
const OBJECTS_AT_ONCE = 16;
/** Kubernetes answers so fast that one permit serves many more. */
const OBJECTS_IN_BATCH = 128;
/** Each batch writes the whole record. With ever more batches, the cost would grow as the square of its size. */
const BATCHES_IN_LARGE_CLUSTER = 16;

export const deletesIn = (result: StepResult): Delete[] =>
  compact(waitsOf(result).map(({ wants }) => wants));

const batchSize = ({ resources }: TeardownRecord, atLeast: number): number =>
  Math.max(atLeast, Math.floor(resources.length / BATCHES_IN_LARGE_CLUSTER));

/** Under which name the record lists it. A finalizer or a hook gets a note instead. */
function recordedAs(wanted: Delete): string | undefined {
  if (wanted.session)
    return wanted.resource.kind === 'volume-attachment' ? undefined : wanted.resource.id;
  const { object, release } = wanted;
  if (release) return undefined;
  if (object.kind === KINDS.heatStack.kind) return object.metadata.uid;
  return object.kind === KINDS.secret.kind
    ? pathOf(object)
    : `${object.kind}/${object.metadata.name}`;
}

/** One for each activity. It goes by the monotonic clock alone. */
export class Gate {
  private readonly records: Records;
  /** How long it took to get from a listing to the first batch, if that was once too long. */
  private delayMs = 0;

  /** The calls of this `kube` must not wait in a queue. */
  constructor(
    private readonly kube: Kube,
    recordNamespace: string,
  ) {
    this.records = new Records(kube, recordNamespace);
  }

  /**
   * Calls the step, and sends the deletes that it wants, a batch at a time. Before a batch, the step is
   * called again with the same listing and a fresh context. If the result still has deletes, they were not sent.
   */
  async run(step: Step, first: StepContext, clusterOnly: boolean): Promise<StepResult> {
    const { draft, replies } = first;
    let context = first;
    let result = await step(context);
    const allowedAgeMs = MAX_LISTING_AGE_MS + Math.max(4 * first.readMs, 2 * this.delayMs);
    let judged = { afterReads: -1, until: 0 };

    const judgeAgain = async (): Promise<void> => {
      const [afterReads, began] = [replies.reads, performance.now()];
      await draft.reload(this.records);
      const since = Math.max(replies.lastReadAt, began - MAX_CONTEXT_AGE_MS);
      context = await readContext(context, { clusterOnly, since });
      result = await step(context);
      const tookMs = performance.now() - began;
      judged = { afterReads, until: began + tookMs + Math.max(MAX_CONTEXT_AGE_MS, tookMs) };
    };

    /** Returns false if the round must end. */
    const sendBatch = async ({ session }: Delete, room: number): Promise<boolean> => {
      if (judged.afterReads !== replies.reads || performance.now() > judged.until)
        await judgeAgain();
      // The step has listed something more, so what was read before that is not fresh.
      if (judged.afterReads !== replies.reads) return true;
      const batch = deletesIn(result)
        .filter((each) => each.session === session)
        .slice(0, batchSize(draft.record, session ? room : OBJECTS_IN_BATCH));
      const staleAt = replies.lastReadAt + allowedAgeMs;
      return batch.length === 0 || this.send(context, batch, room, staleAt);
    };

    for (let deletes = deletesIn(result); deletes[0]; deletes = deletesIn(result)) {
      const [next] = deletes;
      const mayGoOn = await (next.session
        ? next.session.reserve(deletes.length, (room) => sendBatch(next, room))
        : sendBatch(next, OBJECTS_AT_ONCE));
      // If the next round allowed no more time than this one, nothing might ever go.
      if (!mayGoOn && replies.deletes === 0) this.delayMs = performance.now() - replies.lastReadAt;
      result = await step(context);
      if (!mayGoOn) break;
    }
    return result;
  }

  /** Each asks the permit again when its turn comes. Returns true if any of them was sent. */
  private async send(
    context: StepContext,
    batch: Delete[],
    atOnce: number,
    staleAt: number,
  ): Promise<boolean> {
    const { draft, replies } = context;
    if (performance.now() > staleAt) return false;
    const before = { ...draft.record.deletesSent };
    const now = timestamp();
    const namesOf = (some: Delete[]): string[] => compact(some.map(recordedAs));
    // First, since nothing could record it after a crash.
    draft.update((record) => {
      for (const name of namesOf(batch)) (record.deletesSent ??= {})[name] ??= now;
    });
    draft.note(...batch.flatMap((wanted) => (wanted.session ? [] : (wanted.release?.notes ?? []))));
    await draft.save(this.records);

    const unsent = (): string[] => namesOf(batch.filter((wanted) => !replies.to(wanted)));
    try {
      const permit = await this.confirm(context, staleAt);
      await pLimit(atOnce).map(batch, (wanted) => this.sendOne(context, wanted, permit));
    } finally {
      const stored = unsent().length > 0 && (await this.records.get(draft.record.uid));
      // Not through the draft, which refuses a record that has been cancelled.
      if (stored)
        await this.records.update(stored, ({ deletesSent = {} }) => {
          for (const name of unsent()) deletesSent[name] = before[name];
        });
    }
    if (unsent().length > 0) await draft.reload(this.records);
    return batch.some((wanted) => replies.to(wanted));
  }

  /** The last look at the record and the Cluster. `cancel` relies on the permit's time. */
  private async confirm(context: StepContext, staleAt: number, attempt = 1): Promise<Permit> {
    const { draft, objects } = context;
    const seen = objects.cluster;
    const expiresAt = Math.min(performance.now() + PERMIT_MS, staleAt);
    const [stored, cluster] = await Promise.all([
      this.records.get(draft.record.uid),
      seen && this.kube.get<Cluster>(KINDS.cluster, namespaceOf(seen), seen.metadata.name),
    ]);
    draft.confirm(stored?.record);
    if (!isEqual(termsOf(cluster), termsOf(seen))) return () => false;
    const permit = (): boolean => performance.now() < expiresAt;
    if (permit() || expiresAt === staleAt) return permit;
    // On a busy API server, asking again costs less than a new round.
    if (attempt < CONFIRM_ATTEMPTS) return this.confirm(context, staleAt, attempt + 1);
    throw new KubeError(
      0,
      'Kubernetes needs more than a second to show a record and its Cluster. That is too slow for the last check before a delete.',
    );
  }

  private async sendOne(context: StepContext, wanted: Delete, permit: Permit): Promise<void> {
    const { draft, replies, objectReader, log } = context;
    try {
      await this.call(wanted, permit);
    } catch (error) {
      if (!(error instanceof PermitExpired)) replies.add(wanted, error as Error);
      return;
    } finally {
      if (!wanted.session) objectReader.forget(clusterUidOf(draft.record));
    }
    replies.add(wanted, 'accepted');
    if (wanted.session && wanted.resource.kind === 'volume-attachment') {
      log.info({ id: wanted.resource.volumeId, resource: wanted.resource.name }, 'preserving');
    } else if (wanted.session) {
      const { kind, id, name } = wanted.resource;
      log.info({ kind, id, resource: name, evidence: draft.finding(id)?.reason }, 'deleting');
      deletions.inc({ kind });
    } else if (wanted.release) {
      const { object, release } = wanted;
      const names =
        release.finalizers ?? Object.keys({ ...release.labels, ...release.annotations });
      log.info({ kind: object.kind, object: pathOf(object), names }, 'releasing');
    }
  }

  private async call(wanted: Delete, permit: Permit): Promise<unknown> {
    if (wanted.session) {
      const { resource } = wanted;
      const session = wanted.session.withPermit(permit);
      if (resource.kind === 'volume-attachment') return preserveVolume(session, resource);
      if (resource.kind !== 'application-credential')
        return adapterFor(resource.kind).remove?.(session, resource);
      const path = at('users', session.user.userId, 'application_credentials', resource.id);
      // Only a refused login proves that it is revoked.
      return session.request('identity', 'DELETE', path).finally(() => session.forgetToken());
    }
    const { object, release } = wanted;
    if (!release) return this.kube.deleteObject(object, permit);
    const metadata = {
      // If the object has changed, this fails, and the next round decides again.
      resourceVersion: object.metadata.resourceVersion,
      finalizers: release.finalizers && difference(finalizersOf(object), release.finalizers),
      labels: release.labels,
      annotations: release.annotations,
    };
    return this.kube.patch(object, { metadata }, { permit });
  }
}
