import { readSecret, secretPath, type SecretRef } from '../../clients/kubernetes/secrets.js';
import { at } from '../../clients/openstack/adapters/adapter.js';
import { CloudError, LoginError, statusOf } from '../../clients/openstack/errors.js';
import { hasStatus, KubeError } from '../../clients/kubernetes/errors.js';
import { compact, indexBy } from '../../model/collections.js';
import { UserError } from '../../model/errors.js';
import { finalizerHolds } from '../../model/finalizers.js';
import { identityKey, type Identity } from '../../model/identity.js';
import { JANITOR } from '../../model/names.js';
import { pathOf, type Secret } from '../../model/objects.js';
import { resolve, type Obstacle } from '../../model/obstacles.js';
import { policyOf } from '../../model/policy.js';
import { isLeftover, rulingsOf, type Finding } from '../../model/record.js';
import { annotationsOf, identitiesInUse } from '../../model/subject.js';
import { ownSession } from '../cloud-access.js';
import { secretsOf, whoElseUses } from '../credential-users.js';
import { releaseHolds } from '../holds.js';
import type { Pass } from '../pass.js';

const CREDENTIAL = 'application-credential';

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

/**
 * Several of a cluster's identities may hold one credential. All are linked to it before it goes,
 * since afterwards none of them can log in to say which credential it had.
 */
async function linksSharing(pass: Pass, identity: Identity): Promise<string[]> {
  const [secret] = await secretsOf(pass, [identity]);
  const links = [identityKey(identity)];
  for (const other of ownSecrets(pass).flatMap(({ identities }) => identities)) {
    if (secret && (await secretsOf(pass, [other])).includes(secret)) links.push(identityKey(other));
  }
  return links;
}

/** `pending` until a login proves it revoked: an answer to the delete proves nothing. */
async function revoke(
  pass: Pass,
  identity: Identity,
): Promise<'revoked' | 'pending' | { left: string }> {
  const link = identityKey(identity);
  const earlier = pass.record.resources.find(
    ({ kind, claim }) => kind === CREDENTIAL && claim?.links?.includes(link),
  );
  if (earlier?.deleted) return 'revoked';

  let session;
  try {
    session = await ownSession(pass.attempt, identity);
  } catch (error) {
    if (
      !(error instanceof UserError) ||
      error instanceof KubeError ||
      (error instanceof LoginError && !error.refused)
    )
      throw error;
    const unknownToKeystone =
      error instanceof LoginError && (error.status === 401 || /credential/i.test(error.message));
    if (error instanceof LoginError && error.status === 404 && !unknownToKeystone) throw error;
    // A refused login counts only if the record shows that we set out to revoke this very credential.
    if (!earlier || !unknownToKeystone)
      return { left: `its credentials could not be revoked: ${error.message}` };
    const revoked = { ...earlier, deleted: true, deletedAt: new Date().toISOString() };
    await pass.report(revoked);
    pass.attempt.removed.push(revoked);
    return 'revoked';
  }

  const { userId, credential } = session.user;
  if (!credential) return 'revoked';
  const reason = 'the policy credentials is delete, and no other cluster uses it';
  const links = compact([
    ...(pass.finding(credential.id)?.claim?.links ?? []),
    ...(await linksSharing(pass, identity)),
  ]);
  const finding: Finding = {
    kind: CREDENTIAL,
    ...credential,
    verdict: 'owned',
    reason,
    deleted: false,
    claim: { evidence: reason, proven: true, links },
  };
  await pass.report(finding);
  try {
    await session.request(
      'identity',
      'DELETE',
      at('users', userId, 'application_credentials', credential.id),
    );
    pass.acted = true;
  } catch (error) {
    if (error instanceof CloudError && statusOf(error) === 403) {
      await pass.report({
        ...finding,
        left: `a restricted credential cannot revoke itself: ${error.message}`,
      });
      return { left: 'its application credential is still valid' };
    }
    if (statusOf(error) !== 404 && statusOf(error) !== 401 && !(error instanceof LoginError))
      throw error;
  } finally {
    session.forgetToken();
  }
  return 'pending';
}

async function settleSecret(
  pass: Pass,
  ref: SecretRef,
  identities: Identity[],
): Promise<Obstacle[]> {
  const { kube } = pass.attempt.dependencies;
  const done = async (finding: Finding): Promise<Obstacle[]> => pass.report(finding).then(() => []);
  const owned = secretFinding(
    ref,
    'owned',
    'the policy credentials is delete, and no other cluster uses it',
  );
  const deleted = { ...owned, deleted: true, deletedAt: new Date().toISOString() };

  const found = await readSecret(kube, ref, pass.attempt.settings.recordNamespace);
  if (!found) return pass.finding(owned.id)?.verdict === 'owned' ? done(deleted) : [];
  // A Secret that went before its cluster did has left a copy, and a credential that is still valid.
  const isCopy = pathOf(found) !== owned.id;
  const { namespace, name } = ref;
  const secret = { ...found, metadata: { ...found.metadata, namespace, name } };
  const kept = await reasonToKeep(pass, secret, identities);
  if (kept) return isCopy ? [] : done(secretFinding(ref, 'kept', kept));

  for (const identity of identities) {
    const outcome = await revoke(pass, identity);
    if (outcome === 'revoked') continue;
    if (outcome !== 'pending') return done({ ...owned, left: outcome.left });
    const reason = `the application credential in the Secret ${owned.id} is being revoked`;
    const remedy = `Revoke it by hand, or keep it: ${resolve('--leave', owned.id)}`;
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
