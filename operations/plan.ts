// `plan` reads and judges as a teardown does, and writes nothing anywhere.
import { sortBy, uniqBy } from 'es-toolkit/array';
import { KINDS } from '../clients/kubernetes/discovery.js';
import { hasStatus } from '../clients/kubernetes/errors.js';
import { Dependents } from '../model/cloud/dependents.js';
import { ofKind, type CloudResource } from '../model/cloud/resources.js';
import { isReleasable, otherFinalizersOn, otherHooksOn } from '../model/kube/finalizers.js';
import { isGuarded } from '../model/kube/guard.js';
import { isDeleting, membersOf, type Secret } from '../model/kube/objects.js';
import { capoDeletions } from '../model/ownership/capo-deletions.js';
import { isAnsweredBy, toBlocker } from '../model/teardown/blockers.js';
import { intentIfDeleted } from '../model/teardown/intent.js';
import { approvalWait, needsApproval } from '../model/teardown/protection.js';
import {
  decided,
  isLeftover,
  isToDelete,
  type Decision,
  type TeardownRecord,
} from '../model/teardown/record.js';
import { stepFor } from '../model/teardown/scope.js';
import {
  CLUSTER_STEPS,
  DELETION_ORDER,
  stepThatRemoves,
  type StepName,
} from '../model/teardown/steps.js';
import { newUndoWindow } from '../model/teardown/undo-window.js';
import { byCommand, targetsOf, type Wait } from '../model/teardown/waits.js';
import { compact } from '../model/util/collections.js';
import { messageOf } from '../model/util/errors.js';
import { ownSecrets, reasonToKeep, secretFinding } from '../activities/credentials/own-secrets.js';
import { heldBy } from '../activities/deletion/finalizers.js';
import { locked, unproven } from '../activities/deletion/resource-waits.js';
import { nextAction } from '../activities/deletion/resources.js';
import type { Dependencies } from '../activities/dependencies.js';
import { Draft } from '../records/draft.js';
import { hasNothingToList } from '../activities/cloud/listing.js';
import { whoElseUses } from '../activities/credentials/other-users.js';
import { Replies } from '../activities/replies.js';
import { waitFromError } from '../activities/errors.js';
import { readContext } from '../activities/read-context.js';
import type { StepContext } from '../activities/context.js';
import { listAllKinds } from '../activities/steps/inventory.js';
import { sharedNetworkWaits } from '../activities/steps/machines.js';
import { askWorkloadOnce } from '../activities/workload.js';
import { nameCollisionWarnings } from './name-collisions.js';

type ExpectedWait = [StepName, Wait];

async function planResources(
  context: StepContext,
  listed: CloudResource[],
): Promise<ExpectedWait[]> {
  const { draft } = context;
  const dependents = new Dependents(listed, (id) => draft.finding(id));
  const expected: ExpectedWait[] = [];
  for (const resource of DELETION_ORDER.flatMap((kind) => ofKind(listed, kind))) {
    const finding = draft.finding(resource.id);
    if (finding?.kind !== resource.kind) continue;
    const expect = (wait: Wait): number => expected.push([stepFor(finding, draft.record), wait]);
    if (isLeftover(finding) && !finding.left && finding.claim?.machine && !finding.claim.proven)
      expect(unproven(finding, "may be the machine's"));
    if (!isToDelete(finding)) continue;
    if (resource.kind === 'server' && resource.locked) expect(locked(resource));
    const next = await nextAction(context, resource, dependents.of(resource));
    if (next.to === 'leave') draft.report({ ...finding, left: next.because });
    if (next.to === 'wait') next.waits.forEach(expect);
  }
  return expected;
}

function planCapoDeletions({ objects, draft }: StepContext, listed: CloudResource[]): void {
  const whyCapoDeletes = capoDeletions(objects, listed, draft.inventory.machines);
  for (const resource of listed) {
    const { kind, id, name } = resource;
    const finding = draft.finding(id);
    if (finding && (finding.kind !== kind || isToDelete(finding))) continue;
    const capoDeletes = whyCapoDeletes(resource);
    if (!capoDeletes) continue;
    const ours = finding ?? { kind, id, name, reason: "it is not the cluster's", deleted: false };
    // It must not be called kept, since it will not be there afterwards.
    const verdict = !finding || finding.verdict === 'kept' ? 'foreign' : finding.verdict;
    draft.report({ ...ours, verdict, capoDeletes });
  }
}

const STEP_THAT_WAITS_FOR: Record<string, StepName | undefined> = {
  Cluster: 'release',
  OpenStackCluster: 'credentials',
  HeatStack: 'heat-stacks',
};

function planFinalizers({ objects, draft, settings, heatStacks }: StepContext): ExpectedWait[] {
  const going = heatStacks.filter(({ finding }) => isToDelete(finding)).map(({ object }) => object);
  const approved = decided(draft.record, 'release');
  const holds = [...compact([objects.cluster]), ...membersOf(objects), ...going]
    .flatMap((object) => [...otherHooksOn(object), ...otherFinalizersOn(object)])
    .filter((hold) => !isReleasable(hold, settings.releaseFinalizers) && !approved.has(hold.name));
  return uniqBy(holds, ({ object, name }) => `${object.kind}/${name}`).map((hold) => {
    const { kind, metadata } = hold.object;
    const machine = draft.inventory.machines.find(({ uids }) => uids.includes(metadata.uid));
    const step = STEP_THAT_WAITS_FOR[kind] ?? stepThatRemoves(kind, machine?.role ?? 'worker');
    return [
      step,
      heldBy(hold, 'never', 'This blocks only if it is still there when the grace period ends.'),
    ];
  });
}

async function planCredentials(context: StepContext): Promise<void> {
  for (const { ref, identities } of ownSecrets(context.draft.record)) {
    const secret = await context.kube.get<Secret>(KINDS.secret, ref.namespace, ref.name);
    if (!secret) continue;
    const kept = reasonToKeep(context, secret) ?? (await whoElseUses(context, secret, identities));
    const reason =
      kept ?? 'the policy is credentials=delete; its application credential is revoked';
    context.draft.report(secretFinding(ref, kept ? 'kept' : 'owned', reason));
  }
}

async function planCloud(context: StepContext): Promise<ExpectedWait[]> {
  const { draft, log } = context;
  const asBlocker = (error: unknown): Wait => ({ ...waitFromError(error, log), ends: 'never' });
  const expected: ExpectedWait[] = [];
  try {
    await askWorkloadOnce(context);
    const { listed, failure } = await listAllKinds(context);
    if (failure) expected.push(['verify', asBlocker(failure)]);
    expected.push(...(await planResources(context, listed)));
    planCapoDeletions(context, listed);
    const notes = hasNothingToList(context)
      ? ["None of the cluster's objects names its credentials, so no cloud was searched."]
      : await nameCollisionWarnings(context);
    draft.note(...notes);
    await planCredentials(context);
  } catch (error) {
    // An operator may steer an installation's teardown, and may not read Secrets.
    if (hasStatus(error, 403) && draft.record.watchedAt !== undefined)
      draft.note(`The cloud was not searched from here: ${messageOf(error)}`);
    else expected.push(['inventory', asBlocker(error)]);
  }
  return expected;
}

/** A tenant may make a plan, and may not read the records. */
const ifReadable = (
  { pastTeardowns }: Dependencies,
  draft: Draft,
): Dependencies['pastTeardowns'] => ({
  besides: (uid, ids) =>
    pastTeardowns.besides(uid, ids).catch((error: unknown) => {
      if (!hasStatus(error, 403)) throw error;
      draft.note(
        'You may not read the records, so the teardown may keep more than this plan shows.',
      );
      return new Map();
    }),
});

/** People look at a plan to see what a pause has saved. A command to end it would be pasted. */
function withoutAdviceToUnpause(wait: Wait, { cluster, deletingSince }: TeardownRecord): Wait {
  const text = 'The teardown changes nothing for as long as that is so.';
  const undo = byCommand(`${text} To bring the cluster back:`, 'capo-teardown', 'undo', cluster);
  return { ...wait, remedies: [deletingSince ? undo : { text }] };
}

/**
 * What a teardown with this record would delete, keep and be blocked by. The record is not changed.
 * `unrecorded` are those of its decisions that its blockers do not know of yet.
 */
export async function planTeardown(
  dependencies: Dependencies,
  start: TeardownRecord,
  unrecorded: Decision[] = [],
): Promise<TeardownRecord> {
  const draft = new Draft(start);
  const { record } = draft;
  const context = await readContext({
    ...dependencies,
    pastTeardowns: ifReadable(dependencies, draft),
    draft,
    replies: new Replies(),
    cleared: new Set(),
  });
  const { objects, settings } = context;
  const intent = intentIfDeleted(record, objects);
  if (intent.act === 'stop') record.handsOff = intent.reason;

  const { cluster } = objects;
  record.protected = needsApproval(record, cluster, settings) || undefined;
  if (cluster && isDeleting(cluster)) record.deletingSince = cluster.metadata.deletionTimestamp;
  else if (cluster && isGuarded(cluster))
    record.undoWindow = newUndoWindow(record, cluster, settings);
  const expected: ExpectedWait[] = [
    ...(intent.act === 'pause'
      ? [['inventory', withoutAdviceToUnpause(intent.wait, record)] as ExpectedWait]
      : []),
    ...(record.protected ? [['hooks', approvalWait(record)] as ExpectedWait] : []),
    ...(await planCloud(context)),
    ...(await sharedNetworkWaits(context)).map((wait): ExpectedWait => ['bastion', wait]),
    ...planFinalizers(context),
  ];
  const foreseen = expected
    .filter(([, { ends }]) => ends === 'never')
    .map(([step, wait]) => toBlocker(wait, step, record.cluster));
  // Only a teardown that has tried knows of a refused or stuck delete.
  const met = start.blockers.filter(
    (blocker) =>
      !['paused', 'protected'].includes(blocker.cause) &&
      !unrecorded.some((decision) => isAnsweredBy(blocker, decision)),
  );
  const blockers = sortBy([...met, ...foreseen], [({ step }) => CLUSTER_STEPS.indexOf(step)]);
  // One port may hold several resources. It is shown once.
  const distinct = uniqBy(blockers, (blocker) => [blocker.cause, ...targetsOf(blocker)].join());
  return { ...record, state: 'planned', blockers: distinct };
}
