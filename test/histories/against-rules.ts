import fc from 'fast-check';
import { histories, play } from './commands.js';
import { History } from './history.js';
import { RulesDriver } from './rules-driver.js';
import { Tally } from './tally.js';
import { World } from './world.js';

/** Plays them all against an earlier release's rules, whatever goes wrong. */
export async function playWithRules(rules: unknown, numRuns: number, seed: number) {
  const tally = new Tally();
  for (const script of fc.sample(histories, { numRuns, seed })) {
    const world = new World('h');
    const history = new History(world, new RulesDriver(world, rules));
    await play(script, history);
    tally.add(history);
  }
  return tally;
}
