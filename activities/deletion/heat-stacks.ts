// HeatStack objects, and the Heat stacks behind them.
import { describe } from '../../model/cloud/resources.js';
import { HEAT_OPERATOR } from '../../model/kube/finalizers.js';
import { FLUX_NAME_LABEL, FLUX_NAMESPACE_LABEL } from '../../model/kube/names.js';
import { isDeleting, labelOf, namespaceOf, type HeatStack } from '../../model/kube/objects.js';
import type { JudgedHeatStack } from '../../model/ownership/heat-stack-objects.js';
import type { Inventory } from '../../model/teardown/inventory.js';
import { isLeftover, isToDelete, type Finding } from '../../model/teardown/record.js';
import {
  byCommand,
  byDecision,
  type Cause,
  type Remedy,
  type Wait,
} from '../../model/teardown/waits.js';
import { compact } from '../../model/util/collections.js';
import { listAndJudge } from '../cloud/listing.js';
import type { StepContext, StepWait } from '../context.js';
import { deleteAndWait, isPastGrace } from './finalizers.js';
import { deleteObjects } from './objects.js';
import { unproven } from './resource-waits.js';
import { deleteResources } from './resources.js';

export const MAX_RECREATIONS = 3;

/** How often a HeatStack with this name has been created again since the teardown began. */
export const recreationsOf = ({ heatStacks }: Inventory, { metadata }: HeatStack): number =>
  heatStacks.filter(({ name, uid }) => name === metadata.name && uid !== metadata.uid).length;

function blockedByHeatStack(object: HeatStack, cause: Cause, reason: string, fix: Remedy): Wait {
  const { uid: id } = object.metadata;
  const remedies = [fix, byDecision('Or leave the HeatStack in place:', 'leave', id)];
  return { cause, ends: 'never', kind: object.kind, id, reason, remedies };
}

export function recreatedWait(object: HeatStack): Wait {
  const { [FLUX_NAME_LABEL]: name, [FLUX_NAMESPACE_LABEL]: namespace = namespaceOf(object) } =
    object.metadata.labels ?? {};
  const by = name ? ` by the Flux Kustomization ${namespace}/${name}` : '';
  const stop = name
    ? byCommand('Suspend it:', 'flux', 'suspend', 'kustomization', name, '-n', namespace)
    : { text: 'Stop whatever creates it.' };
  const reason = `${labelOf(object)} keeps being created again${by}`;
  return blockedByHeatStack(object, 'comes-back', reason, stop);
}

function wouldTakeStack(object: HeatStack, stack: Finding): Wait {
  const reason = `deleting ${labelOf(object)} would make ${HEAT_OPERATOR} delete ${describe(stack)}, which stays: ${stack.left ?? stack.reason}`;
  const fix = { text: 'If the stack may go, delete the HeatStack yourself.' };
  return { ...blockedByHeatStack(object, 'in-use', reason, fix), machine: stack.claim?.machine };
}

/** Undefined when the operator has had its grace period, and we may delete the stack ourselves. */
function waitForOperator(context: StepContext, stack: Finding, begun: boolean): Wait | undefined {
  const { kind, id, claim } = stack;
  const reason = `${describe(stack)} waits for ${HEAT_OPERATOR}`;
  const wait = { cause: 'stuck' as const, kind, id, reason, remedies: [], machine: claim?.machine };
  if (!begun && !isPastGrace(context, HEAT_OPERATOR))
    return { ...wait, ends: 'surely', dueFrom: { controller: HEAT_OPERATOR, item: id } };
  if (isToDelete(stack)) return undefined;
  return begun ? { ...wait, ends: 'maybe' } : unproven(stack, 'may be behind a HeatStack');
}

/**
 * Deletes HeatStack objects, so that their operator deletes the stacks. We call Heat ourselves only
 * for a stack that the operator has not begun to delete within its grace period.
 */
export async function deleteHeatStacks(
  context: StepContext,
  isWanted: (machine: string | undefined) => boolean = () => true,
): Promise<StepWait[]> {
  const { draft, heatStacks } = context;
  if (!draft.inventory.heatStacks.some(({ machine }) => isWanted(machine))) return [];
  const due = heatStacks.filter(({ machine, finding }) => isWanted(machine) && isToDelete(finding));

  // The stack's verdict goes on record first, because a fast operator leaves no trace of it.
  const listed = await listAndJudge(context, ['stack']);
  const staying = compact(listed.map(({ id }) => draft.finding(id))).filter(
    ({ verdict, left }) => verdict === 'kept' || left !== undefined,
  );
  const waits: StepWait[] = due.flatMap(({ object, finding }) => {
    const stack = staying.find(({ claim }) => claim?.heatStack === finding.id);
    return stack && !isDeleting(object) ? [wouldTakeStack(object, stack)] : [];
  });
  /** The UIDs of the HeatStacks that cannot go yet. */
  const held = new Set<string | undefined>(waits.map(({ id }) => id));
  const unheld = (): JudgedHeatStack[] => due.filter(({ finding }) => !held.has(finding.id));
  const deletes = await deleteObjects(
    context,
    unheld().map(({ object }) => object),
  );
  if (deletes.length > 0) return deletes;

  const deleteDirectly = new Set<string>();
  for (const { id, status } of listed) {
    const stack = draft.finding(id);
    if (!stack || !isWanted(stack.claim?.machine) || stack.left) continue;
    const uid = stack.claim?.heatStack;
    const owner = heatStacks.find(({ finding }) => finding.id === uid);
    if (owner && !isToDelete(owner.finding)) {
      if (isToDelete(stack)) draft.report({ ...stack, left: 'its HeatStack stays' });
    } else if (isToDelete(stack) || (isLeftover(stack) && owner && due.includes(owner))) {
      held.add(uid);
      const wait = waitForOperator(context, stack, status === 'DELETE_IN_PROGRESS');
      if (wait) waits.push(wait);
      else deleteDirectly.add(id);
    }
  }
  waits.push(...(await deleteResources(context, listed, ({ id }) => deleteDirectly.has(id))));

  for (const { object, machine } of unheld())
    waits.push(...(await deleteAndWait(context, [object])).map((wait) => ({ ...wait, machine })));
  return waits;
}
