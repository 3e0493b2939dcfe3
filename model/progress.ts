// How a record moves from opened to final. These functions change the draft that they are given.
import { compact, uniqueBy } from './collections.js';
import type { Identity } from './identity.js';
import type { Problem } from './obstacles.js';
import { stepFor } from './order.js';
import {
  FORMAT_VERSION,
  isKept,
  isLeftover,
  type Decision,
  type Finding,
  type Step,
  type TeardownRecord,
} from './record.js';
import { isFinal, refOf, type FinalState, type Target, type TeardownResult } from './runs.js';
import { CLUSTER_STEPS, prerequisites, type StepName } from './steps.js';
import { emptySubject, identitiesInUse, type Subject } from './subject.js';
import { count } from './text.js';

/** A starter looks at its open records this often. One that has not vouched for three looks is gone. */
export const STARTER_LOOK_MS = 20_000;

export function newRecord(
  target: Target,
  now: string,
  scope: TeardownRecord['scope'] = 'cluster',
): TeardownRecord {
  const steps = (scope === 'machine' ? ['machine'] : Object.keys(CLUSTER_STEPS)) as StepName[];
  return {
    formatVersion: FORMAT_VERSION,
    scope,
    cluster: refOf(target),
    uid: target.uid,
    project: null,
    state: 'running',
    startedAt: now,
    finishedAt: null,
    steps: steps.map((name) => ({ name, state: 'pending' })),
    resources: [],
    blockers: [],
    decisions: [],
    notes: [],
    subject: emptySubject(target),
    places: {},
    grace: {},
    rounds: 0,
  };
}

export const targetOfRecord = ({ subject, uid }: TeardownRecord): Target => ({
  namespace: subject.namespace,
  name: subject.name,
  uid,
});

export const stepOf = (record: TeardownRecord, name: StepName): Step | undefined =>
  record.steps.find((step) => step.name === name);

export const isOver = (step: Step | undefined): boolean =>
  step?.state === 'done' || step?.state === 'skipped';

export const mayStart = (record: TeardownRecord, name: StepName): boolean =>
  prerequisites(name).every((earlier) => isOver(stepOf(record, earlier)));

/** Nothing more will happen until a person acts or a cause goes away. */
export function isAtRest(record: TeardownRecord): boolean {
  if (isFinal(record.state) || record.state === 'paused') return true;
  const moving = (step: Step): boolean =>
    step.state === 'running' ||
    step.waitingFor !== undefined ||
    (step.state === 'pending' && mayStart(record, step.name));
  return record.state === 'blocked' && !record.steps.some(moving);
}

export const isWatched = (record: TeardownRecord, now: number): boolean =>
  record.watchedAt !== undefined && now - Date.parse(record.watchedAt) < 3 * STARTER_LOOK_MS;

/** When something last moved, so that a long but lively step does not count as blocked. */
export function lastProgress(record: TeardownRecord, step: Step): number {
  const times = [
    step.startedAt,
    record.decisions.at(-1)?.at,
    ...record.resources.map((finding) => finding.deletedAt),
  ];
  return Date.parse(compact(times).sort().at(-1) ?? record.startedAt);
}

export function addNotes(draft: TeardownRecord, ...notes: string[]): void {
  draft.notes = compact([...draft.notes, ...notes]);
}

export function addFindings(draft: TeardownRecord, findings: Finding[]): void {
  draft.resources = uniqueBy([...draft.resources, ...findings], ({ id }) => id);
}

export function setStep(draft: TeardownRecord, step: Step, blockers: Problem[] = []): void {
  draft.steps = draft.steps.map((old) => (old.name === step.name ? step : old));
  draft.blockers = [
    ...draft.blockers.filter((blocker) => blocker.step !== step.name),
    ...blockers.map((problem) => ({ step: step.name, ...problem })),
  ].sort((a, b) => a.step.localeCompare(b.step));
  if (draft.blockers.some(({ cause }) => cause === 'paused')) draft.state = 'paused';
  else draft.state = draft.blockers.length > 0 ? 'blocked' : 'running';
}

/** What a finished step kept at somebody's wish stays kept, whatever the settings become. */
export function settleKept(draft: TeardownRecord): void {
  if (draft.scope !== 'cluster') return;
  for (const finding of draft.resources) {
    const { verdict, answers, place, reason } = finding;
    // Release 0.1.0 did not say why it kept something in the cloud.
    const wish = answers ? answers.keptBy : place && reason;
    if (verdict === 'kept' && wish && isOver(stepOf(draft, stepFor(finding, draft.subject))))
      finding.keptForGood ??= wish;
  }
}

/** Sends the steps that delete round again. */
export function goRoundAgain(draft: TeardownRecord): void {
  settleKept(draft);
  for (const { name } of draft.steps) {
    if (name !== 'inventory' && name !== 'hooks') setStep(draft, { name, state: 'pending' });
  }
}

/**
 * CAPO may finish a rebuild that it began before it saw the deletion. An ID that it records after
 * `verify` outdates that listing. Once the credentials are settled, CAPO has let go and builds no more.
 */
export function updateSubject(draft: TeardownRecord, subject: Subject): void {
  const known = new Set(draft.subject.recorded.map(({ id }) => id));
  const late = subject.recorded.find(({ id }) => !known.has(id));
  draft.subject = subject;
  if (!late || !isOver(stepOf(draft, 'verify')) || isOver(stepOf(draft, 'credentials'))) return;
  addNotes(draft, `CAPO recorded the ${late.kind} ${late.id} late, so the steps went round again.`);
  goRoundAgain(draft);
}

export function finish(draft: TeardownRecord, state: FinalState, now: string): void {
  draft.state = state;
  draft.finishedAt = now;
  draft.blockers = [];
  draft.steps = draft.steps.map((step) =>
    isOver(step) ? step : { name: step.name, state: 'pending' },
  );
}

export function handsOff(draft: TeardownRecord, reason: string, now: string): void {
  draft.handsOff = reason;
  addNotes(draft, `${reason} Nothing more is touched.`);
  finish(draft, 'stopped', now);
}

export const verdictOf = (record: TeardownRecord): 'clean' | 'leftovers' =>
  record.resources.some(isLeftover) ? 'leftovers' : 'clean';

/** Records a decision, and clears the blockers that it may have answered. */
export function decide(draft: TeardownRecord, decision: Decision): void {
  draft.decisions.push(decision);
  if (decision.action === 'cancel') finish(draft, 'stopped', decision.at);
  // A cancelled teardown collects decisions, but only `start` takes it up again.
  if (draft.state === 'stopped' && decision.action !== 'start') return;

  // Leaving what has been left already changes nothing, and the credentials may be gone by now.
  if (draft.state === 'leftovers' && decision.action === 'leave') return;

  const tryLeftAgain = decision.action === 'retry' && draft.resources.some(({ left }) => left);
  if (draft.state === 'leftovers' || tryLeftAgain) {
    draft.resources = draft.resources.map((finding) => ({ ...finding, left: undefined }));
    goRoundAgain(draft);
  } else if (decision.action === 'delete' && isOver(stepOf(draft, 'verify'))) {
    goRoundAgain(draft);
  }
  for (const step of draft.steps.filter((step) => !isOver(step))) {
    setStep(draft, { name: step.name, state: 'pending', startedAt: step.startedAt });
  }
  draft.rounds = 0;
  draft.finishedAt = null;
}

export function summaryOf({ resources }: Pick<TeardownRecord, 'resources'>): string {
  const deleted = resources.filter((finding) => finding.deleted).length;
  const leftovers = resources.filter(isLeftover).length;
  const kept = resources.filter(isKept).length;
  return `${deleted} deleted, ${kept} kept, ${count(leftovers, 'leftover')}`;
}

export const resultOf = (record: TeardownRecord, state: FinalState): TeardownResult => ({
  cluster: record.cluster,
  state,
  summary: record.handsOff ?? summaryOf(record),
});

export const isPastCredentials = (record: TeardownRecord): boolean =>
  isOver(stepOf(record, 'credentials'));

/** A Secret is let go before the Cluster is: under foreground deletion the Cluster waits for it. */
export const identitiesNeededBy = (record: TeardownRecord): Identity[] =>
  isFinal(record.state) || isPastCredentials(record) ? [] : identitiesInUse(record.subject);
