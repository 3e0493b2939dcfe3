import { GUARD } from './product.js';
import type { TestCluster } from './world/index.js';

export const ALL_GUARDED = ['Cluster', 'OpenStackCluster', 'Secret'];

/** The kinds of this cluster's objects that have the guard now. */
export async function guardsOn({ kube, cluster, openStackCluster, secret }: TestCluster) {
  const objects = await Promise.all([cluster, openStackCluster, secret].map((it) => kube.get(it)));
  return objects.flatMap((it) => (it?.metadata.finalizers?.includes(GUARD) ? [it.kind] : []));
}
