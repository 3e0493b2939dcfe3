// --release, --leave and --delete, which `resolve` and `start` both take.
import { isInForce, refusalOf } from '../model/teardown/decisions.js';
import type { Decision, TeardownRecord } from '../model/teardown/record.js';
import { UserError } from '../model/util/errors.js';
import type { Management } from './management.js';

export interface OverrideFlags {
  release?: string[];
  leave?: string[];
  delete?: string[];
}

export type Asked = [Decision['action'], Partial<Decision>];

export const askedIn = (flags: OverrideFlags): Asked[] =>
  (['release', 'leave', 'delete'] as const).flatMap((action) =>
    (flags[action] ?? []).map((target): Asked => [action, { target }]),
  );

export const toDecisions = (management: Management, asked: Asked[]): Promise<Decision[]> =>
  Promise.all(asked.map(([action, about]) => management.decision(action, about)));

export const newTo = (record: TeardownRecord, overrides: Decision[]): Decision[] =>
  overrides.filter((override) => !isInForce(record, override));

export function checkDecisions(record: TeardownRecord, decisions: Decision[]): void {
  const refusal = decisions.map((decision) => refusalOf(record, decision)).find(Boolean);
  if (refusal) throw new UserError(refusal);
}
