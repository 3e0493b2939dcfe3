import { GUARD, GUARDED_BY_ANNOTATION } from './names.js';
import { finalizersOf, type KubeObject } from './objects.js';

export const isGuarded = (object: KubeObject | undefined): boolean =>
  finalizersOf(object).includes(GUARD);

export const guardianOf = (object: KubeObject): string | undefined =>
  object.metadata.annotations?.[GUARDED_BY_ANNOTATION];

/** A guard is signed, so that a trial installation and the real one leave each other's alone. */
export const isGuardedBy = (object: KubeObject, installation: string): boolean =>
  isGuarded(object) && (guardianOf(object) ?? installation) === installation;
