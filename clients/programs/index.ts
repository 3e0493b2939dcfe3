import { homedir } from 'node:os';
import { join } from 'node:path';
import { UserError } from '../../model/errors.js';
import type { Platform, Program, Release } from './catalog.js';
import { findConda, installFromConda } from './conda.js';
import { installRelease } from './download.js';
import { findOnPath, isExecutable } from './search-path.js';

export { TEMPORAL_CLI } from './catalog.js';

export interface ProgramOptions {
  /** Told before anything slow begins. */
  say?: (message: string) => void;
  /** Where PATH and XDG_CACHE_HOME are read from. */
  env?: NodeJS.ProcessEnv;
  /** An origin that serves the makers' downloads under the makers' paths. */
  mirror?: string;
  platform?: Platform;
}

/** The path of a program, which is installed in the user's cache if the machine lacks it. */
export async function ensureProgram(
  program: Program,
  options: ProgramOptions = {},
): Promise<string> {
  const { name, version } = program;
  const { say, env = process.env, platform = thisPlatform() } = options;
  const onPath = await findOnPath(name, env.PATH);
  if (onPath) return onPath;

  const target = join(cacheFolder(env), `${name}-${version}`, name);
  if (await isExecutable(target)) return target;

  const failures: string[] = [];
  const conda = await findConda(env);
  if (conda) {
    say?.(`installing ${name} from conda-forge`);
    try {
      await installFromConda(conda, program, target, env);
      return target;
    } catch (error) {
      failures.push(`conda-forge: ${lastLine(error)}`);
    }
  }

  const release = releaseOf(program, platform, options.mirror);
  if (release) {
    say?.(`downloading ${release.url}`);
    try {
      await installRelease(release, target);
      return target;
    } catch (error) {
      failures.push(lastLine(error));
    }
  } else {
    failures.push(`there is no download for ${platform.os}/${platform.arch}`);
  }
  throw new UserError(
    `cannot install ${name} (${failures.join('; ')}). Install it yourself and put it on PATH.`,
  );
}

function releaseOf(program: Program, platform: Platform, mirror?: string): Release | undefined {
  const release = program.release(platform);
  if (!release || !mirror) return release;
  const moved = (url: string): string => new URL(new URL(url).pathname, mirror).href;
  return { ...release, url: moved(release.url), checksumUrl: moved(release.checksumUrl) };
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
