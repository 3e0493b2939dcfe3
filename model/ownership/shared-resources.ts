// When a Cluster is deleted, CAPO deletes its network and security groups, whoever else uses them.
import type { RecordedId } from '../teardown/inventory.js';
import type { Kind } from '../teardown/steps.js';
import { compact, indexBy } from '../util/collections.js';
import type { Neighbour } from './neighbours.js';

/** What CAPO made for a cluster, and will delete with it. */
function madeByCapo({ inventory: { infrastructure, recorded } }: Neighbour): RecordedId[] {
  if (!infrastructure || infrastructure.externallyManaged) return [];
  const isManaged: Partial<Record<Kind, boolean>> = {
    network: infrastructure.managedNetwork,
    router: infrastructure.managedRouter,
    'security-group': infrastructure.managedSecurityGroups,
    'load-balancer': true,
  };
  return recorded.filter(({ kind, slot }) => slot && isManaged[kind]);
}

/** In one project, CAPO would have found the same resource for both under the same name. */
const areInDifferentProjects = (a: Neighbour, b: Neighbour): boolean =>
  madeByCapo(a).some((ours) =>
    madeByCapo(b).some(
      ({ kind, slot, id }) => kind === ours.kind && slot === ours.slot && id !== ours.id,
    ),
  );

/** By a cluster's UID, a living cluster that would lose something if the first one were deleted. */
export function harmedByDeletion(fleet: Neighbour[]): Map<string, Neighbour> {
  const living = fleet.filter((each) => each.living && each.inventory.infrastructure);
  const byName = indexBy(living, ({ inventory }) => [inventory.qualifiedName]);
  const byId = indexBy(living, ({ inventory }) => inventory.recorded.map(({ id }) => id));

  const harmed = new Map<string, Neighbour>();
  for (const cluster of fleet) {
    const { infrastructure, qualifiedName } = cluster.inventory;
    if (!infrastructure || infrastructure.externallyManaged) continue;
    const [other] = compact(
      [
        ...madeByCapo(cluster).map(({ id }) => byId.get(id) ?? []),
        (byName.get(qualifiedName) ?? []).filter((it) => !areInDifferentProjects(cluster, it)),
      ].map((users) => users.find(({ uid }) => uid !== cluster.uid)),
    );
    if (other) harmed.set(cluster.uid, other);
  }
  return harmed;
}
