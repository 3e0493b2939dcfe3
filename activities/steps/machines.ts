import { partition } from 'es-toolkit/array';
import { isControlPlane } from '../../model/kube/machines.js';
import {
  INFRASTRUCTURE_FINALIZER,
  KEPT_BY_FLUX,
  MANAGED_BY_ANNOTATION,
} from '../../model/kube/names.js';
import { finalizersOf, isAnnotated, kubectlArgs } from '../../model/kube/objects.js';
import type { Neighbour } from '../../model/ownership/neighbours.js';
import { stopAskingWorkload } from '../../model/teardown/progress.js';
import { byCommand, type Wait } from '../../model/teardown/waits.js';
import { refOf } from '../../model/teardown/workflow.js';
import { removeMachines } from '../deletion/machine-objects.js';
import { waiting, type Step, type StepContext } from '../context.js';
import { askWorkloadAgain } from '../workload.js';

export const removeWorkers: Step = (context) => {
  const { workerOwners } = context.objects;
  return removeMachines(
    context,
    'worker',
    ...partition(workerOwners, ({ kind }) => kind === 'MachineDeployment'),
  );
};

export const removeControlPlane: Step = async (context) => {
  // A hosted control plane has no machines. Its API may answer until its object has gone.
  if (!context.draft.inventory.machines.some(isControlPlane)) await askWorkloadAgain(context);
  const result = await removeMachines(context, 'control-plane', [context.objects.controlPlane]);
  if (result.state === 'done') context.draft.update(stopAskingWorkload);
  return result;
};

export const removeBastion: Step = async (context) => {
  const waits = await sharedNetworkWaits(context);
  if (waits.length > 0) return waiting(waits);
  // Once the OpenStackCluster is deleted, CAPO rebuilds nothing.
  return removeMachines(context, 'bastion', [context.objects.infrastructure]);
};

/** When its OpenStackCluster is deleted, CAPO deletes the network even if another cluster uses it. */
export async function sharedNetworkWaits(context: StepContext): Promise<Wait[]> {
  const { infrastructure } = context.objects;
  if (!infrastructure) return [];
  const { recorded, infrastructure: spec } = context.draft.inventory;
  const capoWillDelete =
    spec?.managedNetwork &&
    !isAnnotated(infrastructure, MANAGED_BY_ANNOTATION) &&
    finalizersOf(infrastructure).includes(INFRASTRUCTURE_FINALIZER);
  const madeByCapo = recorded.filter(
    ({ kind, slot }) => slot && (kind === 'network' || (kind === 'router' && spec?.managedRouter)),
  );
  const neighbours = await context.neighbours(false);

  function whatIsShared(other: Neighbour): string | undefined {
    if (other.inventory.infrastructure?.uid === infrastructure?.metadata.uid)
      return 'has the same OpenStackCluster';
    const uses = madeByCapo.some(({ id, slot = '' }) => neighbours.refers(other, id, slot));
    return capoWillDelete && uses
      ? "uses this cluster's network, which CAPO would delete"
      : undefined;
  }

  const text = 'Delete that cluster too. Or keep the network, by telling CAPO not to manage it:';
  const annotate = [
    'annotate',
    ...kubectlArgs(infrastructure),
    KEPT_BY_FLUX,
    `${MANAGED_BY_ANNOTATION}=operator`,
  ];
  const remedies = [byCommand(text, 'kubectl', ...annotate)];
  return neighbours.all.flatMap((other): Wait[] => {
    const shared = other.living && whatIsShared(other);
    if (!shared) return [];
    const id = refOf(other.inventory);
    const reason = `the living cluster ${id} ${shared}`;
    return [{ cause: 'shared-network', ends: 'never', kind: 'Cluster', id, reason, remedies }];
  });
}
