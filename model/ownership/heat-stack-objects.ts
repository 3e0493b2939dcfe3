import { clusterOwners, hasPrefix } from '../kube/heat-stacks.js';
import { CLUSTER_NAME_LABEL } from '../kube/names.js';
import { isDeleting, ownerUids, type HeatStack } from '../kube/objects.js';
import { knownUids, type Inventory } from '../teardown/inventory.js';
import { isToDelete, type Claim, type Decision, type Finding } from '../teardown/record.js';
import { indexBy } from '../util/collections.js';
import { OPENED_AGAIN } from './judge.js';
import { hinted, proven } from './rule.js';

export interface HeatStackContext {
  clusterUid: string;
  inventory: Inventory;
  holdsName: boolean;
  /** The names of the other Clusters in the namespace. */
  siblings: string[];
  overrides: Map<string, Decision>;
  /** If set, nothing else is ever owned. */
  reviewed?: string[];
}

export interface JudgedHeatStack {
  object: HeatStack;
  machine?: string;
  finding: Finding;
}

/** A kustomization may put the cluster's label on anything, and Cluster API would not delete that. */
function claimByLabel(object: HeatStack, { inventory }: HeatStackContext): Claim {
  if (isDeleting(object)) return proven("it has the cluster's label and somebody deleted it");
  return hasPrefix(object.spec?.heatStack?.namePrefix ?? '', inventory.name)
    ? proven("it has the cluster's label and its namePrefix has the cluster's name")
    : hinted("it has the cluster's label, but there is no other evidence");
}

function claimByPrefix(object: HeatStack, context: HeatStackContext): Claim | undefined {
  const { inventory, siblings } = context;
  const prefix = object.spec?.heatStack?.namePrefix ?? '';
  if (!hasPrefix(prefix, inventory.name)) return undefined;
  if (inventory.heatStacks.some(({ name }) => name === object.metadata.name)) {
    return proven("it took the place of the cluster's HeatStack of that name");
  }
  const rivals = siblings.filter((name) => hasPrefix(prefix, name));
  if (rivals.some((name) => name.length > inventory.name.length) && !isDeleting(object))
    return undefined;
  return isDeleting(object) && rivals.length === 0
    ? proven("its namePrefix has the cluster's name and somebody deleted it")
    : hinted("its namePrefix has the cluster's name, but there is no other evidence");
}

/** Why another cluster needs a HeatStack that is tied to ours. */
function neededByOthers(
  object: HeatStack,
  claim: Claim,
  context: HeatStackContext,
): string | undefined {
  const { inventory, holdsName, siblings } = context;
  if (isDeleting(object)) return undefined;
  const ours = knownUids(inventory).add(context.clusterUid);
  const other = clusterOwners(object).find(
    ({ uid, name }) => !ours.has(uid) && !(holdsName && name === inventory.name),
  );
  if (other) return `${other.kind} ${other.name} owns it too`;
  return claim.machine === undefined && siblings.includes(inventory.name)
    ? 'a new cluster has the same name, and may be using it'
    : undefined;
}

/** Which HeatStack objects of a namespace are the cluster's, or its machines'. */
export function judgeHeatStacks(
  objects: HeatStack[],
  context: HeatStackContext,
): JudgedHeatStack[] {
  const { clusterUid, inventory, holdsName, overrides } = context;
  const machines = indexBy(inventory.machines, ({ uids }) => uids);

  function claimOn(object: HeatStack): Claim | undefined {
    const owners = ownerUids(object);
    const [machine] = owners.flatMap((uid) => machines.get(uid) ?? []);
    if (machine) return proven(`the machine ${machine.name} owns it`, { machine: machine.name });
    if (owners.some((uid) => uid === clusterUid || inventory.uids.includes(uid))) {
      return proven('the cluster owns it');
    }
    const adopted = inventory.heatStacks.find(({ uid }) => uid === object.metadata.uid);
    if (adopted)
      return proven("its UID is recorded as the cluster's", { machine: adopted.machine });

    const label = object.metadata.labels?.[CLUSTER_NAME_LABEL];
    if (!holdsName || clusterOwners(object).length > 0) return undefined;
    if (label !== undefined)
      return label === inventory.name ? claimByLabel(object, context) : undefined;
    return claimByPrefix(object, context);
  }

  return objects.flatMap((object) => {
    const claim = claimOn(object);
    if (!claim) return [];
    const { uid: id, name } = object.metadata;
    const override = overrides.get(id);
    const finding: Finding = {
      kind: 'HeatStack',
      id,
      name,
      verdict: claim.proven || override?.action === 'delete' ? 'owned' : 'unproven',
      reason: claim.evidence,
      deleted: false,
      left: override?.action === 'leave' ? `${override.by} chose to leave it` : undefined,
    };
    // Sylva deletes its cluster's HeatStack after the Cluster. Until then the operator still manages it.
    if (finding.verdict === 'unproven' && !isDeleting(object)) {
      const keptBy =
        'nobody has deleted it, and only a label or its namePrefix links it to the cluster';
      const answers = { made: { answer: 'unknown', evidence: claim.evidence }, keptBy };
      Object.assign(finding, { verdict: 'kept', reason: keptBy, answers, left: undefined });
    }
    // Nobody knows what the operator does with the stack of a suspended object that is deleted.
    if (object.spec?.suspend && !isDeleting(object)) {
      Object.assign(finding, { verdict: 'kept', reason: 'it is suspended', answers: undefined });
    }
    if (isToDelete(finding) && context.reviewed?.includes(id) === false)
      Object.assign(finding, { verdict: 'kept', reason: OPENED_AGAIN });
    const needed = neededByOthers(object, claim, context);
    if (needed) Object.assign(finding, { verdict: 'kept', reason: needed, answers: undefined });
    const ours = !needed && (claim.proven || finding.verdict === 'owned');
    finding.claim = { ...claim, proven: ours };
    return [{ object, machine: claim.machine, finding }];
  });
}
