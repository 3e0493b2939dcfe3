// Deleting Kubernetes objects, and asking their controllers to look at them.
import { NUDGE_ANNOTATION } from '../../model/kube/names.js';
import {
  finalizersOf,
  isDeleting,
  kubectlArgs,
  labelOf,
  pathOf,
  type KubeObject,
} from '../../model/kube/objects.js';
import { byCommand, type Wait } from '../../model/teardown/waits.js';
import { compact } from '../../model/util/collections.js';
import { ageOf, timestamp } from '../../model/util/time.js';
import type { StepContext } from '../step-context.js';

const NUDGE_EVERY_MS = 5000;

export function stillThere(object: KubeObject, changedIn = false): Wait {
  const finalizers = finalizersOf(object).join(', ');
  return {
    cause: 'stuck',
    ends: 'maybe',
    kind: object.kind,
    id: pathOf(object),
    reason: `${labelOf(object)} is still there${finalizers && `, held by ${finalizers}`}`,
    remedies: [byCommand('See what it waits for:', 'kubectl', 'describe', ...kubectlArgs(object))],
    changedIn: changedIn && 'kubernetes',
  };
}

/** Gives objects a deletionTimestamp. Until then, CAPO would rebuild what we delete in the cloud. */
export async function deleteObjects(
  { kube }: StepContext,
  objects: (KubeObject | undefined)[],
): Promise<void> {
  const living = compact(objects).filter((object) => !isDeleting(object));
  await Promise.all(living.map((object) => kube.delete(object)));
}

/**
 * Changes an annotation, so that the object's controller reconciles it now and not in some minutes.
 * Returns true the first time, since a healthy controller then reacts at once.
 */
export async function requestReconcile(
  { kube }: StepContext,
  object: KubeObject,
): Promise<boolean> {
  const last = object.metadata.annotations?.[NUDGE_ANNOTATION];
  if (ageOf(last) < NUDGE_EVERY_MS) return false;
  await kube.annotate(object, { [NUDGE_ANNOTATION]: timestamp() });
  return last === undefined;
}
