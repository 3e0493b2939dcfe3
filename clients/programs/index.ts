import { homedir } from 'node:os';
import { isAbsolute, join } from 'node:path';
import which from 'which';
import { UserError } from '../../model/util/errors.js';
import type { Platform, Program } from './catalog.js';
import { installFromConda } from './conda.js';
import { installRelease } from './download.js';

export { TEMPORAL_CLI } from './catalog.js';

export interface ProgramOptions {
  /** Told before anything slow begins. */
  say?: (message: string) => void;
  /** Where PATH and XDG_CACHE_HOME are read from. */
  env?: NodeJS.ProcessEnv;
  platform?: Platform;
}

/** The path of a program, which is installed in the user's cache if the machine lacks it. */
export async function ensureProgram(
  program: Program,
  options: ProgramOptions = {},
): Promise<string> {
  const { name, version } = program;
  const { say, env = process.env, platform = thisPlatform() } = options;
  const onPath = await findOnPath([name], env.PATH);
  if (onPath) return onPath;

  const target = join(cacheFolder(env), `${name}-${version}`, name);
  if (await which(target, { nothrow: true })) return target;

  const failures: string[] = [];
  const conda = await findOnPath(['micromamba', 'mamba', 'conda'], env.PATH);
  if (conda) {
    say?.(`installing ${name} from conda-forge`);
    try {
      await installFromConda(conda, program, target, env);
      return target;
    } catch (error) {
      failures.push(`conda-forge: ${lastLine(error)}`);
    }
  }

  const build = `${platform.os}/${platform.arch}`;
  const pinned = program.sha256[build];
  if (pinned) {
    const release = program.release(platform);
    say?.(`downloading ${release.url}`);
    try {
      await installRelease(release, pinned, target);
      return target;
    } catch (error) {
      failures.push(lastLine(error));
    }
  } else {
    failures.push(`there is no download for ${build}`);
  }
  throw new UserError(
    `cannot install ${name} (${failures.join('; ')}). Install it yourself and put it on PATH.`,
  );
}

/** Relative entries are passed over: what runs should not depend on the working directory. */
async function findOnPath(names: string[], path = ''): Promise<string | undefined> {
  const found = await Promise.all(
    names.map((name) => which(name, { path, all: true, nothrow: true })),
  );
  return found.flatMap((files) => files ?? []).find(isAbsolute);
}

function thisPlatform(): Platform {
  return { os: process.platform, arch: process.arch === 'x64' ? 'amd64' : process.arch };
}

function cacheFolder(env: NodeJS.ProcessEnv): string {
  const cache = env.XDG_CACHE_HOME?.length ? env.XDG_CACHE_HOME : join(homedir(), '.cache');
  return join(cache, 'capo-teardown', 'programs');
}

function lastLine(error: unknown): string {
  return (error as Error).message.trim().split('\n').at(-1) ?? '';
}
