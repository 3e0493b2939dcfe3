import { CLOUD_KINDS } from '../../../model/ownership/judge.js';
import { isEndedOrBlocked, mayStart, newRecord } from '../../../model/teardown/progress.js';
import { CLUSTER_STEPS, STEP_NAMES, STEPS } from '../../../model/teardown/steps.js';
import { storedFormOf, upgrade } from '../../../records/upgrade.js';

const TARGET = { namespace: 'team', name: 'web', uid: 'web' };
const withNewSteps = (record) => upgrade(storedFormOf(record)).steps;

function ancestorsOf(name, found = new Set()) {
  for (const earlier of STEPS[name].after)
    if (!found.has(earlier)) ancestorsOf(earlier, found.add(earlier));
  return found;
}

describe('the table', () => {
  // This also rules out a cycle.
  test.each(STEP_NAMES)('%s waits only for earlier rows', (name) => {
    const { after, afterUnlessBlocked = [], afterUnlessParallel = [] } = STEPS[name];
    const earlierRows = STEP_NAMES.slice(0, STEP_NAMES.indexOf(name));

    expect(
      [after, afterUnlessBlocked, afterUnlessParallel]
        .flat()
        .filter((it) => !earlierRows.includes(it)),
    ).toEqual([]);
  });

  test('the last row, which ends the teardown, comes after every other', () => {
    expect(ancestorsOf(CLUSTER_STEPS.at(-1))).toEqual(new Set(CLUSTER_STEPS.slice(0, -1)));
  });

  test.each(CLUSTER_STEPS.filter((name) => STEPS[name].removes))(
    '%s comes after hooks and before verify',
    (name) => {
      expect(ancestorsOf(name)).toContain('hooks');
      expect(ancestorsOf('verify')).toContain(name);
    },
  );

  test('each row has an activity of its own', () => {
    expect(new Set(STEP_NAMES.map((name) => STEPS[name].activity)).size).toBe(STEP_NAMES.length);
  });

  test('each kind that has an ownership rule is removed or reported by a step', () => {
    const kinds = Object.values(STEPS).flatMap(({ removes = [], reports = [] }) => [
      ...removes,
      ...reports,
    ]);

    expect(new Set(kinds)).toEqual(new Set(CLOUD_KINDS));
  });
});

describe('a record that lacks a row', () => {
  function withoutVolumes(lastDone) {
    const record = newRecord(TARGET);
    for (const step of record.steps.slice(0, CLUSTER_STEPS.indexOf(lastDone) + 1))
      step.state = 'done';
    return { ...record, steps: record.steps.filter(({ name }) => name !== 'volumes') };
  }

  test.each([
    ['hooks', 'pending'],
    ['network', 'pending'],
    ['verify', 'skipped'],
  ])('and is past %s gains it as %s, in its place', (lastDone, state) => {
    const record = withoutVolumes(lastDone);
    const steps = withNewSteps(record);

    expect(steps.map(({ name }) => name)).toEqual(CLUSTER_STEPS);
    expect(steps.find(({ name }) => name === 'volumes').state).toBe(state);
    expect(steps.filter(({ name }) => name !== 'volumes')).toEqual(record.steps);
  });

  test('must run it before the steps that come after it', () => {
    const record = withoutVolumes('network');
    record.steps = withNewSteps(record);

    expect(['volumes', 'verify'].map((name) => mayStart(record, name))).toEqual([true, false]);
  });
});

test.each(['cluster', 'machine'])('a complete record with the scope %s gains no row', (scope) => {
  const record = newRecord(TARGET, '', scope);

  expect(withNewSteps(record)).toEqual(record.steps);
});

test('a step that an upgrade added does not keep a blocked teardown from counting as blocked', () => {
  const record = { ...newRecord(TARGET), state: 'blocked' };
  const states = { inventory: 'done', hooks: 'done', workers: 'blocked' };
  record.steps = record.steps
    .filter(({ name }) => !STEPS[name].since)
    .map(({ name }) => ({ name, state: states[name] ?? 'pending' }));
  record.steps = withNewSteps(record);

  expect(isEndedOrBlocked(record)).toBe(true);
});
