// Kubernetes cannot take a deletion back. So each deleted object is removed and created again, as in
// `clusterctl move`. Each phase compares the journal with what is there, and can be run again.
//
// No server is at risk in between. Cluster API and CAPO do nothing while the Cluster is paused or
// missing, and the garbage collector finds no dependents, since those lose their owners first.
import { difference, sortBy, uniqBy } from 'es-toolkit/array';
import { memoize, retry } from 'es-toolkit/function';
import { omit, pick } from 'es-toolkit/object';
import { isEqual } from 'es-toolkit/predicate';
import { groupOf, KINDS } from '../../clients/kubernetes/discovery.js';
import { hasStatus, ignoreStatus } from '../../clients/kubernetes/errors.js';
import type { Kube } from '../../clients/kubernetes/kube.js';
import {
  keyOf,
  keyOfObject,
  ownersOf,
  referenceTo,
  referenceToOwner,
  type OwnerReference,
} from '../../clients/kubernetes/references.js';
import * as names from '../../model/kube/names.js';
import {
  finalizersOf,
  isAnnotated,
  isDeleting,
  kubectlArgs,
  labelOf,
  namespaceOf,
  pathOf,
  type KubeObject,
} from '../../model/kube/objects.js';
import type { Labels } from '../../model/kube/selector.js';
import { indexBy } from '../../model/util/collections.js';
import { UserError } from '../../model/util/errors.js';
import { inlineCommand } from '../../model/util/text.js';
import type { Journal } from '../../records/saved-objects.js';
import { inParallel } from '../selection.js';
import { replaceNamespace } from './namespace.js';

const ATTEMPTS = 10;
const ON_CONFLICT = { retries: ATTEMPTS, shouldRetry: (error: unknown) => hasStatus(error, 409) };

/** Created first and removed last. The hold ends with the Cluster, and a ClusterClass must outlast it. */
const FIRST_KINDS = [KINDS.clusterClass.kind, KINDS.cluster.kind];
/** By kind, the field of the spec that keeps its controller away until the status is back. */
const PAUSE_FIELDS: Record<string, string | undefined> = {
  Cluster: 'paused',
  HeatStack: 'suspend',
};
/** Their controllers work the status out again. An old one would say that they are being deleted. */
const DERIVED_STATUS = ['cluster.x-k8s.io', 'controlplane.cluster.x-k8s.io'];
/** What the deletion wrote. */
const STALE_ANNOTATIONS = [
  names.STATUS_ANNOTATION,
  names.PROGRESS_ANNOTATION,
  names.NUDGE_ANNOTATION,
  names.WATCH_CHECK_ANNOTATION,
  names.CANCELLED_ANNOTATION,
  names.PAUSED_BY_CANCEL_ANNOTATION,
  names.HOLD_ONLY_ANNOTATION,
  names.OK_TO_DELETE_ANNOTATION,
  names.WORKLOAD_HOOK,
];

const isCluster = ({ kind }: KubeObject): boolean => kind === KINDS.cluster.kind;

const marksOf = ({ uid, staysPaused }: Journal): Labels => ({
  [names.RESTORED_ANNOTATION]: uid,
  // Whatever deleted it may do so again.
  [names.PROTECT_ANNOTATION]: 'true',
  ...(!staysPaused && { [names.PAUSED_BY_UNDO_ANNOTATION]: 'true' }),
});

export const needsStatus = (saved: KubeObject): boolean =>
  saved.status !== undefined && !DERIVED_STATUS.includes(groupOf(saved));

function pausedSpec({ kind, spec }: KubeObject): unknown {
  const field = PAUSE_FIELDS[kind];
  return field ? { ...(spec as object), [field]: true } : spec;
}

/** Restores the clusters of one namespace together, since they may share objects. */
export class Restoration {
  /** By key, as the journals have them. */
  private readonly saved: Map<string, KubeObject>;
  /** By key, as they were last seen. */
  private readonly live = new Map<string, KubeObject | undefined>();
  /** By the UID of each deleted Cluster, the annotations of the one that replaces it. */
  private readonly marks: Map<string, Labels>;
  private readonly lostOwners: Set<string>;
  private readonly lostObjects: Set<string>;
  private readonly deletedNamespace?: KubeObject;
  private namespaceIsTerminating = false;

  constructor(
    private readonly kube: Kube,
    journals: Journal[],
    private readonly say: (text: string) => void,
  ) {
    const objects = uniqBy(
      journals.flatMap((it) => it.objects),
      keyOfObject,
    );
    this.saved = new Map(objects.map((it) => [keyOfObject(it), it]));
    this.marks = new Map(journals.map((it) => [it.uid, marksOf(it)]));
    this.lostOwners = new Set(journals.flatMap((it) => it.lostOwners));
    this.lostObjects = new Set(journals.flatMap((it) => it.lostObjects));
    this.deletedNamespace = journals.find((it) => it.deletedNamespace)?.deletedNamespace;
  }

  /** Leaves every object there, alive and with its owners, and the Clusters paused. */
  async run(): Promise<void> {
    const levels = this.ownersFirst();
    const inOrder = async (
      order: KubeObject[][],
      work: (saved: KubeObject) => Promise<void>,
    ): Promise<void> => {
      for (const level of order) await inParallel.map(level, work);
    };
    const all = [levels.flat()];
    // A controller may have been in the middle of a delete. So it looks again, until nothing is left to do.
    for (let attempt = 0; attempt < ATTEMPTS; attempt++) {
      await this.readAll();
      await inOrder(all, (it) => this.setOwners(it));
      if (levels.flat().every((it) => this.isAlive(keyOfObject(it)) || this.isLost(it)))
        return inOrder(all, (it) => this.restoreState(it));
      await inOrder(levels.toReversed(), (it) => this.removeIfDeleted(it));
      if (this.deletedNamespace) await replaceNamespace(this.kube, this.deletedNamespace, this.say);
      this.namespaceIsTerminating = false;
      await inOrder(levels, (it) => this.createIfMissing(it));
    }
    throw new UserError(
      "Something keeps deleting the cluster's objects. Stop it, and run this again.",
    );
  }

  private ownersFirst(): KubeObject[][] {
    const depthOf = memoize((key: string): number => {
      const object = this.saved.get(key);
      if (!object) return 0;
      // In case that two objects own each other.
      depthOf.cache.set(key, 0);
      if (FIRST_KINDS.includes(object.kind)) return FIRST_KINDS.indexOf(object.kind);
      return Math.max(FIRST_KINDS.length, ...ownersOf(object).map((it) => depthOf(keyOf(it)) + 1));
    });
    const levels = indexBy(this.saved.values(), (it) => [String(depthOf(keyOfObject(it)))]);
    return sortBy([...levels], [([depth]) => Number(depth)]).map(([, level]) => level);
  }

  private async read(saved: KubeObject): Promise<KubeObject | undefined> {
    const live = await this.kube.get(referenceTo(saved), namespaceOf(saved), saved.metadata.name);
    this.live.set(keyOfObject(saved), live);
    if (live && isCluster(live)) await this.checkIsSame(saved, live);
    return live;
  }

  /** Flux or Argo CD may have applied the Cluster again. Unpaused and without a status, it would get new servers. */
  private async checkIsSame({ metadata: { uid } }: KubeObject, live: KubeObject): Promise<void> {
    if ([live.metadata.uid, live.metadata.annotations?.[names.RESTORED_ANNOTATION]].includes(uid))
      return;
    await this.kube.patch(live, { spec: { paused: true } });
    const adopt = inlineCommand(
      'kubectl',
      'annotate',
      ...kubectlArgs(live),
      names.KEPT_BY_FLUX,
      `${names.RESTORED_ANNOTATION}=${uid}`,
    );
    throw new UserError(
      `Somebody has created another Cluster ${pathOf(live)} before the undo had finished. It is now paused. If it stands for the same cluster, run ${adopt}, and then this again.`,
    );
  }

  private async readAll(): Promise<void> {
    const namespace = this.deletedNamespace && (await this.read(this.deletedNamespace));
    this.namespaceIsTerminating = namespace !== undefined && isDeleting(namespace);
    await inParallel.map(this.saved.values(), (it) => this.read(it));
  }

  private isLost({ metadata }: KubeObject): boolean {
    return this.lostObjects.has(metadata.uid);
  }

  private isAlive(key: string): boolean {
    const live = this.live.get(key);
    if (!live || this.isLost(live)) return live !== undefined;
    const goesWithNamespace =
      this.namespaceIsTerminating && namespaceOf(live) === this.deletedNamespace?.metadata.name;
    return !isDeleting(live) && !isAnnotated(live, names.MOVE_ANNOTATION) && !goesWithNamespace;
  }

  /** Its saved owners as far as they are alive, and any others that it has now. */
  private ownersFor(saved: KubeObject, live = saved): OwnerReference[] {
    const keyFor = (owner: OwnerReference): string => keyOf(referenceToOwner(saved, owner));
    const ours = (saved.metadata.ownerReferences ?? []).flatMap((owner) => {
      const uid = this.isAlive(keyFor(owner)) && this.live.get(keyFor(owner))?.metadata.uid;
      return uid ? [{ ...owner, uid }] : [];
    });
    const others = (live.metadata.ownerReferences ?? []).filter(
      (owner) => !this.saved.has(keyFor(owner)) && !this.lostOwners.has(owner.uid),
    );
    return [...ours, ...others];
  }

  private async setOwners(saved: KubeObject): Promise<void> {
    const key = keyOfObject(saved);
    await retry(async () => {
      const live = this.live.get(key);
      if (!live || !this.isAlive(key)) return;
      const ownerReferences = this.ownersFor(saved, live);
      if (isEqual(ownerReferences, live.metadata.ownerReferences ?? [])) return;
      const metadata = { ownerReferences, resourceVersion: live.metadata.resourceVersion };
      await this.kube.patch(live, { metadata }).catch(async (error: unknown) => {
        await this.read(saved);
        throw error;
      });
    }, ON_CONFLICT);
  }

  /**
   * It is deleted only while it has no finalizer, so no controller ever has a deletion to carry out.
   * The annotation lets it past the admission policies.
   */
  private async removeIfDeleted(saved: KubeObject): Promise<void> {
    const key = keyOfObject(saved);
    for (let attempt = 0, live = this.live.get(key); live && !this.isAlive(key); attempt++) {
      if (attempt === ATTEMPTS)
        throw new UserError(
          `A controller keeps putting its finalizer on the ${labelOf(live)}. Run this again.`,
        );
      const bare = await this.kube
        .patch(live, { metadata: { finalizers: [], annotations: { [names.MOVE_ANNOTATION]: '' } } })
        .catch(ignoreStatus(409));
      if (bare && !isDeleting(bare))
        await this.kube.deleteObject(bare, undefined, bare.metadata.resourceVersion);
      live = await this.read(saved);
    }
  }

  private async createIfMissing(saved: KubeObject): Promise<void> {
    if (this.live.get(keyOfObject(saved)) || this.isLost(saved)) return;
    const served = await this.kube.discovery.find(referenceTo(saved));
    if (!served)
      throw new UserError(
        `The CRD of the ${labelOf(saved)} is gone. Install it, and run this again.`,
      );
    const annotations = {
      ...omit(saved.metadata.annotations ?? {}, STALE_ANNOTATIONS),
      ...this.marks.get(saved.metadata.uid),
    };
    const metadata = {
      ...pick(saved.metadata, ['name', 'labels']),
      annotations,
      finalizers: difference(finalizersOf(saved), names.KUBERNETES_OWN),
      ownerReferences: this.ownersFor(saved),
    };
    const body = { ...saved, metadata, spec: pausedSpec(saved) };
    const created = await this.kube
      .create({ ...served, apiVersion: saved.apiVersion }, namespaceOf(saved), body)
      .catch(ignoreStatus(409));
    this.live.set(keyOfObject(saved), created ?? (await this.read(saved)));
  }

  private async restoreState(saved: KubeObject): Promise<void> {
    const live = this.live.get(keyOfObject(saved));
    if (!live) return;
    if (live.metadata.uid === saved.metadata.uid) {
      if (isAnnotated(live, names.WORKLOAD_HOOK))
        await this.kube.annotate(live, { [names.WORKLOAD_HOOK]: null });
      return;
    }
    // Without its status, CAPO would create a server that it cannot find.
    if (needsStatus(saved)) await this.kube.patchStatus(saved, saved.status);
    // The topology controller, Flux and Argo CD go by who owns each field.
    const managedFields = saved.metadata.managedFields ?? [];
    if (managedFields.length > 0) await this.kube.patchLarge(live, { metadata: { managedFields } });
    const field = isCluster(saved) ? undefined : PAUSE_FIELDS[saved.kind];
    if (field)
      await this.kube.patch(live, {
        spec: { [field]: (saved.spec as Record<string, unknown>)[field] ?? null },
      });
  }
}
