import type { History } from './history.js';

const share = (part: number, whole: number) =>
  `${part} of ${whole} (${((100 * part) / (whole || 1)).toFixed(1)}%)`;

const count = (counts: Map<string, number>, key: string) =>
  counts.set(key, (counts.get(key) ?? 0) + 1);

export const NEEDS_PERSON = 'an ordinary history needs a person';

export class Tally {
  histories = 0;
  teardowns = 0;
  deletable = 0;
  needPerson = 0;
  /** Every workload cluster answered, and nothing was shared. */
  ordinary = 0;
  ordinaryNeedPerson = 0;
  /** By kind. */
  readonly offences = new Map<string, number>();
  readonly left = new Map<string, number>();

  /** Returns what went wrong in it. */
  add({ world, oracle }: History): string[] {
    const ordinary = !world.entangled && world.clusters.every(({ heard }) => heard);
    this.histories++;
    this.teardowns += world.in('gone').length;
    this.deletable += oracle.deletable;
    this.needPerson += Number(oracle.needsPerson);
    this.ordinary += Number(ordinary);
    this.ordinaryNeedPerson += Number(ordinary && oracle.needsPerson);
    for (const { kind } of oracle.offences) count(this.offences, kind);
    for (const kind of oracle.left) count(this.left, kind);
    return [
      ...oracle.offences.map(({ kind, detail }) => `${kind}. ${detail}`),
      ...(ordinary && oracle.needsPerson ? [NEEDS_PERSON] : []),
    ];
  }

  toString() {
    const rows = (counts: Map<string, number>) =>
      [...counts].sort().map(([kind, amount]) => `  ${amount}\t${kind}`);
    const sum = (counts: Map<string, number>) => [...counts.values()].reduce((a, b) => a + b, 0);
    return [
      `${this.histories} histories, with ${this.teardowns} teardowns.`,
      `Offences: ${sum(this.offences)}`,
      ...rows(this.offences),
      `Histories that need a person: ${share(this.needPerson, this.histories)}`,
      `  with every workload cluster heard and nothing shared: ${share(this.ordinaryNeedPerson, this.ordinary)}`,
      `Left and reported, though it could have gone: ${share(sum(this.left), this.deletable)}`,
      ...rows(this.left),
    ].join('\n');
  }
}
