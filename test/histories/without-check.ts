// Builds the history test around a gate that lacks one of its checks.
import { readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';
import { Child, scratchFolder } from '../support/processes.js';

const fromRoot = (path: string) => fileURLToPath(new URL(`../../${path}`, import.meta.url));

/** By check, its code in activities/gate.ts and what takes its place. */
export const CHECKS: Record<string, [sound: string, spoilt: string]> = {
  'reading the management cluster again': [
    'context = await readContext(context, { clusterOnly, since });',
    '',
  ],
  'a read that began after the listing': ['{ clusterOnly, since }', '{ clusterOnly }'],
  "the listing's age": ['replies.lastReadAt + allowedAgeMs', 'Infinity'],
  'the last look at the record': ['draft.confirm(stored?.record);', ''],
  'the last look at the Cluster': ['!isEqual(termsOf(cluster), termsOf(seen))', 'false'],
  "the permit's expiry": ['performance.now() + PERMIT_MS', 'Infinity'],
  'recording a delete': ['(record.deletesSent ??= {})[name] ??= now;', ';'],
};

function spoil(text: string, check: string) {
  const [sound, spoilt] = CHECKS[check];
  const parts = text.split(sound);
  if (parts.length !== 2)
    throw new Error(`The gate has "${sound}" ${parts.length - 1} times, not once.`);
  return parts.join(spoilt);
}

/**
 * Plays the histories in a process of their own, where they are quicker than under jest.
 * Returns the first fault, or else the tally. `path` is the number of the first history.
 */
export async function playWithout(
  check: string | undefined,
  numRuns: number,
  seed: number,
  path = '',
) {
  const folder = scratchFolder('histories');
  for (const name of ['node_modules', 'package.json'])
    symlinkSync(fromRoot(name), join(folder, name));
  const outfile = join(folder, 'histories.mjs');
  const contents = `
    import { playHistories } from './test/histories/against-rounds.ts';
    const end = (result) => { console.log(JSON.stringify(result)); process.exit(); };
    const options = ${JSON.stringify({ numRuns, seed, path, endOnFailure: true })};
    const tally = await playHistories(options, (fault, script) => end({ fault, script }));
    end({ ...tally, left: [...tally.left.values()].reduce((a, b) => a + b, 0) });`;
  const onLoad = ({ path }) => ({
    contents: spoil(readFileSync(path, 'utf8'), check!),
    loader: 'ts' as const,
  });
  await build({
    stdin: { contents, resolveDir: fromRoot('') },
    bundle: true,
    packages: 'external',
    format: 'esm',
    platform: 'node',
    outfile,
    plugins: check
      ? [{ name: 'spoil', setup: (it) => it.onLoad({ filter: /activities.gate\.ts$/ }, onLoad) }]
      : [],
  });
  const { code, stdout, stderr } = await new Child(process.execPath, [outfile]).finished();
  if (code !== 0) throw new Error(stderr);
  return JSON.parse(stdout);
}
