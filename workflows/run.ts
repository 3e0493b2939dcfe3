import {
  CancellationScope,
  condition,
  continueAsNew,
  defineSignal,
  isCancellation,
  setHandler,
  workflowInfo,
} from '@temporalio/workflow';
import { WAKE_SIGNAL, type StepOutcome, type Target, type TeardownResult } from '../model/runs.js';
import { STEP_TITLES, type StepName } from '../model/steps.js';
import { activities, ACTIVITY_OF_STEP } from './activities.js';
import { Display, summaryLine } from './display.js';

export const wake = defineSignal(WAKE_SIGNAL);

/** Far below the server's limits, and few enough to scroll through. */
const LONGEST_HISTORY = 1000;

export const historyIsLong = (): boolean =>
  workflowInfo().continueAsNewSuggested || workflowInfo().historyLength > LONGEST_HISTORY;

/** Unwinds the steps: with a result when the teardown is over, without one to begin again. */
class Interrupted extends Error {
  constructor(readonly result?: TeardownResult) {
    super();
  }
}

export class Run {
  private wakes = 0;
  private readonly outcomes = new Map<StepName, StepOutcome['state']>();
  private readonly display: Display;

  constructor(private readonly target: Target) {
    this.display = new Display(target);
    setHandler(wake, () => {
      this.wakes++;
    });
  }

  /** Repeats a step until it is over, and backs off while it is blocked. */
  async step(name: StepName): Promise<void> {
    this.display.show(name);
    for (;;) {
      const { wakes } = this;
      const activity = activities[ACTIVITY_OF_STEP[name]];
      const outcome = await activity.executeWithOptions({ summary: STEP_TITLES[name] }, [
        this.target,
      ]);
      this.outcomes.set(name, outcome.state);
      this.display.show(name, outcome);

      if (outcome.state === 'over') throw new Interrupted(outcome.result);
      if (outcome.state === 'again') throw new Interrupted();
      if (!('problems' in outcome)) return;
      if (outcome.retryInMs > 0) {
        await condition(() => this.wakes > wakes, outcome.retryInMs, {
          summary: summaryLine(outcome),
        });
      }
      if (historyIsLong()) throw new Interrupted();
    }
  }

  /** Two steps in order, except that a blocker in the first does not hold back the second. */
  async inTurn(first: StepName, second: StepName): Promise<void> {
    const outOfTheWay = condition(() =>
      ['done', 'skipped', 'blocked'].includes(this.outcomes.get(first) ?? ''),
    );
    await Promise.all([this.step(first), outOfTheWay.then(() => this.step(second))]);
  }
}

/** Runs the steps. The record knows which are over, so continuing as new needs nothing but the target. */
export async function drive(
  target: Target,
  steps: (run: Run) => Promise<void>,
): Promise<TeardownResult> {
  try {
    await steps(new Run(target));
  } catch (error) {
    if (isCancellation(error)) {
      await CancellationScope.nonCancellable(() =>
        activities.recordCancellation.executeWithOptions({ summary: 'Record the cancellation' }, [
          target,
        ]),
      );
    }
    if (!(error instanceof Interrupted)) throw error;
    if (error.result) return error.result;
  }
  return continueAsNew(target);
}
