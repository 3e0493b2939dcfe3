// What becomes of a guarded Secret that is deleted while a cluster still uses it. Without us, the delete
// would take effect at once, and an apply would make a new Secret. So we copy it and let it go at once.
import { KINDS } from '../../clients/kubernetes/discovery.js';
import type { Kube } from '../../clients/kubernetes/kube.js';
import { isNamespaceDeleted } from '../../clients/kubernetes/namespaces.js';
import { secretPath, type SecretRef } from '../../clients/kubernetes/secrets.js';
import { PROTECT_ANNOTATION } from '../../model/kube/names.js';
import { isDeleting, type Secret } from '../../model/kube/objects.js';
import { ageOf } from '../../model/util/time.js';
import { canBeAppliedUnseen, isMeantToGo, wasAppliedAgain } from './applied.js';
import type { Copy, Restore } from './copies.js';
import type { SecretGuards } from './guards.js';

/** A deletionTimestamp that is older shows that we were not looking. It has only whole seconds. */
const MISSED_AFTER_MS = 3000;

const HOW_TO_DELETE = `To delete it for good, give it the annotation ${PROTECT_ANNOTATION}=false.`;

/** The clusters that use one Secret. */
export interface Users {
  /** None of them is being deleted. */
  areLiving(): boolean;
  /** One is being deleted, and a copy will not do for it. */
  needSecret(): boolean;
  /** One is being deleted, and CAPO logs in with this Secret to do its part. */
  needCapo(): boolean;
  warn(reason: string, note: string): Promise<void>;
}

export class DeletedSecrets {
  /** The UIDs of the copies whose owners have been told that we cannot restore them. */
  private readonly refused = new Set<string>();

  constructor(
    private readonly kube: Kube,
    private readonly secrets: SecretGuards,
    private readonly grace: number,
  ) {}

  /**
   * Exchanges the Secret for a copy. `deletedVersion` is that in which the watch first showed the
   * deletion. Returns the milliseconds until the next look, if one is needed.
   */
  async letGo(ref: SecretRef, users: Users, deletedVersion?: string): Promise<number | undefined> {
    const { kube, secrets } = this;
    const [secret, earlier, isNamespaceGoing] = await Promise.all([
      kube.get<Secret>(KINDS.secret, ref.namespace, ref.name),
      secrets.copies.find(ref),
      isNamespaceDeleted(kube, ref.namespace),
    ]);
    if (!secret || !isDeleting(secret)) return 0;
    const { deletionTimestamp } = secret.metadata;
    // The deletion of its clusters is on its way, and nothing can be created there any more.
    const graceLeft = this.graceLeft(deletionTimestamp);
    if (isNamespaceGoing && users.areLiving() && graceLeft > 0) return graceLeft;

    const wasMissed = ageOf(deletionTimestamp) > MISSED_AFTER_MS;
    const mayComeBack = users.areLiving() && !isNamespaceGoing && !isMeantToGo(secret);
    let restore: Restore | undefined;
    if (mayComeBack && canBeAppliedUnseen(secret)) restore = 'maybe-applied';
    if (mayComeBack && wasAppliedAgain(secret, wasMissed ? '' : deletedVersion))
      restore = 'applied';

    const isSure = restore === 'applied' || (restore !== undefined && wasMissed);
    if (isSure && !(await kube.may('create', KINDS.secret, ref.namespace))) {
      const note = `The Secret ${secretPath(ref)} was deleted, and may have been applied again. We may not create it anew, so our guard keeps it. ${HOW_TO_DELETE}`;
      await users.warn('SecretHeld', note);
      return undefined;
    }

    await secrets.copies.save(secret, earlier, restore);
    if (!(await secrets.drop(secret))) return Math.max(this.grace, 1000);
    if (!isSure) {
      const note = `The Secret ${secretPath(ref)} was deleted. Until it is back, CAPO cannot manage this cluster. A teardown would use our copy.`;
      await users.warn('SecretDeleted', note);
    }
    return 0;
  }

  /**
   * For a Secret that no cluster needs any more. Somebody may have applied it again during the teardown.
   * Returns false if the guard must keep it, because we may not create it anew.
   */
  async release(ref: SecretRef): Promise<boolean> {
    const { kube, secrets } = this;
    const held = await secrets.look(ref);
    const isWanted =
      held &&
      isDeleting(held) &&
      secrets.holds(held) &&
      wasAppliedAgain(held, undefined) &&
      !isMeantToGo(held) &&
      !(await isNamespaceDeleted(kube, ref.namespace));
    if (isWanted && !(await kube.may('create', KINDS.secret, ref.namespace))) return false;
    const secret = isWanted
      ? await kube.get<Secret>(KINDS.secret, ref.namespace, ref.name)
      : undefined;
    if (secret) await secrets.copies.save(secret, await secrets.copies.find(ref), 'applied');
    await secrets.drop(secret ?? held);

    // The copy says what is due, so that a failure or a crash at this point loses nothing.
    const copy = await secrets.copies.find(ref);
    if (copy?.restore === 'applied') await secrets.copies.restore(ref);
    if (copy) await secrets.copies.remove(ref);
    return true;
  }

  /** For a Secret that is gone. Returns true if it has been created again. */
  async bringBack(ref: SecretRef, users: Users, copy: Copy): Promise<boolean> {
    const { copies } = this.secrets;
    const isRecent = this.graceLeft(copy.deletedAt) > 0;
    // A prune has reached the Secret just before the Cluster.
    if (users.needCapo()) return isRecent && copies.restoreAsDeleted(ref);
    // In doubt we wait, since its owner may be about to create it, or to delete the Cluster.
    const isDue = copy.restore === 'applied' || (copy.restore !== undefined && !isRecent);
    if (!isDue || !users.areLiving()) return false;

    const isBack = await copies.restore(ref);
    // If Kubernetes has refused it, we try again. If somebody else has created it, the copy goes anyway.
    if (isBack) await copies.settle(copy);
    else if (!this.refused.has(copy.object.metadata.uid) && !(await this.secrets.look(ref))) {
      this.refused.add(copy.object.metadata.uid);
      await users.warn(
        'SecretNotRestored',
        `The Secret ${secretPath(ref)} is gone, and Kubernetes does not let us create it anew. Apply it again.`,
      );
    }
    if (isBack && copy.restore === 'maybe-applied') {
      const note = `The Secret ${secretPath(ref)} was deleted, and may have been applied again while our guard held it. So we have created it anew. ${HOW_TO_DELETE} Then delete it again.`;
      await users.warn('SecretRestored', note);
    }
    return isBack;
  }

  /** The timestamp is rounded down to a whole second. */
  private graceLeft(deletedAt: string | undefined): number {
    return this.grace + 1000 - ageOf(deletedAt);
  }
}
