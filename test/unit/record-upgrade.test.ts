// What a record of 0.1.0 means to this build, also after 0.6.0 has rewritten parts of it.
import { documentOf } from '../../model/teardown/document.js';
import { newRecord } from '../../model/teardown/progress.js';
import type { Finding } from '../../model/teardown/record.js';
import { storedFormOf, upgrade, type StoredForm } from '../../records/upgrade.js';
import { a, findingOn, HOME, machine, OURS } from './ownership/situation.js';

const PROOF = { evidence: 'it is on a node', proven: true };
const ANSWERS = { made: { answer: 'yes', evidence: PROOF.evidence } } as const;
/** Nothing in the cloud ties it to the cluster any more. */
const VOLUME = a('volume', { metadata: { 'cinder.csi.openstack.org/cluster': 'kubernetes' } });

const finding = (fields: Partial<Finding> = {}): Finding => ({
  kind: 'volume',
  id: 'it',
  name: 'data',
  verdict: 'owned',
  reason: 'the reason',
  deleted: false,
  place: HOME,
  claim: { ...PROOF },
  ...fields,
});

function stored(fields: Partial<StoredForm>, done: string[] = []): StoredForm {
  const record = newRecord({ namespace: 'team', name: 'web', uid: 'web' }, '');
  for (const step of record.steps) if (done.includes(step.name)) step.state = 'done';
  return { ...storedFormOf(record), ...fields };
}

const upgraded = (old: Finding, done?: string[]): Finding =>
  upgrade(stored({ resources: [old] }, done)).resources[0];

test.each<[string, Partial<Finding>, string]>([
  ['a weak proof of 0.1.0', {}, 'unknown'],
  ["a proof of 0.1.0 that it is a machine's", { claim: { ...PROOF, machine: 'web-a' } }, 'yes'],
  ['a proof of 0.6.0', { answers: ANSWERS }, 'yes'],
])('%s stays on record, and the next listing judges by it', (_, fields, made) => {
  const earlier = upgraded(finding(fields));

  expect(earlier.claim).toMatchObject(PROOF);
  expect(findingOn(VOLUME, { earlier: [earlier] })?.answers?.made.answer).toBe(made);
});

test('what 0.1.0 kept in the cloud is kept for good, once its step has finished', () => {
  const kept = (fields = {}): Finding => finding({ verdict: 'kept', ...fields });

  expect(upgraded(kept(), ['volumes']).keptForGood).toBe('the reason');
  expect(upgraded(kept()).keptForGood).toBeUndefined();
  expect(upgraded(kept({ answers: ANSWERS }), ['volumes']).keptForGood).toBeUndefined();
  expect(upgraded(kept({ place: undefined }), ['volumes']).keptForGood).toBeUndefined();
});

test('a name on an unproven volume is a collision only if 0.1.0 left it there', () => {
  const named = (fields = {}): Finding =>
    finding({ claim: { ...PROOF, proven: false, cloudName: 'web' }, ...fields });

  expect(upgraded(named()).claim?.nameCollision).toBe(true);
  expect(upgraded(named({ answers: ANSWERS })).claim?.nameCollision).toBeUndefined();
});

test.each<[string, object, string]>([
  ['only a Machine', { portIds: [] }, 'unproven'],
  ['a second object', { portIds: [], uids: ['machine', 'openstack-machine'] }, 'owned'],
  ['a port', {}, 'owned'],
  ['a port, and 0.6.0 another provider', { provider: 'other' }, 'kept'],
])('the server of a machine of which 0.1.0 noted %s', (_, fields, verdict) => {
  const old = stored({});
  old.subject.machines = [machine({ provider: undefined, ...fields })];
  const { machines } = upgrade(old).inventory;

  expect(findingOn(OURS.server, { inventory: { machines } })?.verdict).toBe(verdict);
});

test('a place that was never checked stays only if a proven resource is there', () => {
  const places = { home: HOME, other: 'other/RegionOne' };
  const doubtful = finding({ place: places.other, claim: { ...PROOF, proven: false } });
  const resources = [finding(), doubtful];

  expect(upgrade(stored({ places, resources })).places).toEqual({ home: HOME });
  expect(upgrade(stored({ places, placesChecked: true })).places).toEqual(places);
  expect(storedFormOf(upgrade(stored({ places, resources }))).placesChecked).toBe(true);
});

test('an upgrade changes nothing that users see, and a second one changes nothing at all', () => {
  const resources = [finding(), finding({ id: 'kept', verdict: 'kept' })];
  const old = stored({ resources, places: { home: HOME }, project: 'ours' }, ['volumes']);
  const shown = structuredClone(documentOf({ ...old, inventory: old.subject }));

  const once = upgrade(old);

  expect(documentOf(once)).toEqual(shown);
  expect(upgrade(structuredClone(storedFormOf(once)))).toEqual(once);
});
