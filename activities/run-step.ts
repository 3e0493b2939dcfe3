// Binds a step to Temporal: one activity runs round after round while the step waits.
import { Context } from '@temporalio/activity';
import { clamp } from 'es-toolkit/math';
import type { Kube } from '../clients/kubernetes/kube.js';
import { describe } from '../model/cloud/resources.js';
import type { Blocker } from '../model/teardown/blockers.js';
import type { Finding, TeardownRecord } from '../model/teardown/record.js';
import { stepFor } from '../model/teardown/scope.js';
import type { StepName } from '../model/teardown/steps.js';
import { isWaiting, refOf, type StepOutcome, type Target } from '../model/teardown/workflow.js';
import { indexBy } from '../model/util/collections.js';
import { count } from '../model/util/text.js';
import { MAX_BACKOFF_MS } from './conclusion.js';
import type { Dependencies } from './dependencies.js';
import { Gate } from './gate.js';
import { Rounds } from './round.js';

/** After this long the activity returns, so that the workflow can show what it waits for. */
const POLL_FOR_MS = 45_000;
const HEARTBEAT_MS = 2000;
const FIRST_PAUSE_MS = 30;
const MAX_PAUSE_MS = 1000;
const MAX_NAMES = 25;

/** Controllers are faster than clouds, and reading their objects costs the cloud nothing. */
function longerPause(pause: number, waits: Blocker[]): number {
  const growth = waits.every(({ cause }) => cause === 'finalizer') ? 1.5 : 3;
  return Math.min(pause * growth, MAX_PAUSE_MS);
}

/**
 * A step that polls holds one of the worker's slots. The longer it has waited, the sooner it leaves
 * that slot to others, and waits on a timer of the workflow. So some slots are always free.
 */
function mayPoll(idleMs: number, activities: number): boolean {
  if (idleMs < 2000) return true;
  return activities <= (idleMs < 15_000 ? 40 : 12);
}

const findingsOf = (record: TeardownRecord | undefined, name: StepName): Finding[] =>
  record?.resources.filter((it) => it.verdict === 'owned' && stepFor(it, record) === name) ?? [];

/** For the Temporal UI while the step runs, such as "12 of 20 servers gone". */
export const progressOf = (record: TeardownRecord | undefined, name: StepName): string =>
  [...indexBy(findingsOf(record, name), ({ kind }) => [kind])]
    .map(
      ([kind, all]) =>
        `${all.filter((it) => it.deleted).length} of ${count(all.length, kind)} gone`,
    )
    .join(', ');

/** For the Temporal UI afterwards: what this activity saw go. */
function removedSince(start: number, findings: Finding[]): string[] | undefined {
  const names = findings.filter((it) => Date.parse(it.deletedAt ?? '') >= start).map(describe);
  if (names.length <= MAX_NAMES) return names.length > 0 ? names : undefined;
  return [...names.slice(0, MAX_NAMES), `and ${names.length - MAX_NAMES} more`];
}

export class StepPoller {
  private activities = 0;
  private readonly gateKube: Kube;

  constructor(private readonly dependencies: Dependencies) {
    this.gateKube = dependencies.kube.withoutQueue();
  }

  /** Returns when the step has finished, is blocked, or has polled for long enough. */
  async run(name: StepName, target: Target): Promise<StepOutcome> {
    const activity = Context.current();
    const workflow = activity.info.workflowExecution?.workflowId;
    const log = this.dependencies.log.child({ cluster: refOf(target), workflow, step: name });
    const dependencies = { ...this.dependencies, log, signal: activity.cancellationSignal };
    const gate = new Gate(this.gateKube, dependencies.currentSettings().recordNamespace);
    const rounds = new Rounds(dependencies, gate, name, target);
    const startedAt = Date.now();

    const heartbeat = setInterval(
      () => activity.heartbeat(progressOf(rounds.record, name)),
      HEARTBEAT_MS,
    );
    this.activities++;
    try {
      const outcome = await this.poll(rounds, activity);
      return { ...outcome, removed: removedSince(startedAt, findingsOf(rounds.record, name)) };
    } finally {
      this.activities--;
      clearInterval(heartbeat);
    }
  }

  private async poll(rounds: Rounds, activity: Context): Promise<StepOutcome> {
    const until = performance.now() + POLL_FOR_MS;
    for (let round = 1, pause = FIRST_PAUSE_MS; ; round++) {
      const began = performance.now();
      const { outcome, checkSoon, hasUnsentDeletes, idleMs = 0 } = await rounds.next();
      const isOver = performance.now() > until;
      // The gate learns from one round how much time the next needs, so there is always a second.
      if (hasUnsentDeletes && isWaiting(outcome) && (!isOver || round === 1)) continue;
      if (outcome.state !== 'waiting' || outcome.retryInMs > 0 || isOver) return outcome;
      if (!checkSoon && !mayPoll(idleMs, this.activities))
        return { ...outcome, retryInMs: clamp(Math.round(idleMs), MAX_PAUSE_MS, MAX_BACKOFF_MS) };
      pause = checkSoon ? FIRST_PAUSE_MS : longerPause(pause, outcome.problems);
      // The round counts as part of the pause, but even a slow round is followed by half of it.
      await activity.sleep(Math.max(pause - (performance.now() - began), pause / 2));
    }
  }
}
