// Turns what a pass ran into into the record's state, the workflow's outcome and the Cluster's story.
import { KubeError, kubeObstacle } from '../clients/kubernetes/errors.js';
import { announce, type News } from '../clients/kubernetes/events.js';
import { CloudError, LoginError, serviceObstacle } from '../clients/openstack/errors.js';
import type { Logger } from '../clients/telemetry/log.js';
import { stepDuration } from '../clients/telemetry/metrics.js';
import { messageOf, Obstructed } from '../model/errors.js';
import { tick } from '../model/finalizers.js';
import { isPaused } from '../model/intent.js';
import { resolveWith, shell, toProblem, type Obstacle, type Problem } from '../model/obstacles.js';
import { finish, lastProgress, resultOf, setStep, stepOf, verdictOf } from '../model/progress.js';
import type { Step, TeardownRecord } from '../model/record.js';
import { isFinal, type StepOutcome } from '../model/runs.js';
import { STEP_TITLES, type StepName } from '../model/steps.js';
import type { Ledger } from './ledger.js';
import type { Attempt, Pass } from './pass.js';

const MOST_BLOCKERS = 20;
const SHORTEST_BACKOFF_MS = 1000;
const LONGEST_BACKOFF_MS = 300_000;

export function obstacleFrom(error: unknown, log: Logger): Obstacle {
  if (error instanceof Obstructed) return error.obstacle;
  if (error instanceof CloudError) return serviceObstacle(error);
  if (error instanceof KubeError) return kubeObstacle(error);
  const about = { ends: 'maybe', kind: 'service', reason: messageOf(error) } as const;
  if (error instanceof LoginError) {
    return {
      ...about,
      cause: 'login',
      id: 'identity',
      remedy: `Check Keystone and the Secret: ${shell('capo-teardown', 'doctor')}`,
    };
  }
  log.error({ stack: (error as Error).stack }, 'unexpected error');
  const remedy = `This is a fault of capo-teardown; please report it with the worker's log. To try again now: ${resolveWith('--retry')}`;
  return { ...about, cause: 'internal', id: 'capo-teardown', remedy };
}

/** How long to leave a blocker alone: the longer it has stood, the longer it is likely to. */
const backoff = (idleMs: number): number =>
  Math.round(Math.min(Math.max(idleMs / 4, SHORTEST_BACKOFF_MS), LONGEST_BACKOFF_MS));

function advanceGrace(draft: TeardownRecord, pass: Pass): void {
  for (const [controller, due] of pass.expected) {
    const before = draft.grace[controller];
    const after = tick(before, due, Date.now(), pass.attempt.settings.grace);
    pass.acted ||= after.lapsed && !before?.lapsed;
    draft.grace[controller] = after;
  }
}

async function complete(
  attempt: Attempt,
  ledger: Ledger,
  step: Step,
  pass: Pass | undefined,
): Promise<StepOutcome> {
  const finishedAt = new Date().toISOString();
  const { name, startedAt = finishedAt } = step;
  const state = pass?.skipped ? 'skipped' : 'done';
  const note = pass?.note;
  await ledger.update((draft) => {
    setStep(draft, { name, state, startedAt, finishedAt, note });
    if (draft.steps.at(-1)?.name === name) finish(draft, verdictOf(draft), finishedAt);
  });
  stepDuration.observe({ step: name }, (Date.parse(finishedAt) - Date.parse(startedAt)) / 1000);
  attempt.dependencies.log.info({ state, note }, 'step over');

  const { record } = ledger;
  if (!isFinal(record.state)) return { state, note };
  const result = resultOf(record, record.state);
  attempt.dependencies.log.info(result, 'teardown over');
  return { state: 'over', result };
}

export async function conclude(
  attempt: Attempt,
  ledger: Ledger,
  name: StepName,
  obstacles: Obstacle[],
  pass: Pass | undefined,
): Promise<StepOutcome> {
  const before = stepOf(ledger.record, name);
  const startedAt = before?.startedAt ?? new Date(attempt.startedAt).toISOString();
  const step: Step = { name, state: 'running', startedAt };
  if (obstacles.length === 0) return complete(attempt, ledger, step, pass);

  const idleMs = Date.now() - lastProgress(ledger.record, step);
  const blocks = ({ ends }: Obstacle): boolean =>
    ends === 'never' || (ends === 'maybe' && idleMs > attempt.settings.blockedAfter);
  const named = (some: Obstacle[]): Problem[] =>
    some.slice(0, MOST_BLOCKERS).map((each) => toProblem(each, ledger.record.cluster));
  const blockers = named(obstacles.filter(blocks));
  const waits = obstacles.filter((obstacle) => !blocks(obstacle));
  const paused = blockers.some(({ cause }) => cause === 'paused');

  const others = waits.length > 1 ? `, and ${waits.length - 1} more` : '';
  const waitingFor = waits[0] && waits[0].reason + others;
  await ledger.update((draft) => {
    setStep(
      draft,
      { ...step, state: blockers.length > 0 ? 'blocked' : 'running', waitingFor },
      blockers,
    );
    if (pass) advanceGrace(draft, pass);
    // A paused controller is not a dead one.
    if (paused) draft.grace = {};
  });

  if (blockers.length === 0)
    return { state: 'waiting', problems: named(waits).slice(0, 3), retryInMs: 0 };
  if (before?.state !== 'blocked') attempt.dependencies.log.warn({ blockers }, 'blocked');
  const retryInMs = backoff(waits.length > 0 || pass?.movedObjects ? 0 : idleMs);
  return { state: paused ? 'paused' : 'blocked', problems: blockers.slice(0, 5), retryInMs };
}

function newsOf(record: TeardownRecord, name: StepName, outcome: StepOutcome): News | undefined {
  if (outcome.state === 'over') {
    const { state, summary } = outcome.result;
    return {
      type: state === 'clean' ? 'Normal' : 'Warning',
      reason: 'TeardownFinished',
      note: `${state}: ${summary}`,
    };
  }
  const [blocker] = record.blockers;
  if (blocker) {
    // A request ID would make news of every retry.
    const reason = blocker.reason.replace(/ \(req-[\w-]+\)/g, '');
    return {
      type: 'Warning',
      reason: 'TeardownBlocked',
      note: `${record.state} at ${blocker.step}: ${reason}. ${blocker.remedy}`,
    };
  }
  const lasting =
    outcome.state === 'waiting' &&
    record.steps.find(({ state }) => state === 'running')?.name === name;
  return lasting
    ? { type: 'Normal', reason: 'TeardownRunning', note: `running: ${STEP_TITLES[name]}` }
    : undefined;
}

export async function tellCluster(pass: Pass, name: StepName, outcome: StepOutcome): Promise<void> {
  const { record, objects, attempt } = pass;
  const object = record.machine ? objects.machines[0] : objects.cluster;
  const news = newsOf(record, name, outcome);
  // Hands off means no writes at all, and `clusterctl move` would carry our annotation along.
  if (object && news && !record.handsOff && !isPaused(objects))
    await announce(attempt.dependencies.kube, object, news);
}
