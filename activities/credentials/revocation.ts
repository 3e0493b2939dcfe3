import { KubeError } from '../../clients/kubernetes/errors.js';
import { at } from '../../clients/openstack/adapters/adapter.js';
import { LoginError, statusOf } from '../../clients/openstack/errors.js';
import type { Session } from '../../clients/openstack/session.js';
import { identityKey, type Identity } from '../../model/kube/identity.js';
import { asDeleted, type Finding } from '../../model/teardown/record.js';
import { unique } from '../../model/util/collections.js';
import { messageOf, UserError } from '../../model/util/errors.js';
import type { StepContext } from '../step-context.js';
import { secretsOf } from './other-users.js';
import { CREDENTIAL, ownSecrets, WHY_REVOKED } from './own-secrets.js';
import { ownSession } from './sessions.js';

type Revocation =
  | { state: 'revoked' }
  /** Only a refused login proves that it is revoked. Keystone's answer to the delete does not. */
  | { state: 'pending'; accepted: boolean }
  | { state: 'left'; because: string };

/**
 * The keys of the cluster's identities that hold the same credential as this one. They go on record
 * first: once it is revoked, none of them can log in to say which credential it had.
 */
async function sharingIdentities(context: StepContext, identity: Identity): Promise<string[]> {
  const [secret] = await secretsOf(context, [identity]);
  const sharing = [identity];
  for (const other of ownSecrets(context.store.record).flatMap(({ identities }) => identities))
    if (secret && (await secretsOf(context, [other])).includes(secret)) sharing.push(other);
  return sharing.map(identityKey);
}

async function afterFailedLogin(
  { store }: StepContext,
  error: unknown,
  earlier: Finding | undefined,
): Promise<Revocation> {
  if (!(error instanceof UserError) || error instanceof KubeError) throw error;
  const login = error instanceof LoginError ? error : undefined;
  const unknownToKeystone = login && (login.status === 401 || /credential/i.test(login.message));
  if (login && (!login.refused || (login.status === 404 && !unknownToKeystone))) throw error;
  // A refused login counts only if the record shows that we asked to revoke this very credential.
  if (!earlier || !unknownToKeystone)
    return { state: 'left', because: `its credentials could not be revoked: ${error.message}` };
  await store.report(asDeleted(earlier));
  return { state: 'revoked' };
}

export async function revoke(context: StepContext, identity: Identity): Promise<Revocation> {
  const { store } = context;
  const earlier = store.record.resources.find(
    ({ kind, claim }) => kind === CREDENTIAL && claim?.links?.includes(identityKey(identity)),
  );
  if (earlier?.deleted) return { state: 'revoked' };

  let session: Session;
  try {
    session = await ownSession(context, identity);
  } catch (error) {
    return afterFailedLogin(context, error, earlier);
  }
  const { userId, credential } = session.user;
  if (!credential) return { state: 'revoked' };

  const known = store.finding(credential.id)?.claim?.links ?? [];
  const links = unique([...known, ...(await sharingIdentities(context, identity))]);
  const finding: Finding = {
    kind: CREDENTIAL,
    ...credential,
    verdict: 'owned',
    reason: WHY_REVOKED,
    deleted: false,
    claim: { evidence: WHY_REVOKED, proven: true, links },
  };
  await store.report(finding);
  try {
    const path = at('users', userId, 'application_credentials', credential.id);
    await session.request('identity', 'DELETE', path);
    return { state: 'pending', accepted: true };
  } catch (error) {
    if (error instanceof LoginError || statusOf(error) === 404 || statusOf(error) === 401)
      return { state: 'pending', accepted: false };
    if (statusOf(error) !== 403) throw error;
    const left = `a restricted credential cannot revoke itself: ${messageOf(error)}`;
    await store.report({ ...finding, left });
    return { state: 'left', because: 'its application credential is still valid' };
  } finally {
    session.forgetToken();
  }
}
