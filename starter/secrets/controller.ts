import { setTimeout as sleep } from 'node:timers/promises';
import { clamp } from 'es-toolkit/math';
import { isEqual } from 'es-toolkit/predicate';
import { secretPath, type SecretRef } from '../../clients/kubernetes/secrets.js';
import type { Logger } from '../../clients/telemetry/log.js';
import { isGuarded } from '../../model/kube/guard.js';
import { isDeleting, type KubeObject } from '../../model/kube/objects.js';
import { parseRef } from '../../model/teardown/workflow.js';
import { WorkQueue } from '../queue.js';
import type { SecretGuards } from './guards.js';

/** Without a watch, the Secrets are polled in turn: this many in each `grace`, however many there are. */
const POLLS_A_GRACE = 20;
const MIN_POLL_MS = 1000;
const MAX_POLL_MS = 30_000;

interface User {
  /** The cluster is being deleted, and CAPO needs the Secret itself to do its part. */
  deleting: boolean;
  protected: boolean;
}

/** Keeps the guard on each Secret that a cluster needs, and takes it off when none does. */
export class SecretController {
  /** By Secret, then by cluster. */
  private readonly users = new Map<string, Map<string, User>>();
  private readonly needs = new Map<string, string[]>();
  /** By Secret, the UID of the one that is known to be listed and guarded, with no copy beside it. */
  private readonly settled = new Map<string, string>();
  private readonly queue: WorkQueue;
  private readonly stopping = new AbortController();
  private informed = false;

  constructor(
    private readonly secrets: SecretGuards,
    private readonly graceMs: number,
    private readonly log: Logger,
    private readonly onDeleted: (cluster: string, secret: string) => Promise<void>,
  ) {
    this.queue = new WorkQueue('secret', log, (path) => this.reconcile(path));
  }

  /** Replaces what a cluster needs. */
  require(cluster: string, { refs, ...user }: User & { refs: SecretRef[] }): void {
    const paths = refs.map(secretPath);
    for (const path of this.needs.get(cluster)?.filter((old) => !paths.includes(old)) ?? []) {
      this.users.get(path)?.delete(cluster);
      this.queue.add(path);
    }
    for (const path of paths) {
      const users = this.users.get(path) ?? new Map<string, User>();
      if (!isEqual(users.get(cluster), user)) this.queue.add(path);
      this.users.set(path, users.set(cluster, user));
    }
    if (paths.length > 0) this.needs.set(cluster, paths);
    else this.needs.delete(cluster);
  }

  /** Guards a Secret at once, if it is there. */
  async guard(ref: SecretRef): Promise<void> {
    const secret = await this.secrets.look(ref);
    if (secret && !isGuarded(secret)) await this.secrets.guard(ref, secret);
    if (secret) await this.protect(secretPath(ref), secret);
  }

  /** Call this once every cluster's needs are known. Before that, a needed Secret may look unused. */
  async beginReleasing(): Promise<void> {
    const listed = await this.secrets.list.read();
    this.informed = true;
    for (const path of [...listed.map(secretPath), ...this.users.keys()]) {
      if (!this.users.get(path)?.size) this.queue.add(path);
    }
  }

  changed(ref: SecretRef): void {
    if (this.users.has(secretPath(ref))) this.queue.add(secretPath(ref));
  }

  /** Looks at the Secrets that no watch covers, one after the other, until `stop`. */
  async poll(isWatched: (ref: SecretRef) => boolean): Promise<void> {
    const { signal } = this.stopping;
    const roundMs = clamp(this.graceMs, MIN_POLL_MS, MAX_POLL_MS);
    const rest = (milliseconds: number): Promise<void> =>
      sleep(milliseconds, undefined, { signal, ref: false }).catch(() => undefined);
    while (!signal.aborted) {
      const paths = [...this.users.keys()].filter((path) => !isWatched(parseRef(path)));
      if (paths.length === 0) await rest(MIN_POLL_MS);
      for (const path of paths) {
        // A round can take hours, and a watch may begin meanwhile.
        if (isWatched(parseRef(path))) continue;
        await rest(roundMs / Math.min(paths.length, POLLS_A_GRACE));
        // While a cluster is being deleted, its Secret is held whatever happens to it.
        if (!this.isHeldForTeardown(path)) this.changed(parseRef(path));
      }
    }
  }

  stop(): void {
    this.stopping.abort();
    this.queue.stop();
  }

  private isHeldForTeardown(path: string): boolean {
    return [...(this.users.get(path)?.values() ?? [])].some(({ deleting }) => deleting);
  }

  private async protect(path: string, secret: KubeObject): Promise<void> {
    const users = [...(this.users.get(path) ?? [])];
    const [cluster] = users.flatMap(([name, user]) => (user.protected ? [name] : [])).sort();
    // A Secret that another installation guards may serve a protected Cluster of that one.
    const mayLift = this.informed && this.secrets.holds(secret);
    if (cluster || mayLift) await this.secrets.protect(secret, cluster);
  }

  private servesOnlyLiving(path: string): boolean {
    return this.informed && Boolean(this.users.get(path)?.size) && !this.isHeldForTeardown(path);
  }

  private async reconcile(path: string): Promise<number | undefined> {
    const ref = parseRef(path);
    if (!this.users.get(path)?.size) {
      if (!this.informed) return;
      this.users.delete(path);
      this.settled.delete(path);
      await this.secrets.release(ref);
      this.log.info({ secret: path }, 'released');
      return;
    }

    const secret = await this.secrets.look(ref);

    // If it is created again, it should soon get the guard.
    if (!secret) return clamp(this.graceMs, MIN_POLL_MS, 5 * MIN_POLL_MS);

    if (!isDeleting(secret)) {
      if (!isGuarded(secret) || this.settled.get(path) !== secret.metadata.uid) {
        await this.secrets.guard(ref, secret);
        await this.secrets.removeCopy(ref);
        this.settled.set(path, secret.metadata.uid);
      }
      await this.protect(path, secret);
    } else if (isGuarded(secret) && this.servesOnlyLiving(path)) {
      // The timestamp is rounded down to a whole second.
      const deletedBy = Date.parse(secret.metadata.deletionTimestamp ?? '') + 1000;
      const graceLeft = deletedBy + this.graceMs - Date.now();
      if (graceLeft > 0) return graceLeft;
      await this.secrets.exchangeForCopy(ref);
      for (const cluster of this.users.get(path)?.keys() ?? []) await this.onDeleted(cluster, path);
      this.log.info(
        { secret: path },
        'copied and released, since its clusters are not being deleted',
      );
    }
    return isDeleting(secret) && !this.isHeldForTeardown(path) ? MIN_POLL_MS : undefined;
  }
}
