// Puts a step's result into the draft, and gives the workflow its outcome.
import { partition } from 'es-toolkit/array';
import { publishOutcome, reportNameOf } from '../records/tenant-reports.js';
import { stepDuration } from '../clients/telemetry/metrics.js';
import { advanceGrace } from '../model/kube/finalizers.js';
import { toBlocker, type Blocker } from '../model/teardown/blockers.js';
import {
  finalStateOf,
  finish,
  lastProgress,
  outcomeOf,
  resultOf,
  setStep,
  stepOf,
} from '../model/teardown/progress.js';
import type { StepStatus, TeardownRecord } from '../model/teardown/record.js';
import { isForCluster } from '../model/teardown/scope.js';
import type { StepName } from '../model/teardown/steps.js';
import { targetsOf, type Wait } from '../model/teardown/waits.js';
import { isFinal, type StepOutcome } from '../model/teardown/workflow.js';
import { compact, indexBy } from '../model/util/collections.js';
import { ageOf, timestamp } from '../model/util/time.js';
import type { Draft } from '../records/draft.js';
import type { StepResult } from './context.js';
import type { Dependencies } from './dependencies.js';

const MAX_BLOCKERS = 20;
/** A step that finishes sooner is never shown as running. That saves writes to the record and Events. */
const SHOWN_AFTER_MS = 1000;
const RECENT_MS = 2000;
const MIN_BACKOFF_MS = 1000;
export const MAX_BACKOFF_MS = 300_000;

export interface Conclusion {
  outcome: StepOutcome;
  /** Something has just changed, so the next round should come soon. */
  checkSoon?: boolean;
  /** The gate closed before all that the step wanted had been sent. */
  hasUnsentDeletes?: boolean;
  /** For how long nothing has moved. */
  idleMs?: number;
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
  (['finalizer', 'protected', 'mass-deletion'].includes(cause) ||
    (cause === 'hook' && kind === 'Machine'));

/** Each check would read up to the limit again, while the worker's other teardowns wait. */
const isOversizedListing = ({ cause, kind }: Wait): boolean =>
  cause === 'limit' && kind === 'service';

/** The longer a blocker has lasted, the less often it is checked. */
const backoff = (idleMs: number): number =>
  Math.round(Math.min(Math.max(idleMs / 4, MIN_BACKOFF_MS), MAX_BACKOFF_MS));

/** Steps that run side by side see different items, so each has its own period. A lapse counts for all. */
function advanceGracePeriods(
  record: TeardownRecord,
  step: StepName,
  waits: Wait[],
  graceMs: number,
): void {
  const due = indexBy(compact(waits.map(({ dueFrom }) => dueFrom)), ({ controller }) => [
    controller,
  ]);
  for (const [controller, entries] of due) {
    if (record.grace[controller]?.lapsed) continue;
    const items = entries.map(({ item }) => item);
    const key = `${controller} in ${step}`;
    const grace = advanceGrace(record.grace[key], items, Date.now(), graceMs);
    record.grace[grace.lapsed ? controller : key] = grace;
  }
}

const lapsedGracePeriods = ({ grace }: TeardownRecord): number =>
  Object.values(grace).filter((each) => each?.lapsed).length;

async function finishStep(
  { kube, log }: Dependencies,
  draft: Draft,
  step: StepStatus,
): Promise<StepOutcome> {
  const finishedAt = timestamp();
  const { name, state, note } = step;
  const isLast = draft.record.steps.at(-1)?.name === name;
  draft.update((record) => {
    setStep(record, { ...step, finishedAt });
    if (isLast) finish(record, finalStateOf(record), finishedAt);
  });
  stepDuration.observe({ step: name }, ageOf(step.startedAt) / 1000);
  log.info({ state, note }, 'step finished');

  const { record } = draft;
  if (!isFinal(record.state)) return outcomeOf(record, step);
  // Before the record is saved, since nothing would try again after a crash.
  if (isForCluster(record)) {
    draft.update((it) => void (it.reports = compact([...(it.reports ?? []), reportNameOf(it)])));
    await publishOutcome(kube, record);
  }
  const result = resultOf(record, record.state);
  log.info(result, 'teardown finished');
  return { state: 'over', result };
}

interface Attempt {
  name: StepName;
  startedAt: string;
  /** The starter watches a teardown's objects only while its Cluster exists. */
  hasCluster: boolean;
}

export async function conclude(
  dependencies: Dependencies,
  draft: Draft,
  { name, hasCluster, ...attempt }: Attempt,
  result: StepResult,
): Promise<Conclusion> {
  const settings = dependencies.currentSettings();
  const { record } = draft;
  const before = { step: stepOf(record, name), lapsed: lapsedGracePeriods(record) };
  const startedAt = before.step?.startedAt ?? attempt.startedAt;
  if (result.state !== 'waiting')
    return { outcome: await finishStep(dependencies, draft, { name, startedAt, ...result }) };

  const idleMs = Date.now() - lastProgress(record, startedAt);
  const [blocking, passing] = partition(
    result.waits.filter(({ optional }) => !optional),
    ({ ends }) => ends === 'never' || (ends === 'maybe' && idleMs > settings.blockedAfter),
  );
  const rendered = (waits: Wait[], most: number): Blocker[] =>
    waits.slice(0, most).map((wait) => toBlocker(wait, name, record.cluster));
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
  const hasJustBegun =
    !first?.until && !before.step?.startedAt && ageOf(startedAt) < SHOWN_AFTER_MS;
  draft.update((it) => {
    if (blockers.length > 0 || !hasJustBegun) setStep(it, step, blockers);
    // A controller does nothing while it is paused, so that time must not count against it.
    if (paused) it.grace = {};
    else advanceGracePeriods(it, name, result.waits, settings.grace);
  });

  const changed = result.waits.map(({ changedIn }) => changedIn);
  if (blockers.length === 0) {
    const lapsed = lapsedGracePeriods(record) > before.lapsed;
    const retryInMs = first?.until ? Math.max(-ageOf(first.until), 1) : 0;
    const outcome = { state: 'waiting', problems: rendered(passing, 3), retryInMs } as const;
    // A cloud may accept the same delete again and again.
    const moved =
      changed.includes('kubernetes') || (changed.includes('cloud') && idleMs < RECENT_MS);
    return { outcome, idleMs, checkSoon: lapsed || changed.length === 0 || moved };
  }
  if (before.step?.state !== 'blocked') dependencies.log.warn({ blockers }, 'blocked');
  const restingMs = first || changed.includes('kubernetes') ? 0 : idleMs;
  const backoffMs = blocking.some(isOversizedListing) ? MAX_BACKOFF_MS : backoff(restingMs);
  const willBeWoken = hasCluster && record.watchedAt !== undefined && blocking.every(isWatched);
  const retryInMs = willBeWoken && restingMs > MAX_BACKOFF_MS ? WATCHED_BACKOFF_MS : backoffMs;
  const problems = blockers.slice(0, 5);
  return { outcome: { state: paused ? 'paused' : 'blocked', problems, retryInMs } };
}
