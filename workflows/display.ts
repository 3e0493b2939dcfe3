// What the Temporal UI shows. Its tables have no padding, so this keeps to lists.
import { defineSearchAttributeKey } from '@temporalio/common';
import { setCurrentDetails, upsertSearchAttributes, workflowInfo } from '@temporalio/workflow';
import { blockersMarkdown, type Blocker } from '../model/teardown/blockers.js';
import { STEPS, type StepName } from '../model/teardown/steps.js';
import {
  refOf,
  STATE_ATTRIBUTE,
  type StepOutcome,
  type Target,
} from '../model/teardown/workflow.js';
import { markdownText, plain, truncate } from '../model/util/text.js';

const stateKey = defineSearchAttributeKey(STATE_ATTRIBUTE, 'KEYWORD');
/** The server allows 20,000 bytes of details and 400 of summary. */
const DETAILS_LENGTH = 6000;
const SUMMARY_LENGTH = 120;

export const summaryLine = ({ state, problems }: { state: string; problems: Blocker[] }): string =>
  truncate(plain(`${state}: ${problems[0]?.reason ?? 'trying again'}`), SUMMARY_LENGTH);

function stepLine(name: StepName, outcome: StepOutcome | undefined): string {
  const state = outcome?.state === 'over' ? outcome.result.state : (outcome?.state ?? 'running');
  const detail = outcome?.state === 'waiting' ? outcome.problems[0]?.reason : outcome?.note;
  return `1. ${STEPS[name].title}: **${state}**${detail ? ` (${markdownText(detail)})` : ''}`;
}

export class Display {
  private readonly steps = new Map<StepName, StepOutcome | undefined>();

  constructor(private readonly target: Target) {}

  /** Without an outcome, the step has just begun. */
  show(name: StepName, outcome?: StepOutcome): void {
    this.steps.set(name, outcome);
    const stuck = [...this.steps.values()].flatMap((each) =>
      each?.state === 'blocked' || each?.state === 'paused' ? [each] : [],
    );
    const state = outcome?.state === 'over' ? outcome.result.state : (stuck[0]?.state ?? 'running');
    const lines = [
      `### ${markdownText(refOf(this.target))}: ${state}`,
      ...(outcome?.state === 'over' ? [markdownText(outcome.result.summary)] : []),
      ...blockersMarkdown(stuck.flatMap(({ problems }) => problems)),
      '#### Steps so far',
      ...[...this.steps].map(([step, its]) => stepLine(step, its)),
    ];
    setCurrentDetails(truncate(lines.join('\n'), DETAILS_LENGTH));

    // An unregistered attribute would fail the workflow task, so it is set only if the starter set it.
    const shown = workflowInfo().typedSearchAttributes.get(stateKey);
    if (shown !== undefined && shown !== state) {
      upsertSearchAttributes([{ key: stateKey, value: state }]);
    }
  }
}
