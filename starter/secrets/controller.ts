import { clamp } from 'es-toolkit/math';
import { pick } from 'es-toolkit/object';
import { isEqual } from 'es-toolkit/predicate';
import { KINDS } from '../../clients/kubernetes/discovery.js';
import type { Kube } from '../../clients/kubernetes/kube.js';
import { secretPath, type SecretRef } from '../../clients/kubernetes/secrets.js';
import { WideInformer } from '../../clients/kubernetes/wide-informer.js';
import type { Logger } from '../../clients/telemetry/log.js';
import { isGuarded } from '../../model/kube/guard.js';
import {
  GUARDED_BY_ANNOTATION,
  GUARDED_LABEL,
  PROTECTED_FOR_ANNOTATION,
} from '../../model/kube/names.js';
import { isDeleting, namespaceOf, pathOf, type KubeObject } from '../../model/kube/objects.js';
import type { Settings } from '../../model/settings/settings.js';
import { parseRef } from '../../model/teardown/workflow.js';
import { messageOf } from '../../model/util/errors.js';
import { WorkQueue } from '../queue.js';
import { DeletedSecrets, type Users } from './deleted.js';
import type { SecretGuards } from './guards.js';

const RETRY_MS = 1000;
/** For a Secret that may never come. Each change of its living cluster brings another look. */
const RARELY_MS = 300_000;

/** Even the metadata may hold a Secret's content, in the annotation that `kubectl apply` leaves. */
const slim = ({ apiVersion, kind, metadata }: KubeObject): KubeObject => ({
  apiVersion,
  kind,
  metadata: {
    ...pick(metadata, [
      'namespace',
      'name',
      'uid',
      'resourceVersion',
      'finalizers',
      'deletionTimestamp',
    ]),
    annotations: pick(metadata.annotations ?? {}, [GUARDED_BY_ANNOTATION]),
  },
});

/** The Secrets that one cluster needs, by what for. Of a kubeconfig, a copy is as good as the Secret. */
export type Needs = Record<'undo' | 'kubeconfig' | 'credentials', SecretRef[]>;

interface User {
  purpose: keyof Needs;
  /** The cluster is being deleted. */
  deleting: boolean;
  protected: boolean;
}

interface ClusterState extends Omit<User, 'purpose'> {
  /** Under its name. That teardown may be an earlier Cluster's, which had another kubeconfig. */
  hasOpenTeardown: boolean;
}

/** Each takes a cluster as NAMESPACE/NAME. */
interface Clusters {
  /** The watch may know it a moment before `require` is called. */
  isDeleted(cluster: string): boolean;
  warn(cluster: string, reason: string, note: string): Promise<void>;
}

/** Keeps the guard on each Secret that a cluster needs, and takes it off when none does. */
export class SecretController {
  readonly watch: WideInformer<KubeObject>;
  /** By Secret, then by cluster. */
  private readonly users = new Map<string, Map<string, User>>();
  private readonly needs = new Map<string, string[]>();
  /** By Secret, the UID of the one that is known to have no copy beside it. */
  private readonly settled = new Map<string, string>();
  /** The Secrets that are needed, and that we have not seen yet. */
  private readonly awaited = new Set<string>();
  /** By Secret, the version in which the watch first showed its deletion. */
  private readonly deletions = new Map<string, string>();
  private readonly deleted: DeletedSecrets;
  private readonly queue: WorkQueue;
  /** The Secrets that wait for `beginReleasing`. Undefined after that. */
  private postponed? = new Set<string>();

  constructor(
    kube: Kube,
    private readonly secrets: SecretGuards,
    private readonly settings: Pick<Settings, 'grace' | 'namespaces'>,
    private readonly log: Logger,
    private readonly clusters: Clusters,
  ) {
    this.deleted = new DeletedSecrets(kube, secrets, settings.grace);
    this.queue = new WorkQueue('secret', log, (path) => this.reconcile(path));
    const options = {
      kind: KINDS.secret,
      labelSelector: GUARDED_LABEL,
      onlyMetadata: true,
      slim,
      onChange: (secret: KubeObject) => {
        const path = pathOf(secret);
        if (!isDeleting(secret)) this.deletions.delete(path);
        else if (!this.deletions.has(path))
          this.deletions.set(path, secret.metadata.resourceVersion);
        this.changed(secret);
      },
      onDelete: (secret: KubeObject) => {
        this.deletions.delete(pathOf(secret));
        if (this.users.has(pathOf(secret))) this.changed(secret);
      },
      onError: (error: unknown) =>
        log.warn({ kind: 'Secret', error: messageOf(error) }, 'watch broken'),
    };
    this.watch = new WideInformer(kube, options, settings.namespaces);
  }

  /** Without the right to watch Secrets, clusters must still be guarded. The watch keeps trying. */
  async start(): Promise<void> {
    await this.watch.start().catch(() => undefined);
  }

  /** Replaces what a cluster needs. */
  require(cluster: string, needs: Needs, { hasOpenTeardown, ...state }: ClusterState): void {
    const userFor = (purpose: keyof Needs): User => ({
      ...state,
      purpose,
      deleting: state.deleting || (hasOpenTeardown && purpose !== 'kubeconfig'),
    });
    // If a Secret has two purposes, the later one asks for more.
    const wanted = new Map(
      (['kubeconfig', 'undo', 'credentials'] as const).flatMap((purpose) =>
        needs[purpose].map((ref): [string, User] => [secretPath(ref), userFor(purpose)]),
      ),
    );
    const paths = [...wanted.keys()];
    for (const path of this.needs.get(cluster)?.filter((old) => !paths.includes(old)) ?? []) {
      this.users.get(path)?.delete(cluster);
      this.queue.add(path);
    }
    for (const [path, user] of wanted) {
      const users = this.users.get(path) ?? new Map<string, User>();
      const mayHaveCome = this.awaited.has(path) && !user.deleting;
      if (!isEqual(users.get(cluster), user) || mayHaveCome) this.queue.add(path);
      this.users.set(path, users.set(cluster, user));
    }
    if (paths.length > 0) this.needs.set(cluster, paths);
    else this.needs.delete(cluster);
  }

  /** Guards a Secret at once, if it is there. */
  async guard(ref: SecretRef): Promise<void> {
    const secret = await this.secrets.look(ref);
    if (secret) await this.secrets.guard(secret);
    if (secret) await this.protect(secretPath(ref), secret);
  }

  /** Call this once every cluster's needs are known. Before that, a needed Secret may look unused. */
  async beginReleasing(): Promise<void> {
    const unwatched = await this.secrets.findUnwatched();
    const paths = [...(this.postponed ?? []), ...unwatched.map(secretPath)];
    this.postponed = undefined;
    for (const path of paths) this.queue.add(path);
  }

  /** A Secret with the label alone is left as it is: a replicator would only put the label back. */
  changed(secret: KubeObject): void {
    const path = pathOf(secret);
    if (this.users.has(path)) this.queue.add(path);
    // Most likely a copy. But another starter may have guarded it, for a cluster that we will soon see.
    else if (this.secrets.holds(secret))
      setTimeout(() => this.releaseIfUnknown(path), this.settings.grace).unref();
  }

  stop(): void {
    this.watch.stop();
    this.queue.stop();
  }

  releaseIfUnknown(path: string): void {
    if (!this.users.has(path)) this.queue.add(path);
  }

  private mayRelease(path: string): boolean {
    this.postponed?.add(path);
    return this.postponed === undefined;
  }

  private usersOf(path: string): Users {
    const all = (): [string, User][] => [...(this.users.get(path) ?? [])];
    const deleting = (): User[] =>
      all().flatMap(([name, user]) =>
        user.deleting || this.clusters.isDeleted(name) ? [user] : [],
      );
    return {
      areLiving: () => deleting().length === 0,
      needSecret: () => deleting().some(({ purpose }) => purpose !== 'kubeconfig'),
      needCapo: () => deleting().some(({ purpose }) => purpose === 'credentials'),
      warn: async (reason, note) => {
        const concerned = all().filter(
          ([, { purpose }]) => purpose === 'credentials' || reason !== 'SecretDeleted',
        );
        if (concerned.length > 0) this.log.info({ secret: path }, note);
        for (const [name] of concerned) await this.clusters.warn(name, reason, note);
      },
    };
  }

  /** Within its own namespace, the policy asks the Cluster, and so needs no annotation on the Secret. */
  private async protect(path: string, secret: KubeObject): Promise<void> {
    const [cluster] = [...(this.users.get(path) ?? [])]
      .filter(([name, user]) => user.protected && parseRef(name).namespace !== namespaceOf(secret))
      .map(([name]) => name)
      .sort();
    // A Secret that another installation guards may serve a protected Cluster of that one.
    const isOursToLift =
      this.secrets.holds(secret) && secret.metadata.annotations?.[PROTECTED_FOR_ANNOTATION];
    if (cluster || (isOursToLift && this.mayRelease(path)))
      await this.secrets.protect(secret, cluster);
  }

  /** If it is created again, it has no label, and the watch does not show it. */
  private async reconcileMissing(path: string): Promise<number | undefined> {
    const ref = parseRef(path);
    const copy = await this.secrets.copies.find(ref);
    if (copy && (await this.deleted.bringBack(ref, this.usersOf(path), copy))) return 0;
    const users = [...(this.users.get(path)?.values() ?? [])];
    if (copy || users.some(({ purpose }) => purpose === 'credentials'))
      return clamp(this.settings.grace, RETRY_MS, 5 * RETRY_MS);
    this.awaited.add(path);
    // No controller makes a deleted cluster's kubeconfig. If a person does, the worker finds it.
    const mayCome = users.some(({ deleting, purpose }) => !deleting || purpose !== 'kubeconfig');
    return mayCome ? RARELY_MS : undefined;
  }

  private async reconcile(path: string): Promise<number | undefined> {
    const ref = parseRef(path);
    const { copies } = this.secrets;
    this.awaited.delete(path);
    if (!this.users.get(path)?.size) {
      if (!this.mayRelease(path)) return;
      this.users.delete(path);
      this.settled.delete(path);
      const isReleased = await this.deleted.release(ref);
      if (isReleased) this.log.info({ secret: path }, 'released');
      else
        this.log.warn(
          { secret: path },
          'held, since it was applied again and we may not create it',
        );
      // No watch tells us when its namespace is deleted.
      return isReleased ? undefined : RARELY_MS;
    }

    const secret = await this.secrets.look(ref);
    if (!secret) return this.reconcileMissing(path);
    // With Roles alone, a ClusterIdentity's Secret is in a namespace that we do not watch yet.
    if (await this.watch.include(ref.namespace)) return 0;

    await this.secrets.guard(secret);
    if (!isDeleting(secret)) {
      if (this.settled.get(path) !== secret.metadata.uid) await copies.remove(ref);
      this.settled.set(path, secret.metadata.uid);
      await this.protect(path, secret);
      return;
    }
    // Nor does the watch show the end of a Secret that was deleted before it got the guard.
    if (!isGuarded(secret)) return RETRY_MS;
    if (await copies.forgetFormerSelf(secret)) return 0;
    const users = this.usersOf(path);
    if (users.needSecret() || !this.mayRelease(path)) return;
    return this.deleted.letGo(ref, users, this.deletions.get(path));
  }
}
