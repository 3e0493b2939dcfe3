// What people and their tools do to a cluster's objects.
import type { Kube, KubeObject } from '../kube.js';
import type { TestCluster } from './index.js';

const HOOK = 'pre-terminate.delete.hook.machine.cluster.x-k8s.io/backup';

/** Holds a teardown just before the control plane's server goes, until `release` is called. */
export async function holdMachine({ kube, object }: TestCluster, { name }: { name: string }) {
  const machine = object('Machine', name);
  await annotate(kube, machine, { [HOOK]: 'backup-controller' });
  return { hook: HOOK, release: () => annotate(kube, machine, { [HOOK]: null }) };
}

export const holdControlPlane = (cluster: TestCluster) =>
  holdMachine(cluster, cluster.controlPlane);

export function annotate(kube: Kube, object: KubeObject, annotations: object) {
  return kube.patch(object, { metadata: { annotations } });
}

/** Takes every object away by force, children first, and leaves the cloud as it is. */
export async function stripObjects({ kube, objects }: TestCluster) {
  for (const object of objects.toReversed()) {
    await kube.delete(object);
    await kube.removeFinalizers(object);
  }
}

/** What `clusterctl move` does to the source, once the copies exist on the target. */
export async function moveAway({ kube, cluster, objects, secret }: TestCluster) {
  await kube.patch(cluster, { spec: { paused: true } });
  const annotations = { 'clusterctl.cluster.x-k8s.io/delete-for-move': '' };
  for (const object of [secret, ...objects.toReversed()]) {
    await kube.patch(object, { metadata: { annotations: null } });
    await kube.patch(object, { metadata: { annotations } });
    await kube.delete(object);
    await kube.removeFinalizers(object);
  }
}
