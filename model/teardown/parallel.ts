// Cluster API removes the workers, then the control plane, then the API load balancer. The cloud
// needs no such order. It only matters to somebody who may still use the workload cluster's API.
import { hasOnlyStockFinalizers } from '../kube/finalizers.js';
import { membersOf, type ClusterObjects, type KubeObject } from '../kube/objects.js';
import { askWorkloadOnceMore, isFinished, stepOf } from './progress.js';
import type { TeardownRecord } from './record.js';
import { isForCluster } from './scope.js';

/** Other providers may need the API for their hooks, or run it where we cannot see it. */
const mayLoseItsApi = ({ kind }: KubeObject): boolean => kind === 'KubeadmControlPlane';

/** Whether the workers, the control plane and the API load balancer may all go at once. */
export function mayRunInParallel(record: TeardownRecord, objects: ClusterObjects): boolean {
  const { controlPlane, workerOwners } = objects;
  const servers = record.resources.filter(({ kind, claim }) => kind === 'server' && claim?.machine);
  return (
    isForCluster(record) &&
    (!controlPlane || mayLoseItsApi(controlPlane)) &&
    // A hook or a finalizer of a third party may stand for a backup that is still running.
    membersOf({ ...objects, infrastructure: undefined }).every(hasOnlyStockFinalizers) &&
    // We cannot tell what another provider's machines wait for.
    workerOwners.every(({ kind }) => kind !== 'MachinePool') &&
    record.inventory.machines.every(({ provider }) => provider !== 'other') &&
    // A person will have to look at such a server, and may then want to save the cluster.
    servers.every(({ verdict, locked }) => verdict === 'owned' && !locked)
  );
}

/** It is decided until `hooks` has finished. After that, it can only be taken back. */
export function updateParallel(draft: TeardownRecord, objects: ClusterObjects): void {
  const wasParallel = draft.parallel;
  const isOpen = wasParallel ?? !isFinished(stepOf(draft, 'hooks'));
  draft.parallel = (isOpen && mayRunInParallel(draft, objects)) || undefined;
  // It may be reachable without its load balancer.
  if (wasParallel && !draft.parallel) askWorkloadOnceMore(draft);
}
