import { CloudError } from '../../clients/openstack/errors.js';
import { Obstructed } from '../../model/errors.js';
import { LIMITS } from '../../model/limits.js';
import { shell, type Obstacle } from '../../model/obstacles.js';
import { CLOUD_KINDS } from '../../model/ownership/judge.js';
import { addNotes } from '../../model/progress.js';
import type { CloudResource, Kind } from '../../model/resources.js';
import { count } from '../../model/text.js';
import type { Pass } from '../pass.js';

/** No link of theirs vanishes with a machine, so a failure of their service can wait for its own step. */
const CAN_WAIT: Kind[] = ['load-balancer', 'stack', 'share', 'backup'];

/** Lists everything that it can. What failed is returned, and not thrown. */
export async function surveyAll(pass: Pass): Promise<{ listed: CloudResource[]; failure?: Error }> {
  try {
    return { listed: await pass.cloud.survey(CLOUD_KINDS) };
  } catch (error) {
    const fromCloud =
      error instanceof CloudError ||
      (error instanceof Obstructed && error.obstacle.cause === 'service-missing');
    if (!fromCloud) throw error;
    return {
      listed: await pass.cloud.survey(CLOUD_KINDS.filter((kind) => !CAN_WAIT.includes(kind))),
      failure: error,
    };
  }
}

export async function takeInventory(pass: Pass): Promise<Obstacle[]> {
  const { machines, infrastructure } = pass.subject;
  if (machines.length > LIMITS.machines) {
    const reason = `the cluster has ${machines.length} machines, and the limit is ${LIMITS.machines}`;
    const remedy = `Leave it to the stock controllers: ${shell('capo-teardown', 'cancel', pass.record.cluster)}, then ${shell('capo-teardown', 'unguard', pass.record.cluster)}`;
    return [
      { cause: 'limit', ends: 'never', kind: 'Cluster', id: pass.record.cluster, reason, remedy },
    ];
  }

  const { listed } = await surveyAll(pass);
  const found = listed.filter(({ kind, id }) => pass.finding(id)?.kind === kind);
  const notes: string[] = [];
  if (pass.record.scope === 'cluster') {
    if (machines.length === 0)
      notes.push(
        'No machine was left when the teardown began, so their IDs and addresses are unknown.',
      );
    if (!infrastructure)
      notes.push('The OpenStackCluster was gone when the teardown began, so its spec is unknown.');
    if (found.length === 0 && !pass.cloud.isUnknown)
      notes.push(`Nothing of the cluster was found in project ${pass.record.project ?? ''}.`);
  }
  await pass.ledger.update((draft) => addNotes(draft, ...notes));
  pass.note = `${count(machines.length, 'machine')}, ${count(found.length, 'cloud resource')}`;
  return [];
}
