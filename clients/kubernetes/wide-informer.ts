import type { KubeObject } from '../../model/kube/objects.js';
import { hasStatus } from './errors.js';
import { Informer, type InformerOptions } from './informer.js';
import type { Kube } from './kube.js';

/** Watches one kind in all namespaces. Once that is refused, it watches each of the given ones. */
export class WideInformer<T extends KubeObject> {
  private readonly wide: Informer<T>;
  private narrow?: Map<string, Informer<T>>;
  private narrowed?: Promise<unknown>;

  constructor(
    private readonly kube: Kube,
    private readonly options: InformerOptions<T>,
    private readonly namespaces: string[],
  ) {
    const onError = (error: unknown): void =>
      hasStatus(error, 403) && namespaces.length > 0 ? this.narrowDown() : options.onError(error);
    this.wide = new Informer(kube, { ...options, onError });
  }

  get informers(): Informer<T>[] {
    return this.narrow ? [...this.narrow.values()] : [this.wide];
  }

  /** Whether a working watch covers this namespace or, with none given, all of them. */
  isWatching(namespace?: string): boolean {
    if (!this.narrow) return this.wide.isWatching;
    return namespace !== undefined && this.narrow.get(namespace)?.isWatching === true;
  }

  /** Resolves once the first listings have been delivered. After a failure it keeps trying. */
  async start(): Promise<void> {
    await this.wide.start().catch((error: unknown) => {
      if (!this.narrow) throw error;
    });
    await this.narrowed;
  }

  /** Watches this namespace too. True if it was not watched before. */
  async include(namespace: string): Promise<boolean> {
    if (!this.narrow || this.narrow.has(namespace)) return false;
    const informer = new Informer(this.kube, { ...this.options, namespace });
    this.narrow.set(namespace, informer);
    await informer.start();
    // What went between the end of the wide watch and this listing.
    const listed = new Set(informer.list(namespace).map(({ metadata }) => metadata.name));
    for (const object of this.wide.list(namespace))
      if (!listed.has(object.metadata.name)) this.options.onDelete(object);
    return true;
  }

  stop(): void {
    for (const informer of this.informers) informer.stop();
  }

  private narrowDown(): void {
    this.wide.stop();
    this.narrow = new Map();
    const started = this.namespaces.map((namespace) =>
      this.include(namespace).catch((refusal: unknown) => {
        // A namespace may have been deleted with our Role in it. The others must go on.
        if (!hasStatus(refusal, 403) || this.namespaces.length === 1) throw refusal;
      }),
    );
    this.narrowed = Promise.all(started);
    // Each informer reports its own failure, and only `start` may still wait for this.
    this.narrowed.catch(() => undefined);
  }
}
