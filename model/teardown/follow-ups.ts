// A decision after the end makes the steps run again. What the record said at its end must survive that.
import { pick } from 'es-toolkit/object';
import { compact, mergeBy } from '../util/collections.js';
import { isLeftover, type Decision, type Finding, type TeardownRecord } from './record.js';
import { isForCluster } from './scope.js';

export const isInFollowUp = ({ beforeFollowUp }: TeardownRecord): boolean =>
  beforeFollowUp !== undefined;

/** When the teardown or its last follow-up ended. Null while either is under way. */
export function lastEndOf({ finishedAt, followUps, decisions }: TeardownRecord): string | null {
  const last = followUps?.at(-1);
  // One that has no end of its own was cancelled.
  return finishedAt && last ? (last.finishedAt ?? decisions.at(-1)?.at ?? null) : finishedAt;
}

/** When the teardown and each of its follow-ups were under way. */
export function periodsOf(record: TeardownRecord): [start: string, end: string | null][] {
  const { startedAt, finishedAt, beforeFollowUp, followUps = [] } = record;
  return [
    [startedAt, beforeFollowUp?.finishedAt ?? finishedAt],
    ...followUps.map((it): [string, string | null] => [
      it.startedAt,
      it.finishedAt ?? lastEndOf(record),
    ]),
  ];
}

export function beginFollowUp(draft: TeardownRecord, { by, reason, at }: Decision): void {
  const followUp = {
    by,
    reason,
    startedAt: at,
    finishedAt: null,
    stateBefore: draft.state,
    deleted: [],
  };
  draft.followUps = [...(draft.followUps ?? []), followUp];
  const resources = draft.resources.filter(({ deleted }) => !deleted);
  draft.beforeFollowUp = structuredClone({ ...pick(draft, ['finishedAt', 'steps']), resources });
}

const asGoneLater = (
  finding: Finding,
  goneLater: Finding['goneLater'],
  deletedAt: string | undefined,
): Finding => ({ ...finding, deleted: true, deletedAt, goneLater, left: undefined });

/** These say whether the next `--delete` may name it. */
const withCurrentUse = (then: Finding, now: Finding): Finding => ({
  ...then,
  keptForGood: now.keptForGood,
  keptByOwner: now.keptByOwner,
  answers: then.answers ? { ...then.answers, usedBy: now.answers?.usedBy } : now.answers,
});

/** The follow-up has listed the project as it is today. Of that, only what it was asked about is kept. */
function restoreFindings(draft: TeardownRecord, before: Finding[]): Finding[] {
  const { resources, reviewed, deletesSent = {} } = draft;
  const named = new Set(reviewed);
  // A service that could not be listed is tried again as a whole.
  const namesAll =
    !isForCluster(draft) || before.some(({ kind, id }) => kind === 'service' && named.has(id));
  const earlier = new Map(before.map((finding) => [finding.id, finding]));

  function restore(now: Finding): Finding | undefined {
    const then = earlier.get(now.id);
    const isNamed = namesAll || named.has(now.id);
    const wasSent = deletesSent[now.id] !== undefined;
    if (then && now.deleted)
      return asGoneLater(then, isNamed && wasSent ? 'deleted' : 'vanished', now.deletedAt);
    if (isNamed || isLeftover(now)) return now;
    if (then) return withCurrentUse(then, now);
    return now.deleted ? now : undefined;
  }
  return compact(resources.map(restore));
}

export function endFollowUp(draft: TeardownRecord, now: string): void {
  const { beforeFollowUp: before, followUps } = draft;
  const followUp = followUps?.at(-1);
  if (!before || !followUp) return;
  draft.finishedAt = before.finishedAt;
  // It can still be resumed.
  if (draft.state === 'stopped') return;

  draft.steps = before.steps;
  draft.resources = restoreFindings(draft, before.resources);
  draft.beforeFollowUp = undefined;
  const remained = new Set(before.resources.map(({ id }) => id));
  followUp.finishedAt = now;
  followUp.deleted = draft.resources
    .filter(({ id, goneLater }) => goneLater === 'deleted' && remained.has(id))
    .map(({ id }) => id);
}

/** Adds what a finished clean-up of orphans did to the record of the teardown that left them. */
export function addCleanUp(draft: TeardownRecord, cleanUp: TeardownRecord): void {
  const { startedAt, finishedAt, decisions, deletesSent = {} } = cleanUp;
  if (draft.followUps?.some((it) => it.startedAt === startedAt)) return;
  const earlier = new Map(draft.resources.map((finding) => [finding.id, finding]));
  const gone = cleanUp.resources
    .filter(({ id, deleted }) => deleted && !earlier.get(id)?.deleted)
    .filter(({ id }) => earlier.has(id) || id in deletesSent)
    .map((now) => {
      const how = now.id in deletesSent ? 'deleted' : 'vanished';
      return asGoneLater(earlier.get(now.id) ?? now, how, now.deletedAt);
    });
  const deleted = gone.filter((it) => it.goneLater === 'deleted').map(({ id }) => id);
  const { by = '', reason } = decisions.findLast(({ action }) => action === 'start') ?? {};

  const followUp = { by, reason, startedAt, finishedAt, stateBefore: draft.state, deleted };
  draft.followUps = [...(draft.followUps ?? []), followUp];
  draft.resources = mergeBy([...draft.resources, ...gone], ({ id }) => id);
  draft.deletesSent = { ...deletesSent, ...draft.deletesSent };
  draft.notes = compact([...draft.notes, ...cleanUp.notes]);
  // An approval that came to nothing must not count in a later follow-up.
  const lasts = ({ action, target = '', at }: Decision): boolean =>
    action === 'leave' ? at >= startedAt : action === 'delete' && deleted.includes(target);
  draft.decisions.push(...decisions.filter(lasts));
  if (draft.state === 'leftovers' && !draft.resources.some(isLeftover)) draft.state = 'clean';
}
