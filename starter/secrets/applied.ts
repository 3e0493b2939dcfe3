// While our guard holds a deleted Secret, an apply succeeds and creates nothing. These tell whether one did.
import { MOVE_ANNOTATION, PROTECT_ANNOTATION } from '../../model/kube/names.js';
import { finalizersOf, isAnnotated, type Secret } from '../../model/kube/objects.js';
import { parseBoolean } from '../../model/util/text.js';

const LAST_APPLIED = 'kubectl.kubernetes.io/last-applied-configuration';

/**
 * Whether somebody applied it after it was deleted. Times have whole seconds, so within the second
 * of the deletion, only a version later than the deletion's own shows that.
 */
export function wasAppliedAgain({ metadata }: Secret, deletedVersion: string | undefined): boolean {
  const { managedFields = [], deletionTimestamp = '', resourceVersion } = metadata;
  const hasChanged = resourceVersion !== (deletedVersion ?? resourceVersion);
  return managedFields.some(
    ({ time = '', fieldsV1 = {} }) =>
      ('f:data' in fieldsV1 ||
        'f:stringData' in fieldsV1 ||
        JSON.stringify(fieldsV1).includes(LAST_APPLIED)) &&
      (time > deletionTimestamp || (time === deletionTimestamp && hasChanged)),
  );
}

/**
 * A tool that applies the same data again leaves no trace, be it kubectl, Helm or Ansible. But
 * `kubectl create` would fail, and a controller sees its Secret go.
 */
export function canBeAppliedUnseen(secret: Secret): boolean {
  const { managedFields = [], ownerReferences = [] } = secret.metadata;
  if (isAnnotated(secret, LAST_APPLIED) || isAnnotated(secret, 'meta.helm.sh/release-name'))
    return true;
  const hasController = ownerReferences.some(({ controller }) => controller);
  return managedFields.some(
    ({ operation, manager, fieldsV1 = {} }) =>
      operation === 'Apply' ||
      ('f:data' in fieldsV1 && manager !== 'kubectl-create' && !hasController),
  );
}

/** Its owner has said so, it is being moved, or another finalizer would have lost the apply too. */
export const isMeantToGo = (secret: Secret): boolean =>
  parseBoolean(secret.metadata.annotations?.[PROTECT_ANNOTATION] ?? '') === false ||
  isAnnotated(secret, MOVE_ANNOTATION) ||
  finalizersOf(secret).length > 1;
