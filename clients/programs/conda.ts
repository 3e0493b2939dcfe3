import { execFile } from 'node:child_process';
import { mkdir, mkdtemp, rm, symlink } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';
import which from 'which';
import type { Program } from './catalog.js';

/**
 * A conda environment cannot be moved, so `target` becomes a link into it. The link comes last,
 * and an install that was cut short is never taken for a whole one.
 */
export async function installFromConda(
  conda: string,
  { name, condaPackage }: Program,
  target: string,
  env: NodeJS.ProcessEnv,
): Promise<void> {
  await mkdir(dirname(target), { recursive: true });
  const folder = await mkdtemp(join(dirname(target), 'conda-'));
  const prefix = join(folder, 'env');
  try {
    const channel = ['--override-channels', '--channel', 'conda-forge'];
    await promisify(execFile)(
      conda,
      ['create', '--yes', '--quiet', '--prefix', prefix, ...channel, condaPackage],
      { env },
    );
    const program = join(prefix, 'bin', name);
    if (!(await which(program, { nothrow: true }))) throw new Error(`the package holds no ${name}`);
    await rm(target, { force: true });
    await symlink(program, target);
  } catch (error) {
    await rm(folder, { recursive: true, force: true });
    throw error;
  }
}
