import type { StoredRecord } from '../../clients/kubernetes/records.js';
import { UserError } from '../../model/errors.js';
import { shell } from '../../model/obstacles.js';
import { decide } from '../../model/progress.js';
import { isFinal } from '../../model/runs.js';
import { EXIT } from '../exit-codes.js';
import type { Flags } from '../flags.js';
import { Management } from '../management.js';
import { say } from '../output/terminal.js';

export async function cancelTeardown(
  management: Management,
  stored: StoredRecord,
): Promise<StoredRecord> {
  const decision = await management.decision('cancel');
  return management.records.update(stored, (draft) => {
    if (!isFinal(draft.state)) decide(draft, decision);
  });
}

export async function cancel(flags: Flags, argument: string | undefined): Promise<number> {
  const management = new Management(flags);
  for (const stored of await management.requireRecordsOf(argument)) {
    const { cluster, state } = (await cancelTeardown(management, stored)).record;
    if (state !== 'stopped')
      throw new UserError(
        `The teardown of ${cluster} has ended ${state}, so there is nothing to cancel.`,
      );
    say(
      `The teardown of ${cluster} is stopped. Cluster API and CAPO go on with their own deletion.`,
    );
    say(
      `Take it up again with ${shell('capo-teardown', 'start', cluster)}, or take our finalizers off with ${shell('capo-teardown', 'unguard', cluster)}.`,
    );
  }
  return EXIT.success;
}
