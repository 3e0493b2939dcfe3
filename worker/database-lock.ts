import { mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { messageOf, UserError } from '../model/util/errors.js';

export class DatabaseInUse extends UserError {}

const codeOf = (error: unknown): string | undefined => (error as NodeJS.ErrnoException).code;

function isAnotherProcess(pid: number): boolean {
  try {
    // A restarted container hands out the same process ID again.
    return pid > 0 && pid !== process.pid && process.kill(pid, 0);
  } catch (error) {
    // It lives, as another user.
    return codeOf(error) === 'EPERM';
  }
}

/** Of two processes that try at once, one wins. */
function create(lock: string): boolean {
  try {
    writeFileSync(lock, String(process.pid), { flag: 'wx' });
    return true;
  } catch (error) {
    if (codeOf(error) !== 'EEXIST') throw error;
    return false;
  }
}

/** Two Temporal servers must not share a database. Returns the function that unlocks it. */
export function lockDatabase(database: string): () => void {
  const lock = `${database}.lock`;
  const unlock = (): void => rmSync(lock, { force: true });
  try {
    mkdirSync(dirname(database), { recursive: true, mode: 0o700 });
    while (!create(lock)) {
      const holder = Number(readFileSync(lock, 'utf8'));
      if (isAnotherProcess(holder)) {
        throw new DatabaseInUse(
          `Process ${holder} is using ${database}. Stop it or choose another --state-dir; if it is not capo-teardown, delete ${lock}.`,
        );
      }
      unlock();
    }
  } catch (error) {
    if (error instanceof DatabaseInUse) throw error;
    throw new UserError(
      `Cannot write to ${dirname(database)} (${messageOf(error)}). Choose another --state-dir.`,
    );
  }
  return unlock;
}
