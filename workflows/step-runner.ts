import {
  CancellationScope,
  condition,
  defineSignal,
  patched,
  setHandler,
} from '@temporalio/workflow';
import { STEPS, type StepName } from '../model/teardown/steps.js';
import {
  blockersKey,
  isBlocked,
  isWaiting,
  WAKE_SIGNAL,
  type StepOutcome,
  type Target,
  type TeardownResult,
  type Waiting,
} from '../model/teardown/workflow.js';
import { activities, historyIsLong } from './activities.js';
import { BlockedRow } from './blocked.js';
import { Display, summaryLine } from './display.js';

export const wake = defineSignal(WAKE_SIGNAL);

/** Temporal's default is 3, and a higher number waits longer. */
const LOW_PRIORITY = { priorityKey: 4 };

/** Stops all steps. With a result the teardown has ended; without one it continues as new. */
export class RunEnded extends Error {
  constructor(readonly result?: TeardownResult) {
    super();
  }
}

/** Runs each step once the steps that it comes after have finished. */
export class StepRunner {
  private wakeSignals = 0;
  /** Never set in the histories of release 0.1.0, so those replay in their order. */
  private parallel = false;
  private readonly started = new Map<StepName, Promise<void>>();
  private readonly lastState = new Map<StepName, StepOutcome['state']>();
  private readonly display: Display;

  constructor(private readonly target: Target) {
    this.display = new Display(target);
    setHandler(wake, () => {
      this.wakeSignals++;
    });
  }

  async runAll(names: StepName[]): Promise<void> {
    // Keep the reverse order. Older workflows started parallel steps in this order, and they must replay.
    await Promise.all(names.toReversed().map((name) => this.runOnce(name)));
  }

  private runOnce(name: StepName): Promise<void> {
    const run = this.started.get(name) ?? this.runWhenReady(name);
    this.started.set(name, run);
    return run;
  }

  private async runWhenReady(name: StepName): Promise<void> {
    const { after, afterUnlessBlocked, afterUnlessParallel, since } = STEPS[name];
    await Promise.all(after.map((earlier) => this.runOnce(earlier)));
    if (afterUnlessParallel && !this.parallel) await this.runOnce(afterUnlessParallel);
    if (afterUnlessBlocked) await condition(() => this.isFinishedOrBlocked(afterUnlessBlocked));
    // An old workflow may be past this point. Its replay must skip the step that was added since.
    if (since && !patched(`step-${name}`)) this.lastState.set(name, 'skipped');
    else await this.repeatUntilFinished(name);
  }

  private isFinishedOrBlocked(name: StepName): boolean {
    return ['done', 'skipped', 'blocked'].includes(this.lastState.get(name) ?? '');
  }

  private async repeatUntilFinished(name: StepName): Promise<void> {
    const blockedRow = new BlockedRow(this.target, name);
    this.display.show(name);
    for (let stillBlocked: Waiting | undefined; ;) {
      const signalsBefore = this.wakeSignals;
      const woken = (): boolean => this.wakeSignals > signalsBefore;
      const outcome =
        (stillBlocked && (await this.retryWhileBlocked(name, stillBlocked, woken))) ??
        (await this.runActivity(name));
      this.lastState.set(name, outcome.state);
      if ('parallel' in outcome && outcome.parallel) this.parallel = true;
      this.display.show(name, outcome);

      // Workflows of release 0.1.0 have no row for a blocker, and one activity for each retry.
      const blocked = isBlocked(outcome) && patched('blocked-rows') ? outcome : undefined;
      await blockedRow.show(blocked?.problems[0]);

      // The whole teardown has ended.
      if (outcome.state === 'over') throw new RunEnded(outcome.result);
      // An earlier step must run again.
      if (outcome.state === 'again') throw new RunEnded();
      if (!isWaiting(outcome)) return;
      if (outcome.retryInMs > 0)
        await condition(woken, outcome.retryInMs, { summary: summaryLine(outcome) });
      if (historyIsLong()) throw new RunEnded();
      stillBlocked = woken() ? undefined : blocked;
    }
  }

  private runActivity(name: StepName): Promise<StepOutcome> {
    const { activity, title: summary, lowPriority } = STEPS[name];
    const priority = lowPriority ? LOW_PRIORITY : undefined;
    return activities[activity].executeWithOptions({ summary, priority }, [this.target]);
  }

  /** One activity, which Temporal retries until the blockers change. Undefined if `wake` ends it. */
  private async retryWhileBlocked(
    name: StepName,
    blocked: Waiting,
    woken: () => boolean,
  ): Promise<StepOutcome | undefined> {
    const scope = new CancellationScope();
    const retrying = scope.run(() =>
      activities[STEPS[name].activity].executeWithOptions(
        // Two attempts of one step must never run at once.
        { summary: summaryLine(blocked), cancellationType: 'WAIT_CANCELLATION_COMPLETED' },
        [this.target, { retryWhileBlockedBy: blockersKey(blocked.problems) }],
      ),
    );
    let ended = false;
    void retrying.catch(() => undefined).then(() => (ended = true));
    await condition(() => ended || woken());
    if (!woken()) return retrying;
    scope.cancel();
    return retrying.catch(() => undefined);
  }
}
