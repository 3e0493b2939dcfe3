import type { Kube } from '../support/kube.js';
import {
  addPodRoutes,
  addServiceLoadBalancer,
  buildCluster,
  type Project,
} from '../support/world/index.js';

export const NAMESPACE = 'team-a';
export const ADD_ON_FINALIZER = 'kopf.zalando.org/KopfFinalizerMarker';

/** The cluster to delete, and a neighbour whose Service load balancer has the very same name. */
export async function buildWorld(kube: Kube, project: Project) {
  const worker = { trunk: true, heatStack: true, finalizers: [ADD_ON_FINALIZER] };
  const common = { namespace: NAMESPACE, apiLoadBalancer: true };
  const [shop, neighbour] = await Promise.all([
    buildCluster(kube, project, {
      ...common,
      name: 'shop',
      controlPlaneKind: 'KubeadmControlPlane',
      controlPlane: { volumes: true },
      workers: [worker, worker],
      bastion: true,
    }),
    buildCluster(kube, project, { ...common, name: 'shop-2', workers: 1 }),
  ]);

  const cloudClusterName = 'kubernetes';
  const [ours, theirs] = await Promise.all([
    addServiceLoadBalancer(shop, { cloudClusterName, securityGroup: true }),
    addServiceLoadBalancer(neighbour, { cloudClusterName }),
    addPodRoutes(shop),
  ]);
  return { shop, extras: ours.all, neighbour: [neighbour, theirs.all] };
}
