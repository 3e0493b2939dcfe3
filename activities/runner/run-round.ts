// One round of a step: read the cluster's objects, call the step, and record its result.
import { ApplicationFailure } from '@temporalio/activity';
import { hasStatus } from '../../clients/kubernetes/errors.js';
import { removeWorkloadHook } from '../../clients/kubernetes/workload-hook.js';
import type { ClusterObjects } from '../../model/kube/objects.js';
import { intentOf } from '../../model/teardown/intent.js';
import {
  isFinished,
  mayStart,
  outcomeOf,
  resultOf,
  stepOf,
  stopForGood,
} from '../../model/teardown/progress.js';
import type { TeardownRecord } from '../../model/teardown/record.js';
import type { StepName } from '../../model/teardown/steps.js';
import { isBlocked, isFinal, type StepOutcome } from '../../model/teardown/workflow.js';
import { RecordChanged } from '../record-store.js';
import type { StepResult } from '../step-context.js';
import { STEP_FUNCTIONS } from '../steps/index.js';
import { askWorkloadOnce } from '../workload.js';
import { showProgress } from './cluster-status.js';
import { waitFromError } from './errors.js';
import { openContext, readObjects, type OpenContext, type Round } from './open-context.js';
import { pollCloud, waitsOnlyForCloud, type FreshRound } from './poll-cloud.js';
import { awaitApproval } from './protection.js';
import { recordResult, type Conclusion } from './record-result.js';

export interface RoundResult extends Conclusion {
  cleared?: string[];
  /** Set if the next round need only poll the cloud. */
  reusable?: FreshRound;
}

/** The record may show that the step has finished, or must not run now, whatever Temporal asked for. */
function outcomeOnRecord(record: TeardownRecord, name: StepName): StepOutcome | undefined {
  if (isFinal(record.state)) return { state: 'over', result: resultOf(record, record.state) };
  const step = stepOf(record, name);
  if (!step) {
    const message = `The teardown of ${record.cluster} has no step ${name}.`;
    throw ApplicationFailure.nonRetryable(message, 'Refused');
  }
  if (isFinished(step)) return outcomeOf(record, step);
  return mayStart(record, name) ? undefined : { state: 'again' };
}

/** Returns a context only if the deletion is still meant. Otherwise it returns the step's result. */
async function prepare(
  round: Round,
  objects: ClusterObjects,
  name: StepName,
): Promise<OpenContext | StepResult> {
  const { store } = round;
  const intent = intentOf(store.record, objects);
  if (intent.act === 'stop') {
    await store.update((draft) => stopForGood(draft, intent.reason));
    return { state: 'skipped' };
  }
  const paused = (intent.act === 'pause' && objects.cluster !== undefined) || undefined;
  if (paused !== store.record.clusterPaused)
    await store.update((draft) => void (draft.clusterPaused = paused));

  const context = await openContext(round, objects);
  // What the objects said may have made earlier steps pending again.
  if (!mayStart(store.record, name)) return { state: 'skipped' };
  if (intent.act === 'pause') return { state: 'waiting', waits: [intent.wait] };
  // This is not inside `inventory`, since an old record may have passed that step without asking.
  await askWorkloadOnce(context);
  await removeWorkloadHook(context.kube, objects.machines);
  // The inventory deletes nothing, and its IDs are lost if Cluster API goes on without us.
  const approval = name !== 'inventory' && (await awaitApproval(context));
  return approval ? { state: 'waiting', waits: [approval] } : context;
}

function resultOfError({ env }: Round, error: unknown): StepResult {
  if (error instanceof RecordChanged || env.signal.aborted) throw error;
  return { state: 'waiting', waits: [waitFromError(error, env.log)] };
}

async function conclude(
  round: Round,
  name: StepName,
  result: StepResult,
  { objects, context }: { objects?: ClusterObjects; context?: OpenContext },
): Promise<RoundResult> {
  const outcome = outcomeOnRecord(round.store.record, name);
  const conclusion = outcome
    ? { outcome }
    : await recordResult(round, name, result, objects?.cluster !== undefined);

  return {
    ...conclusion,
    cleared: result.state === 'waiting' ? result.cleared : [],
    reusable: context && waitsOnlyForCloud(name, result) ? { round, context } : undefined,
  };
}

export async function runRound(round: Round, name: StepName): Promise<RoundResult> {
  const { record } = round.store;
  const known = outcomeOnRecord(record, name);
  if (known) return { outcome: known };

  let objects: ClusterObjects | undefined;
  let context: OpenContext | undefined;
  let result: StepResult;
  try {
    objects = await readObjects(round);
    const prepared = await prepare(round, objects, name);
    if ('state' in prepared) result = prepared;
    else result = await STEP_FUNCTIONS[name]((context = prepared));
  } catch (error) {
    const namespaceIsGone =
      name === 'release' && record.removingLastGuard && !objects && hasStatus(error, 403);
    result = namespaceIsGone ? { state: 'done' } : resultOfError(round, error);
  }
  const concluded = await conclude(round, name, result, { objects, context });
  if (objects) await showProgress(round, objects, name, concluded.outcome);
  return concluded;
}

/** A round that only polls the cloud. Undefined if that was not enough. */
export async function repeatRound(
  last: FreshRound,
  name: StepName,
  cleared: ReadonlySet<string>,
): Promise<RoundResult | undefined> {
  const { round, context } = last;
  const result = await pollCloud(last, name, cleared).catch((error: unknown) =>
    resultOfError(round, error),
  );
  if (!result) return undefined;
  const { objects } = context;
  const concluded = await conclude(round, name, result, { objects, context });
  // Our copy of the Cluster lacks what we have written since, so each poll would say it again.
  if (isBlocked(concluded.outcome)) await showProgress(round, objects, name, concluded.outcome);
  return concluded;
}
