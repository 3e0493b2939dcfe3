import fc from 'fast-check';
import { histories, play, type Script } from './commands.js';
import { Dice } from './commands/command.js';
import { History } from './history.js';
import { Interruptions } from './interruptions.js';
import { RoundsDriver } from './rounds-driver.js';
import { Tally } from './tally.js';
import { World } from './world.js';

/** In half of the histories, people also act between any two calls of a teardown. */
const interruptions = fc.noBias(fc.option(fc.nat(), { freq: 2 }));

async function playOne(script: Script, rolls: number | null) {
  const world = new World('h');
  const driver = new RoundsDriver(world);
  const history = new History(world, driver);
  if (rolls !== null) {
    driver.interruptions = new Interruptions(history, driver.worker, new Dice(rolls));
    world.entangled = true;
  }
  await play(script, history);
  return history;
}

/** Plays them all. `onFault` may throw, and fast-check then shrinks the history unless told not to. */
export async function playHistories(
  options: Pick<fc.Parameters<unknown>, 'numRuns' | 'seed' | 'path' | 'endOnFailure'>,
  onFault: (fault: string, script: string) => void,
) {
  const tally = new Tally();
  const property = fc.asyncProperty(histories, interruptions, async (script, rolls) => {
    const faults = tally.add(await playOne(script, rolls));
    if (faults.length > 0)
      onFault(`History ${tally.histories - 1}: ${faults.join('\n')}`, `${String(script)} ${rolls}`);
  });
  await fc.assert(property, { ...options, includeErrorInReport: true });
  return tally;
}
