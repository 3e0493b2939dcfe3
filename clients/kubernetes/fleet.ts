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
import type { Batch } from '../../model/util/batch.js';
import { KINDS, type GroupKind } from './discovery.js';
import type { Kube } from './kube.js';
import { listWidely, mapWidely, type Listing } from './listings.js';
import { RequestCoalescer } from './request-coalescer.js';
import { slim } from './slim.js';
import { WatchedKind } from './watched-kind.js';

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

/** A teardown runs up to three steps at once; more readers mean that several teardowns run. */
const MANY_READERS = 4;

/** Without a watch, a listing serves for this long those who need no fresh one. */
const LISTING_AGE_MS = 5000;

/** All objects of one kind, from a watch or a listing. Teardowns that run side by side share each read. */
class KindReader<T> {
  readonly watched: WatchedKind<T>;
  private latest?: { listing: Listing<T>; at: number };
  private readonly readShared = new RequestCoalescer(MANY_READERS).share(
    async (requests: Batch<Request>) => {
      const listing = await this.readNow(requests);
      this.latest = { listing, at: performance.now() };
      return listing;
    },
  );

  constructor(
    private readonly kube: Kube,
    private readonly kind: GroupKind,
    private readonly reduce: (object: KubeObject) => T,
  ) {
    this.watched = new WatchedKind(kube, kind, reduce);
  }

  async read(request: Request): Promise<Listing<T>> {
    if (request.fresh) return this.readShared(request);
    const { listing, at = -Infinity } = this.latest ?? {};
    const recent =
      performance.now() - at < LISTING_AGE_MS && listing?.complete ? listing : undefined;
    return this.watched.cached() ?? recent ?? this.readShared({ ...request, own: undefined });
  }

  private async readNow(requests: Request[]): Promise<Listing<T>> {
    const own = requests.find((request) => request.own)?.own;
    const namespaces = requests.flatMap((request) => request.namespaces);
    return (
      (own && (await this.watched.fresh(own))) ??
      mapWidely(this.kube, this.kind, namespaces, this.reduce)
    );
  }
}

/** Calls `compute` again only when one of its arguments is not the same as last time. */
function rememberLast<A extends unknown[], R>(compute: (...args: A) => R): (...args: A) => R {
  let last: { args: A; result: R } | undefined;
  return (...args) => {
    if (!last || args.some((arg, n) => arg !== last?.args[n]))
      last = { args, result: compute(...args) };
    return last.result;
  };
}

export interface NeighboursQuery extends Pick<Request, 'fresh'> {
  target: Target;
  settings: Settings;
  /** Read the fleet's machines too. They are read anyway if a living Cluster has our name. */
  withMachines: boolean;
  isOurs: (machine: FleetMachine) => boolean;
  /** The objects of the deleted cluster. With them, a watch can be shown to be up to date. */
  own: ClusterObjects;
}

/** Answers "who else uses this?". It lists the management cluster, unless `watch` was called. */
export class FleetReader {
  private readonly clusters: KindReader<KubeObject>;
  private readonly infrastructures: KindReader<KubeObject>;
  private readonly machines: KindReader<FleetMachine>[];
  private readonly describe = rememberLast(describeFleet);
  private readonly join = rememberLast((...lists: FleetMachine[][]) => lists.flat());

  constructor(kube: Kube) {
    this.clusters = new KindReader(kube, KINDS.cluster, slim);
    this.infrastructures = new KindReader(kube, KINDS.infrastructure, slim);
    this.machines = [KINDS.machine, KINDS.openStackMachine, KINDS.server].map(
      (kind) => new KindReader(kube, kind, (object) => toFleetMachine(object as Instance)),
    );
  }

  /** For a worker that serves many teardowns. It can answer at once, by listing until `synced`. */
  watch(): { synced: Promise<unknown>; stop(): void } {
    const all = [this.clusters, this.infrastructures, ...this.machines].map((it) => it.watched);
    return {
      synced: Promise.all(all.map((each) => each.start())),
      stop: () => all.forEach((each) => each.stop()),
    };
  }

  async neighboursOf(query: NeighboursQuery): Promise<Neighbours> {
    const { target, settings, fresh, withMachines, isOurs, own } = query;
    const namespaces = [...settings.namespaces, target.namespace];
    const request = { namespaces, fresh };
    const [clusters, infrastructures, wanted] = await Promise.all([
      this.clusters.read({ ...request, own: own.cluster }),
      this.infrastructures.read({ ...request, own: own.infrastructure }),
      withMachines ? this.readMachines(request, own) : undefined,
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
    const machines = wanted ?? (mayBeCopied ? await this.readMachines(request, own) : []);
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
