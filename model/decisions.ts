// A decision that could have no effect is refused, so that nobody waits for one in vain.
import { GUARD, KUBERNETES_OWN } from './names.js';
import { shell } from './obstacles.js';
import {
  decided,
  isKeptByPolicy,
  rulingsOf,
  type Decision,
  type TeardownRecord,
} from './record.js';
import { describe } from './resources.js';
import { didYouMean } from './text.js';

/** The IDs and names that the blockers speak of. */
const wordsOf = ({ blockers, steps }: TeardownRecord): string[] =>
  [
    ...blockers.flatMap(({ id, reason }) => [id, reason]),
    ...steps.map(({ waitingFor = '' }) => waitingFor),
  ]
    .join(' ')
    .split(/[\s(),;:]+/);

function refusalToRelease(record: TeardownRecord, name: string): string | undefined {
  if (KUBERNETES_OWN.includes(name))
    return `${name} is Kubernetes' own finalizer, and goes once the object's dependents have.`;
  if (name === GUARD)
    return `Our own finalizer goes at the end, or with ${shell('capo-teardown', 'unguard', record.cluster, '--force')}.`;
  // A finalizer that blocks nothing yet may be released ahead, so only a near miss is refused.
  const words = wordsOf(record);
  const meant = words.includes(name)
    ? ''
    : didYouMean(
        name,
        words.filter((word) => Math.abs(word.length - name.length) <= 2),
      );
  return meant &&
    !record.blockers.some(({ remedy }) => remedy.includes(name)) &&
    record.blockers.length > 0
    ? `Nothing is held by ${name}.${meant}`
    : undefined;
}

function refusalToRule(
  record: TeardownRecord,
  action: 'leave' | 'delete',
  id: string,
): string | undefined {
  const finding = record.resources.find((each) => each.id === id);
  if (!finding) {
    if (action === 'leave' && id !== '' && wordsOf(record).includes(id)) return undefined;
    const named = record.resources
      .filter(({ name, deleted }) => name === id && !deleted)
      .map((each) => each.id);
    const hint =
      named.length > 0
        ? ` Give the ID: ${named.join(' or ')}.`
        : didYouMean(
            id,
            record.resources.map((each) => each.id),
          );
    return `Nothing ties ${id} to ${record.cluster}, so it is never touched.${hint || ` See ${shell('capo-teardown', record.state === 'planned' ? 'plan' : 'status', record.cluster)}.`}`;
  }
  if (finding.deleted) return `The ${describe(finding)} is gone already.`;
  const stays =
    finding.verdict === 'foreign' || (finding.verdict === 'kept' && !isKeptByPolicy(finding));
  if (action === 'delete' && stays) {
    return `The ${describe(finding)} is ${finding.verdict} (${finding.reason}), and only what is unproven or kept by a policy can be approved. If it must go, delete it yourself.`;
  }
  return undefined;
}

/** Why this decision cannot be recorded; undefined if it can. */
export function refusalOf(
  record: TeardownRecord,
  { action, target = '' }: Decision,
): string | undefined {
  if (record.handsOff)
    return `${record.handsOff} Nothing of ${record.cluster} is touched any more.`;
  if (record.state === 'clean')
    return `The teardown of ${record.cluster} has ended clean, so there is nothing to decide.`;
  if (action === 'release') return refusalToRelease(record, target);
  return action === 'leave' || action === 'delete'
    ? refusalToRule(record, action, target)
    : undefined;
}

/** Whether it is on record and still counts, as when the same `start` is run again. */
export function isInForce(record: TeardownRecord, { action, target = '' }: Decision): boolean {
  if (action === 'release') return decided(record, action).has(target);
  return rulingsOf(record).get(target)?.action === action;
}
