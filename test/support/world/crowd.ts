import pLimit from 'p-limit';
import type { Kube } from '../kube.js';
import { buildClusterCloud } from './cluster-cloud.js';
import { buildClusterObjects } from './cluster-objects.js';
import type { Project } from './project.js';

/** Living clusters that only exist as objects. They all stand for one set of cloud resources. */
export async function addCrowd(kube: Kube, project: Project, amount: number, prefix = 'crowd') {
  const shape = { name: 'living', apiLoadBalancer: true };
  const resources = await buildClusterCloud(project, { namespace: prefix, ...shape });
  return pLimit(16).map(Array.from({ length: amount }), async (_, index) => {
    const options = { namespace: `${prefix}-${index}`, ...shape };
    return (await buildClusterObjects(kube, project, resources, options)).cluster;
  });
}
