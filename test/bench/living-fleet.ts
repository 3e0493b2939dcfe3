import { range } from 'es-toolkit/math';
import { eventually } from '../support/eventually.js';
import { ref } from '../support/kube.js';
import { buildCluster, type Project } from '../support/world/index.js';
import type { Bed } from './bed.js';
import { copyInEtcd, numbered, originalIn } from './etcd.js';

const NAME = 'living';

/** Each is a month old, and has its own namespace, Secret, machine and cloud IDs. Returns the Clusters. */
export async function addLivingFleet(bed: Bed, project: Project, amount: number) {
  const options = { namespace: numbered(NAME, 0), name: NAME, apiLoadBalancer: true };
  const { objects, secret } = await buildCluster(bed.kube, project, options);
  await copyInEtcd(bed, await originalIn(bed, NAME), amount, () => 30);
  const clusters = range(amount).map((index) => ref('Cluster', numbered(NAME, index), NAME));
  // The API server refuses a listing until its cache has caught up with etcd.
  for (const kind of new Set([...objects, secret].map((it) => it.kind))) {
    const nothing = `${bed.kube.collection(kind)}?labelSelector=no-such-label`;
    await eventually(`the last ${kind}`, () =>
      bed.kube.request('GET', nothing, undefined, [429, 504]),
    );
  }
  return clusters;
}
