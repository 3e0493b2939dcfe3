// Many teardowns side by side, each in a cloud with a fault schedule of its own.
import { setTimeout as sleep } from 'node:timers/promises';
import pLimit from 'p-limit';
import { MIN_OBJECTS } from '../../clients/kubernetes/fleet.js';
import { freePort } from '../support/processes.js';
import type { Product } from '../support/scene.js';
import { startSimulator } from '../support/simulator/index.js';
import { addCrowd } from '../support/world/crowd.js';
import { Project } from '../support/world/index.js';
import { addBadNeighbour, BAD_NEIGHBOURS } from './bad-neighbours.js';
import { CAPPED_HEAP, watchHealth } from './daemon-health.js';
import type { Rig } from './rig.js';
import { arm, CLOUD_TIMEOUT, FAULT_NAMES, scheduleOf, type FaultName } from './schedule.js';
import { seconds, Tally } from './tally.js';
import { Trial } from './trial.js';

/** Enough to keep two cores busy while some wait out their faults. */
const SIDE_BY_SIDE = 16;
const LOG_LINES = 10;
/** A short soak has each kind once. A long one replaces each several times. */
const MAX_BAD_NEIGHBOURS = 28;
/** A short soak runs in CI, which judges nothing by the clock. */
const LONG_SOAK = 500;

function logAbout(product: Product, name: string) {
  const lines = product.daemons.flatMap(({ stderr }) => stderr.split('\n'));
  return lines.filter((line) => line.includes(`"${name}/${name}"`)).slice(-LOG_LINES);
}

export async function soakInBadClouds(rig: Rig, seeds: number[]) {
  const product = await rig.install({ cloudTimeout: CLOUD_TIMEOUT });
  const address = `127.0.0.1:${await freePort()}`;
  product.env.NODE_OPTIONS = CAPPED_HEAP;
  // Beside this many clusters, the worker answers "who else uses this?" from its watches.
  const crowdsCloud = await startSimulator();
  await addCrowd(rig.kube, await Project.open(crowdsCloud.clouds.demo), MIN_OBJECTS);
  const wasHealthy = watchHealth(await product.start('run', '--http-address', address), address);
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
  /** One of each kind is there from the start, and the oldest is replaced as the soak goes on. */
  async function keepBadNeighbours() {
    const present = await Promise.all(
      BAD_NEIGHBOURS.map((_, n) => addBadNeighbour(rig, product, n)),
    );
    const total = seeds.length >= LONG_SOAK ? MAX_BAD_NEIGHBOURS : present.length;
    for (let number = present.length; number < total; number++) {
      while (tally.judged < (number / total) * seeds.length) await sleep(1000);
      await present.shift()!();
      present.push(await addBadNeighbour(rig, product, number));
    }
    console.log(`${total} bad neighbours of ${BAD_NEIGHBOURS.length} kinds were added.`);
  }

  await Promise.all([
    keepBadNeighbours(),
    pLimit(SIDE_BY_SIDE).map(seeds, (seed) =>
      play(seed).catch((cause) => {
        throw new Error(`Seed ${seed} could not be played.`, { cause });
      }),
    ),
  ]);
  const healthy = await wasHealthy({ judgeStalls: seeds.length >= LONG_SOAK });

  console.log('  calls  schedules  fault');
  for (const [name, hits] of spoilt) {
    const columns = [String(hits.length).padStart(7), String(new Set(hits).size).padStart(9)];
    console.log([...columns, name].join('  '));
  }
  // Each kind has had its turn by then. A fault that never strikes would make the soak an easy one.
  const missed = FAULT_NAMES.filter((name) => spoilt.get(name)!.length === 0);
  const toothless = seeds.length >= 25 && missed.length > 0;
  if (toothless) console.log(`FAILED: these faults never struck: ${missed.join(', ')}`);
  return tally.close(rig.tap) && !toothless && healthy;
}
