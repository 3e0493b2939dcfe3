// What happens in a project over the years. A command that finds nothing to act on does nothing.
import fc from 'fast-check';
import { CLUSTER_COMMANDS } from './commands/clusters.js';
import { Dice, type Command } from './commands/command.js';
import { SERVICE_COMMANDS } from './commands/services.js';
import { STORAGE_COMMANDS } from './commands/storage.js';
import type { History } from './history.js';

const COMMANDS = { ...CLUSTER_COMMANDS, ...SERVICE_COMMANDS, ...STORAGE_COMMANDS };

class Happening implements fc.AsyncCommand<object, History> {
  constructor(
    private readonly name: string,
    private readonly rolls: number,
  ) {}

  check = () => true;

  async run(_model: object, history: History) {
    const { act, entangles } = COMMANDS[this.name];
    history.world.passAnHour();
    const acted = await act(history, new Dice(this.rolls));
    if (acted === false) return;
    history.world.entangled ||= entangles === true;
    await history.driver.sync();
  }

  toString = () => `${this.name}(${this.rolls})`;
}

const rolls = fc.noBias(fc.nat());

function historiesOf(include: (command: Command) => boolean, birth: string) {
  const happenings = Object.entries(COMMANDS)
    .filter(([name, command]) => include(command) && (!name.startsWith('born') || name === birth))
    .flatMap(([name, { weight = 1 }]) =>
      Array(weight).fill(rolls.map((it) => new Happening(name, it))),
    );
  const first = rolls.map((it) => new Happening(birth, it));
  return fc.tuple(
    first,
    fc.noBias(fc.commands<object, History, false>(happenings, { maxCommands: 40, size: 'max' })),
  );
}

/** In a quarter of them every workload cluster answers, and nothing is shared. */
export const histories = fc.oneof(
  { weight: 3, arbitrary: historiesOf(() => true, 'born') },
  { weight: 1, arbitrary: historiesOf(({ entangles }) => !entangles, 'bornHealthy') },
);

export type Script = typeof histories extends fc.Arbitrary<infer T> ? T : never;

export async function play([first, rest]: Script, history: History) {
  await first.run({}, history);
  await fc.asyncModelRun(() => ({ model: {}, real: history }), rest);
  await history.deleteTheRest();
}
