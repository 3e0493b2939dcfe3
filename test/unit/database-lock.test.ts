import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { DatabaseInUse, lockDatabase } from '../../worker/database-lock.js';
import { scratchFolder } from '../support/processes.js';

const newDatabase = () => join(scratchFolder('lock'), 'temporal.db');

test("a living process's lock is respected, and dies with it", async () => {
  const database = newDatabase();
  const script = `
    import { lockDatabase } from '${new URL('../../worker/database-lock.ts', import.meta.url)}';
    await lockDatabase(process.argv[1]);
    console.log('locked');
    process.stdin.resume();`;
  const holder = spawn(process.execPath, [
    '--import=tsx',
    '--input-type=module',
    '-e',
    script,
    database,
  ]);
  try {
    await once(holder.stdout, 'data');
    await expect(lockDatabase(database)).rejects.toThrow(DatabaseInUse);
  } finally {
    holder.kill('SIGKILL');
  }
  await once(holder, 'exit');

  (await lockDatabase(database))();
});

test('a file that was left behind locks nothing, and a lock ends when it is unlocked', async () => {
  const database = newDatabase();
  writeFileSync(`${database}.lock`, String(process.ppid));

  const unlock = await lockDatabase(database);
  await expect(lockDatabase(database)).rejects.toThrow(DatabaseInUse);
  unlock();

  (await lockDatabase(database))();
});
