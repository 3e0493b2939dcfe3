/** A problem that the user can fix. Its message names the cause and the cure; no stack is shown. */
export class UserError extends Error {}

/** A mistake in the command line or the settings. */
export class UsageError extends UserError {}

export function messageOf(error: unknown): string {
  const { message, code } = (error ?? {}) as { message?: unknown; code?: unknown };
  if (typeof message === 'string' && message !== '') return message;
  return typeof code === 'string' ? code : String(error);
}
