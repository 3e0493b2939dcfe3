import { randomUUID } from 'node:crypto';
import { EventEmitter, once } from 'node:events';
import { pick } from 'es-toolkit/object';
import { WATCH_CHECK_ANNOTATION } from '../../model/kube/names.js';
import { pathOf, type KubeObject } from '../../model/kube/objects.js';
import type { GroupKind } from './discovery.js';
import { hasStatus, ignoreKubeError } from './errors.js';
import { Informer } from './informer.js';
import type { Kube } from './kube.js';
import type { Listing } from './listings.js';
/** With fewer objects a listing is cheap, and needs no write. */
export const MIN_OBJECTS = 100;
const MAX_LAG_MS = 5000;
const SNAPSHOT_AGE_MS = 1000;

type Cached<T> = KubeObject & { item: T; check?: string };

/**
 * All objects of one kind, kept in memory by a watch. Its methods return undefined whenever the
 * caller must list the objects after all.
 */
export class WatchedKind<T> {
  private readonly items = new Map<string, T>();
  private readonly informer: Informer<Cached<T>>;
  private readonly checks = new EventEmitter();
  private snapshot?: { listing: Listing<T>; takenAt: number };

  constructor(
    private readonly kube: Kube,
    kind: GroupKind,
    reduce: (object: KubeObject) => T,
  ) {
    this.informer = new Informer<Cached<T>>(kube, {
      kind,
      slim: (object) => ({
        ...pick(object, ['apiVersion', 'kind']),
        metadata: pick(object.metadata, ['namespace', 'name', 'uid', 'resourceVersion']),
        item: reduce(object),
        check: object.metadata.annotations?.[WATCH_CHECK_ANNOTATION],
      }),
      onChange: (object) => {
        this.items.set(pathOf(object), object.item);
        if (object.check) this.checks.emit(`seen ${object.check}`);
      },
      onDelete: (object) => this.items.delete(pathOf(object)),
      // With Roles alone we may not watch every namespace.
      onError: (error) => hasStatus(error, 403) && this.stop(),
    });
  }

  /** Resolves when the first listing has succeeded or failed. After a failure it keeps trying. */
  start(): Promise<void> {
    return this.informer.start().catch(() => undefined);
  }

  stop(): void {
    this.informer.stop();
  }

  /** The watch may be behind, so this must never be the reason for a delete. */
  cached(): Listing<T> | undefined {
    if (!this.isUsable) return undefined;
    const { listing, takenAt = 0 } = this.snapshot ?? {};
    return Date.now() - takenAt < SNAPSHOT_AGE_MS ? listing : this.takeSnapshot();
  }

  /**
   * As new as a listing that began now. A watch delivers the changes of one kind in order, so we
   * change an object of our own and wait for that change. A resourceVersion from a listing would not
   * do: it counts the changes of all kinds, and the watch of a quiet kind never reaches it.
   */
  async fresh(own: KubeObject): Promise<Listing<T> | undefined> {
    if (!this.isUsable) return undefined;
    const check = randomUUID();
    const seen = once(this.checks, `seen ${check}`, {
      signal: AbortSignal.timeout(MAX_LAG_MS),
    }).then(
      () => true,
      () => false,
    );
    // A webhook may be down. A listing needs none.
    const written = await this.annotate(own, check).catch(ignoreKubeError);
    return written && (await seen) ? this.takeSnapshot() : undefined;
  }

  /**
   * If nothing else has changed, `own` gets the new resourceVersion. Otherwise this write would make
   * the caller's next one conflict, in every attempt.
   */
  private async annotate(own: KubeObject, check: string): Promise<KubeObject | undefined> {
    const annotations = { [WATCH_CHECK_ANNOTATION]: check };
    const { resourceVersion } = own.metadata;
    try {
      const written = await this.kube.patch(own, { metadata: { resourceVersion, annotations } });
      if (written) own.metadata.resourceVersion = written.metadata.resourceVersion;
      return written;
    } catch (error) {
      if (!hasStatus(error, 409)) throw error;
      return this.kube.patch(own, { metadata: { annotations } });
    }
  }

  private get isUsable(): boolean {
    return this.informer.isWatching && this.items.size >= MIN_OBJECTS;
  }

  private takeSnapshot(): Listing<T> {
    const listing = { items: [...this.items.values()], complete: true };
    this.snapshot = { listing, takenAt: Date.now() };
    return listing;
  }
}
