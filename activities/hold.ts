// Our guard on the Secret lets CAPO go on, so we answer for what it does. The hold keeps it waiting.
import { hasHoldPolicy } from '../clients/kubernetes/hold.js';
import { describe, type CloudResource } from '../model/cloud/resources.js';
import { otherHooksOn, stockController } from '../model/kube/finalizers.js';
import { isHeld } from '../model/kube/guard.js';
import { groupMachines } from '../model/kube/machines.js';
import { HOLD_LABEL, HOLD_ONLY_ANNOTATION } from '../model/kube/names.js';
import type { ClusterObjects } from '../model/kube/objects.js';
import { capoDeletions } from '../model/ownership/capo-deletions.js';
import { hasApiLoadBalancer } from '../model/teardown/inventory.js';
import { decided, isKept, isToDelete } from '../model/teardown/record.js';
import type { Kind } from '../model/teardown/steps.js';
import { byDecision } from '../model/teardown/waits.js';
import { compact } from '../model/util/collections.js';
import { listAndJudge } from './cloud/listing.js';
import type { StepContext, StepWait } from './context.js';
import { releaseObject } from './deletion/objects.js';
import { takenVolumeWaits } from './deletion/resources.js';
import { sharedNetworkWaits } from './steps/machines.js';

const LET_CAPO_GO_ON = byDecision('Or let CAPO delete it:', 'release', HOLD_LABEL);

async function lostToCapo(
  context: StepContext,
  resource: CloudResource,
  whyCapoDeletes: ReturnType<typeof capoDeletions>,
): Promise<StepWait[]> {
  const { draft, objects } = context;
  const { kind, id, name } = resource;
  const finding = draft.finding(id);
  if (finding && isToDelete(finding)) return takenVolumeWaits(context, finding);
  // The wait for an attached volume is its server's.
  if (resource.kind === 'volume' && resource.serverIds.length > 0) return [];
  // Nothing speaks for keeping what is only unproven, and CAPO would delete it without us too.
  if (finding?.verdict === 'unproven' && !finding.left) return [];

  const hasServerObject =
    finding && isKept(finding) && objects.servers.some((it) => it.status?.instanceID === id);
  const why = hasServerObject ? 'its OpenStackServer still exists' : whyCapoDeletes(resource);
  if (!why) return [];
  const reason = `the ${describe(resource)} must stay, and CAPO would delete it: ${why}`;
  const remedies = [
    { text: 'Change that, for example by detaching or renaming it. The teardown then goes on.' },
  ];
  return [{ cause: 'in-use', ends: 'never', kind, id, name, reason, remedies }];
}

/** A wait for each thing that must stay, and that CAPO would delete once the hold is lifted. */
export async function awaitSafeFromCapo(context: StepContext): Promise<StepWait[]> {
  const { kube, settings, draft, objects, replies } = context;
  if (!isHeld(objects.cluster) || decided(draft.record, 'release').has(HOLD_LABEL)) return [];
  if (!(await replies.once('hold', () => hasHoldPolicy(kube, settings.recordNamespace)))) return [];

  const hasBalancer = hasApiLoadBalancer(draft.inventory);
  const kinds = compact<Kind>([
    'server',
    'port',
    'volume',
    'floating-ip',
    hasBalancer && 'load-balancer',
  ]);
  const listed = await listAndJudge(context, kinds);
  const whyCapoDeletes = capoDeletions(objects, listed, draft.inventory.machines);
  const waits = [
    ...(await Promise.all(listed.map((it) => lostToCapo(context, it, whyCapoDeletes)))).flat(),
    ...(await sharedNetworkWaits(context)),
  ];
  return waits.map((wait) => ({ ...wait, remedies: [...wait.remedies, LET_CAPO_GO_ON] }));
}

/** A deleted namespace would remove CAPO's objects, and so the server, whatever hook the Machine has. */
const behindHooks = (objects: ClusterObjects): string[] =>
  [...groupMachines(objects)]
    .filter(([, { machine }]) => machine && !otherHooksOn(machine).every(stockController))
    .map(([name]) => name);

/** Lifts the hold, except from the machines that a third party's hook keeps. It needs all objects. */
export function liftHold(context: StepContext): StepWait[] {
  const { cluster, controlPlane, infrastructure } = context.objects;
  const only = behindHooks(context.objects).sort().join();
  return [cluster, controlPlane, infrastructure].filter(isHeld).flatMap((object) => {
    if (object !== cluster || !only)
      return releaseObject(context, object, { labels: { [HOLD_LABEL]: null } });
    return only === object.metadata.annotations?.[HOLD_ONLY_ANNOTATION]
      ? []
      : releaseObject(context, object, { annotations: { [HOLD_ONLY_ANNOTATION]: only } });
  });
}
