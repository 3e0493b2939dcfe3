import { spawnSync } from 'node:child_process';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { DatabaseInUse, lockDatabase } from '../../worker/database-lock.js';
import { scratchFolder } from '../support/processes.js';

function lockedBy(pid: number) {
  const database = join(scratchFolder('lock'), 'temporal.db');
  writeFileSync(`${database}.lock`, String(pid));
  return { database, lock: `${database}.lock` };
}

test("a living process's lock is respected, and left as it is", () => {
  const { database, lock } = lockedBy(process.ppid);
  expect(() => lockDatabase(database)).toThrow(DatabaseInUse);
  expect(readFileSync(lock, 'utf8')).toBe(String(process.ppid));
});

test("a dead process's lock is taken over", () => {
  const { database, lock } = lockedBy(spawnSync('true').pid);
  const unlock = lockDatabase(database);
  expect(readFileSync(lock, 'utf8')).toBe(String(process.pid));
  unlock();
  expect(existsSync(lock)).toBe(false);
});
