// The UI's list of workflows shows only an ID, a type and "Running". So a blocked step adds a row to it.
import {
  uuid4,
  type ChildWorkflowHandle,
  defineSignal,
  isCancellation,
  setCurrentDetails,
  setHandler,
  startChild,
} from '@temporalio/workflow';
import type { Blocker } from '../model/teardown/blockers.js';
import type { StepName } from '../model/teardown/steps.js';
import { refOf, type Target } from '../model/teardown/workflow.js';
import { markdownText, plain } from '../model/util/text.js';

const unblocked = defineSignal('unblocked');

/** Waits until the step is no longer blocked. Its input is what the UI shows first. */
export async function teardownBlocked(blocker: Record<string, string>): Promise<void> {
  setCurrentDetails(markdownText(blocker.reason ?? ''));
  await new Promise<void>((resolve) => setHandler(unblocked, resolve));
}

/** Keeps one `teardownBlocked` workflow running while a step is blocked, with the cause in its ID. */
export class BlockedRow {
  private shown?: { cause: string; child: ChildWorkflowHandle<typeof teardownBlocked> };

  constructor(
    private readonly target: Target,
    private readonly step: StepName,
  ) {}

  async show(blocker: Blocker | undefined): Promise<void> {
    if (blocker?.cause === this.shown?.cause) return;
    // Somebody may have terminated it.
    await this.shown?.child.signal(unblocked).catch(rethrowCancellation);
    this.shown = undefined;
    if (!blocker) return;

    const { cause, reason, remedy } = blocker;
    const cluster = refOf(this.target);
    const child = await startChild(teardownBlocked, {
      workflowId: `blocked/${cause}/${cluster}/${uuid4().slice(0, 8)}`,
      args: [{ cluster, step: this.step, reason: plain(reason), remedy: plain(remedy) }],
      cancellationType: 'ABANDON',
    });
    this.shown = { cause, child };
  }
}

function rethrowCancellation(error: unknown): void {
  if (isCancellation(error)) throw error;
}
