// On a terminal, `start` asks what to do about each blocker.
import { uniqBy } from 'es-toolkit/array';
import type { Blocker } from '../model/teardown/blockers.js';
import type { ProposedDecision } from '../model/teardown/waits.js';
import { compact } from '../model/util/collections.js';
import { plain } from '../model/util/text.js';
import { ask } from './confirm.js';
import { screenOf, write } from './output/terminal.js';
import { blockerLines } from './output/text.js';
import type { Asked } from '../operations/decisions.js';

const LABELS: Partial<Record<ProposedDecision['action'], string>> = {
  release: 'Go on without',
  leave: 'Leave in place, with all that it uses:',
  delete: 'Delete',
  approve: 'Approve the deletion of this protected cluster',
};

const RETRY = { label: 'I have fixed it. Try again', decision: { action: 'retry' } } as const;

function choicesFor({ remedies = [] }: Blocker): { label: string; decision: ProposedDecision }[] {
  const offered = compact(remedies.map(({ decision }) => decision)).flatMap((decision) => {
    const label = LABELS[decision.action];
    return label ? [{ label: `${label} ${decision.target ?? ''}`.trim(), decision }] : [];
  });
  return [...offered, RETRY];
}

/** Returns the answers. With none, the operator wants to stop here. */
export async function askAboutBlockers(blockers: Blocker[]): Promise<Asked[]> {
  const screen = screenOf(process.stderr);
  const answers: Asked[] = [];
  // One finalizer on twenty machines is one question.
  for (const blocker of uniqBy(blockers, ({ remedy }) => remedy)) {
    const choices = choicesFor(blocker);
    const advice = { ...blocker, remedies: blocker.remedies?.filter((it) => !it.decision) };
    const menu = choices.map(({ label }, index) => plain(`  ${index + 1}) ${label}`));
    write(process.stderr, ['', ...blockerLines([advice], screen), ...menu]);
    for (;;) {
      const typed = await ask('Type a number, or only Enter to leave it blocked:');
      if (typed === undefined) return [];
      const decision = choices[Number(typed) - 1]?.decision;
      if (decision) answers.push({ action: decision.action, target: decision.target });
      if (decision !== undefined || typed === '') break;
    }
  }
  return answers;
}
