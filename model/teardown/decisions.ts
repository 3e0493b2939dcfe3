// A decision that could have no effect is refused, so that nobody waits for one in vain.
import { describe } from '../cloud/resources.js';
import { GUARD, KUBERNETES_OWN } from '../kube/names.js';
import { compact } from '../util/collections.js';
import { didYouMean } from '../util/suggestion.js';
import { ourCommand } from '../util/text.js';
import {
  decided,
  isKeptByPolicy,
  overridesOf,
  type Decision,
  type TeardownRecord,
} from './record.js';
import { UNDO_WINDOW } from './undo-window.js';
import { targetsOf } from './waits.js';

/** The IDs and finalizer names that the teardown is waiting on. */
export const awaitedBy = ({ blockers, steps }: TeardownRecord): string[] => [
  ...blockers.flatMap(targetsOf),
  ...steps.flatMap(({ waitingOn = [] }) => waitingOn),
];

function refusalToRelease(record: TeardownRecord, name: string): string | undefined {
  if (KUBERNETES_OWN.includes(name))
    return `${name} belongs to Kubernetes, which removes it when the object's dependents are gone.`;
  if (name === GUARD)
    return `Our own finalizer is removed at the end. To remove it now, run ${ourCommand('unguard', record.cluster, '--force')}.`;
  // A finalizer may be released before it blocks anything, so only a likely typo is refused.
  const awaited = awaitedBy(record);
  if (record.blockers.length === 0 || awaited.includes(name)) return undefined;
  const similar = awaited.filter((other) => Math.abs(other.length - name.length) <= 2);
  const meant = didYouMean(name, similar);
  return meant ? `Nothing is held by ${name}.${meant}` : undefined;
}

function hintForUnknownId({ resources, state, cluster }: TeardownRecord, id: string): string {
  const named = resources.filter(({ name, deleted }) => name === id && !deleted);
  if (named.length > 0) return ` Give the ID: ${named.map((each) => each.id).join(' or ')}.`;
  const ids = resources.map((each) => each.id);
  const overview = ourCommand(state === 'planned' ? 'plan' : 'status', cluster);
  return didYouMean(id, ids) || ` See ${overview}.`;
}

function refusalToOverride(record: TeardownRecord, decision: Decision): string | undefined {
  const { action, target: id = '' } = decision;
  const finding = record.resources.find((each) => each.id === id);
  if (!finding) {
    if (action === 'leave' && awaitedBy(record).includes(id)) return undefined;
    return `Nothing links ${id} to ${record.cluster}, so it is never touched.${hintForUnknownId(record, id)}`;
  }
  if (finding.deleted) return `The ${describe(finding)} is gone already.`;
  const stays =
    finding.verdict === 'foreign' || (finding.verdict === 'kept' && !isKeptByPolicy(finding));
  return action === 'delete' && stays
    ? `The ${describe(finding)} is ${finding.verdict} (${finding.reason}), and only what is unproven or kept by a policy can be approved. If it must go, delete it yourself.`
    : undefined;
}

/** `--leave` and `--delete` also take a name, if only one resource has it. */
export function withIdForName(record: TeardownRecord, decision: Decision): Decision {
  const { action, target } = decision;
  if (action !== 'leave' && action !== 'delete') return decision;
  const candidates = [...record.resources.filter(({ deleted }) => !deleted), ...record.blockers];
  if (candidates.some(({ id }) => id === target)) return decision;
  const [id, ...others] = compact(candidates.map((each) => each.name === target && each.id));
  return id && others.length === 0 ? { ...decision, target: id } : decision;
}

/** Why this decision cannot be recorded; undefined if it can. */
export function refusalOf(record: TeardownRecord, decision: Decision): string | undefined {
  const { action, target = '' } = decision;
  if (record.handsOff)
    return `${record.handsOff} Nothing of ${record.cluster} is touched any more.`;
  if (record.state === 'clean' && action !== 'delete')
    return `The teardown of ${record.cluster} has ended clean. All that you can still decide is --delete, for a resource that it kept.`;
  if (action === 'approve' && target === UNDO_WINDOW)
    return record.undoWindow ? undefined : `${record.cluster} is not in its undo window.`;
  if (action === 'approve' && !record.protected)
    return `${record.cluster} is not protected from deletion, and not in its undo window. So there is nothing to approve.`;
  if (action === 'release') return refusalToRelease(record, target);
  return action === 'leave' || action === 'delete'
    ? refusalToOverride(record, decision)
    : undefined;
}

/** Whether it is on record and still counts, as when the same `start` is run again. */
export function isInForce(record: TeardownRecord, { action, target = '' }: Decision): boolean {
  if (action === 'release' || action === 'approve') return decided(record, action).has(target);
  return overridesOf(record).get(target)?.action === action;
}
