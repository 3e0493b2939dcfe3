import { decide, resultOf } from '../model/teardown/progress.js';
import { STEP_NAMES, STEPS, type StepActivityName } from '../model/teardown/steps.js';
import {
  isFinal,
  type StepOutcome,
  type Target,
  type TeardownInput,
} from '../model/teardown/workflow.js';
import { timestamp } from '../model/util/time.js';
import { environmentOf, type Dependencies } from './dependencies.js';
import { admit, recordFor } from './runner/admission.js';
import { runStep } from './runner/run-step.js';

type StepActivity = (target: Target) => Promise<StepOutcome>;

/** Temporal's histories hold these names, so they never change. */
export interface Activities extends Record<StepActivityName, StepActivity> {
  checkDeletion: (input: TeardownInput) => Promise<Target>;
  /** Only reads the record, for a workflow that follows another. */
  readProgress: StepActivity;
  recordCancellation: (target: Target) => Promise<void>;
}

export function createActivities(dependencies: Dependencies): Activities {
  const steps = STEP_NAMES.map((name) => [
    STEPS[name].activity,
    (target: Target) => runStep(dependencies, name, target),
  ]);
  return {
    ...(Object.fromEntries(steps) as Record<StepActivityName, StepActivity>),

    checkDeletion: (input) => admit(environmentOf(dependencies), input),

    async readProgress(target) {
      const { record } = (await recordFor(environmentOf(dependencies), target)).stored;
      if (isFinal(record.state)) return { state: 'over', result: resultOf(record, record.state) };
      const problems = record.blockers.slice(0, 5);
      return problems.length > 0
        ? { state: 'blocked', problems, retryInMs: 60_000 }
        : { state: 'waiting', problems, retryInMs: 5000 };
    },

    async recordCancellation(target) {
      const { records, stored } = await recordFor(environmentOf(dependencies), target);
      await records.update(stored, (draft) => {
        if (!isFinal(draft.state))
          decide(draft, { action: 'cancel', by: 'a Temporal user', at: timestamp() });
      });
    },
  };
}
