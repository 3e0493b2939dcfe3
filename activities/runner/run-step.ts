// Binds a step to Temporal: one activity calls the step again and again while it waits.
import { ApplicationFailure, Context } from '@temporalio/activity';
import { hasStatus, ignoreKubeError } from '../../clients/kubernetes/errors.js';
import { removeWorkloadHook } from '../../clients/kubernetes/workload-hook.js';
import { describe } from '../../model/cloud/resources.js';
import type { ClusterObjects } from '../../model/kube/objects.js';
import type { Blocker } from '../../model/teardown/blockers.js';
import { intentOf } from '../../model/teardown/intent.js';
import { wasPaused } from '../../model/teardown/paused-objects.js';
import {
  isFinished,
  mayStart,
  resultOf,
  stepOf,
  stopForGood,
} from '../../model/teardown/progress.js';
import { isHeldByStart, type TeardownRecord } from '../../model/teardown/record.js';
import { stepFor } from '../../model/teardown/scope.js';
import { STEPS, type StepName } from '../../model/teardown/steps.js';
import { isFinal, refOf, type StepOutcome, type Target } from '../../model/teardown/workflow.js';
import { environmentOf, type Dependencies } from '../dependencies.js';
import { ConfigMapRecordStore, RecordChanged } from '../record-store.js';
import type { StepResult } from '../step-context.js';
import { STEP_FUNCTIONS } from '../steps/index.js';
import { askWorkloadOnce } from '../workload.js';
import { recordFor } from './admission.js';
import { showProgress } from './cluster-status.js';
import { waitFromError } from './errors.js';
import { openContext, readObjects, type Round } from './open-context.js';
import { awaitApproval } from './protection.js';
import { recordResult, type Conclusion } from './record-result.js';

/** After this long the activity returns, so that the workflow can show what it waits for. */
const POLL_FOR_MS = 45_000;
const HEARTBEAT_MS = 2000;
const FIRST_PAUSE_MS = 30;
const MAX_PAUSE_MS = 1000;
const MAX_NAMES = 25;
const START_IS_RUNNING: StepOutcome = { state: 'waiting', problems: [], retryInMs: 10_000 };

/** Controllers are faster than clouds, and reading their objects costs the cloud nothing. */
function longerPause(pause: number, waits: Blocker[]): number {
  const growth = waits.every(({ cause }) => cause === 'finalizer') ? 1.5 : 3;
  return Math.min(pause * growth, MAX_PAUSE_MS);
}

/** The record may show that the step has finished, or must not run now, whatever Temporal asked for. */
function outcomeOnRecord(record: TeardownRecord, name: StepName): StepOutcome | undefined {
  if (isFinal(record.state)) return { state: 'over', result: resultOf(record, record.state) };
  const step = stepOf(record, name);
  if (!step) {
    const message = `The teardown of ${record.cluster} has no step ${name}.`;
    throw ApplicationFailure.nonRetryable(message, 'Refused');
  }
  if (isFinished(step))
    return { state: step.state === 'done' ? 'done' : 'skipped', note: step.note };
  return mayStart(record, name) ? undefined : { state: 'again' };
}

/** Calls the step only if the deletion is still meant. */
async function callStep(
  round: Round,
  objects: ClusterObjects,
  name: StepName,
): Promise<StepResult> {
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
  // This is not inside `inventory`, since release 0.1.0 finished that step without asking.
  await askWorkloadOnce(context);
  await removeWorkloadHook(context.kube, objects.machines);
  // The inventory deletes nothing, and its IDs are lost if Cluster API goes on without us.
  const approval = name !== 'inventory' && (await awaitApproval(context));
  return approval ? { state: 'waiting', waits: [approval] } : STEP_FUNCTIONS[name](context);
}

async function runRound(
  round: Round,
  name: StepName,
): Promise<Conclusion & { cleared?: string[] }> {
  const { env, store } = round;
  const known = outcomeOnRecord(store.record, name);
  if (known) return { outcome: known };

  let objects: ClusterObjects | undefined;
  let result: StepResult;
  try {
    objects = await readObjects(round);
    result = await callStep(round, objects, name);
  } catch (error) {
    if (error instanceof RecordChanged || env.signal.aborted) throw error;
    const namespaceIsGone =
      name === 'release' && store.record.removingLastGuard && !objects && hasStatus(error, 403);
    result = namespaceIsGone
      ? { state: 'done' }
      : { state: 'waiting', waits: [waitFromError(error, env.log)] };
  }
  const outcome = outcomeOnRecord(store.record, name);
  const conclusion = outcome
    ? { outcome }
    : await recordResult(round, name, result, objects?.cluster !== undefined);
  // The teardown can do without the Event and the annotation.
  if (objects) await showProgress(round, objects, name, conclusion.outcome).catch(ignoreKubeError);
  return { ...conclusion, cleared: result.state === 'waiting' ? result.cleared : [] };
}

/** For the Temporal UI: what this activity saw go. */
function removedSince(start: number, record: TeardownRecord, name: StepName): string[] | undefined {
  const names = record.resources
    .filter((each) => Date.parse(each.deletedAt ?? '') >= start && stepFor(each, record) === name)
    .map(describe);
  if (names.length <= MAX_NAMES) return names.length > 0 ? names : undefined;
  return [...names.slice(0, MAX_NAMES), `and ${names.length - MAX_NAMES} more`];
}

/** Returns when the step has finished, is blocked, or has waited for `POLL_FOR_MS`. */
export async function runStep(
  dependencies: Dependencies,
  name: StepName,
  target: Target,
): Promise<StepOutcome> {
  const activity = Context.current();
  const workflow = activity.info.workflowExecution?.workflowId;
  const log = dependencies.log.child({ cluster: refOf(target), workflow, step: name });
  const heartbeat = setInterval(() => activity.heartbeat(), HEARTBEAT_MS);
  const firstStartedAt = Date.now();
  let cleared = new Set<string>();
  try {
    for (let pause = FIRST_PAUSE_MS; ;) {
      const began = Date.now();
      const env = environmentOf({ ...dependencies, log }, activity.cancellationSignal);
      const { records, stored } = await recordFor(env, target);
      if (isHeldByStart(stored.record) && !env.onlyUids) return START_IS_RUNNING;
      const store = new ConfigMapRecordStore(records, stored);
      // After a pause, we must see which machines' objects vanished meanwhile.
      const needs = wasPaused(stored.record) ? 'all objects' : STEPS[name].needs;
      const round = { env, store, needs, startedAt: Date.now(), firstStartedAt, cleared };
      const result = await runRound(round, name).catch((error: unknown) => {
        if (!(error instanceof RecordChanged)) throw error;
      });
      cleared = new Set(result ? [...cleared, ...(result.cleared ?? [])] : []);
      if (!result) continue;

      const { outcome, checkSoon } = result;
      if (outcome.state !== 'waiting' || Date.now() - firstStartedAt > POLL_FOR_MS)
        return { ...outcome, removed: removedSince(firstStartedAt, store.record, name) };
      pause = checkSoon ? FIRST_PAUSE_MS : longerPause(pause, outcome.problems);
      // The round counts as part of the pause, but even a slow round is followed by half of it.
      await activity.sleep(Math.max(pause - (Date.now() - began), pause / 2));
    }
  } finally {
    clearInterval(heartbeat);
  }
}
