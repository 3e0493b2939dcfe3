// What `kubectl describe cluster` shows: an Event and an annotation.
import { publishStatus, type EventText } from '../../clients/kubernetes/events.js';
import type { ClusterObjects } from '../../model/kube/objects.js';
import { isPaused } from '../../model/teardown/intent.js';
import type { TeardownRecord } from '../../model/teardown/record.js';
import { STEPS, type StepName } from '../../model/teardown/steps.js';
import type { StepOutcome } from '../../model/teardown/workflow.js';
import type { Round } from './open-context.js';

function eventFor(
  record: TeardownRecord,
  name: StepName,
  outcome: StepOutcome,
): EventText | undefined {
  if (outcome.state === 'over') {
    const { state, summary } = outcome.result;
    const type = state === 'clean' ? 'Normal' : 'Warning';
    return { type, reason: 'TeardownFinished', note: `${state}: ${summary}` };
  }
  const [blocker] = record.blockers;
  if (blocker) {
    // With its request ID, every retry would be a new Event.
    const reason = blocker.reason.replace(/ \(req-[\w-]+\)/g, '');
    const note = `${record.state} at ${blocker.step}: ${reason}. ${blocker.remedy}`;
    return { type: 'Warning', reason: 'TeardownBlocked', note };
  }
  const firstRunning = record.steps.find(({ state }) => state === 'running');
  return outcome.state === 'waiting' && firstRunning?.name === name
    ? { type: 'Normal', reason: 'TeardownRunning', note: `running: ${STEPS[name].title}` }
    : undefined;
}

export async function showOnCluster(
  { env, store: { record } }: Round,
  objects: ClusterObjects,
  name: StepName,
  outcome: StepOutcome,
): Promise<void> {
  const object = record.machine ? objects.machines[0] : objects.cluster;
  const event = eventFor(record, name, outcome);
  // `clusterctl move` would carry our annotation to the other management cluster.
  if (object && event && !record.handsOff && !isPaused(objects))
    await publishStatus(env.kube, object, event);
}
