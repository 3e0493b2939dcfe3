import { hasPrefix, type HeatStackFacts } from '../heat-stacks.js';
import { ofKind, type Stack } from '../resources.js';
import { hinted, proven, type Facts, type Rule } from './facts.js';

const fits = (stack: Stack, { namePrefix, tag }: HeatStackFacts): boolean =>
  hasPrefix(stack.name, namePrefix) && (tag === '' || stack.tags.includes(tag));

/** Sylva's tag is one for each user, and prefixes carry no namespace: a fit can be a neighbour's. */
function isOnlyFit(stack: Stack, object: HeatStackFacts, facts: Facts): boolean {
  const { subject, known, neighbours } = facts;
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
        other.subject.name.length >= subject.name.length &&
        hasPrefix(stack.name, other.subject.name),
    )
  );
}

export const stack: Rule<Stack> = {
  claim(stack, facts) {
    const { heatStacks } = facts.subject;
    const recorder = heatStacks.findLast(({ stackIds }) => stackIds.includes(stack.id));
    const object =
      recorder ?? heatStacks.findLast((each) => each.stackIds.length === 0 && fits(stack, each));
    if (!object) return undefined;

    const ties = { heatStack: object.uid, machine: object.machine };
    const whose = `HeatStack ${object.name}`;
    if (recorder) {
      return object.namePrefix !== '' && stack.name.startsWith(object.namePrefix)
        ? proven(`${whose} records its ID and gives its name`, ties)
        : hinted(`${whose} records its ID, but gives another name`, ties);
    }
    return isOnlyFit(stack, object, facts)
      ? proven(`it alone has the name and tag that ${whose} gives`, ties)
      : hinted(`it has the name that ${whose} gives, which is not enough`, ties);
  },
  keep(stack, facts, claim) {
    const object = facts.subject.heatStacks.find(({ uid }) => uid === claim.heatStack);
    if (object?.suspended) return `HeatStack ${object.name} is suspended`;
    const other = facts.known.otherHeatStacks.find(({ stackIds }) => stackIds.includes(stack.id));
    return other && `HeatStack ${other.name} refers to it`;
  },
};
