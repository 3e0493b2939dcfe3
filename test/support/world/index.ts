import type { Kube } from '../kube.js';
import { buildClusterCloud } from './cluster-cloud.js';
import { buildClusterObjects } from './cluster-objects.js';
import type { ClusterOptions } from './options.js';
import type { Project } from './project.js';

export * from './additions.js';
export * from './admin.js';
export * from './controllers.js';
export * from './identities.js';
export * from './operations.js';
export { buildMachineStack, createdByCapo, resourcesOf } from './cluster-cloud.js';
export { heatStackFor, ownedBy, writeSecret } from './cluster-objects.js';
export type { ClusterOptions, MachineOptions } from './options.js';
export { Project, type Network } from './project.js';
export { Resource } from './resources.js';

export type TestCluster = Awaited<ReturnType<typeof buildCluster>>;

/** A cluster as the stock controllers would have made it, in the cloud and in Kubernetes. */
export async function buildCluster(kube: Kube, project: Project, options: ClusterOptions) {
  const { namespace, name } = options;
  const cloud = await buildClusterCloud(project, options);
  const objects = await buildClusterObjects(kube, project, cloud, options);
  return {
    kube,
    project,
    namespace,
    name,
    /** As the command line takes it. */
    path: `${namespace}/${name}`,
    uid: objects.cluster.metadata.uid as string,
    ...cloud,
    ...objects,
    /** `kubectl delete cluster`, without the wait. */
    delete: () => kube.delete(objects.cluster),
  };
}
