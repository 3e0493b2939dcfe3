import { EventEmitter } from 'node:events';
import { uniqBy } from 'es-toolkit/array';
import { clusterNameOf } from '../../model/kube/membership.js';
import { WATCH_CHECK_ANNOTATION } from '../../model/kube/names.js';
import { namespaceOf, type Cluster, type KubeObject } from '../../model/kube/objects.js';
import { refOf, type ClusterRef } from '../../model/teardown/workflow.js';
import { messageOf } from '../../model/util/errors.js';
import type { Logger } from '../telemetry/log.js';
import type { ObjectSource } from './cluster-objects.js';
import { KINDS, type GroupKind } from './discovery.js';
import { Indexer } from './indexer.js';
import type { Informer } from './informer.js';
import type { Kube } from './kube.js';
import { slim } from './slim.js';
import { WideInformer } from './wide-informer.js';

const WATCHED = [
  KINDS.cluster,
  KINDS.infrastructure,
  KINDS.machine,
  KINDS.openStackMachine,
  KINDS.server,
  KINDS.heatStack,
];

/** Stock controllers remove machines within seconds, and separate watches keep no common order. */
const REMEMBER_MS = 60_000;

const isOfFleet = ({ kind }: KubeObject): boolean =>
  kind === KINDS.cluster.kind || kind === KINDS.infrastructure.kind;

export interface CacheListener {
  changed(cluster: ClusterRef): void;
  vanished(cluster: Cluster): void;
  /** A Cluster or an OpenStackCluster has changed, come or gone. */
  fleetChanged?(): void;
}

/** The management cluster's objects, kept current by watches. The starter and the worker share it. */
export class Cache {
  readonly objects = new Indexer();
  /** Emits the value of each watch check that arrives. */
  readonly checks = new EventEmitter();
  private readonly watches = new Map<GroupKind, WideInformer<KubeObject>>();
  /** By Cluster UID, the objects that went a moment ago. */
  private readonly departed = new Map<string, Set<KubeObject>>();
  private listener?: CacheListener;

  /** It watches all namespaces if it may, and otherwise the given ones. */
  constructor(kube: Kube, log: Logger, namespaces: string[]) {
    for (const kind of WATCHED) {
      const options = {
        kind,
        slim,
        onChange: (object: KubeObject) => this.change(object),
        onDelete: (object: KubeObject) => this.delete(object),
        onError: (error: unknown) =>
          this.listener && log.warn({ kind: kind.kind, error: messageOf(error) }, 'watch broken'),
      };
      this.watches.set(kind, new WideInformer(kube, options, namespaces));
    }
  }

  get informers(): Informer<KubeObject>[] {
    return [...this.watches.values()].flatMap(({ informers }) => informers);
  }

  /** Resolves once it is full. After a failure it keeps trying. */
  async start(): Promise<void> {
    await Promise.all([...this.watches.values()].map((watch) => watch.start()));
  }

  isWatching(kind: GroupKind, namespace?: string): boolean {
    return this.watches.get(kind)?.isWatching(namespace) ?? false;
  }

  /** Calls the listener for every existing cluster, and then for each change. Returns those clusters. */
  listen(listener: CacheListener): ClusterRef[] {
    this.listener = listener;
    const objects = [...this.clusters(), ...this.objects.all(KINDS.infrastructure.kind)];
    const refs = uniqBy(
      objects.flatMap((object) => this.concernedBy(object)),
      refOf,
    );
    for (const ref of refs) listener.changed(ref);
    return refs;
  }

  stop(): void {
    for (const informer of this.informers) informer.stop();
  }

  clusters(namespace?: string): Cluster[] {
    return this.objects.all(KINDS.cluster.kind, namespace) as Cluster[];
  }

  cluster({ namespace, name }: ClusterRef): Cluster | undefined {
    return this.objects.byName(KINDS.cluster.kind, namespace).get(name) as Cluster | undefined;
  }

  /** The objects as they would be if this Cluster, and what it lost a moment ago, were still there. */
  withDeparted(cluster: Cluster): ObjectSource {
    const departed = new Indexer([...(this.departed.get(cluster.metadata.uid) ?? []), cluster]);
    return {
      get: async (...args) => (await departed.get(...args)) ?? this.objects.get(...args),
      list: async <T extends KubeObject>(...args: Parameters<ObjectSource['list']>) => [
        ...(await departed.list<T>(...args)),
        ...(await this.objects.list<T>(...args)),
      ],
    };
  }

  private change(object: KubeObject): void {
    this.objects.put(object);
    const check = object.metadata.annotations?.[WATCH_CHECK_ANNOTATION];
    if (check) this.checks.emit(`seen ${check}`);
    if (isOfFleet(object)) this.listener?.fleetChanged?.();
    if (this.listener) for (const ref of this.concernedBy(object)) this.listener.changed(ref);
  }

  private delete(object: KubeObject): void {
    this.objects.remove(object);
    if (isOfFleet(object)) this.listener?.fleetChanged?.();
    if (object.kind === KINDS.cluster.kind) this.listener?.vanished(object as Cluster);
    for (const ref of this.concernedBy(object)) {
      const uid = this.cluster(ref)?.metadata.uid;
      if (uid) this.remember(uid, object);
      this.listener?.changed(ref);
    }
  }

  private remember(uid: string, object: KubeObject): void {
    const objects = this.departed.get(uid) ?? new Set();
    this.departed.set(uid, objects.add(object));
    setTimeout(() => {
      objects.delete(object);
      if (objects.size === 0) this.departed.delete(uid);
    }, REMEMBER_MS).unref();
  }

  /** An object that does not say whose it is may be any cluster's in its namespace. */
  private concernedBy(object: KubeObject): ClusterRef[] {
    const namespace = namespaceOf(object);
    const named = clusterNameOf(object);
    if (named) return [{ namespace, name: named }];
    const mayOwn = ({ spec }: Cluster): boolean =>
      object.kind !== KINDS.infrastructure.kind ||
      spec?.infrastructureRef?.name === object.metadata.name;
    return this.clusters(namespace)
      .filter(mayOwn)
      .map(({ metadata }) => ({ namespace, name: metadata.name }));
  }
}
