// From a Secret to a session, and what to say when that fails.
import { readFile } from 'node:fs/promises';
import { KINDS } from '../../clients/kubernetes/discovery.js';
import { KubeError } from '../../clients/kubernetes/errors.js';
import { locateSecret, readSecret, secretPath } from '../../clients/kubernetes/secrets.js';
import { accessInSecret, type CloudAccess } from '../../clients/openstack/clouds-yaml.js';
import { LoginError } from '../../clients/openstack/errors.js';
import type { Session } from '../../clients/openstack/session.js';
import type { Identity } from '../../model/kube/identity.js';
import type { Secret } from '../../model/kube/objects.js';
import type { Settings } from '../../model/settings/settings.js';
import { LOCAL_CLOUD } from '../../model/teardown/blockers.js';
import { BY_OTHER_CREDENTIALS, WaitError, type Wait } from '../../model/teardown/waits.js';
import { parseRef } from '../../model/teardown/workflow.js';
import { messageOf, UserError } from '../../model/util/errors.js';
import type { Dependencies } from '../dependencies.js';

type Source = Pick<Wait, 'kind' | 'id'>;

/** Turns a failure to read or use credentials into a wait that names them. */
async function withCredentialsWait(
  source: Source,
  logIn: () => Promise<Session>,
): Promise<Session> {
  try {
    return await logIn();
  } catch (error) {
    if (!(error instanceof UserError) || error instanceof KubeError) throw error;
    const isLogin = error instanceof LoginError;
    const keystoneIsDown = isLogin && !error.refused;
    const text = keystoneIsDown
      ? 'Check that Keystone is up and that auth_url is right.'
      : `Restore or fix the ${source.kind} ${source.id}.`;
    throw new WaitError({
      ...source,
      cause: isLogin ? 'login' : 'credentials',
      ends: keystoneIsDown ? 'maybe' : 'never',
      reason: error.message,
      remedies: [{ text }, BY_OTHER_CREDENTIALS],
    });
  }
}

async function readDefaultCa({ caCerts }: Settings): Promise<string | undefined> {
  try {
    return caCerts && (await readFile(caCerts, 'utf8'));
  } catch (error) {
    throw new UserError(`the file in the setting caCerts cannot be read (${messageOf(error)})`);
  }
}

async function open(
  dependencies: Dependencies,
  access: CloudAccess,
  identity?: Identity,
): Promise<Session> {
  const caCertificate =
    access.caCertificate ?? (await readDefaultCa(dependencies.currentSettings()));
  const region = identity?.region ?? access.region;
  return dependencies.sessions.open(
    { ...access, region, caCertificate },
    dependencies.currentSettings(),
    dependencies.signal,
  );
}

export async function ownAccess(
  dependencies: Dependencies,
  identity: Identity,
): Promise<CloudAccess> {
  const ref = await locateSecret(dependencies.kube, identity);
  const secret = await readSecret(
    dependencies.kube,
    ref,
    dependencies.currentSettings().recordNamespace,
  );
  if (!secret) throw new UserError(`the Secret ${secretPath(ref)} does not exist`);
  return accessInSecret(secret.data ?? {}, secretPath(ref), identity.cloudName);
}

export const ownSession = async (
  dependencies: Dependencies,
  identity: Identity,
): Promise<Session> => open(dependencies, await ownAccess(dependencies, identity), identity);

/** Like `ownSession`, but a failure is a `WaitError`. */
export function identitySession(dependencies: Dependencies, identity: Identity): Promise<Session> {
  const source =
    identity.type === 'Secret'
      ? { kind: 'Secret', id: secretPath(identity) }
      : { kind: KINDS.clusterIdentity.kind, id: identity.name };
  return withCredentialsWait(source, () => ownSession(dependencies, identity));
}

/** With credentials that an operator gave in place of the cluster's own. */
export function substituteSession(
  dependencies: Dependencies,
  target: string,
  identity?: Identity,
): Promise<Session> {
  const { kube, localAccess } = dependencies;
  if (localAccess && target.startsWith(LOCAL_CLOUD)) {
    const source = { kind: 'cloud', id: target.slice(LOCAL_CLOUD.length) };
    return withCredentialsWait(source, () => open(dependencies, localAccess, identity));
  }
  return withCredentialsWait({ kind: 'Secret', id: target }, async () => {
    const { namespace, name } = parseRef(target);
    const secret = await kube.get<Secret>(KINDS.secret, namespace, name);
    if (!secret) throw new UserError(`the Secret ${target} does not exist`);
    const cloudName = identity?.cloudName ?? 'openstack';
    const access = accessInSecret(secret.data ?? {}, target, cloudName, { orSole: true });
    return open(dependencies, access, identity);
  });
}
