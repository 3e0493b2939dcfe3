import { CloudError } from '../../clients/openstack/errors.js';
import type { CloudResource } from '../../model/cloud/resources.js';
import { CLOUD_KINDS } from '../../model/ownership/judge.js';
import { LIMITS } from '../../model/settings/limits.js';
import { isForCluster } from '../../model/teardown/scope.js';
import type { Kind } from '../../model/teardown/steps.js';
import { byCommand, WaitError, type Wait } from '../../model/teardown/waits.js';
import { compact } from '../../model/util/collections.js';
import { count } from '../../model/util/text.js';
import { hasNothingToList, listAndJudge } from '../cloud/listing.js';
import { waiting, type Step, type StepContext } from '../context.js';

/** Deleting the machines erases no evidence about these. So if their service fails, we can go on. */
const CAN_WAIT: Kind[] = [
  'load-balancer',
  'listener',
  'pool',
  'stack',
  'share',
  'share-snapshot',
  'backup',
  'barbican-secret',
  'dns-record',
];

/** Lists every kind that it can. What failed is returned, and not thrown. */
export async function listAllKinds(
  context: StepContext,
): Promise<{ listed: CloudResource[]; failure?: Error }> {
  try {
    return { listed: await listAndJudge(context, CLOUD_KINDS) };
  } catch (error) {
    const serviceIsMissing = error instanceof WaitError && error.wait.cause === 'service-missing';
    if (!(error instanceof CloudError || serviceIsMissing)) throw error;
    const kinds = CLOUD_KINDS.filter((kind) => !CAN_WAIT.includes(kind));
    return { listed: await listAndJudge(context, kinds), failure: error };
  }
}

function tooManyMachines(cluster: string, machines: number): Wait {
  const reason = `the cluster has ${machines} machines, and the limit is ${LIMITS.machines}`;
  const remedies = [
    byCommand('Leave it to Cluster API and CAPO. Run:', 'capo-teardown', 'cancel', cluster),
    byCommand('And then:', 'capo-teardown', 'unguard', cluster),
  ];
  return { cause: 'limit', ends: 'never', kind: 'Cluster', id: cluster, reason, remedies };
}

export const takeInventory: Step = async (context) => {
  const { draft } = context;
  const { machines, infrastructure } = draft.inventory;
  if (machines.length > LIMITS.machines)
    return waiting([tooManyMachines(draft.record.cluster, machines.length)]);

  const { listed } = await listAllKinds(context);
  const found = listed.filter(({ kind, id }) => draft.finding(id)?.kind === kind);
  const notes = compact([
    machines.length === 0 &&
      'No machine was left when the teardown began, so their IDs and addresses are unknown.',
    !infrastructure &&
      'The OpenStackCluster was gone when the teardown began, so its spec is unknown.',
    found.length === 0 &&
      !hasNothingToList(context) &&
      `Nothing of the cluster was found in project ${draft.record.project ?? ''}.`,
  ]);
  if (isForCluster(draft.record)) draft.note(...notes);
  const note = `${count(machines.length, 'machine')}, ${count(found.length, 'cloud resource')}`;
  return { state: 'done', note };
};
