interface Trial {
  seed: number;
  made: { name: string; row: string; moment: string }[];
  record: { state: string };
  offences: string[];
}

export class Tally {
  /** By kind, the trials in which it happened. */
  readonly offences = new Map<string, Trial[]>();
  readonly states: Record<string, number> = {};
  /** The rows of the tables that have not taken effect in any trial. */
  readonly untried: Set<string>;
  private trials = 0;
  private readonly began = process.cpuUsage();

  constructor(rows: string[]) {
    this.untried = new Set(rows);
  }

  add(trial: Trial) {
    const { made, record, offences } = trial;
    this.trials++;
    this.states[record.state] = (this.states[record.state] ?? 0) + 1;
    for (const { row } of made) this.untried.delete(row);
    if (offences.length === 0) return;
    const kind = `${made.map(({ name }) => name).join(' + ')} => ${offences.join('; ')}`;
    // A long run shows what it finds at once.
    if (!this.offences.has(kind)) console.error(`${kind} (--seed ${trial.seed})`);
    this.offences.set(kind, [...(this.offences.get(kind) ?? []), trial]);
  }

  toString() {
    const { user, system } = process.cpuUsage(this.began);
    const rows = [...this.offences].map(([kind, trials]) => {
      const [{ seed, made }] = trials;
      const when = made.map(({ moment }) => moment).join(', ');
      return `  ${trials.length}\t${kind} (${when}; --seed ${seed})`;
    });
    const states = Object.entries(this.states).map(([state, count]) => `${count} ${state}`);
    return [
      `${this.trials} trials, at ${Math.round((user + system) / 1000 / this.trials)} ms of processor time each.`,
      `They ended as: ${states.join(', ')}.`,
      `Rows that never took effect: ${this.untried.size}`,
      `Trials with an offence: ${[...this.offences.values()].flat().length}`,
      ...rows,
    ].join('\n');
  }
}
