// PROPERTY_RUNS and PROPERTY_SEED try more histories, or others. `npm run soak -- --histories` tries many.
import { playWithRules } from './against-rules.js';
import { FIRST_RELEASE, loadRules } from './rules.js';
import { CHECKS, playWithout } from './without-check.js';

const RUNS = Number(process.env.PROPERTY_RUNS ?? 150);
const SEED = Number(process.env.PROPERTY_SEED ?? 1);

test('whatever its past, a project loses nothing wrongly and no leak goes unreported', async () => {
  const { fault, script, ordinary, left, deletable } = await playWithout(undefined, RUNS, SEED);

  expect({ fault, script }).toEqual({});
  expect(ordinary).toBeGreaterThan(RUNS / 10);
  // Deleting nothing would be safe as well. What an interruption saves holds other things back.
  expect(left).toBeLessThan(deletable / 6);
});

test('a step never deletes on the verdict of another step, which listed less', async () => {
  const { fault, histories } = await playWithout(undefined, 1, 2, '532');

  expect({ fault, histories }).toEqual({ histories: 1 });
});

test.each(Object.keys(CHECKS))('the same histories fail without %s', async (check) => {
  // It ends at the first fault.
  const { fault } = await playWithout(check, 4 * RUNS, SEED);

  expect(fault).toMatch(/wrong deletion|was sent after|the record lacks a delete/);
});

test("the oracle catches the first release's wrong deletions", async () => {
  const { offences } = await playWithRules(await loadRules(FIRST_RELEASE), 1000, 1);

  const found = [...offences.keys()].join('\n');
  for (const kind of [
    '(a copy)',
    '(lent)',
    '(taken over)',
    "(another provider's)",
    '(detached to be moved)',
    'forced away during a hold',
    'its cluster lives on',
    'it has Retain',
    'it has keep-floatingip',
  ])
    expect(found).toContain(kind);
});
