import { CloudError } from '../../clients/openstack/errors.js';
import { ofKind } from '../../model/cloud/resources.js';
import { recordedIdsOf } from '../../model/teardown/inventory.js';
import { updateParallel } from '../../model/teardown/parallel.js';
import { stopAskingWorkload } from '../../model/teardown/progress.js';
import type { Finding } from '../../model/teardown/record.js';
import { kindsRemovedBy } from '../../model/teardown/steps.js';
import { WaitError } from '../../model/teardown/waits.js';
import { listAndJudge } from '../cloud/listing.js';
import { skipped, waiting, type Step, type StepContext, type StepWait } from '../context.js';
import { deleteObjects } from '../deletion/objects.js';
import { deleteResources } from '../deletion/resources.js';
import { askWorkloadAgain } from '../workload.js';
import { sharedNetworkWaits } from './machines.js';

/** Hours may have passed at a hook, in which somebody locked a server. */
async function confirmParallel(context: StepContext): Promise<boolean> {
  const { draft, objects } = context;
  if (draft.record.parallel) {
    await listAndJudge(context, ['server']);
    draft.update((record) => updateParallel(record, objects));
  }
  return draft.record.parallel === true;
}

async function deleteBalancer(context: StepContext, balancerId: string): Promise<StepWait[]> {
  const listed = await listAndJudge(context, kindsRemovedBy('load-balancers'));
  const balancer = ofKind(listed, 'load-balancer').find(({ id }) => id === balancerId);
  const isOfApi = ({ id, attachedTo }: Finding): boolean =>
    id === balancerId || attachedTo === balancer?.vipPortId;
  return balancer ? deleteResources(context, listed, isOfApi) : [];
}

/** Sends the deletes once, and waits for nothing. `load-balancers` deals with whatever goes wrong. */
export const startRemovingApiLoadBalancer: Step = async (context) => {
  if (!(await confirmParallel(context))) return skipped('the machines go first, in order');
  const [balancerId] = recordedIdsOf(context.draft.inventory, 'load-balancer');
  if (!balancerId) return skipped('the cluster has none');
  if ((await sharedNetworkWaits(context)).length > 0) return skipped('its network is shared');

  await askWorkloadAgain(context);
  // Once the OpenStackCluster is deleted, CAPO rebuilds nothing.
  const deletes = await deleteObjects(context, [context.objects.infrastructure]);
  if (deletes.length > 0) return waiting(deletes);
  const waits = await deleteBalancer(context, balancerId).catch((error: unknown) => {
    if (error instanceof CloudError || error instanceof WaitError) return [];
    throw error;
  });
  const unsent = waits.filter(({ wants }) => wants);
  if (unsent.length > 0) return waiting(unsent);
  // Until the cloud has accepted the load balancer's own delete, its VIP still leads to the API.
  if (!waits.some(({ id, changedIn }) => id === balancerId && changedIn))
    return skipped('it is gone, or cannot be deleted now');
  context.draft.update((record) => {
    // `workers` may have seen a new hook meanwhile, and then the control plane lives on.
    if (record.parallel) stopAskingWorkload(record);
  });
  return { state: 'done' };
};
