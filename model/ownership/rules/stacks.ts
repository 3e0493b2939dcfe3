import { ofKind, type Stack, type StackResource } from '../../cloud/resources.js';
import { hasPrefix, type HeatStackFacts } from '../../kube/heat-stacks.js';
import { refOf } from '../../teardown/workflow.js';
import type { Facts } from '../facts.js';
import { byOwner, byPolicy, hinted, never, NO, proven, used, type Rule } from '../rule.js';
import { keptByMetadata, keptByRetain } from './csi.js';
import { keptByService } from './floating-ips.js';

const fits = (stack: Stack, { namePrefix, tag }: HeatStackFacts): boolean =>
  hasPrefix(stack.name, namePrefix) && (tag === '' || stack.tags.includes(tag));

/** Sylva's tag is one for each user, and prefixes carry no namespace: a fit can be a neighbour's. */
function isOnlyFit(stack: Stack, object: HeatStackFacts, facts: Facts): boolean {
  const { inventory, known, neighbours } = facts;
  const fitting = ofKind(facts.listed, 'stack').filter((each) => fits(each, object));
  const hadAnother = known.earlier.some(
    ({ id, claim }) => claim?.heatStack === object.uid && id !== stack.id,
  );
  return (
    known.holdsName &&
    object.tag !== '' &&
    fitting.length === 1 &&
    !hadAnother &&
    !known.otherHeatStacks.some((other) => fits(stack, other)) &&
    neighbours.noneThat(
      (other) =>
        other.inventory.name.length >= inventory.name.length &&
        hasPrefix(stack.name, other.inventory.name),
    )
  );
}

const describeHeld = ({ type, name, id }: StackResource): string => `${type} ${name || id}`;

const isLeft = (id: string | undefined, facts: Facts): boolean =>
  facts.known.overrides.get(id ?? '')?.action === 'leave';

/** Deleting a stack deletes all that it holds, so each of those is asked who else uses it. */
function userOf(held: StackResource, stack: Stack, facts: Facts): string | undefined {
  const cluster = facts.neighbours.userOf(held);
  if (cluster) return `the living cluster ${refOf(cluster.inventory)}`;
  const [machine] = facts.neighbours.machinesWith(held.id);
  if (machine) return `${machine.kind} ${refOf(machine)}`;

  const goesToo = (id: string): boolean =>
    stack.resources.some((each) => each.id === id) ||
    facts.isOwned(id) ||
    facts.balancerByPortOrMarker(id)?.verdict === 'owned';
  const user = held.users.find(
    ({ portId, deviceId }) =>
      [deviceId, portId, facts.balancerByPortOrMarker(portId)?.id].some((id) =>
        isLeft(id, facts),
      ) ||
      (!goesToo(deviceId) && !goesToo(portId) && !(deviceId === '' && facts.machineWith(portId))),
  );
  return (
    user && (user.deviceId ? `the server or router ${user.deviceId}` : `the port ${user.portId}`)
  );
}

/** What a cluster's own stack is made of. A nested template's type is its file, and its content is listed too. */
const isPlumbing = ({ type }: StackResource): boolean =>
  !type.includes('::') || /^OS::(Neutron::|Heat::|Nova::(ServerGroup|KeyPair)$)/.test(type);

const stack: Rule<Stack> = {
  claim(stack, facts) {
    const { heatStacks } = facts.inventory;
    const recorder = heatStacks.findLast(({ stackIds }) => stackIds.includes(stack.id));
    const object =
      recorder ?? heatStacks.findLast((each) => each.stackIds.length === 0 && fits(stack, each));
    if (!object) return undefined;

    const ties = { heatStack: object.uid, machine: object.machine, alwaysReported: true };
    const whose = `HeatStack ${object.name}`;
    if (recorder) {
      return object.namePrefix !== '' && stack.name.startsWith(object.namePrefix)
        ? proven(`${whose} records its ID and gives its name`, ties)
        : hinted(`${whose} records its ID, but gives another name`, ties);
    }
    return isOnlyFit(stack, object, facts)
      ? proven(`it is the only stack with the name and tag that ${whose} gives`, ties)
      : hinted(`it has the name that ${whose} gives, which is not enough`, ties);
  },

  usedBy(stack, facts) {
    const other = facts.known.otherHeatStacks.find(({ stackIds }) => stackIds.includes(stack.id));
    if (other) return used(`HeatStack ${other.name} refers to it`);
    for (const held of stack.resources) {
      const user = userOf(held, stack, facts);
      if (user) return used(`it holds ${describeHeld(held)}, which ${user} uses`);
    }
    return NO;
  },

  keptBy(stack, facts, claim) {
    const object = facts.inventory.heatStacks.find(({ uid }) => uid === claim.heatStack);
    if (object?.suspended) return byOwner(`HeatStack ${object.name} is suspended`);
    for (const held of stack.resources) {
      if (isLeft(held.id, facts))
        return byPolicy(`it holds ${describeHeld(held)}, which an operator chose to leave`);
      const keepRequest =
        keptByMetadata(held) ??
        keptByRetain(held.id, facts) ??
        keptByService(held.address ?? '', facts);
      if (keepRequest) return byOwner(`it holds ${describeHeld(held)}, and ${keepRequest.reason}`);
    }
    const more = object?.standsAlone && stack.resources.find((held) => !isPlumbing(held));
    return more
      ? byPolicy(`it holds ${describeHeld(more)}, and the cluster does not own its HeatStack`)
      : NO;
  },

  // Its shape is its template, and heat-operator deletes it with its HeatStack whatever that is.
  changed: never,

  details: ({ resources }, earlier) => ({
    holds:
      resources.length > 0
        ? resources.map(({ type, id, name }) => ({ type, id, name }))
        : earlier?.holds,
  }),
};

export const STACK_RULES = { stack };
