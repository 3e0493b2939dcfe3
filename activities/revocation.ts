import { KubeError } from '../clients/kubernetes/errors.js';
import { at } from '../clients/openstack/adapters/adapter.js';
import { CloudError, LoginError, statusOf } from '../clients/openstack/errors.js';
import { compact } from '../model/collections.js';
import { UserError } from '../model/errors.js';
import { identityKey, type Identity } from '../model/identity.js';
import type { Finding } from '../model/record.js';
import { ownSession } from './cloud-access.js';
import { secretsOf } from './credential-users.js';
import type { Pass } from './pass.js';

export const CREDENTIAL = 'application-credential';
export const WHY_REVOKED = 'the policy credentials is delete, and no other cluster uses it';

/**
 * Several of a cluster's identities may hold one credential. All are linked to it before it goes,
 * since afterwards none of them can log in to say which credential it had.
 */
async function linksSharing(pass: Pass, identity: Identity, all: Identity[]): Promise<string[]> {
  const [secret] = await secretsOf(pass, [identity]);
  const links = [identityKey(identity)];
  for (const other of all) {
    if (secret && (await secretsOf(pass, [other])).includes(secret)) links.push(identityKey(other));
  }
  return links;
}

/** `pending` until a login proves it revoked: an answer to the delete proves nothing. */
export async function revoke(
  pass: Pass,
  identity: Identity,
  all: Identity[],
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
  const links = compact([
    ...(pass.finding(credential.id)?.claim?.links ?? []),
    ...(await linksSharing(pass, identity, all)),
  ]);
  const finding: Finding = {
    kind: CREDENTIAL,
    ...credential,
    verdict: 'owned',
    reason: WHY_REVOKED,
    deleted: false,
    claim: { evidence: WHY_REVOKED, proven: true, links },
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
