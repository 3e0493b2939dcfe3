import { ApplicationFailure } from '@temporalio/common';
import { decide, resultOf } from '../model/teardown/progress.js';
import { STEP_NAMES, STEPS, type StepActivityName } from '../model/teardown/steps.js';
import {
  blockersKey,
  isBlocked,
  isFinal,
  type StepOptions,
  type StepOutcome,
  type Target,
  type TeardownInput,
} from '../model/teardown/workflow.js';
import { plain, truncate } from '../model/util/text.js';
import { timestamp } from '../model/util/time.js';
import type { Dependencies } from './dependencies.js';
import { admit, recordFor, recordsOf } from './admission.js';
import { StepPoller } from './run-step.js';

type StepActivity = (target: Target, options?: StepOptions) => Promise<StepOutcome>;

/** Temporal's histories hold these names, so they never change. */
export interface Activities extends Record<StepActivityName, StepActivity> {
  checkDeletion: (input: TeardownInput) => Promise<Target>;
  /** Only reads the record, for a workflow that follows another. */
  readProgress: StepActivity;
  recordCancellation: (target: Target) => Promise<void>;
}

/** Temporal adds no events to the history for a retry, so a long wait stays one row in the UI. */
function failIfStillBlocked(outcome: StepOutcome, { retryWhileBlockedBy }: StepOptions): void {
  if (!isBlocked(outcome) || blockersKey(outcome.problems) !== retryWhileBlockedBy) return;
  const [first] = outcome.problems;
  const failure = ApplicationFailure.create({
    type: 'Blocked',
    message: truncate(plain(`${first?.reason ?? ''}. ${first?.remedy ?? ''}`), 1000),
    category: 'BENIGN',
    nextRetryDelay: outcome.retryInMs,
  });
  throw Object.assign(failure, { stack: '' });
}

export function createActivities(dependencies: Dependencies): Activities {
  const poller = new StepPoller(dependencies);
  const steps = STEP_NAMES.map((name) => [
    STEPS[name].activity,
    async (target: Target, options: StepOptions = {}) => {
      const outcome = await poller.run(name, target);
      failIfStillBlocked(outcome, options);
      return outcome;
    },
  ]);
  return {
    ...(Object.fromEntries(steps) as Record<StepActivityName, StepActivity>),

    checkDeletion: (input) => admit(dependencies, input),

    async readProgress(target) {
      const { record } = await recordFor(dependencies, target);
      if (isFinal(record.state)) return { state: 'over', result: resultOf(record, record.state) };
      const problems = record.blockers.slice(0, 5);
      return problems.length > 0
        ? { state: 'blocked', problems, retryInMs: 60_000 }
        : { state: 'waiting', problems, retryInMs: 5000 };
    },

    async recordCancellation(target) {
      const stored = await recordFor(dependencies, target);
      await recordsOf(dependencies, target.uid).update(stored, (draft) => {
        if (!isFinal(draft.state))
          decide(draft, { action: 'cancel', by: 'a Temporal user', at: timestamp() });
      });
    },
  };
}
