// Other controllers' finalizers and pre-terminate hooks.
import { controlPlaneProviderOf } from '../../model/kube/control-planes.js';
import {
  controllerOf,
  isReleasable,
  otherFinalizersOn,
  otherHooksOn,
  type FinalizerOrHook,
} from '../../model/kube/finalizers.js';
import {
  finalizersOf,
  isDeleting,
  labelOf,
  pathOf,
  type KubeObject,
} from '../../model/kube/objects.js';
import { decided } from '../../model/teardown/record.js';
import { byDecision, type Wait } from '../../model/teardown/waits.js';
import type { StepContext, StepWait } from '../context.js';
import type { Release } from '../deletes.js';
import { deleteObjects, nudging, releaseObject, stillThere } from './objects.js';

export function heldBy(hold: FinalizerOrHook, ends: Wait['ends'], advice: string): Wait {
  const { object, type, name } = hold;
  const rule = `{kind: ${object.kind}, name: ${name}}`;
  return {
    cause: type,
    ends,
    kind: object.kind,
    id: pathOf(object),
    reason: `${labelOf(object)} is held by the ${type} ${name}`,
    remedies: [
      byDecision(`${advice} Fix its controller, or remove the ${type}:`.trim(), 'release', name),
      { text: `To remove it in every teardown, add ${rule} to the setting releaseFinalizers.` },
    ],
  };
}

/** Whether the controller has had its grace period, and has finished nothing in it. */
export const isPastGrace = ({ draft, settings }: StepContext, controller: string): boolean =>
  draft.record.grace[controller]?.lapsed ?? settings.grace === 0;

function mayRemove(context: StepContext, hold: FinalizerOrHook): boolean {
  if (decided(context.draft.record, 'release').has(hold.name)) return true;
  const { releaseFinalizers } = context.settings;
  return isReleasable(hold, releaseFinalizers) && isPastGrace(context, controllerOf(hold));
}

const isForHostedControlPlane = ({ object, name }: FinalizerOrHook): boolean =>
  controlPlaneProviderOf(object, name)?.hosted === true;

function adviceOn(hold: FinalizerOrHook): string {
  if (isForHostedControlPlane(hold))
    return 'The control plane runs as pods. If you remove the finalizer, they may keep running.';
  return hold.type === 'finalizer' ? 'Nothing in the cloud needs it any more.' : '';
}

function howItEnds(context: StepContext, hold: FinalizerOrHook): Wait['ends'] {
  if (mayRemove(context, hold)) return 'maybe';
  if (isReleasable(hold, context.settings.releaseFinalizers)) return 'surely';
  // Behind a hook a backup may be running, so it is a blocker only after `blockedAfter`.
  if (hold.type === 'hook' || isForHostedControlPlane(hold)) return 'maybe';
  return isPastGrace(context, controllerOf(hold)) ? 'never' : 'surely';
}

function releaseOf(holds: FinalizerOrHook[]): Release {
  const names = holds.map(({ name }) => name);
  const notes = holds.map(
    ({ type, name, object }) => `Released the ${type} ${name} on ${object.kind} objects.`,
  );
  return holds.every(({ type }) => type === 'finalizer')
    ? { finalizers: names, notes }
    : { annotations: Object.fromEntries(names.map((name) => [name, null])), notes };
}

/**
 * Waits for finalizers or hooks on one object. Call it only when the object's cloud resources are
 * gone, kept or left. Each controller gets its grace period, and then we remove the finalizer for it.
 */
export function awaitOrRemove(
  context: StepContext,
  object: KubeObject,
  holds = otherFinalizersOn(object),
): StepWait[] {
  const waits = holds.map((hold) => ({
    ...heldBy(hold, howItEnds(context, hold), adviceOn(hold)),
    dueFrom: { controller: controllerOf(hold), item: `${object.metadata.uid}/${hold.name}` },
  }));
  const removable = holds.filter((hold) => mayRemove(context, hold));
  if (removable.length === 0) {
    const isAwaited = holds.some((hold) => !isPastGrace(context, controllerOf(hold)));
    return waits.map((wait) => ({ ...wait, ...(isAwaited && nudging(object)) }));
  }
  const release = releaseOf(removable);
  const [open] = releaseObject(context, object, release);
  const removed = !open && finalizersOf(object).every((name) => release.finalizers?.includes(name));
  return waits.map((wait) => ({ ...wait, wants: open?.wants, changedIn: 'kubernetes', removed }));
}

/** For objects whose cloud resources and dependents are all gone. */
export async function deleteAndWait(
  context: StepContext,
  objects: KubeObject[],
): Promise<StepWait[]> {
  const deletes = await deleteObjects(context, objects);
  if (deletes.length > 0) return deletes;
  return objects.flatMap((object) => {
    // Cluster API keeps its finalizer on a Machine for as long as there is a hook.
    const hooks = object.kind === 'Machine' ? otherHooksOn(object) : [];
    const holds = hooks.length > 0 ? hooks : otherFinalizersOn(object);
    const waits = isDeleting(object) ? awaitOrRemove(context, object, holds) : [];
    return waits.length > 0 ? waits : [stillThere(object, !isDeleting(object))];
  });
}
