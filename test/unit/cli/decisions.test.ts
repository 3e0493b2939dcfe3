import { toBlocker } from '../../../model/teardown/blockers.js';
import { isInForce, refusalOf } from '../../../model/teardown/decisions.js';
import { newRecord, setStep } from '../../../model/teardown/progress.js';
import type { Decision, Finding } from '../../../model/teardown/record.js';
import { byDecision } from '../../../model/teardown/waits.js';

function blockedBy(finalizer: string) {
  const record = newRecord({ namespace: 'team-a', name: 'shop', uid: 'uid' }, '');
  const remedies = [byDecision('', 'release', finalizer)];
  const wait = { cause: 'in-use', kind: 'port', id: 'blocking-port', reason: '', remedies };
  setStep(record, { name: 'network', state: 'blocked' }, [
    toBlocker(wait, 'network', record.cluster),
  ]);
  record.resources = (['unproven', 'kept', 'foreign'] as const).map(
    (verdict) => ({ kind: 'volume', id: verdict, name: `pvc-${verdict}`, verdict }) as Finding,
  );
  return record;
}

const decision = (action: Decision['action'], target: string) => ({
  action,
  target,
  by: '',
  at: '',
});
const record = blockedBy('example.com/backup');

test.each<[Decision['action'], string, string]>([
  ['delete', 'kept', 'only what is unproven or kept by a policy can be approved'],
  ['delete', 'foreign', 'only what is unproven or kept by a policy can be approved'],
  ['delete', 'blocking-port', 'never touched'],
  ['delete', 'pvc-unproven', 'Give the ID: unproven'],
  ['leave', '', 'never touched'],
  ['release', 'example.com/backups', 'Did you mean example.com/backup?'],
  ['release', 'foregroundDeletion', 'belongs to Kubernetes'],
  ['release', 'capo-teardown.io/guard', 'unguard'],
])('--%s %s is refused', (action, target, why) => {
  expect(refusalOf(record, decision(action, target))).toContain(why);
});

test.each<[Decision['action'], string]>([
  ['delete', 'unproven'],
  ['leave', 'blocking-port'],
  ['release', 'example.com/backup'],
  ['release', 'other.org/not-in-the-way-yet'],
])('--%s %s is taken', (action, target) => {
  expect(refusalOf(record, decision(action, target))).toBeUndefined();
});

test('of two overrides on one resource, only the later is in force', () => {
  const decisions = [decision('delete', 'unproven'), decision('leave', 'unproven')];

  expect(decisions.map((each) => isInForce({ ...record, decisions }, each))).toEqual([false, true]);
});
