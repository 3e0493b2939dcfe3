// Running workflows replay this code after an upgrade. Change it only behind `patched()`.
import {
  ApplicationFailure,
  CancellationScope,
  continueAsNew,
  isCancellation,
} from '@temporalio/workflow';
import { CLUSTER_STEPS, type StepName } from '../model/teardown/steps.js';
import type { Target, TeardownInput, TeardownResult } from '../model/teardown/workflow.js';
import { activities } from './activities.js';
import { hasExpectedWorkflowId, startAndFollow } from './follow.js';
import { StepRunner, RunEnded } from './step-runner.js';

/**
 * Finishes the deletion of one cluster. The step table, model/teardown/steps.ts, gives the order.
 * Each step repeats until it has finished, however long that takes.
 */
export async function teardownCluster(input: TeardownInput): Promise<TeardownResult> {
  // A person can start this workflow in the UI, with any ID. Only the expected ID runs the steps.
  return hasExpectedWorkflowId(input) ? runSteps(input, CLUSTER_STEPS) : startAndFollow(input);
}

/** Removes a stuck machine's HeatStack objects, and the finalizers in `releaseFinalizers`. Its cluster stays. */
export async function teardownMachine(target: Target): Promise<TeardownResult> {
  if (!hasExpectedWorkflowId(target))
    throw ApplicationFailure.nonRetryable('Only the starter starts this workflow.', 'Refused');
  return runSteps(target, ['machine']);
}

async function runSteps(target: Target, steps: StepName[]): Promise<TeardownResult> {
  try {
    // RunEnded with a result: the teardown is over. Every other way out continues as new.
    await new StepRunner(target).runAll(steps);
  } catch (error) {
    if (isCancellation(error)) await recordCancellation(target);
    if (!(error instanceof RunEnded)) throw error;
    if (error.result) return error.result;
  }
  // The history has grown long, or an earlier step must run again. The record has the finished steps.
  return continueAsNew(target);
}

function recordCancellation(target: Target): Promise<void> {
  const summary = 'Record the cancellation';
  return CancellationScope.nonCancellable(() =>
    activities.recordCancellation.executeWithOptions({ summary }, [target]),
  );
}
