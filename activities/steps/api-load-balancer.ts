import { CloudError } from '../../clients/openstack/errors.js';
import { ofKind } from '../../model/cloud/resources.js';
import { recordedIdsOf } from '../../model/teardown/inventory.js';
import { updateParallel } from '../../model/teardown/parallel.js';
import { stepOf } from '../../model/teardown/progress.js';
import type { Finding } from '../../model/teardown/record.js';
import { kindsRemovedBy } from '../../model/teardown/steps.js';
import { WaitError } from '../../model/teardown/waits.js';
import { ageOf } from '../../model/util/time.js';
import { deleteObjects } from '../deletion/objects.js';
import { deleteResources } from '../deletion/resources.js';
import { skipped, type Step, type StepContext } from '../step-context.js';
import { askWorkloadAgain, stopAskingWorkload } from '../workload.js';
import { sharedNetworkWaits } from './machines.js';

const INVENTORY_IS_OLD_MS = 1000;

/** Hours may have passed at a hook, in which somebody locked a server. */
async function confirmParallel({ store, cloud, objects }: StepContext): Promise<boolean> {
  const inventoryAge = ageOf(stepOf(store.record, 'inventory')?.finishedAt);
  if (store.record.parallel && inventoryAge > INVENTORY_IS_OLD_MS) {
    await cloud.list(['server']);
    await store.update((draft) => updateParallel(draft, objects));
  }
  return store.record.parallel ?? false;
}

/** True if the cloud has accepted the load balancer's own delete. Until then, its VIP still leads to the API. */
async function sendDeletes(context: StepContext, balancerId: string): Promise<boolean> {
  const listed = await context.cloud.list(kindsRemovedBy('load-balancers'));
  const balancer = ofKind(listed, 'load-balancer').find(({ id }) => id === balancerId);
  if (!balancer) return false;
  const isOfApi = ({ id, attachedTo }: Finding): boolean =>
    id === balancerId || attachedTo === balancer.vipPortId;
  const waits = await deleteResources(context, listed, isOfApi);
  return waits.some(({ id, changedIn }) => id === balancerId && changedIn);
}

/** Sends the deletes once, and waits for nothing. `load-balancers` deals with whatever goes wrong. */
export const startRemovingApiLoadBalancer: Step = async (context) => {
  if (!(await confirmParallel(context))) return skipped('the machines go first, in order');
  const [balancerId] = recordedIdsOf(context.store.inventory, 'load-balancer');
  if (!balancerId) return skipped('the cluster has none');
  if ((await sharedNetworkWaits(context)).length > 0) return skipped('its network is shared');

  // Once the OpenStackCluster is deleted, CAPO rebuilds nothing.
  await deleteObjects(context, [context.objects.infrastructure]);
  await askWorkloadAgain(context, { isLast: false });
  const accepted = await sendDeletes(context, balancerId).catch((error: unknown) => {
    if (!(error instanceof CloudError || error instanceof WaitError)) throw error;
  });
  if (!accepted) return skipped('it is gone, or cannot be deleted now');
  await stopAskingWorkload(context);
  return { state: 'done' };
};
