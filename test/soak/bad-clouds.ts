// Many teardowns side by side, each in a cloud with a fault schedule of its own.
import pLimit from 'p-limit';
import type { Product } from '../support/scene.js';
import type { Rig } from './rig.js';
import { arm, CLOUD_TIMEOUT, FAULT_NAMES, scheduleOf, type FaultName } from './schedule.js';
import { seconds, Tally } from './tally.js';
import { Trial } from './trial.js';

/** Enough to keep two cores busy while some wait out their faults. */
const SIDE_BY_SIDE = 16;
const LOG_LINES = 10;

function logAbout(product: Product, name: string) {
  const lines = product.daemons.flatMap(({ stderr }) => stderr.split('\n'));
  return lines.filter((line) => line.includes(`"${name}/${name}"`)).slice(-LOG_LINES);
}

export async function soakInBadClouds(rig: Rig, seeds: number[]) {
  const product = await rig.install({ cloudTimeout: CLOUD_TIMEOUT });
  await product.start();
  const startedAt = Date.now();
  const tally = new Tally();
  const spoilt = new Map<FaultName, number[]>(FAULT_NAMES.map((name) => [name, []]));

  async function play(seed: number) {
    const schedule = scheduleOf(seed);
    const trial = await Trial.prepare(rig, product, `seed-${seed}`, schedule.shape);
    const struck = (name: FaultName) => {
      spoilt.get(name)!.push(seed);
      trial.renewPatience();
    };
    arm(trial.simulator, schedule, () => trial.progress, struck);
    const violations = await trial.run();
    tally.add(`seed ${seed}`, violations);
    if (tally.judged % 50 === 0)
      console.log(`${tally.judged} of ${seeds.length} after ${seconds(Date.now() - startedAt)}`);
    if (violations.length > 0) {
      console.log(`  Repeat it with: npm run soak -- --seed ${seed}`);
      console.log([JSON.stringify(schedule), ...logAbout(product, trial.name)].join('\n'));
    } else await trial.clearAway();
    await trial.simulator.close();
  }
  await pLimit(SIDE_BY_SIDE).map(seeds, (seed) =>
    play(seed).catch((cause) => {
      throw new Error(`Seed ${seed} could not be played.`, { cause });
    }),
  );

  console.log('  calls  schedules  fault');
  for (const [name, hits] of spoilt) {
    const columns = [String(hits.length).padStart(7), String(new Set(hits).size).padStart(9)];
    console.log([...columns, name].join('  '));
  }
  // Each kind has had its turn by then. A fault that never strikes would make the soak an easy one.
  const missed = FAULT_NAMES.filter((name) => spoilt.get(name)!.length === 0);
  const toothless = seeds.length >= 25 && missed.length > 0;
  if (toothless) console.log(`FAILED: these faults never struck: ${missed.join(', ')}`);
  return tally.close(rig.tap) && !toothless;
}
