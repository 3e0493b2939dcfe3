import { KINDS } from '../../clients/kubernetes/discovery.js';
import type { StoredRecord } from '../../clients/kubernetes/records.js';
import { removeWorkloadHook } from '../../clients/kubernetes/workload-hook.js';
import { CLUSTER_NAME_LABEL } from '../../model/kube/names.js';
import { decide } from '../../model/teardown/progress.js';
import { isFinal, type ClusterRef } from '../../model/teardown/workflow.js';
import { UserError } from '../../model/util/errors.js';
import { ourCommand } from '../../model/util/text.js';
import { EXIT } from '../exit-codes.js';
import type { Flags } from '../flags.js';
import { Management, unlessHidden } from '../management.js';
import { say } from '../output/terminal.js';

export async function releaseControlPlane(
  { kube }: Management,
  { namespace, name }: ClusterRef,
): Promise<void> {
  await removeWorkloadHook(
    kube,
    await kube.list(KINDS.machine, namespace, `${CLUSTER_NAME_LABEL}=${name}`),
  );
}

export async function cancelTeardown(
  management: Management,
  stored: StoredRecord,
): Promise<StoredRecord> {
  const decision = await management.decision('cancel');
  const cancelled = await management.records.update(stored, (draft) => {
    if (!isFinal(draft.state)) decide(draft, decision);
  });
  // An operator's role may not reach Machines. The starter takes the hook off too.
  await releaseControlPlane(management, cancelled.record.inventory).catch(unlessHidden);
  return cancelled;
}

export async function cancel(flags: Flags, argument: string | undefined): Promise<number> {
  const management = new Management(flags);
  for (const stored of await management.requireRecordsOf(argument)) {
    const { cluster, state } = (await cancelTeardown(management, stored)).record;
    if (state !== 'stopped')
      throw new UserError(
        `The teardown of ${cluster} has ended ${state}, so there is nothing to cancel.`,
      );
    say(`The teardown of ${cluster} is stopped. Cluster API and CAPO continue their own deletion.`);
    say(
      `Resume it with ${ourCommand('start', cluster)}, or remove our finalizers with ${ourCommand('unguard', cluster)}.`,
    );
  }
  return EXIT.success;
}
