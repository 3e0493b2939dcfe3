// Each release, built from the repository's history and kept for later runs.
import { execFile } from 'node:child_process';
import { createHash } from 'node:crypto';
import { existsSync } from 'node:fs';
import { mkdir, mkdtemp, readFile, rename, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';

const COMMITS = {
  '0.1.0': '08ae568b36ed24fa4ecdfd4b93b0c0c119e90134',
  '0.6.0': '579565737553fe82c2b1d0bcfc6524da4451f2b0',
};
export type Release = keyof typeof COMMITS;
export const RELEASES = Object.keys(COMMITS) as Release[];

const CHECKOUT = fileURLToPath(new URL('../../..', import.meta.url));
// From there a release finds this checkout's dependencies, which saves an install.
const CACHE = join(CHECKOUT, 'node_modules/.cache/capo-teardown');
const run = promisify(execFile);
const readJson = async (...path: string[]) => JSON.parse(await readFile(join(...path), 'utf8'));

async function checkOut(release: Release, folder: string) {
  const archive = join(folder, 'source.tar');
  const args = ['archive', '--output', archive, COMMITS[release], ':!test', ':!docs'];
  await run('git', args, { cwd: CHECKOUT }).catch((error) => {
    throw new Error(
      `Cannot read release ${release} from git. This test needs a clone with its whole history: ` +
        `in a shallow one, run \`git fetch --unshallow\`.\n${error.message}`,
    );
  });
  await run('tar', ['-xf', archive], { cwd: folder });
  await rm(archive);
}

async function checkDependencies(release: Release, folder: string) {
  const { dependencies, devDependencies } = await readJson(CHECKOUT, 'package.json');
  const needed = Object.keys((await readJson(folder, 'package.json')).dependencies);
  const lacking = needed.filter((name) => !(name in dependencies || name in devDependencies));
  if (lacking.length > 0)
    throw new Error(`Release ${release} imports ${lacking.join(', ')}. Keep as devDependencies.`);
}

/** The release's own build, with esbuild in place of tsc. That only strips types too, and sooner. */
async function compile(cwd: string) {
  const { include } = await readJson(cwd, 'tsconfig.json');
  const sources = include.map((folder: string) => `${folder}/**/*.ts`);
  const flags = ['--outbase=.', '--outdir=dist', '--target=es2023'];
  await run(join(CHECKOUT, 'node_modules/.bin/esbuild'), [...sources, ...flags], { cwd });
  const script = join(cwd, 'scripts/build.mjs');
  await writeFile(script, (await readFile(script, 'utf8')).replace(/^execFileSync\(.*\n/m, ''));
  await run(process.execPath, [script], { cwd });
}

/** Returns the path of its bin. */
export async function buildReleased(release: Release) {
  // A build has copies of some dependencies in its bundles.
  const lockfile = await readFile(join(CHECKOUT, 'package-lock.json'));
  const key = createHash('sha256').update(COMMITS[release]).update(lockfile).digest('hex');
  const folder = join(CACHE, `${release}-${key.slice(0, 16)}`);
  const bin = join(folder, 'dist/cli/main.js');
  if (existsSync(bin)) return bin;

  await mkdir(CACHE, { recursive: true });
  const draft = await mkdtemp(join(CACHE, 'draft-'));
  try {
    await checkOut(release, draft);
    await checkDependencies(release, draft);
    await compile(draft);
    // It appears whole or not at all. Another run may have been quicker.
    await rename(draft, folder).catch((error) => {
      if (!existsSync(bin)) throw error;
    });
  } finally {
    await rm(draft, { recursive: true, force: true });
  }
  return bin;
}
