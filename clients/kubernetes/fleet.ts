import { isEqual } from 'es-toolkit/predicate';
import {
  isDeleting,
  type Cluster,
  type ClusterObjects,
  type Instance,
  type KubeObject,
  type OpenStackCluster,
} from '../../model/kube/objects.js';
import {
  describeFleet,
  Neighbours,
  toFleetMachine,
  type FleetMachine,
  type Neighbour,
} from '../../model/ownership/neighbours.js';
import type { Settings } from '../../model/settings/settings.js';
import type { Target } from '../../model/teardown/workflow.js';
import { batched, type Batch } from '../../model/util/batch.js';
import type { Cache } from './cache.js';
import { KINDS, type GroupKind } from './discovery.js';
import type { Kube } from './kube.js';
import { listWidely, mapWidely, type Listing } from './listings.js';
import { slim } from './slim.js';
import { WatchChecks } from './watch-check.js';

export async function readFleet(
  kube: Kube,
  settings: Settings,
  readable = settings.namespaces,
): Promise<Listing<Neighbour>> {
  const [clusters, infrastructures] = await Promise.all([
    listWidely<Cluster>(kube, KINDS.cluster, readable),
    listWidely<OpenStackCluster>(kube, KINDS.infrastructure, readable),
  ]);
  return {
    items: describeFleet(clusters.items, infrastructures.items, settings),
    complete: clusters.complete && infrastructures.complete,
  };
}

interface Request {
  /** Where to look if we may not list every namespace. */
  namespaces: string[];
  /** The answer must show every change that was made before this request. Otherwise it may be seconds old. */
  fresh: boolean;
  /** An object of this kind that the teardown may write to. */
  own?: KubeObject;
}

/** With fewer objects a listing is cheap, and needs no write. */
export const MIN_OBJECTS = 20;

/** All objects of one kind, from the cache or from a listing. */
class KindReader<T> {
  private latest?: { listing: Listing<T>; at: number };
  /** The cache replaces an object when it changes, so nearly all are reduced already. */
  private readonly reduced = new WeakMap<KubeObject, T>();

  private readonly list = batched(async (namespaces: Batch<string[]>) =>
    this.keep(await mapWidely(this.kube, this.kind, namespaces.flat(), this.reduce)),
  );

  private readonly checks?: WatchChecks;

  constructor(
    private readonly kube: Kube,
    private readonly cache: Cache | undefined,
    private readonly reuseMs: number,
    private readonly kind: GroupKind,
    private readonly reduce: (object: KubeObject) => T,
  ) {
    this.checks = cache && new WatchChecks(kube, cache);
  }

  async read({ namespaces, fresh, own }: Request): Promise<Listing<T>> {
    if (!fresh) return this.recent(namespaces) ?? this.list(namespaces);
    const isWorthAWrite = this.isWatching() && this.cached().length >= MIN_OBJECTS;
    const isCurrent = own && isWorthAWrite && (await this.checks?.catchUp(own));
    return isCurrent ? this.snapshot({ complete: true }) : this.list(namespaces);
  }

  /** A watch may be behind, so this must never be the reason for a delete. */
  private recent(namespaces: string[]): Listing<T> | undefined {
    const { listing, at = -Infinity } = this.latest ?? {};
    if (listing?.complete && performance.now() - at < this.reuseMs) return listing;
    if (this.isWatching()) return this.snapshot({ complete: true });
    // Only a listing can tell that we still may not see the other namespaces.
    const seesAsMuch = listing?.complete === false && namespaces.every((it) => this.isWatching(it));
    return seesAsMuch ? this.snapshot({ complete: false }) : undefined;
  }

  private isWatching(namespace?: string): boolean {
    return this.cache?.isWatching(this.kind, namespace) ?? false;
  }

  private cached(): KubeObject[] {
    return this.cache?.objects.all(this.kind.kind) ?? [];
  }

  private snapshot({ complete }: { complete: boolean }): Listing<T> {
    const items = this.cached().map((object) => {
      const item = this.reduced.get(object) ?? this.reduce(object);
      this.reduced.set(object, item);
      return item;
    });
    return this.keep({ items, complete });
  }

  private keep(listing: Listing<T>): Listing<T> {
    this.latest = { listing, at: performance.now() };
    return listing;
  }
}

/**
 * Calls `compute` again only when one of its arguments is not the same as last time. Most changes,
 * such as a watch check, give an equal result. Then it returns the last one, which is indexed already.
 */
function rememberLast<A extends unknown[], R>(compute: (...args: A) => R): (...args: A) => R {
  let last: { args: A; result: R } | undefined;
  return (...args) => {
    if (last && args.every((arg, n) => arg === last?.args[n])) return last.result;
    const result = compute(...args);
    last = { args, result: last && isEqual(result, last.result) ? last.result : result };
    return last.result;
  };
}

export interface NeighboursQuery extends Pick<Request, 'fresh'> {
  target: Target;
  settings: Settings;
  /**
   * Read the fleet's machines too. With `recent`, they may be seconds old although the rest is fresh.
   * They are read anyway if a living Cluster has our name.
   */
  withMachines: boolean | 'recent';
  isOurs: (machine: FleetMachine) => boolean;
  /** The objects of the deleted cluster. With them, a watch can be shown to be up to date. */
  own: ClusterObjects;
}

/** Answers "who else uses this?". Without a cache, it lists the management cluster. */
export class FleetReader {
  private readonly clusters: KindReader<KubeObject>;
  private readonly infrastructures: KindReader<KubeObject>;
  private readonly machines: KindReader<FleetMachine>[];
  private readonly describe = rememberLast(describeFleet);
  private readonly join = rememberLast((...lists: FleetMachine[][]) => lists.flat());

  /** An answer serves for `reuseMs` those who need no fresh one. */
  constructor(kube: Kube, cache?: Cache, reuseMs = 2000) {
    this.clusters = new KindReader(kube, cache, reuseMs, KINDS.cluster, slim);
    this.infrastructures = new KindReader(kube, cache, reuseMs, KINDS.infrastructure, slim);
    this.machines = [KINDS.machine, KINDS.openStackMachine, KINDS.server].map(
      (kind) => new KindReader(kube, cache, reuseMs, kind, (it) => toFleetMachine(it as Instance)),
    );
  }

  async neighboursOf(query: NeighboursQuery): Promise<Neighbours> {
    const { target, settings, fresh, withMachines, isOurs, own } = query;
    const namespaces = [...settings.namespaces, target.namespace];
    const request = { namespaces, fresh };
    const [clusters, infrastructures, wanted] = await Promise.all([
      this.clusters.read({ ...request, own: own.cluster }),
      this.infrastructures.read({ ...request, own: own.infrastructure }),
      withMachines === true ? this.readMachines(request, own) : undefined,
    ]);
    const fleet = this.describe(
      clusters.items as Cluster[],
      infrastructures.items as OpenStackCluster[],
      settings,
    );
    const mayBeCopied = fleet.some(
      ({ uid, living, inventory }) =>
        living && inventory.name === target.name && uid !== target.uid,
    );
    const later = { namespaces, fresh: fresh && mayBeCopied };
    const machines =
      wanted ?? (mayBeCopied || withMachines ? await this.readMachines(later, own) : []);
    const complete = clusters.complete && infrastructures.complete;
    return new Neighbours(fleet, complete, machines, { uid: target.uid, isOurs });
  }

  private async readMachines(request: Request, own: ClusterObjects): Promise<FleetMachine[]> {
    // A write to an object that is being deleted only hurries its controller.
    const objects = [own.machines, own.openStackMachines, own.servers].map(
      (its): KubeObject | undefined => its.find(isDeleting) ?? its[0],
    );
    const listings = await Promise.all(
      this.machines.map((reader, n) => reader.read({ ...request, own: objects[n] })),
    );
    return this.join(...listings.map(({ items }) => items));
  }
}
