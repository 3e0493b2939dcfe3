import { adapterFor } from '../../clients/openstack/adapters/index.js';
import { skippedServicesOf } from '../../clients/openstack/errors.js';
import { describe } from '../../model/cloud/resources.js';
import { labelOf, membersOf, pathOf } from '../../model/kube/objects.js';
import { CLOUD_KINDS } from '../../model/ownership/judge.js';
import { addFindings, addNotes, repeatSteps, summaryOf } from '../../model/teardown/progress.js';
import { isToDelete, type Finding } from '../../model/teardown/record.js';
import type { Kind } from '../../model/teardown/steps.js';
import { byDecision, type Wait } from '../../model/teardown/waits.js';
import { deleteHeatStacks, MAX_RECREATIONS, recreatedWait } from '../deletion/heat-stacks.js';
import { deleteResources } from '../deletion/resources.js';
import type { Step, StepContext } from '../step-context.js';

const isInCloud = ({ kind }: Finding): boolean => CLOUD_KINDS.includes(kind as Kind);

function uncheckedService(id: string, whyLeft: string): Finding {
  const reason = 'its resources were not checked';
  return {
    kind: 'service',
    id,
    name: id,
    verdict: 'unproven',
    reason,
    deleted: false,
    left: whyLeft,
  };
}

/** A teardown is `clean` only if we listed every OpenStack service. Otherwise it has leftovers. */
function uncheckedServices({ cloud, store: { record } }: StepContext): Finding[] {
  if (cloud.hasNothingToList)
    return [uncheckedService('openstack', "none of the cluster's objects named its credentials")];
  return [...skippedServicesOf(record)].flatMap(([service, { by }]) => {
    const whyLeft = `${by} chose to finish without the ${service} service`;
    const resources = record.resources.filter(
      (it) => isInCloud(it) && isToDelete(it) && adapterFor(it.kind as Kind).service === service,
    );
    return [
      uncheckedService(service, whyLeft),
      ...resources.map((it) => ({ ...it, left: whyLeft })),
    ];
  });
}

function cameBack(kind: string, id: string, label: string): Wait {
  const reason = `${label} is there again, after the steps were repeated ${MAX_RECREATIONS} times`;
  const remedies = [byDecision('Stop whatever creates it, then try again:', 'retry')];
  return { cause: 'comes-back', ends: 'never', kind, id, reason, remedies };
}

export const verifyNothingIsLeft: Step = async (context) => {
  const { store, cloud, heatStacks } = context;
  const listed = await cloud.list(CLOUD_KINDS);
  const unchecked = uncheckedServices(context);
  await store.update((draft) => {
    // A service that an earlier attempt could not check may have been checked now.
    const isStale = ({ kind, id }: Finding): boolean =>
      kind === 'service' && !unchecked.some((it) => it.id === id);
    draft.resources = draft.resources.filter((finding) => !isStale(finding));
    addFindings(draft, unchecked);
  });

  const objects = membersOf({ ...context.objects, infrastructure: undefined });
  const resources = store.record.resources.filter((it) => isInCloud(it) && isToDelete(it));
  const waits = [
    ...heatStacks.filter((it) => isToDelete(it.finding)).map((it) => recreatedWait(it.object)),
    ...objects.map((object) => cameBack(object.kind, pathOf(object), labelOf(object))),
    ...resources.map((finding) => cameBack(finding.kind, finding.id, describe(finding))),
  ];
  const [example] = waits;
  if (!example) return { state: 'done', note: summaryOf(store.record) };

  if (store.record.rounds < MAX_RECREATIONS) {
    await store.update((draft) => {
      draft.rounds += 1;
      const found = `${waits.length} still there at the end, such as ${example.kind} ${example.id}`;
      addNotes(draft, `Round ${draft.rounds}: ${found}.`);
      repeatSteps(draft);
    });
  } else if (objects.length === 0) {
    // No rounds remain. Stay blocked, but delete what came back, so that the next attempt can finish.
    // We do this only when no Kubernetes object is left, or CAPO would rebuild it.
    const tried = [
      ...(await deleteHeatStacks(context)),
      ...(await deleteResources(context, listed, ({ kind }) => kind !== 'stack')),
    ];
    waits.push(...tried.map((wait) => ({ ...wait, optional: true })));
  }
  return { state: 'waiting', waits };
};
