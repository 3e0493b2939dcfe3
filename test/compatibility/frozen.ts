// What release 0.1.0 offers. A later release may add to it, so these lists are never edited.
// The tests beside them import no source: they must pass unchanged however the code is arranged.
import { readFileSync } from 'node:fs';
import { parse } from 'yaml';

export const frozen = (topic: string): any =>
  parse(readFileSync(new URL(`0.1.0/${topic}.yaml`, import.meta.url), 'utf8'));

/** What is wanted and not offered, so that a failure names just that. */
export const missing = (wanted: string[], offered: unknown[]) =>
  wanted.filter((it) => !offered.includes(it));
