// Turns waits into the commands and sentences that people read. Nothing parses these again.
import { compact } from '../util/collections.js';
import { commandLine, inlineCommand, markdownCode, markdownText } from '../util/text.js';
import type { StepName } from './steps.js';
import { byCommand, type ProposedDecision, type Remedy, type Wait } from './waits.js';

/** A wait as the record, the workflow's history and `-o json` hold it. */
export interface Blocker extends Pick<
  Wait,
  'cause' | 'kind' | 'id' | 'name' | 'serverId' | 'reason'
> {
  step: StepName;
  /** All of `remedies` as one text. */
  remedy: string;
  /** Absent from what release 0.1.0 stored. */
  remedies?: Remedy[];
}

/** How a decision names a cloud of the operator's own clouds.yaml. */
export const LOCAL_CLOUD = 'os-cloud:';

function flagsOf({ action, target, confirmProject }: ProposedDecision): string[] {
  const confirmation = confirmProject ? ['--confirm-project', confirmProject] : [];
  if (action === 'credentials' && target?.startsWith(LOCAL_CLOUD))
    return ['--os-cloud', target.slice(LOCAL_CLOUD.length), ...confirmation];
  return [`--${action}`, ...compact([target]), ...confirmation];
}

function withRemedies(blocker: Omit<Blocker, 'remedy'>, remedies: Remedy[]): Blocker {
  // Backticks mark the commands, so a name in the text must not bring its own.
  const sentences = remedies.map(({ text, command }) =>
    compact([text.replaceAll('`', "'"), command && inlineCommand(...command)]).join(' '),
  );
  return { ...blocker, remedy: sentences.join(' '), remedies };
}

export function toBlocker(wait: Wait, step: StepName, cluster: string): Blocker {
  const { cause, kind, id, name, serverId, reason } = wait;
  const resolve = ['capo-teardown', 'resolve', cluster];
  const remedies = wait.remedies.map((remedy) =>
    remedy.decision ? { ...remedy, command: [...resolve, ...flagsOf(remedy.decision)] } : remedy,
  );
  return withRemedies({ step, cause, kind, id, name, serverId, reason }, remedies);
}

/** `resolve` needs an installation that acts on the record. Without one, `start` takes the same flags. */
export function withStartCommands(blocker: Blocker, startArguments: string[]): Blocker {
  const start = ['capo-teardown', 'start', ...startArguments];
  const remedies = blocker.remedies?.flatMap(({ text, command, decision }): Remedy[] => {
    if (!decision) return [{ text, command }];
    const flags = decision.action === 'retry' ? [] : flagsOf(decision);
    const remedy = { text, command: [...start, ...flags], decision };
    return decision.action === 'credentials' && !decision.confirmProject
      ? [remedy, byCommand('Or use your own clouds.yaml:', ...start, '--os-cloud', 'NAME')]
      : [remedy];
  });
  return remedies ? withRemedies(blocker, remedies) : blocker;
}

/** The remedies to show after a blocker. One finalizer on twenty machines gets them once, at the end. */
export function remediesToShow(blockers: Blocker[], index: number): Remedy[] {
  const { remedy = '', remedies = [{ text: remedy }] } = blockers[index] ?? {};
  return remedy === blockers[index + 1]?.remedy ? [] : remedies;
}

export const blockersMarkdown = (blockers: Blocker[]): string[] =>
  blockers.flatMap(({ reason }, index) => {
    const help = remediesToShow(blockers, index).flatMap(({ text, command }) =>
      compact([markdownText(text), command && markdownCode(commandLine(...command))]),
    );
    const helpLines = help.length > 0 ? ['', `**What helps:** ${help.join(' ')}`, ''] : [];
    return [`- ${markdownText(reason)}`, ...helpLines];
  });
