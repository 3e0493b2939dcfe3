// --release, --leave and --delete, which `resolve` and `start` both take.
import { isInForce, refusalOf } from '../model/decisions.js';
import { UserError } from '../model/errors.js';
import type { Decision, TeardownRecord } from '../model/record.js';
import type { Management } from './management.js';

export interface RulingFlags {
  release?: string[];
  leave?: string[];
  delete?: string[];
}

export type Asked = [Decision['action'], Partial<Decision>];

export const askedIn = (flags: RulingFlags): Asked[] =>
  (['release', 'leave', 'delete'] as const).flatMap((action) =>
    (flags[action] ?? []).map((target): Asked => [action, { target }]),
  );

export const signed = (management: Management, asked: Asked[]): Promise<Decision[]> =>
  Promise.all(asked.map(([action, about]) => management.decision(action, about)));

export const newTo = (record: TeardownRecord, rulings: Decision[]): Decision[] =>
  rulings.filter((ruling) => !isInForce(record, ruling));

export function refuseUnlessFitting(record: TeardownRecord, decisions: Decision[]): void {
  const refusal = decisions.map((decision) => refusalOf(record, decision)).find(Boolean);
  if (refusal) throw new UserError(refusal);
}
