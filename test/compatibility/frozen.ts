// What the releases offer. Each folder holds what its release added, and is never edited.
// The tests beside them import no source: they must pass unchanged however the code is arranged.
import { readFileSync } from 'node:fs';
import { mergeWith } from 'es-toolkit/object';
import { parse } from 'yaml';

const RELEASES = ['0.1.0', '0.6.0', '0.7.0'];

const joinLists = (earlier: unknown, later: unknown) =>
  Array.isArray(earlier) && Array.isArray(later) ? [...earlier, ...later] : undefined;

/** All releases together, so that one run of a test checks them all. */
export const frozen = (topic: string): any =>
  RELEASES.map((release) => new URL(`${release}/${topic}.yaml`, import.meta.url))
    .map((file) => parse(readFileSync(file, 'utf8')))
    .reduce((all, added) => mergeWith(all, added, joinLists));

/** What is wanted and not offered, so that a failure names just that. */
export const missing = (wanted: string[], offered: unknown[]) =>
  wanted.filter((it) => !offered.includes(it));
