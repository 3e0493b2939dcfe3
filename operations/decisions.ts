// The decisions that `resolve` and `start` both take.
import type { StoredRecord } from '../records/store.js';
import { refusalOf } from '../model/teardown/decisions.js';
import { decide } from '../model/teardown/progress.js';
import type { Decision, TeardownRecord } from '../model/teardown/record.js';
import { compact } from '../model/util/collections.js';
import { UsageError, UserError } from '../model/util/errors.js';
import type { Management } from './management.js';
import type { Substitute } from './substitute.js';

export interface Overrides {
  release?: string[];
  leave?: string[];
  delete?: string[];
  approve?: boolean;
  retry?: boolean;
}

/** A decision, before it is signed and dated. */
export type Asked = Pick<Decision, 'action' | 'target' | 'confirmProject'>;

export const askedIn = (overrides: Overrides, substitute?: Substitute): Asked[] => [
  ...(['release', 'leave', 'delete'] as const).flatMap((action) =>
    (overrides[action] ?? []).map((target) => ({ action, target })),
  ),
  ...(overrides.approve ? [{ action: 'approve' } as const] : []),
  ...(substitute ? [{ action: 'credentials', ...substitute } as const] : []),
  ...(overrides.retry ? [{ action: 'retry' } as const] : []),
];

/** Otherwise each run of the same command would record the one that is not in force. */
export function refuseLeaveWithDelete(asked: Asked[]): void {
  const left = new Set(asked.filter(({ action }) => action === 'leave').map((it) => it.target));
  const both = asked.find(({ action, target }) => action === 'delete' && left.has(target));
  if (both)
    throw new UsageError(
      `--leave and --delete both name ${both.target ?? ''}. Give only one of them.`,
    );
}

export const toDecisions = (management: Management, asked: Asked[]): Promise<Decision[]> =>
  Promise.all(asked.map(({ action, ...about }) => management.decision(action, about)));

export function checkDecisions(record: TeardownRecord, decisions: Decision[]): void {
  const refusal = decisions.map((decision) => refusalOf(record, decision)).find(Boolean);
  if (refusal) throw new UserError(refusal);
}

export const describeDecision = ({ action, target }: Asked): string =>
  compact([action, target]).join(' ');

/** Records all of them, or none if one is refused. */
export async function recordDecisions(
  { records }: Management,
  stored: StoredRecord,
  decisions: Decision[],
): Promise<TeardownRecord> {
  const written = await records.update(stored, (draft) => {
    // A decision clears the blockers, and the next one may be about those too.
    const { blockers, steps } = draft;
    for (const decision of decisions) {
      checkDecisions({ ...draft, blockers, steps }, [decision]);
      decide(draft, decision);
    }
  });
  return written.record;
}
