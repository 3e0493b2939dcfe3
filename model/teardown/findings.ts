// Compares what a listing found with what is on record. Steps that run side by side each list on their own.
import type { Finding } from './record.js';

const isSettled = ({ deleted, left, keptForGood }: Finding): boolean =>
  deleted || left !== undefined || keptForGood !== undefined;

const settledIds = (findings: Finding[]): Set<string> =>
  new Set(findings.filter(isSettled).map(({ id }) => id));

/** While we listed, a step beside this one may have seen a resource go, or decided that it stays. */
export function withoutSettledSince(
  findings: Finding[],
  before: Finding[],
  now: Finding[],
): Finding[] {
  const settledBefore = settledIds(before);
  const settledNow = settledIds(now);
  return findings.filter(({ id }) => settledBefore.has(id) || !settledNow.has(id));
}
