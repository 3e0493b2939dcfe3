import { hasStatus } from '../clients/kubernetes/errors.js';
import { indexBy } from '../model/collections.js';
import { controllerOf, isReleasable, type Hold } from '../model/finalizers.js';
import { NUDGE_ANNOTATION } from '../model/names.js';
import { finalizersOf, kubectlArgs, labelOf, pathOf, type KubeObject } from '../model/objects.js';
import { resolveWith, shell, type Obstacle } from '../model/obstacles.js';
import { addNotes } from '../model/progress.js';
import { decided } from '../model/record.js';
import type { Pass } from './pass.js';

const NUDGE_EVERY_MS = 5000;

export function stillThere(object: KubeObject): Obstacle {
  const holders = finalizersOf(object).join(', ');
  return {
    cause: 'stuck',
    ends: 'maybe',
    kind: object.kind,
    id: pathOf(object),
    reason: `${labelOf(object)} is still there${holders && `, held by ${holders}`}`,
    remedy: `See what it waits for: ${shell('kubectl', 'describe', ...kubectlArgs(object))}`,
  };
}

export function heldBy({ object, type, name }: Hold, ends: Obstacle['ends']): Obstacle {
  const proof = type === 'finalizer' ? ', since what it guards in the cloud is gone' : '';
  const rule = `{kind: ${object.kind}, name: ${name.replaceAll('`', '')}}`;
  return {
    cause: type,
    ends,
    kind: object.kind,
    id: pathOf(object),
    reason: `${labelOf(object)} is held by the ${type} ${name}`,
    remedy: `Mend its controller, or release it${proof}: ${resolveWith('--release', name)}. For every cluster, add ${rule} to releaseFinalizers.`,
  };
}

/** Any change makes a controller look again, where it would otherwise back off for minutes. */
export async function nudge(pass: Pass, object: KubeObject): Promise<void> {
  const last = Date.parse(object.metadata.annotations?.[NUDGE_ANNOTATION] ?? '');
  if (Date.now() - last < NUDGE_EVERY_MS) return;
  await pass.attempt.dependencies.kube.annotate(object, {
    [NUDGE_ANNOTATION]: new Date().toISOString(),
  });
  // A living controller answers the first nudge at once.
  pass.acted ||= Number.isNaN(last);
}

/** A conflict only means that the object has changed, and that the next pass decides afresh. */
export async function unlessChanged(pass: Pass, write: Promise<unknown>): Promise<void> {
  await write.catch((error: unknown) => {
    if (!hasStatus(error, 409)) throw error;
  });
  pass.acted = true;
  pass.movedObjects = true;
}

function release(pass: Pass, object: KubeObject, holds: Hold[]): Promise<void> {
  const { kube, log } = pass.attempt.dependencies;
  const names = holds.map(({ name }) => name);
  log.info({ kind: object.kind, object: pathOf(object), names }, 'releasing');
  if (holds.every(({ type }) => type === 'finalizer'))
    return unlessChanged(pass, kube.removeFinalizers(object, ...names));
  const annotations = Object.fromEntries(names.map((name) => [name, null]));
  return unlessChanged(
    pass,
    kube.patch(object, {
      metadata: { resourceVersion: object.metadata.resourceVersion, annotations },
    }),
  );
}

/**
 * Sees finalizers or hooks go. The caller has confirmed that what they guard is gone, kept or
 * left; here each one's controller gets its grace, and only then is it removed for it.
 */
export async function releaseHolds(pass: Pass, holds: Hold[]): Promise<Obstacle[]> {
  const approved = decided(pass.record, 'release');
  const standing = holds.map((hold) => {
    const lapsed = pass.waitedOut(controllerOf(hold), `${hold.object.metadata.uid}/${hold.name}`);
    const releasable = isReleasable(hold, pass.attempt.settings.releaseFinalizers);
    // A hook may be a backup at work, so only time makes a blocker of it.
    const unknown = hold.type === 'hook' ? 'maybe' : lapsed ? 'never' : 'surely';
    const go = approved.has(hold.name) || (releasable && lapsed);
    return {
      hold,
      lapsed,
      go,
      obstacle: heldBy(hold, go ? 'maybe' : releasable ? 'surely' : unknown),
    };
  });

  const going = standing.filter(({ go }) => go).map(({ hold }) => hold);
  const notes = going.map(
    ({ object, type, name }) => `Released the ${type} ${name} on ${object.kind} objects.`,
  );
  if (notes.length > 0) await pass.ledger.update((draft) => addNotes(draft, ...notes));

  const byObject = indexBy(standing, ({ hold }) => [hold.object.metadata.uid]);
  await Promise.all(
    [...byObject.values()].map(async (ofObject) => {
      const object = ofObject[0]?.hold.object;
      const due = ofObject.filter(({ go }) => go).map(({ hold }) => hold);
      if (object && due.length > 0) await release(pass, object, due);
      else if (object && ofObject.some(({ lapsed }) => !lapsed)) await nudge(pass, object);
    }),
  );
  return standing.map(({ obstacle }) => obstacle);
}
