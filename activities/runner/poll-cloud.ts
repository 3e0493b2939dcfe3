// Most rounds only wait for the cloud to finish a delete. Those need not read Kubernetes.
import { DELETION_ORDER, STEPS, type Kind, type StepName } from '../../model/teardown/steps.js';
import type { StepResult } from '../step-context.js';
import { STEP_FUNCTIONS } from '../steps/index.js';
import { StaleContext } from './cloud-view.js';
import type { OpenContext, Round } from './open-context.js';

/** After this long, a round reads Kubernetes again, to see a pause or a decision. */
const MAX_AGE_MS = 5000;

/** A round that has read Kubernetes. */
export interface FreshRound {
  round: Round;
  context: OpenContext;
}

export const waitsOnlyForCloud = (name: StepName, result: StepResult): boolean =>
  STEPS[name].removes !== undefined &&
  result.state === 'waiting' &&
  result.waits.every(
    ({ cause, ends, kind }) =>
      cause === 'stuck' && ends === 'maybe' && DELETION_ORDER.includes(kind as Kind),
  );

/**
 * Calls the step with the objects that the last round read. It can change nothing but the record.
 * Undefined if it wants to do more, or meets anything unusual: then a full round must follow.
 */
export async function pollCloud(
  { round, context }: FreshRound,
  name: StepName,
  cleared: ReadonlySet<string>,
): Promise<StepResult | undefined> {
  if (Date.now() - round.startedAt > MAX_AGE_MS) return undefined;
  context.cloud.markStale();
  const kube = context.kube.readOnly(new StaleContext());
  const result = await STEP_FUNCTIONS[name]({ ...context, kube, cleared }).catch(
    (error: unknown) => {
      if (!(error instanceof StaleContext)) throw error;
    },
  );
  return result && (result.state !== 'waiting' || waitsOnlyForCloud(name, result))
    ? result
    : undefined;
}
