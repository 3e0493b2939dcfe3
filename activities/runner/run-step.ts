// Binds a step to Temporal: one activity calls the step again and again while it waits.
import { Context } from '@temporalio/activity';
import { describe } from '../../model/cloud/resources.js';
import type { Blocker } from '../../model/teardown/blockers.js';
import { wasPaused } from '../../model/teardown/paused-objects.js';
import { isHeldByStart, type TeardownRecord } from '../../model/teardown/record.js';
import { stepFor } from '../../model/teardown/scope.js';
import { STEPS, type StepName } from '../../model/teardown/steps.js';
import { refOf, type StepOutcome, type Target } from '../../model/teardown/workflow.js';
import type { Dependencies } from '../dependencies.js';
import { environmentOf } from '../step-context.js';
import { ConfigMapRecordStore, RecordChanged, type RecordStore } from '../record-store.js';
import { recordFor } from './admission.js';
import type { FreshRound } from './poll-cloud.js';
import { repeatRound, runRound, type RoundResult } from './run-round.js';
import type { SharedRecord } from './shared-record.js';

/** After this long the activity returns, so that the workflow can show what it waits for. */
const POLL_FOR_MS = 45_000;
const HEARTBEAT_MS = 2000;
const FIRST_PAUSE_MS = 30;
const MAX_PAUSE_MS = 1000;
const MAX_NAMES = 25;
const START_IS_RUNNING: StepOutcome = { state: 'waiting', problems: [], retryInMs: 10_000 };

/** Controllers are faster than clouds, and reading their objects costs the cloud nothing. */
function longerPause(pause: number, waits: Blocker[]): number {
  const growth = waits.every(({ cause }) => cause === 'finalizer') ? 1.5 : 3;
  return Math.min(pause * growth, MAX_PAUSE_MS);
}

/** For the Temporal UI: what this activity saw go. */
function removedSince(start: number, record: TeardownRecord, name: StepName): string[] | undefined {
  const names = record.resources
    .filter((each) => Date.parse(each.deletedAt ?? '') >= start && stepFor(each, record) === name)
    .map(describe);
  if (names.length <= MAX_NAMES) return names.length > 0 ? names : undefined;
  return [...names.slice(0, MAX_NAMES), `and ${names.length - MAX_NAMES} more`];
}

/** Returns when the step has finished, is blocked, or has waited for `POLL_FOR_MS`. */
export async function runStep(
  dependencies: Dependencies,
  name: StepName,
  target: Target,
  sharedRecord: SharedRecord,
): Promise<StepOutcome> {
  const activity = Context.current();
  const workflow = activity.info.workflowExecution?.workflowId;
  const log = dependencies.log.child({ cluster: refOf(target), workflow, step: name });
  const heartbeat = setInterval(() => activity.heartbeat(), HEARTBEAT_MS);
  const firstStartedAt = Date.now();
  let cleared = new Set<string>();
  let store: RecordStore | undefined;

  async function freshRound(): Promise<RoundResult> {
    const env = environmentOf({ ...dependencies, log }, activity.cancellationSignal);
    store = new ConfigMapRecordStore(await sharedRecord.open(() => recordFor(env, target)));
    if (isHeldByStart(store.record) && !env.onlyUids) return { outcome: START_IS_RUNNING };
    // After a pause, we must see which machines' objects vanished meanwhile.
    const needs = wasPaused(store.record) ? 'all objects' : STEPS[name].needs;
    return runRound({ env, store, needs, startedAt: Date.now(), firstStartedAt, cleared }, name);
  }

  async function nextRound(last: FreshRound | undefined): Promise<RoundResult> {
    try {
      return (last && (await repeatRound(last, name, cleared))) ?? (await freshRound());
    } catch (error) {
      if (!(error instanceof RecordChanged)) throw error;
      cleared = new Set();
      return nextRound(undefined);
    }
  }

  try {
    for (let pause = FIRST_PAUSE_MS, result: RoundResult | undefined; ;) {
      const began = Date.now();
      result = await nextRound(result?.reusable);
      cleared = new Set([...cleared, ...(result.cleared ?? [])]);

      const { outcome, checkSoon } = result;
      if (outcome === START_IS_RUNNING) return outcome;
      if (outcome.state !== 'waiting' || Date.now() - firstStartedAt > POLL_FOR_MS)
        return { ...outcome, removed: store && removedSince(firstStartedAt, store.record, name) };
      pause = checkSoon ? FIRST_PAUSE_MS : longerPause(pause, outcome.problems);
      // The round counts as part of the pause, but even a slow round is followed by half of it.
      await activity.sleep(Math.max(pause - (Date.now() - began), pause / 2));
    }
  } finally {
    clearInterval(heartbeat);
  }
}
