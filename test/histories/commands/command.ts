import type { History } from '../history.js';

export interface Command {
  /** Returns false if there was nothing to act on. */
  act(history: History, dice: Dice): Promise<unknown>;
  /** It makes clusters share something, or is a person's meddling: a teardown may then need help. */
  entangles?: boolean;
  weight?: number;
}

/** Draws all of one command's choices from one number. */
export class Dice {
  constructor(private state: number) {}

  pick<T>(choices: readonly T[]): T {
    this.state = (Math.imul(this.state, 1664525) + 1013904223) >>> 0;
    return choices[(this.state >>> 12) % choices.length];
  }

  oneIn(odds: number) {
    return this.pick(Array.from({ length: odds }, (_, index) => index === 0));
  }
}
