import { ApplicationFailure } from '@temporalio/workflow';
import type { Target, TeardownInput, TeardownResult } from '../model/runs.js';
import { isTheRunOf, join } from './join.js';
import { drive } from './run.js';

/**
 * Finishes the deletion of one cluster. Each step repeats until it is over, however long that takes.
 * When `verify` finds that something came back, the workflow continues as new, from the top.
 *
 * Runs that are under way replay this code: change it only behind `patched()`.
 */
export async function teardownCluster(input: TeardownInput): Promise<TeardownResult> {
  if (!isTheRunOf(input)) return join(input);

  return drive(input, async (run) => {
    await run.step('inventory');
    await run.step('hooks');

    // Nothing passes a machine that is still there.
    await run.step('workers');
    await run.step('control-plane');
    await run.step('bastion');

    // From here on, a blocker holds back only what depends on it.
    await Promise.all([
      run.step('volumes'),
      run
        .inTurn('load-balancers', 'heat-stacks')
        .then(() => run.inTurn('security-groups', 'network')),
    ]);

    await run.step('verify');
    await run.step('credentials');
    await run.step('release');
  });
}

/** Frees one machine of a living cluster from its HeatStacks and listed finalizers. */
export async function teardownMachine(target: Target): Promise<TeardownResult> {
  if (!isTheRunOf(target))
    throw ApplicationFailure.nonRetryable('Only the starter starts this workflow.', 'Refused');
  return drive(target, (run) => run.step('machine'));
}
