import { closeSync, mkdirSync, openSync } from 'node:fs';
import { dirname } from 'node:path';
import { messageOf, UserError } from '../model/util/errors.js';

export class DatabaseInUse extends UserError {}

/**
 * Two Temporal servers must not share a database. The kernel ends the lock with our process.
 * Returns the function that unlocks it.
 */
export async function lockDatabase(database: string): Promise<() => void> {
  // A native module, which only a process with an embedded server should need.
  const { tryLock } = await import('fs-native-extensions');
  try {
    mkdirSync(dirname(database), { recursive: true, mode: 0o700 });
    const file = openSync(`${database}.lock`, 'a');
    if (tryLock(file)) return () => closeSync(file);
    closeSync(file);
  } catch (error) {
    throw new UserError(
      `Cannot write to ${dirname(database)} (${messageOf(error)}). Choose another --state-dir.`,
    );
  }
  throw new DatabaseInUse(
    `Another capo-teardown is using ${database}. Stop it, or choose another --state-dir.`,
  );
}
