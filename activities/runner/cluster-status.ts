// Keeps the Event and the annotations on the Cluster up to date while the steps run.
import { ignoreKubeError } from '../../clients/kubernetes/errors.js';
import { showOnCluster } from '../../records/tenant-reports.js';
import type { ClusterObjects } from '../../model/kube/objects.js';
import type { StepName } from '../../model/teardown/steps.js';
import type { StepOutcome } from '../../model/teardown/workflow.js';
import type { Round } from './open-context.js';

export async function showProgress(
  { env, store: { record } }: Round,
  objects: ClusterObjects,
  name: StepName,
  outcome: StepOutcome,
): Promise<void> {
  const object = record.machine ? objects.machines[0] : objects.cluster;
  // Of steps that run side by side only the first speaks, or they would take turns.
  const speaks = record.steps.find(({ state }) => state === 'running')?.name === name;
  const isNews = record.state !== 'running' || (outcome.state === 'waiting' && speaks);
  // The teardown can do without the Event and the annotation.
  if (object && isNews) await showOnCluster(env.kube, object, record).catch(ignoreKubeError);
}
