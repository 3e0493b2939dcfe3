import { command, markdownCode, markdownText } from './text.js';

/** Why a step waits. Each has a section in the runbook, and is a metric label. */
export type Cause =
  | 'cloud-error'
  | 'comes-back'
  | 'credentials'
  | 'finalizer'
  | 'forbidden'
  | 'hook'
  | 'in-use'
  | 'internal'
  | 'kubernetes-error'
  | 'limit'
  | 'locked'
  | 'login'
  | 'paused'
  | 'service-missing'
  | 'shared-network'
  | 'stuck'
  | 'unproven'
  | 'webhook'
  | 'wrong-project';

export interface Problem {
  cause: string;
  kind: string;
  id: string;
  reason: string;
  /** Prose, with each command that helps between backticks. */
  remedy: string;
}

export interface Obstacle extends Problem {
  cause: Cause;
  /** Whether it can end by itself, which decides when it counts as a blocker. */
  ends: 'never' | 'maybe' | 'surely';
  /** The machine that it holds back, if only one. */
  machine?: string;
}

/** A command inside a remedy. Backticks delimit it, so none may stay inside. */
export const shell = (...words: string[]): string => `\`${command(...words).replaceAll('`', '')}\``;

/** Stands for the cluster in remedies that are written where its name is not known. */
const THIS_CLUSTER = 'THIS_CLUSTER';

export const resolveWith = (...flags: string[]): string =>
  shell('capo-teardown', 'resolve', THIS_CLUSTER, ...flags);

export function toProblem({ cause, kind, id, reason, remedy }: Problem, cluster: string): Problem {
  const named = remedy.replaceAll(`resolve ${THIS_CLUSTER}`, () => `resolve ${command(cluster)}`);
  return { cause, kind, id, reason, remedy: named };
}

/** A remedy in pieces: prose at even positions, commands at odd ones. */
export const splitRemedy = (remedy: string): string[] => remedy.split('`');

export function problemsMarkdown(problems: Problem[]): string[] {
  const remedy = ({ remedy }: Problem): string =>
    splitRemedy(remedy)
      .map((part, index) => (index % 2 ? markdownCode(part) : markdownText(part)))
      .join('');
  // One remedy often answers many problems, such as one finalizer on every machine.
  return problems.flatMap((problem, index) => [
    `- ${markdownText(problem.reason)}`,
    ...(problem.remedy === problems[index + 1]?.remedy
      ? []
      : ['', `**What helps:** ${remedy(problem)}`, '']),
  ]);
}
