import { setTimeout as sleep } from 'node:timers/promises';
import { compact } from '../../model/collections.js';
import { describeFleet, Neighbours, type Neighbour } from '../../model/fleet.js';
import type { Cluster, OpenStackCluster } from '../../model/objects.js';
import type { Target } from '../../model/runs.js';
import type { Settings } from '../../model/settings.js';
import { observe, type Subject } from '../../model/subject.js';
import { readClusterObjects } from './cluster-objects.js';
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

/** A teardown runs up to three steps at once; more readers than that make a crowd. */
const CROWD = 4;
/** After a listing that served a crowd, the API server rests this many times as long as it worked. */
const REST_FACTOR = 4;
const LONGEST_REST_MS = 3000;

/** Teardowns that run side by side share one listing of the management cluster. */
export class FleetReader {
  private latest?: { fleet: Promise<Fleet>; startedAt: number };
  private readers = 0;
  private restUntil = 0;

  constructor(private readonly kube: Kube) {}

  /** The other clusters, as listed no earlier than `notBefore`. */
  async neighboursOf(
    target: Target,
    subject: Subject,
    settings: Settings,
    notBefore: number,
  ): Promise<Neighbours> {
    const { items, complete, snapshot } = await this.read(settings, target.namespace, notBefore);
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

  private async read(settings: Settings, namespace: string, notBefore: number): Promise<Fleet> {
    this.readers++;
    try {
      // Waiting for a listing that is under way lets all who came meanwhile share the next one.
      await this.latest?.fleet.catch(() => undefined);
      if (!this.latest || this.latest.startedAt < notBefore) {
        const startedAt = Math.max(Date.now(), this.restUntil);
        const latest = { fleet: this.listAt(startedAt, settings, namespace), startedAt };
        latest.fleet.catch(() => (latest.startedAt = 0));
        this.latest = latest;
      }
      return await this.latest.fleet;
    } finally {
      this.readers--;
    }
  }

  private async listAt(time: number, settings: Settings, namespace: string): Promise<Fleet> {
    if (time > Date.now()) await sleep(time - Date.now());
    const fleet = await readFleet(this.kube, settings, compact([namespace]));
    const rest = Math.min((Date.now() - time) * REST_FACTOR, LONGEST_REST_MS);
    if (this.readers >= CROWD) this.restUntil = Date.now() + rest;
    return fleet;
  }
}
