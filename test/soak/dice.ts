import { createHash } from 'node:crypto';

/** Random choices that depend on the seed alone. */
export class Dice {
  private throws = 0;

  constructor(private readonly seed: string | number) {}

  /** A whole number from 0 up to, but not including, `limit`. */
  below(limit: number) {
    const digest = createHash('sha256').update(`${this.seed}/${this.throws++}`).digest();
    return digest.readUInt32BE() % limit;
  }

  oneIn(odds: number) {
    return this.below(odds) === 0;
  }

  pick<T>(choices: readonly T[]) {
    return choices[this.below(choices.length)]!;
  }
}
