import { compact } from '../model/collections.js';
import { finalizerHolds, HEAT_OPERATOR } from '../model/finalizers.js';
import { FLUX_NAME_LABEL, FLUX_NAMESPACE_LABEL } from '../model/names.js';
import { isDeleting, labelOf, namespaceOf, type HeatStack } from '../model/objects.js';
import { resolveWith, shell, type Obstacle } from '../model/obstacles.js';
import { isDue, isLeftover, type Finding } from '../model/record.js';
import { describe } from '../model/resources.js';
import { releaseHolds, stillThere } from './holds.js';
import { unproven } from './obstacles.js';
import type { Pass } from './pass.js';
import { sweep } from './sweep.js';

export const MOST_COMEBACKS = 3;

/** How often a HeatStack of this name has been made again since the teardown began. */
export const comebacksOf = (pass: Pass, { metadata }: HeatStack): number =>
  pass.subject.heatStacks.filter(({ name, uid }) => name === metadata.name && uid !== metadata.uid)
    .length;

export function keepsComingBack(object: HeatStack): Obstacle {
  const { [FLUX_NAME_LABEL]: name, [FLUX_NAMESPACE_LABEL]: namespace = namespaceOf(object) } =
    object.metadata.labels ?? {};
  const by = name ? ` by the Flux Kustomization ${namespace}/${name}` : '';
  const stop = name
    ? `Suspend it: ${shell('flux', 'suspend', 'kustomization', name, '-n', namespace)}`
    : 'Stop whatever creates it';
  return {
    cause: 'comes-back',
    ends: 'never',
    kind: object.kind,
    id: object.metadata.uid,
    reason: `${labelOf(object)} keeps being created again${by}`,
    remedy: `${stop}, or leave the HeatStack: ${resolveWith('--leave', object.metadata.uid)}`,
  };
}

function awaitingOperator(stack: Finding): Obstacle {
  const reason = `${describe(stack)} waits for ${HEAT_OPERATOR}`;
  return {
    cause: 'stuck',
    ends: 'surely',
    kind: stack.kind,
    id: stack.id,
    reason,
    remedy: '',
    machine: stack.claim?.machine,
  };
}

function wouldTakeStack(object: HeatStack, stack: Finding): Obstacle {
  const { uid } = object.metadata;
  return {
    cause: 'in-use',
    ends: 'never',
    kind: object.kind,
    id: uid,
    reason: `deleting ${labelOf(object)} would make ${HEAT_OPERATOR} delete ${describe(stack)}, which stays: ${stack.left ?? stack.reason}`,
    remedy: `Delete the HeatStack yourself if the stack may go, or leave it: ${resolveWith('--leave', uid)}`,
    machine: stack.claim?.machine,
  };
}

/**
 * Deletes HeatStack objects and lets their operator work. Heat is called directly only for a stack
 * that the operator has not begun to delete within its grace.
 */
export async function removeHeatStacks(
  pass: Pass,
  serves: (machine: string | undefined) => boolean,
): Promise<Obstacle[]> {
  if (!pass.subject.heatStacks.some(({ machine }) => serves(machine))) return [];
  const objects = pass.heatStacks.filter(
    ({ machine, finding }) => serves(machine) && isDue(finding),
  );

  // The stack's verdict goes on record first: a quick operator leaves no trace of it.
  const listed = await pass.cloud.survey(['stack']);
  const staying = compact(listed.map(({ id }) => pass.finding(id))).filter(
    ({ verdict, left }) => verdict === 'kept' || left !== undefined,
  );
  const obstacles = objects.flatMap(({ object, finding }) => {
    const stack = staying.find(({ claim }) => claim?.heatStack === finding.id);
    return stack && !isDeleting(object) ? [wouldTakeStack(object, stack)] : [];
  });
  const held = new Set<string | undefined>(obstacles.map(({ id }) => id));
  await pass.mark(
    objects.filter(({ finding }) => !held.has(finding.id)).map(({ object }) => object),
  );

  const spared = new Set(
    pass.heatStacks.filter(({ finding }) => !isDue(finding)).map(({ finding }) => finding.id),
  );
  const direct = new Set<string>();
  for (const stack of listed) {
    const finding = pass.finding(stack.id);
    if (!finding || !serves(finding.claim?.machine) || finding.left) continue;
    const owner = finding.claim?.heatStack;
    if (spared.has(owner ?? '')) {
      if (isDue(finding)) await pass.report({ ...finding, left: 'its HeatStack stays' });
      continue;
    }
    const awaited =
      isDue(finding) || (isLeftover(finding) && objects.some((each) => each.finding.id === owner));
    if (!awaited) continue;
    held.add(owner);
    const begun = stack.status === 'DELETE_IN_PROGRESS';
    if (!begun && !pass.waitedOut(HEAT_OPERATOR, stack.id))
      obstacles.push(awaitingOperator(finding));
    else if (isDue(finding)) direct.add(stack.id);
    else
      obstacles.push(
        begun
          ? { ...awaitingOperator(finding), ends: 'maybe' }
          : unproven(finding, 'may be behind a HeatStack'),
      );
  }
  obstacles.push(...(await sweep(pass, listed, ({ id }) => direct.has(id))));

  for (const { object, machine } of objects.filter(({ finding }) => !held.has(finding.id))) {
    const holds = isDeleting(object) ? await releaseHolds(pass, finalizerHolds(object)) : [];
    obstacles.push(
      ...(holds.length > 0 ? holds : [stillThere(object)]).map((each) => ({ ...each, machine })),
    );
  }
  return obstacles;
}
