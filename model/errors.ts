import type { Obstacle } from './obstacles.js';

/** A problem that the user can mend. Its message names the cause and the cure; no stack is shown. */
export class UserError extends Error {}

/** A mistake in the command line or the settings. */
export class UsageError extends UserError {}

/** Ends a step's pass with the obstacle that it ran into. */
export class Obstructed extends UserError {
  constructor(readonly obstacle: Obstacle) {
    super(obstacle.reason);
  }
}

export function messageOf(error: unknown): string {
  const { message, code } = (error ?? {}) as { message?: unknown; code?: unknown };
  if (typeof message === 'string' && message !== '') return message;
  return typeof code === 'string' ? code : String(error);
}
