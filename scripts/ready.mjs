// Installs the dependencies and builds the product, each only when it is missing or out of date.
// It runs before anything is installed, so it may import nothing but Node itself.
import { spawnSync } from 'node:child_process';
import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

process.chdir(fileURLToPath(new URL('..', import.meta.url)));

/** When a file, or anything in a folder, last changed; 0 if it does not exist. */
function changedAt(path) {
  const stats = statSync(path, { throwIfNoEntry: false });
  if (!stats?.isDirectory()) return stats?.mtimeMs ?? 0;
  return Math.max(stats.mtimeMs, ...readdirSync(path).map((name) => changedAt(join(path, name))));
}

function run(what, command, ...args) {
  console.error(what);
  const { status, error } = spawnSync(command, args, { stdio: ['ignore', 2, 2] });
  if (error) console.error(`cannot run ${command}: ${error.message}`);
  if (status !== 0) process.exit(status ?? 1);
}

// npm writes its own lockfile there last, so an install that was cut short has none.
if (changedAt('node_modules/.package-lock.json') < changedAt('package-lock.json')) {
  run('installing dependencies', 'npm', 'ci', '--include=dev');
}

const { include } = JSON.parse(readFileSync('tsconfig.json', 'utf8'));
const sources = [...include, 'tsconfig.json', 'package-lock.json', 'scripts'];
// The bundle is the last thing that a build writes.
if (changedAt('dist/workflow-bundle.js') < Math.max(...sources.map(changedAt))) {
  run('building', process.execPath, 'scripts/build.mjs');
}
