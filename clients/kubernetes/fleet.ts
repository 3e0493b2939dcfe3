import type { Batch } from '../../model/batch.js';
import { compact } from '../../model/collections.js';
import { describeFleet, Neighbours, type Neighbour } from '../../model/fleet.js';
import type { Cluster, OpenStackCluster } from '../../model/objects.js';
import type { Target } from '../../model/runs.js';
import type { Settings } from '../../model/settings.js';
import { observe, type Subject } from '../../model/subject.js';
import { readClusterObjects } from './cluster-objects.js';
import { Crowd } from './crowd.js';
import { KINDS } from './discovery.js';
import type { Kube } from './kube.js';
import { Snapshot, type Listing } from './snapshot.js';

export interface Fleet extends Listing<Neighbour> {
  snapshot: Snapshot;
}

export async function readFleet(
  kube: Kube,
  settings: Settings,
  namespaces: string[] = [],
): Promise<Fleet> {
  const snapshot = new Snapshot(kube, [...settings.namespaces, ...namespaces]);
  const [clusters, infrastructures] = await Promise.all([
    snapshot.all<Cluster>(KINDS.cluster),
    snapshot.all<OpenStackCluster>(KINDS.infrastructure),
  ]);
  return {
    items: describeFleet(clusters.items, infrastructures.items, settings),
    complete: clusters.complete && infrastructures.complete,
    snapshot,
  };
}

async function withMachines(snapshot: Snapshot, neighbour: Neighbour): Promise<Neighbour> {
  const { namespace, name } = neighbour.subject;
  const target = { namespace, name, uid: neighbour.uid };
  const objects = await readClusterObjects(snapshot, target, new Set(), 'machines');
  return { ...neighbour, subject: observe(neighbour.subject, objects) };
}

interface Ask {
  settings: Settings;
  namespace: string;
}

/** A teardown runs up to three steps at once; more readers than that make a crowd. */
const CROWD = 4;

/** Teardowns that run side by side share one listing of the management cluster. */
export class FleetReader {
  private latest?: { fleet: Promise<Fleet>; startedAt: number };
  private readonly list = new Crowd(CROWD).share((asks: Batch<Ask>) => this.listNow(asks));

  constructor(private readonly kube: Kube) {}

  /** The other clusters, as listed no earlier than `notBefore`. */
  async neighboursOf(
    target: Target,
    subject: Subject,
    settings: Settings,
    notBefore: number,
  ): Promise<Neighbours> {
    const { items, complete, snapshot } = await (this.latest && this.latest.startedAt >= notBefore
      ? this.latest.fleet
      : this.list({ settings, namespace: target.namespace }));
    const others = items.filter(({ uid }) => uid !== target.uid);
    // A namesake or a restored copy may name our very servers, so its machines are read too.
    const isTwin = (other: Subject): boolean =>
      other.name === subject.name ||
      other.floatingAddresses.some((address) => subject.floatingAddresses.includes(address));
    const detailed = await Promise.all(
      others.map(async (other) =>
        other.living && isTwin(other.subject) ? withMachines(snapshot, other) : other,
      ),
    );
    return new Neighbours(detailed, complete);
  }

  private listNow(asks: Batch<Ask>): Promise<Fleet> {
    const namespaces = compact(asks.map(({ namespace }) => namespace));
    const startedAt = Date.now();
    const fleet = readFleet(this.kube, asks[0].settings, namespaces);
    this.latest = { fleet, startedAt };
    fleet.catch(() => delete this.latest);
    return fleet;
  }
}
