import { finalizerHolds } from '../../model/finalizers.js';
import { isGuarded } from '../../model/guard.js';
import { CLUSTER_FINALIZER, GUARD } from '../../model/names.js';
import { finalizersOf, type KubeObject } from '../../model/objects.js';
import type { Obstacle } from '../../model/obstacles.js';
import { releaseHolds, stillThere, unlessChanged } from '../holds.js';
import type { Pass } from '../pass.js';

async function dropGuard(pass: Pass, object: KubeObject): Promise<Obstacle[]> {
  if (isGuarded(object)) {
    await unlessChanged(pass, pass.attempt.dependencies.kube.removeFinalizers(object, GUARD));
  }
  return [stillThere(object)];
}

export async function releaseCluster(pass: Pass): Promise<Obstacle[]> {
  const { cluster, infrastructure } = pass.objects;
  // Cluster API keeps its finalizer until the OpenStackCluster is gone: the other order deadlocks.
  if (infrastructure) return dropGuard(pass, infrastructure);
  if (!cluster) return [];

  if (isGuarded(cluster) && !finalizersOf(cluster).includes(CLUSTER_FINALIZER))
    return dropGuard(pass, cluster);
  return releaseHolds(pass, finalizerHolds(cluster));
}
