// How a record moves from opened to final. These functions change the draft that they are given.
import { pick } from 'es-toolkit/object';
import { deletionOf } from '../kube/deletion.js';
import { isGuarded, wasCancelled } from '../kube/guard.js';
import type { Identity } from '../kube/identity.js';
import { targetOf } from '../kube/membership.js';
import type { Cluster } from '../kube/objects.js';
import type { Settings } from '../settings/settings.js';
import { compact, mergeBy } from '../util/collections.js';
import { timestamp } from '../util/time.js';
import type { Blocker } from './blockers.js';
import { BY_ANNOTATION, BY_SKIP_SETTING } from './cancellation.js';
import { beginFollowUp, endFollowUp } from './follow-ups.js';
import { emptyInventory, identitiesInUse, type Inventory } from './inventory.js';
import { summaryOf } from './outcomes.js';
import { isProtected } from './protection.js';
import {
  FORMAT_VERSION,
  isLeftover,
  type Decision,
  type Finding,
  type StepStatus,
  type TeardownRecord,
} from './record.js';
import { isForCluster, stepFor, stepsOf } from './scope.js';
import { DELETION_ORDER, STEPS, type StepName } from './steps.js';
import { newUndoWindow, UNDO_WINDOW } from './undo-window.js';
import {
  isFinal,
  refOf,
  type FinalState,
  type StepOutcome,
  type Target,
  type TeardownResult,
} from './workflow.js';

export function newRecord(
  target: Target,
  now = timestamp(),
  scope: TeardownRecord['scope'] = 'cluster',
): TeardownRecord {
  return {
    formatVersion: FORMAT_VERSION,
    scope,
    cluster: refOf(target),
    uid: target.uid,
    project: null,
    state: 'running',
    startedAt: now,
    finishedAt: null,
    steps: stepsOf({ scope }).map((name) => ({ name, state: 'pending' })),
    resources: [],
    blockers: [],
    decisions: [],
    notes: [],
    inventory: emptyInventory(target),
    places: {},
    grace: {},
    rounds: 0,
  };
}

/** The first record of a deleted Cluster, or the one that replaces a deleted record. */
export function newClusterRecord(cluster: Cluster, settings: Settings): TeardownRecord {
  const record = newRecord(targetOf(cluster));
  const cancel = (by: string): void =>
    decide(record, { action: 'cancel', by, at: record.startedAt });
  record.deletion = deletionOf(cluster);
  record.labels = cluster.metadata.labels ?? {};
  record.protected = isProtected(cluster, settings) || undefined;
  if (isGuarded(cluster)) record.undoWindow = newUndoWindow(record, cluster, settings);
  if (wasCancelled(cluster)) cancel(BY_ANNOTATION);
  else if (settings.skipAlreadyDeleting && !isGuarded(cluster)) cancel(BY_SKIP_SETTING);
  return record;
}

export const targetOfRecord = ({ inventory, uid }: TeardownRecord): Target => ({
  namespace: inventory.namespace,
  name: inventory.name,
  uid,
});

export const stepOf = (record: TeardownRecord, name: StepName): StepStatus | undefined =>
  record.steps.find((step) => step.name === name);

export const isFinished = (step: StepStatus | undefined): boolean =>
  step?.state === 'done' || step?.state === 'skipped';

export function mayStart(record: TeardownRecord, name: StepName): boolean {
  const { after, afterUnlessParallel } = STEPS[name];
  const earlier = compact([...after, !record.parallel && afterUnlessParallel]);
  return earlier.every((each) => isFinished(stepOf(record, each)));
}

/** The teardown has not let Cluster API and CAPO go on, and has deleted nothing itself. */
export const isBeforeFirstDelete = (record: TeardownRecord): boolean =>
  isForCluster(record) && !record.handsOff && !isFinished(stepOf(record, 'hooks'));

/** A workflow that was running then may come back for such a step only just before `verify`. */
export const ADDED_BY_UPGRADE = 'it was added by an upgrade';

/** Nothing more will happen until a person acts or a cause goes away. */
export function isEndedOrBlocked(record: TeardownRecord): boolean {
  if (isFinal(record.state) || record.state === 'paused') return true;
  const moving = (step: StepStatus): boolean =>
    step.state === 'running' ||
    step.waitingFor !== undefined ||
    (step.state === 'pending' && step.note !== ADDED_BY_UPGRADE && mayStart(record, step.name));
  return record.state === 'blocked' && !record.steps.some(moving);
}

/** When something last moved, so that a long step that makes progress does not count as blocked. */
export function lastProgress(record: TeardownRecord, stepStartedAt: string): number {
  const times = [
    stepStartedAt,
    record.decisions.at(-1)?.at,
    ...record.resources.map((finding) => finding.deletedAt),
    ...Object.values(record.deletesSent ?? {}),
  ];
  return Date.parse(compact(times).sort().at(-1) ?? record.startedAt);
}

export function addNotes(draft: TeardownRecord, ...notes: string[]): void {
  draft.notes = compact([...draft.notes, ...notes]);
}

export function addFindings(draft: TeardownRecord, findings: Finding[]): void {
  draft.resources = mergeBy([...draft.resources, ...findings], ({ id }) => id);
}

export function setStep(draft: TeardownRecord, step: StepStatus, blockers: Blocker[] = []): void {
  draft.steps = draft.steps.map((old) => (old.name === step.name ? step : old));
  draft.blockers = [
    ...draft.blockers.filter((blocker) => blocker.step !== step.name),
    ...blockers,
  ].sort((a, b) => a.step.localeCompare(b.step));
  if (draft.blockers.some(({ cause }) => cause === 'paused')) draft.state = 'paused';
  else draft.state = draft.blockers.length > 0 ? 'blocked' : 'running';
}

/** A cluster's teardown has finished the step that removes or keeps this resource. */
export const isPastStepOf = (finding: Finding, record: TeardownRecord): boolean =>
  isForCluster(record) && isFinished(stepOf(record, stepFor(finding, record)));

/** What a finished step kept on request stays kept, whatever the settings become. */
export function lockInKept(draft: TeardownRecord): void {
  for (const finding of draft.resources) {
    const request = finding.verdict === 'kept' && finding.answers?.keptBy;
    if (request && isPastStepOf(finding, draft)) finding.keptForGood ??= request;
  }
}

/** Its API can no longer be reached, and asking would only wait for a timeout. */
export function stopAskingWorkload({ workload }: TeardownRecord): void {
  if (workload) workload.final = true;
}

/** The control plane may now live for hours, in which somebody sets `Retain` to save a volume. */
export function askWorkloadOnceMore(record: TeardownRecord): void {
  if (record.workload && !isFinished(stepOf(record, 'control-plane')))
    record.workload.final = undefined;
}

/** Makes the steps that delete run again. */
export function repeatSteps(draft: TeardownRecord): void {
  lockInKept(draft);
  draft.doneWithCredentials = undefined;
  for (const { name } of draft.steps) {
    if (name !== 'inventory' && name !== 'hooks') setStep(draft, { name, state: 'pending' });
  }
}

/**
 * CAPO may still create a resource just after the Cluster was deleted. If it records a new ID after
 * `verify`, the steps run again. After the step `credentials`, CAPO creates nothing more.
 */
export function updateInventory(draft: TeardownRecord, inventory: Inventory): void {
  const known = new Set(draft.inventory.recorded.map(({ id }) => id));
  const late = inventory.recorded.find(
    ({ id, kind }) => !known.has(id) && DELETION_ORDER.includes(kind),
  );
  draft.inventory = inventory;
  if (!late || !isFinished(stepOf(draft, 'verify')) || isFinished(stepOf(draft, 'credentials')))
    return;
  addNotes(draft, `CAPO recorded the ${late.kind} ${late.id} late, so the steps ran again.`);
  repeatSteps(draft);
}

export function finish(draft: TeardownRecord, state: FinalState, now: string): void {
  draft.state = state;
  draft.finishedAt = now;
  draft.blockers = [];
  draft.steps = draft.steps.map((step) =>
    isFinished(step) ? step : { name: step.name, state: 'pending' },
  );
  endFollowUp(draft, now);
}

export function stopForGood(draft: TeardownRecord, reason: string, now = timestamp()): void {
  draft.handsOff = reason;
  draft.undoWindow = undefined;
  addNotes(draft, `${reason} Nothing more is touched.`);
  finish(draft, 'stopped', now);
}

export const finalStateOf = (record: TeardownRecord): 'clean' | 'leftovers' =>
  record.resources.some(isLeftover) ? 'leftovers' : 'clean';

/** The IDs that a decision asks to delete, or to try again. */
function namedBy({ action, target }: Decision, { state, resources }: TeardownRecord): string[] {
  if (action === 'delete' || (action === 'retry' && target)) return compact([target]);
  const retries =
    action === 'retry' || (state === 'leftovers' && ['start', 'credentials'].includes(action));
  const held = resources.filter(({ left, keptForLeftover }) => left ?? keptForLeftover);
  return retries ? held.map(({ id }) => id) : [];
}

/** Records a decision, and clears the blockers that it may have answered. */
export function decide(draft: TeardownRecord, decision: Decision): void {
  draft.decisions.push(decision);
  if (decision.action === 'approve' && decision.target === UNDO_WINDOW)
    draft.undoWindow = undefined;
  if (decision.action === 'cancel') {
    finish(draft, 'stopped', decision.at);
    askWorkloadOnceMore(draft);
  }
  // A cancelled teardown collects decisions, but only `start` resumes it.
  if (draft.state === 'stopped' && decision.action !== 'start') return;

  // Leaving what has been left already changes nothing, and the credentials may be gone by now.
  if (draft.state === 'leftovers' && decision.action === 'leave') return;

  const hasEnded = draft.state === 'clean' || draft.state === 'leftovers';
  if (hasEnded) beginFollowUp(draft, decision);
  const named = new Set(namedBy(decision, draft));
  // Months may have passed, and another cluster may have these names. So only the named IDs may go.
  if (isForCluster(draft) && (hasEnded || draft.reviewed))
    draft.reviewed = compact([...((!hasEnded && draft.reviewed) || []), ...named]);

  const isTooLate = decision.action !== 'delete' || isFinished(stepOf(draft, 'verify'));
  if (hasEnded || (named.size > 0 && isTooLate)) {
    draft.resources = draft.resources.map((it) =>
      named.has(it.id) ? { ...it, left: undefined } : it,
    );
    repeatSteps(draft);
  }
  for (const step of draft.steps.filter((step) => !isFinished(step))) {
    setStep(draft, { ...pick(step, ['name', 'startedAt', 'note']), state: 'pending' });
  }
  draft.rounds = 0;
  draft.finishedAt = null;
}

/** The outcome of a step that has finished. */
export const outcomeOf = (
  record: TeardownRecord,
  { name, state, note }: StepStatus,
): StepOutcome => ({
  state: state === 'done' ? 'done' : 'skipped',
  note,
  parallel: name === 'hooks' ? record.parallel : undefined,
});

export const resultOf = (record: TeardownRecord, state: FinalState): TeardownResult => ({
  cluster: record.cluster,
  state,
  summary: record.handsOff ?? summaryOf(record),
});

export const isPastCredentials = (record: TeardownRecord): boolean =>
  isFinished(stepOf(record, 'credentials'));

/** None after the step `credentials`: under foreground deletion the Cluster waits for its Secret to go. */
export const identitiesNeededBy = (record: TeardownRecord): Identity[] =>
  isFinal(record.state) || isPastCredentials(record) ? [] : identitiesInUse(record.inventory);
