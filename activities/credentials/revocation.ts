import { uniq } from 'es-toolkit/array';
import { KubeError } from '../../clients/kubernetes/errors.js';
import { Records } from '../../records/store.js';
import { at } from '../../clients/openstack/adapters/adapter.js';
import { LoginError, statusOf } from '../../clients/openstack/errors.js';
import type { Session } from '../../clients/openstack/session.js';
import { identityKey, type Identity } from '../../model/kube/identity.js';
import { asDeleted, type Finding, type TeardownRecord } from '../../model/teardown/record.js';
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

const credentialOf = (record: TeardownRecord, identity: Identity): Finding | undefined =>
  record.resources.find(
    ({ kind, claim }) => kind === CREDENTIAL && claim?.links?.includes(identityKey(identity)),
  );

/** Another teardown that shares the Secret may have revoked the credential while this one ran. */
async function revokedByAnother(
  { kube, settings, store }: StepContext,
  identity: Identity,
): Promise<Finding | undefined> {
  const records = new Records(kube, settings.recordNamespace);
  return (await records.list({ namespace: identity.namespace }, () => undefined))
    .map(({ record }) => credentialOf(record, identity))
    .find((finding) => (finding?.deletedAt ?? '') > store.record.startedAt);
}

async function afterFailedLogin(
  context: StepContext,
  identity: Identity,
  error: unknown,
): Promise<Revocation> {
  const { store } = context;
  if (!(error instanceof UserError) || error instanceof KubeError) throw error;
  const login = error instanceof LoginError ? error : undefined;
  const unknownToKeystone = login && (login.status === 401 || /credential/i.test(login.message));
  if (login && (!login.refused || (login.status === 404 && !unknownToKeystone))) throw error;
  // A refused login counts only if a record shows that we asked to revoke this very credential.
  const earlier =
    credentialOf(store.record, identity) ?? (await revokedByAnother(context, identity));
  if (!earlier || !unknownToKeystone)
    return { state: 'left', because: `its credentials could not be revoked: ${error.message}` };
  await store.report(asDeleted(earlier));
  return { state: 'revoked' };
}

export async function revoke(context: StepContext, identity: Identity): Promise<Revocation> {
  const { store } = context;
  if (credentialOf(store.record, identity)?.deleted) return { state: 'revoked' };

  let session: Session;
  try {
    session = await ownSession(context, identity);
  } catch (error) {
    return afterFailedLogin(context, identity, error);
  }
  const { userId, credential } = session.user;
  if (!credential) return { state: 'revoked' };

  const known = store.finding(credential.id)?.claim?.links ?? [];
  const links = uniq([...known, ...(await sharingIdentities(context, identity))]);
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
