import { hasStatus } from '../../clients/kubernetes/errors.js';
import { readSecret, secretPath, type SecretRef } from '../../clients/kubernetes/secrets.js';
import { indexBy } from '../../model/collections.js';
import { finalizerHolds } from '../../model/finalizers.js';
import type { Identity } from '../../model/identity.js';
import { JANITOR } from '../../model/names.js';
import { pathOf, type Secret } from '../../model/objects.js';
import { resolveWith, type Obstacle } from '../../model/obstacles.js';
import { policyOf } from '../../model/policy.js';
import { isLeftover, rulingsOf, type Finding } from '../../model/record.js';
import { annotationsOf, identitiesInUse } from '../../model/subject.js';
import { whoElseUses } from '../credential-users.js';
import { releaseHolds } from '../holds.js';
import type { Pass } from '../pass.js';
import { CREDENTIAL, revoke, WHY_REVOKED } from '../revocation.js';

const secretFinding = (ref: SecretRef, verdict: Finding['verdict'], reason: string): Finding => ({
  kind: 'Secret',
  id: secretPath(ref),
  name: ref.name,
  verdict,
  reason,
  deleted: false,
});

/** Why the Secret and its credentials stay; undefined if they go. */
export async function reasonToKeep(
  pass: Pass,
  secret: Secret,
  identities: Identity[],
): Promise<string | undefined> {
  const janitors = {
    [JANITOR.credentialPolicy]: secret.metadata.annotations?.[JANITOR.credentialPolicy],
  };
  if (
    policyOf(pass.attempt.settings, { ...annotationsOf(pass.subject), ...janitors }).credentials ===
    'keep'
  ) {
    return 'the policy credentials is keep';
  }
  const ruling = rulingsOf(pass.record).get(pathOf(secret));
  if (ruling?.action === 'leave') return `${ruling.by} chose to leave it`;
  if (
    pass.record.resources.some(
      (each) => isLeftover(each) && each.kind !== CREDENTIAL && each.kind !== 'Secret',
    )
  ) {
    return 'it is needed to remove the leftovers';
  }
  const [hold] = finalizerHolds(secret);
  if (hold) return `the finalizer ${hold.name} shows that something else uses it`;
  return whoElseUses(pass, secret, identities);
}

async function settleSecret(
  pass: Pass,
  ref: SecretRef,
  identities: Identity[],
): Promise<Obstacle[]> {
  const { kube } = pass.attempt.dependencies;
  const done = async (finding: Finding): Promise<Obstacle[]> => pass.report(finding).then(() => []);
  const owned = secretFinding(ref, 'owned', WHY_REVOKED);
  const deleted = { ...owned, deleted: true, deletedAt: new Date().toISOString() };

  const found = await readSecret(kube, ref, pass.attempt.settings.recordNamespace);
  if (!found) return pass.finding(owned.id)?.verdict === 'owned' ? done(deleted) : [];
  // A Secret that went before its cluster did has left a copy, and a credential that is still valid.
  const isCopy = pathOf(found) !== owned.id;
  const { namespace, name } = ref;
  const secret = { ...found, metadata: { ...found.metadata, namespace, name } };
  const kept = await reasonToKeep(pass, secret, identities);
  if (kept) return isCopy ? [] : done(secretFinding(ref, 'kept', kept));

  const all = ownSecrets(pass).flatMap((each) => each.identities);
  for (const identity of identities) {
    const outcome = await revoke(pass, identity, all);
    if (outcome === 'revoked') continue;
    if (outcome !== 'pending') return done({ ...owned, left: outcome.left });
    const reason = `the application credential in the Secret ${owned.id} is being revoked`;
    const remedy = `Revoke it by hand, or keep it: ${resolveWith('--leave', owned.id)}`;
    return [{ cause: 'stuck', ends: 'maybe', kind: 'Secret', id: owned.id, reason, remedy }];
  }

  if (isCopy) return done(deleted);
  await pass.report(owned);
  try {
    await kube.delete(secret);
  } catch (error) {
    if (!hasStatus(error, 403)) throw error;
    return done({ ...owned, left: 'we have no right to delete Secrets' });
  }
  pass.attempt.removed.push(deleted);
  return done(deleted);
}

/** A ClusterIdentity's credentials and an operator's substitute are never the cluster's own. */
export function ownSecrets(pass: Pass): { ref: SecretRef; identities: Identity[] }[] {
  const substitutes = pass.record.decisions
    .filter(({ action }) => action === 'credentials')
    .map(({ target }) => target);
  const own = identitiesInUse(pass.subject).filter(
    (identity) => identity.type === 'Secret' && !substitutes.includes(secretPath(identity)),
  );
  return [...indexBy(own, (identity) => [secretPath(identity)]).values()].flatMap((identities) =>
    identities[0] ? [{ ref: identities[0], identities }] : [],
  );
}

export async function settleCredentials(pass: Pass): Promise<Obstacle[]> {
  // Whoever holds the OpenStackCluster may still need to log in.
  const { infrastructure } = pass.objects;
  const holds = infrastructure ? finalizerHolds(infrastructure) : [];
  if (holds.length > 0) return releaseHolds(pass, holds);

  const obstacles: Obstacle[] = [];
  for (const { ref, identities } of ownSecrets(pass))
    obstacles.push(...(await settleSecret(pass, ref, identities)));
  return obstacles;
}
