// Release 0.1.0, built from the repository's history.
import { execFile } from 'node:child_process';
import { readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { scratchFolder } from '../../support/processes.js';

const COMMIT = '08ae568b36ed24fa4ecdfd4b93b0c0c119e90134';
const CHECKOUT = fileURLToPath(new URL('../../..', import.meta.url));
const run = promisify(execFile);

/** Returns the path of its bin. It runs on this checkout's dependencies, which saves an install. */
export async function buildReleased() {
  const folder = scratchFolder('released');
  const archive = join(folder, 'source.tar');
  await run('git', ['archive', '--output', archive, COMMIT], { cwd: CHECKOUT }).catch((error) => {
    throw new Error(
      `Cannot read release 0.1.0 (commit ${COMMIT}) from git. This test needs a clone with its ` +
        `whole history: in a shallow one, run \`git fetch --unshallow\`.\n${error.message}`,
    );
  });
  await run('tar', ['-xf', archive], { cwd: folder });
  symlinkSync(join(CHECKOUT, 'node_modules'), join(folder, 'node_modules'));
  // Type declarations are most of the build's time, and nothing here reads them.
  const config = join(folder, 'tsconfig.json');
  writeFileSync(config, readFileSync(config, 'utf8').replace('"declaration": true,', ''));
  await run(process.execPath, ['scripts/build.mjs'], { cwd: folder });
  return join(folder, 'dist/cli/main.js');
}
