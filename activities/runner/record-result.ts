// Writes a step's result to the record, and gives the workflow its outcome.
import { partition } from 'es-toolkit/array';
import { publishOutcome } from '../../records/tenant-reports.js';
import { stepDuration } from '../../clients/telemetry/metrics.js';
import { advanceGrace } from '../../model/kube/finalizers.js';
import { toBlocker, type Blocker } from '../../model/teardown/blockers.js';
import {
  finalStateOf,
  finish,
  lastProgress,
  outcomeOf,
  resultOf,
  setStep,
  stepOf,
} from '../../model/teardown/progress.js';
import type { StepStatus, TeardownRecord } from '../../model/teardown/record.js';
import { isForCluster } from '../../model/teardown/scope.js';
import type { StepName } from '../../model/teardown/steps.js';
import { targetsOf, type Wait } from '../../model/teardown/waits.js';
import { isFinal, type StepOutcome } from '../../model/teardown/workflow.js';
import { compact, indexBy } from '../../model/util/collections.js';
import { ageOf, timestamp } from '../../model/util/time.js';
import type { StepResult } from '../step-context.js';
import type { Round } from './open-context.js';

const MAX_BLOCKERS = 20;
/** A step that finishes sooner is never shown as running. That saves writes to the record and Events. */
const SHOWN_AFTER_MS = 1000;
const MIN_BACKOFF_MS = 1000;
const MAX_BACKOFF_MS = 300_000;

export interface Conclusion {
  outcome: StepOutcome;
  /** Something has just changed, so the next round should come soon. */
  checkSoon?: boolean;
}

const WATCHED_BACKOFF_MS = 30 * 60_000;
const WATCHED_KINDS = [
  'Cluster',
  'OpenStackCluster',
  'Machine',
  'OpenStackMachine',
  'OpenStackServer',
  'HeatStack',
];

/** The starter sees when such a cause goes, and wakes the workflow. */
const isWatched = ({ cause, kind }: Wait): boolean =>
  WATCHED_KINDS.includes(kind) &&
  (cause === 'finalizer' || cause === 'protected' || (cause === 'hook' && kind === 'Machine'));

/** The longer a blocker has lasted, the less often it is checked. */
const backoff = (idleMs: number): number =>
  Math.round(Math.min(Math.max(idleMs / 4, MIN_BACKOFF_MS), MAX_BACKOFF_MS));

/** Steps that run side by side see different items, so each has its own period. A lapse counts for all. */
function advanceGracePeriods(
  draft: TeardownRecord,
  step: StepName,
  waits: Wait[],
  graceMs: number,
): void {
  const due = indexBy(compact(waits.map(({ dueFrom }) => dueFrom)), ({ controller }) => [
    controller,
  ]);
  for (const [controller, entries] of due) {
    if (draft.grace[controller]?.lapsed) continue;
    const items = entries.map(({ item }) => item);
    const key = `${controller} in ${step}`;
    const grace = advanceGrace(draft.grace[key], items, Date.now(), graceMs);
    draft.grace[grace.lapsed ? controller : key] = grace;
  }
}

const lapsedGracePeriods = ({ grace }: TeardownRecord): number =>
  Object.values(grace).filter((each) => each?.lapsed).length;

async function recordFinished({ env, store }: Round, step: StepStatus): Promise<StepOutcome> {
  const finishedAt = timestamp();
  const { name, state, note } = step;
  const isLast = store.record.steps.at(-1)?.name === name;
  const change = (draft: TeardownRecord): void => {
    setStep(draft, { ...step, finishedAt });
    if (isLast) finish(draft, finalStateOf(draft), finishedAt);
  };
  if (isLast && isForCluster(store.record)) {
    // Before the record is final, since nothing would try again after a crash.
    const final = structuredClone(store.record);
    change(final);
    await publishOutcome(env.kube, final);
  }
  await store.update(change);
  stepDuration.observe({ step: name }, ageOf(step.startedAt) / 1000);
  env.log.info({ state, note }, 'step finished');

  const { record } = store;
  if (!isFinal(record.state)) return outcomeOf(record, step);
  const result = resultOf(record, record.state);
  env.log.info(result, 'teardown finished');
  return { state: 'over', result };
}

export async function recordResult(
  round: Round,
  name: StepName,
  result: StepResult,
  /** The starter watches a teardown's objects only while its Cluster exists. */
  hasCluster: boolean,
): Promise<Conclusion> {
  const { env, store } = round;
  const before = store.record;
  const startedAt = stepOf(before, name)?.startedAt ?? new Date(round.firstStartedAt).toISOString();
  if (result.state !== 'waiting')
    return { outcome: await recordFinished(round, { name, startedAt, ...result }) };

  const idleMs = Date.now() - lastProgress(before, startedAt);
  const [blocking, passing] = partition(
    result.waits.filter(({ optional }) => !optional),
    ({ ends }) => ends === 'never' || (ends === 'maybe' && idleMs > env.settings.blockedAfter),
  );
  const rendered = (waits: Wait[], most: number): Blocker[] =>
    waits.slice(0, most).map((wait) => toBlocker(wait, name, before.cluster));
  const blockers = rendered(blocking, MAX_BLOCKERS);
  const paused = blockers.some(({ cause }) => cause === 'paused');
  const [first, ...more] = passing;
  const step: StepStatus = {
    name,
    state: blockers.length > 0 ? 'blocked' : 'running',
    startedAt,
    waitingFor: first && first.reason + (more.length > 0 ? `, and ${more.length} more` : ''),
    waitingOn: first && targetsOf(first),
  };
  const hasJustBegun = !stepOf(before, name)?.startedAt && ageOf(startedAt) < SHOWN_AFTER_MS;
  await store.update((draft) => {
    if (blockers.length > 0 || !hasJustBegun) setStep(draft, step, blockers);
    // A controller does nothing while it is paused, so that time must not count against it.
    if (paused) draft.grace = {};
    else advanceGracePeriods(draft, name, result.waits, env.settings.grace);
  });

  const changed = result.waits.map(({ changedIn }) => changedIn);
  if (blockers.length === 0) {
    const lapsed = lapsedGracePeriods(store.record) > lapsedGracePeriods(before);
    const outcome = { state: 'waiting', problems: rendered(passing, 3), retryInMs: 0 } as const;
    return { outcome, checkSoon: lapsed || changed.some(Boolean) };
  }
  if (stepOf(before, name)?.state !== 'blocked') env.log.warn({ blockers }, 'blocked');
  const restingMs = first || changed.includes('kubernetes') ? 0 : idleMs;
  const willBeWoken = hasCluster && before.watchedAt !== undefined && blocking.every(isWatched);
  const retryInMs =
    willBeWoken && restingMs > MAX_BACKOFF_MS ? WATCHED_BACKOFF_MS : backoff(restingMs);
  const problems = blockers.slice(0, 5);
  return { outcome: { state: paused ? 'paused' : 'blocked', problems, retryInMs } };
}
