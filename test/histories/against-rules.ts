import fc from 'fast-check';
import { histories, play, type Script } from './commands.js';
import { History } from './history.js';
import { RulesDriver } from './rules-driver.js';
import { Tally } from './tally.js';
import { World } from './world.js';

export async function playWithRules(script: Script, rules: unknown) {
  const world = new World('h');
  const history = new History(world, new RulesDriver(world, rules));
  await play(script, history);
  return history;
}

/** Stops at the first fault, and shrinks its history to the shortest that shows it. */
export async function assertHistories(rules: unknown, numRuns: number, seed: number) {
  const tally = new Tally();
  const property = fc.asyncProperty(histories, async (script) => {
    const faults = tally.add(await playWithRules(script, rules));
    if (faults.length > 0) throw new Error(faults.join('\n'));
  });
  await fc.assert(property, { numRuns, seed, includeErrorInReport: true });
  return tally;
}

/** Plays them all, whatever goes wrong. */
export async function tallyHistories(
  rules: unknown,
  numRuns: number,
  seed: number,
  onFault?: (fault: string) => void,
) {
  const tally = new Tally();
  const property = fc.asyncProperty(histories, async (script) => {
    const faults = tally.add(await playWithRules(script, rules));
    if (faults.length > 0)
      onFault?.(`History ${tally.histories - 1}: ${faults[0]}\n${String(script)}`);
  });
  await fc.assert(property, { numRuns, seed, endOnFailure: true, includeErrorInReport: true });
  return tally;
}
