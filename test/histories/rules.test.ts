// PROPERTY_RUNS and PROPERTY_SEED try more histories, or others. `npm run soak -- --histories` tries many.
import { assertHistories, tallyHistories } from './against-rules.js';
import { FIRST_RELEASE, loadRules } from './rules.js';

const RUNS = Number(process.env.PROPERTY_RUNS ?? 1000);
const SEED = Number(process.env.PROPERTY_SEED ?? 1);

test('whatever its past, a project loses nothing wrongly and no leak goes unreported', async () => {
  const tally = await assertHistories(await loadRules(), RUNS, SEED);

  expect(tally.ordinary).toBeGreaterThan(RUNS / 5);
  // Deleting nothing would be safe as well.
  expect([...tally.left.values()].reduce((a, b) => a + b)).toBeLessThan(tally.deletable / 8);
});

test("the oracle catches the first release's wrong deletions", async () => {
  const { offences } = await tallyHistories(await loadRules(FIRST_RELEASE), 1000, 1);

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
