import { hasStatus } from '../../clients/kubernetes/errors.js';
import { readSecret } from '../../clients/kubernetes/secrets.js';
import { pathOf } from '../../model/kube/objects.js';
import { asDeleted, type Finding } from '../../model/teardown/record.js';
import { byDecision, type Wait } from '../../model/teardown/waits.js';
import {
  ownSecrets,
  reasonToKeep,
  secretFinding,
  WHY_REVOKED,
  type OwnSecret,
} from '../credentials/own-secrets.js';
import { revoke } from '../credentials/revocation.js';
import { awaitOrRemove } from '../deletion/finalizers.js';
import { doneUnless, type Step, type StepContext } from '../step-context.js';

export const settleCredentials: Step = async (context) => {
  // A controller that still has a finalizer on the OpenStackCluster may still need to log in.
  const { infrastructure } = context.objects;
  const waits = infrastructure ? await awaitOrRemove(context, infrastructure) : [];
  if (waits.length > 0) return { state: 'waiting', waits };

  for (const secret of ownSecrets(context.store.record))
    waits.push(...(await keepOrDelete(context, secret)));
  return doneUnless(waits);
};

async function keepOrDelete(context: StepContext, { ref, identities }: OwnSecret): Promise<Wait[]> {
  const { kube, store, settings } = context;
  const end = (finding: Finding): Promise<Wait[]> => store.report(finding).then(() => []);
  const owned = secretFinding(ref, 'owned', WHY_REVOKED);

  const found = await readSecret(kube, ref, settings.recordNamespace);
  if (!found) return store.finding(owned.id)?.verdict === 'owned' ? end(asDeleted(owned)) : [];
  // If the Secret was deleted earlier, this is our copy of it. Its credential is still valid.
  const isCopy = pathOf(found) !== owned.id;
  const secret = { ...found, metadata: { ...found.metadata, ...ref } };
  const kept = await reasonToKeep(context, secret, identities);
  if (kept) return isCopy ? [] : end(secretFinding(ref, 'kept', kept));

  for (const identity of identities) {
    const result = await revoke(context, identity);
    if (result.state === 'left') return end({ ...owned, left: result.because });
    if (result.state === 'pending') return [beingRevoked(owned.id, result.accepted)];
  }

  if (isCopy) return end(asDeleted(owned));
  await store.report(owned);
  try {
    await kube.delete(secret);
  } catch (error) {
    if (!hasStatus(error, 403)) throw error;
    return end({ ...owned, left: 'we have no right to delete Secrets' });
  }
  return end(asDeleted(owned));
}

const beingRevoked = (id: string, accepted: boolean): Wait => ({
  cause: 'stuck',
  ends: 'maybe',
  kind: 'Secret',
  id,
  reason: `the application credential in the Secret ${id} is being revoked`,
  remedies: [byDecision('Revoke it by hand, or keep it:', 'leave', id)],
  changedIn: accepted && 'cloud',
});
