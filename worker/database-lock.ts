import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { messageOf, UserError } from '../model/errors.js';

export class DatabaseInUse extends UserError {}

function isAnotherProcess(pid: number): boolean {
  try {
    // A restarted container hands out the same process ID again.
    return pid > 0 && pid !== process.pid && process.kill(pid, 0);
  } catch {
    return false;
  }
}

/** Two Temporal servers must not share a database. Returns the function that unlocks it. */
export function lockDatabase(database: string): () => void {
  const lock = `${database}.lock`;
  const holder = existsSync(lock) ? Number(readFileSync(lock, 'utf8')) : 0;
  if (isAnotherProcess(holder)) {
    throw new DatabaseInUse(
      `Process ${holder} is using ${database}. Stop it or choose another --state-dir; if it is not capo-teardown, delete ${lock}.`,
    );
  }
  try {
    mkdirSync(dirname(database), { recursive: true, mode: 0o700 });
    writeFileSync(lock, String(process.pid));
  } catch (error) {
    throw new UserError(
      `Cannot write to ${dirname(database)} (${messageOf(error)}). Choose another --state-dir.`,
    );
  }
  return () => rmSync(lock, { force: true });
}
