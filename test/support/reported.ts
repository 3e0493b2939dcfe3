import assert from 'node:assert/strict';
import { entryFor, type TeardownRecord } from './product.js';
import type { Resource } from './world/index.js';

/** The record lists each of these as still there, with one of these verdicts. */
export function expectReported(record: TeardownRecord, verdicts: string[], ...things: Resource[]) {
  for (const thing of things) {
    const entry = entryFor(record, thing);
    assert.ok(
      entry && !entry.deleted && verdicts.includes(entry.verdict),
      `${thing} should be reported as ${verdicts.join(' or ')}, but is ${JSON.stringify(entry)}`,
    );
  }
}

export const KEPT = ['kept'];
/** Doubt may give either. */
export const SPARED = ['kept', 'unproven'];
