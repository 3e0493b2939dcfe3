import { CloudError } from '../../clients/openstack/errors.js';
import { ofKind } from '../../model/cloud/resources.js';
import { recordedIdsOf } from '../../model/teardown/inventory.js';
import { kindsRemovedBy } from '../../model/teardown/steps.js';
import { WaitError } from '../../model/teardown/waits.js';
import { deleteObjects } from '../deletion/objects.js';
import { deleteResources } from '../deletion/resources.js';
import { skipped, type Step } from '../step-context.js';
import { askWorkloadAgain, stopAskingWorkload } from '../workload.js';
import { sharedNetworkWaits } from './machines.js';

/** Sends the deletes once, and waits for nothing. `load-balancers` deals with whatever goes wrong. */
export const startRemovingApiLoadBalancer: Step = async (context) => {
  const { store, cloud } = context;
  if (!store.record.parallel) return skipped('the machines go first, in order');
  const [balancerId] = recordedIdsOf(store.inventory, 'load-balancer');
  if (!balancerId) return skipped('the cluster has none');
  if ((await sharedNetworkWaits(context)).length > 0) return skipped('its network is shared');

  // Once the OpenStackCluster is deleted, CAPO rebuilds nothing.
  await deleteObjects(context, [context.objects.infrastructure]);
  try {
    const listed = await cloud.list(kindsRemovedBy('load-balancers'));
    const balancer = ofKind(listed, 'load-balancer').find(({ id }) => id === balancerId);
    if (!balancer) return skipped('it is already gone');

    await askWorkloadAgain(context, { isLast: false });
    const waits = await deleteResources(
      context,
      listed,
      ({ id, attachedTo }) => id === balancerId || attachedTo === balancer.vipPortId,
    );
    if (!waits.some(({ changedIn }) => changedIn)) return skipped('it cannot be deleted now');
  } catch (error) {
    if (!(error instanceof CloudError || error instanceof WaitError)) throw error;
    return skipped('it cannot be deleted now');
  }
  await stopAskingWorkload(context);
  return { state: 'done' };
};
