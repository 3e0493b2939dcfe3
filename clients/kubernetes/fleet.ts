import { compact } from '../../model/collections.js';
import { describeFleet, Neighbours, type Neighbour } from '../../model/fleet.js';
import type { Cluster, KubeObject, OpenStackCluster } from '../../model/objects.js';
import type { Target } from '../../model/runs.js';
import type { Settings } from '../../model/settings.js';
import { observe, type Subject } from '../../model/subject.js';
import { readClusterObjects } from './cluster-objects.js';
import { KINDS, type GroupKind } from './discovery.js';
import { hasStatus } from './errors.js';
import type { Kube } from './kube.js';

export interface Listing<T> {
  items: T[];
  /** False when only some namespaces could be read. */
  complete: boolean;
}

/** Lists every namespace, or just these where that is all that we may read. */
export async function listWidely<T extends KubeObject>(
  kube: Kube,
  kind: GroupKind,
  namespaces: string[],
): Promise<Listing<T>> {
  try {
    return { items: await kube.list<T>(kind), complete: true };
  } catch (error) {
    if (!hasStatus(error, 403) || namespaces.length === 0) throw error;
    const lists = await Promise.all(
      compact(namespaces).map((namespace) => kube.list<T>(kind, namespace)),
    );
    return { items: lists.flat(), complete: false };
  }
}

export async function readFleet(
  kube: Kube,
  settings: Settings,
  namespaces: string[] = [],
): Promise<Listing<Neighbour>> {
  const readable = [...settings.namespaces, ...namespaces];
  const [clusters, infrastructures] = await Promise.all([
    listWidely<Cluster>(kube, KINDS.cluster, readable),
    listWidely<OpenStackCluster>(kube, KINDS.infrastructure, readable),
  ]);
  return {
    items: describeFleet(clusters.items, infrastructures.items, settings),
    complete: clusters.complete && infrastructures.complete,
  };
}

/** Teardowns that run side by side share one listing of the management cluster. */
export class FleetReader {
  private latest?: { fleet: Promise<Listing<Neighbour>>; startedAt: number };

  constructor(private readonly kube: Kube) {}

  /** The other clusters, as listed no earlier than `notBefore`. */
  async neighboursOf(
    target: Target,
    subject: Subject,
    settings: Settings,
    notBefore: number,
  ): Promise<Neighbours> {
    const { items, complete } = await this.read(settings, target.namespace, notBefore);
    const others = items.filter(({ uid }) => uid !== target.uid);
    // A namesake or a restored copy may name our very servers, so its machines are read too.
    const isTwin = (other: Subject): boolean =>
      other.name === subject.name ||
      other.floatingAddresses.some((address) => subject.floatingAddresses.includes(address));
    const detailed = await Promise.all(
      others.map(async (other) =>
        other.living && isTwin(other.subject) ? this.withMachines(other) : other,
      ),
    );
    return new Neighbours(detailed, complete);
  }

  private async withMachines(neighbour: Neighbour): Promise<Neighbour> {
    const { namespace, name } = neighbour.subject;
    const objects = await readClusterObjects(
      this.kube,
      { namespace, name, uid: neighbour.uid },
      new Set(),
    );
    return { ...neighbour, subject: observe(neighbour.subject, objects) };
  }

  private async read(
    settings: Settings,
    namespace: string,
    notBefore: number,
  ): Promise<Listing<Neighbour>> {
    // Waiting for a listing that is under way lets all who came meanwhile share the next one.
    await this.latest?.fleet.catch(() => undefined);
    if (!this.latest || this.latest.startedAt < notBefore) {
      const latest = {
        fleet: readFleet(this.kube, settings, compact([namespace])),
        startedAt: Date.now(),
      };
      latest.fleet.catch(() => (latest.startedAt = 0));
      this.latest = latest;
    }
    return this.latest.fleet;
  }
}
