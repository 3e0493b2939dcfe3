import type { Cluster, Instance, OpenStackCluster } from '../../model/kube/objects.js';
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
import { KINDS } from './discovery.js';
import type { Kube } from './kube.js';
import { listWidely, mapWidely, type Listing } from './listings.js';
import { RequestCoalescer } from './request-coalescer.js';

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

async function readMachines(kube: Kube, readable: string[]): Promise<FleetMachine[]> {
  const listings = await Promise.all(
    [KINDS.machine, KINDS.openStackMachine, KINDS.server].map((kind) =>
      mapWidely(kube, kind, readable, (object) => toFleetMachine(object as Instance)),
    ),
  );
  return listings.flatMap(({ items }) => items);
}

interface ListRequest {
  settings: Settings;
  namespace: string;
}

/** A teardown runs up to three steps at once; more readers mean that several teardowns run. */
const MANY_READERS = 4;

/** One listing of the management cluster, shared by the teardowns that run side by side. */
class SharedListing<T> {
  private latest?: { result: Promise<T>; startedAt: number };
  private readonly list = new RequestCoalescer(MANY_READERS).share((requests: Batch<ListRequest>) =>
    this.listNow(requests),
  );

  constructor(private readonly read: (settings: Settings, namespaces: string[]) => Promise<T>) {}

  since(notBefore: number, request: ListRequest): Promise<T> {
    return this.latest && this.latest.startedAt >= notBefore
      ? this.latest.result
      : this.list(request);
  }

  private listNow(requests: Batch<ListRequest>): Promise<T> {
    const startedAt = Date.now();
    const [{ settings }] = requests;
    const namespaces = requests.map(({ namespace }) => namespace);
    const result = this.read(settings, [...settings.namespaces, ...namespaces]);
    this.latest = { result, startedAt };
    result.catch(() => delete this.latest);
    return result;
  }
}

export interface NeighboursQuery {
  target: Target;
  settings: Settings;
  /** The listing must not have begun before this. */
  notBefore: number;
  /** Read the fleet's machines too. They are read anyway if a living Cluster has our name. */
  withMachines: boolean;
  isOurs: (machine: FleetMachine) => boolean;
}

export class FleetReader {
  private readonly clusters: SharedListing<Listing<Neighbour>>;
  private readonly machines: SharedListing<FleetMachine[]>;

  constructor(kube: Kube) {
    this.clusters = new SharedListing((...args) => readFleet(kube, ...args));
    this.machines = new SharedListing((_, readable) => readMachines(kube, readable));
  }

  async neighboursOf(query: NeighboursQuery): Promise<Neighbours> {
    const { target, settings, notBefore, withMachines, isOurs } = query;
    const request = { settings, namespace: target.namespace };
    const [{ items, complete }, wanted] = await Promise.all([
      this.clusters.since(notBefore, request),
      withMachines ? this.machines.since(notBefore, request) : undefined,
    ]);
    const others = items.filter(({ uid }) => uid !== target.uid);
    const mayBeCopied = others.some(
      ({ living, inventory }) => living && inventory.name === target.name,
    );
    const machines = wanted ?? (mayBeCopied ? await this.machines.since(notBefore, request) : []);
    const ofOthers = machines.filter((machine) => !isOurs(machine));
    return new Neighbours(others, complete, ofOthers);
  }
}
