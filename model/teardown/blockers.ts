// Turns waits into the commands and sentences that people read. Nothing parses these again.
import { uniqBy } from 'es-toolkit/array';
import { compact } from '../util/collections.js';
import { commandLine, inlineCommand, markdownCode, markdownText } from '../util/text.js';
import type { StepName } from './steps.js';
import {
  byCommand,
  targetsOf,
  type Cause,
  type ProposedDecision,
  type Remedy,
  type Wait,
} from './waits.js';

/** A wait as the record, the workflow's history and `-o json` hold it. */
export interface Blocker extends Pick<
  Wait,
  'cause' | 'kind' | 'id' | 'name' | 'serverId' | 'reason'
> {
  step: StepName;
  /** All of `remedies` as one text. */
  remedy: string;
  /** Absent from some old records and histories. */
  remedies?: Remedy[];
}

/** How a decision names a cloud of the operator's own clouds.yaml. */
export const LOCAL_CLOUD = 'os-cloud:';

export function flagsOf({ action, target, confirmProject }: ProposedDecision): string[] {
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

/** A command and its arguments, each flag together with its value: `[['start'], ['--os-cloud', 'prod']]`. */
export type Invocation = string[][];

const CREDENTIAL_FLAGS = ['--credentials', '--os-cloud', '--confirm-project'];

/** `--credentials keep` and `--credentials delete` set a policy, and name no credentials. */
export const namesCredentials = ([flag = '', value = '']: string[]): boolean =>
  CREDENTIAL_FLAGS.includes(flag) && !['keep', 'delete'].includes(value);

const OPPOSITE: Record<string, string> = { '--leave': '--delete', '--delete': '--leave' };

function commandFor(invocation: Invocation, flags: string[]): string[] {
  const isReplaced = (given: string[]): boolean =>
    (namesCredentials(flags) && namesCredentials(given)) ||
    flags.some((flag, n) => OPPOSITE[flag] === given[0] && flags[n + 1] === given[1]);
  return ['capo-teardown', ...invocation.filter((it) => !isReplaced(it)).flat(), ...flags];
}

/** Writes each decision as this `resolve` or `start` command. Both take the same flags for it. */
export function withCommands(blocker: Blocker, invocation: Invocation): Blocker {
  const isStart = invocation[0]?.[0] === 'start';
  const remedies = blocker.remedies?.flatMap(({ text, command, decision }): Remedy[] => {
    if (!decision) return [{ text, command }];
    const flags = isStart && decision.action === 'retry' ? [] : flagsOf(decision);
    const remedy = { text, command: commandFor(invocation, flags), decision };
    const ownCloud = commandFor(invocation, ['--os-cloud', 'NAME']);
    return isStart && decision.action === 'credentials' && !decision.confirmProject
      ? [remedy, byCommand('Or use your own clouds.yaml:', ...ownCloud)]
      : [remedy];
  });
  return remedies ? withRemedies(blocker, remedies) : blocker;
}

const CREDENTIAL_CAUSES: Cause[] = ['credentials', 'login', 'wrong-project'];

export const needsCredentials = ({ cause }: Blocker): boolean => CREDENTIAL_CAUSES.includes(cause);

/** The decisions that answer these blockers. Where there is a choice, they delete and approve nothing. */
export function answersForAll(blockers: Blocker[]): ProposedDecision[] {
  const answers = blockers.map(({ remedies = [] }) =>
    remedies.find(({ decision }) => decision?.action === 'release' || decision?.action === 'leave'),
  );
  return uniqBy(compact(answers.map((remedy) => remedy?.decision)), (it) => flagsOf(it).join());
}

/** One command that answers all these blockers. The user must fill in the name of any credentials. */
export function commandForAll(blockers: Blocker[], invocation: Invocation): string[] | undefined {
  const isStart = invocation[0]?.[0] === 'start';
  const credentials = isStart ? ['--os-cloud', 'NAME'] : ['--credentials', 'NAMESPACE/SECRET'];
  const flags = [
    ...(blockers.some(needsCredentials) ? credentials : []),
    ...answersForAll(blockers).flatMap(flagsOf),
  ];
  return flags.length > 0 ? commandFor(invocation, flags) : undefined;
}

export function isAnsweredBy(
  blocker: Blocker,
  { action, target }: { action: string; target?: string },
): boolean {
  if (action === 'credentials') return needsCredentials(blocker) || blocker.cause === 'forbidden';
  if (action === 'approve') return blocker.cause === 'mass-deletion';
  return targetsOf(blocker).includes(target ?? '');
}

/** What is in the way, in a few words that are the same for every cluster that it blocks. */
export function nameOfBlocker({ cause, kind, id, name, remedies = [] }: Blocker): string {
  const released = remedies.find(({ decision }) => decision?.action === 'release')?.decision;
  if (released) return `${cause}: ${released.target ?? ''}`;
  if (kind === 'Cluster' && (cause === 'paused' || cause === 'protected')) return cause;
  return `${cause}: ${kind === 'service' ? id : `${kind} ${name?.length ? name : id}`}`;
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
