import { WorkflowExecutionAlreadyStartedError } from '@temporalio/common';
import {
  ApplicationFailure,
  continueAsNew,
  setCurrentDetails,
  sleep,
  startChild,
  workflowInfo,
} from '@temporalio/workflow';
import { blockersMarkdown } from '../model/teardown/blockers.js';
import {
  CLUSTER_WORKFLOW,
  isWaiting,
  refOf,
  workflowIdOf,
  type Target,
  type TeardownInput,
  type TeardownResult,
} from '../model/teardown/workflow.js';
import { markdownCode } from '../model/util/text.js';
import { activities, historyIsLong } from './activities.js';

/** Input typed into the UI can be anything. */
function isInput(input: unknown): input is TeardownInput {
  const { namespace, name, uid = '' } = (input ?? {}) as Record<string, unknown>;
  return [namespace, name, uid].every((field) => typeof field === 'string');
}

/** Only the workflow `teardown/NAMESPACE/NAME/UID` runs the steps, so a cluster never has two. */
export function hasExpectedWorkflowId(input: TeardownInput): input is Target {
  return (
    isInput(input) &&
    input.uid !== undefined &&
    workflowInfo().workflowId === workflowIdOf(input as Target)
  );
}

/** A workflow with any other ID starts that one if it is missing, and shows its progress. */
export async function startAndFollow(input: TeardownInput): Promise<TeardownResult> {
  if (!isInput(input) || !input.namespace || !input.name) {
    throw ApplicationFailure.nonRetryable(
      'The input must be {"namespace": "…", "name": "…"}.',
      'Refused',
    );
  }
  const { namespace, name, uid } = input;
  const summary = 'Check that the Cluster is being deleted';
  const target = await activities.checkDeletion.executeWithOptions({ summary }, [
    { namespace, name, uid },
  ]);
  const workflowId = workflowIdOf(target);
  const staticSummary = `Tear down ${markdownCode(refOf(target))}`;
  try {
    await startChild(CLUSTER_WORKFLOW, {
      workflowId,
      args: [target],
      staticSummary,
      parentClosePolicy: 'ABANDON',
      cancellationType: 'ABANDON',
    });
  } catch (error) {
    if (!(error instanceof WorkflowExecutionAlreadyStartedError)) throw error;
  }

  while (!historyIsLong()) {
    const progress = await activities.readProgress.executeWithOptions(
      { summary: 'Follow the teardown' },
      [target],
    );
    if (progress.state === 'over') return progress.result;
    if (!isWaiting(progress)) continue;
    setCurrentDetails(
      [
        `The steps are in the workflow ${markdownCode(workflowId)}.`,
        ...blockersMarkdown(progress.problems),
      ].join('\n'),
    );
    await sleep(progress.retryInMs);
  }
  return continueAsNew(target);
}
