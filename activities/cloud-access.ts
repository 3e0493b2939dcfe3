// From a Secret to a session, and what to say when that fails.
import { KubeError } from '../clients/kubernetes/errors.js';
import { locateSecret, readSecret, secretPath } from '../clients/kubernetes/secrets.js';
import { accessInSecret, type CloudAccess } from '../clients/openstack/clouds-yaml.js';
import { LoginError } from '../clients/openstack/errors.js';
import type { Session } from '../clients/openstack/session.js';
import { Obstructed, UserError } from '../model/errors.js';
import { identityKey, type Identity } from '../model/identity.js';
import { resolveWith, type Obstacle } from '../model/obstacles.js';
import type { TeardownRecord } from '../model/record.js';
import { describe } from '../model/resources.js';
import type { Settings } from '../model/settings.js';
import type { Dependencies } from './dependencies.js';
import { knownPlace, lookForCluster } from './project-check.js';

export const USE_OTHERS = `use other credentials for the same project: ${resolveWith('--credentials', 'NAMESPACE/SECRET')}`;

export interface CloudContext {
  dependencies: Dependencies;
  settings: Settings;
  signal: AbortSignal;
}

/** The key in a record's `places`. A cluster's objects may name no credentials at all. */
export const placeKey = (identity: Identity | undefined): string =>
  identity ? identityKey(identity) : '-';

/** Turns a failure to get or use credentials into the obstacle that names them. */
export async function naming<T>(
  about: Pick<Obstacle, 'kind' | 'id'>,
  work: () => Promise<T>,
): Promise<T> {
  try {
    return await work();
  } catch (error) {
    if (!(error instanceof UserError) || error instanceof KubeError) throw error;
    const login = error instanceof LoginError;
    const cloudsFault = login && !error.refused;
    throw new Obstructed({
      ...about,
      cause: login ? 'login' : 'credentials',
      ends: cloudsFault ? 'maybe' : 'never',
      reason: error.message,
      remedy: cloudsFault
        ? `Check that Keystone is up and that auth_url is right, or ${USE_OTHERS}`
        : `Restore or mend ${about.kind} ${about.id}, or ${USE_OTHERS}`,
    });
  }
}

export function logIn(
  { dependencies, settings, signal }: CloudContext,
  access: CloudAccess,
  identity?: Identity,
): Promise<Session> {
  return dependencies.sessions.open(
    { ...access, region: identity?.region ?? access.region },
    settings,
    signal,
  );
}

export async function ownAccess(
  { dependencies, settings }: CloudContext,
  identity: Identity,
): Promise<CloudAccess> {
  const ref = await locateSecret(dependencies.kube, identity);
  const secret = await readSecret(dependencies.kube, ref, settings.recordNamespace);
  if (!secret) throw new UserError(`the Secret ${secretPath(ref)} does not exist`);
  return accessInSecret(secret.data ?? {}, secretPath(ref), identity.cloudName);
}

export const ownSession = async (context: CloudContext, identity: Identity): Promise<Session> =>
  logIn(context, await ownAccess(context, identity), identity);

function wrongProject(id: string, reason: string, remedy: string): Obstructed {
  return new Obstructed({
    cause: 'wrong-project',
    ends: 'never',
    kind: 'credentials',
    id,
    reason,
    remedy,
  });
}

export interface Offered {
  session: Session;
  /** The Secret or cloud that the credentials come from. */
  source: string;
  /** Whether they are a substitute, which must always show something. */
  substitute: boolean;
  confirmProject?: string;
}

/** Why these credentials cannot serve the identity `key`; undefined if they lead to the cluster. */
export async function checkProject(
  record: TeardownRecord,
  key: string,
  { session, source, substitute, confirmProject }: Offered,
): Promise<Obstructed | undefined> {
  const leadTo = `the credentials ${source} are for project and region ${session.place}`;
  const restore = `Restore the cluster's own credentials, or ${USE_OTHERS}`;
  const expected = knownPlace(record, key);
  if (expected) {
    return session.place === expected
      ? undefined
      : wrongProject(source, `${leadTo}, but the cluster is in ${expected}`, restore);
  }

  const sighting = await lookForCluster(session, record.subject, key);
  if (sighting.cluster === 'elsewhere') {
    const { resource } = sighting;
    const reason = `${leadTo}, but the cluster's ${describe(resource)} is in project ${resource.projectId}`;
    return wrongProject(source, reason, restore);
  }
  if (sighting.cluster === 'here' || session.projectId === confirmProject) return undefined;
  if (sighting.cluster === 'unrecorded' && !substitute) return undefined;

  const missing = sighting.cluster === 'unseen' ? sighting.missing : "the cluster's resources";
  const confirm = ['--confirm-project', session.projectId];
  return wrongProject(
    source,
    `${leadTo}, where there is no trace of ${missing}`,
    substitute
      ? `Use credentials for the cluster's project and region. If all its resources are gone already, add ${confirm.join(' ')}.`
      : `${restore}. If the project is right and that is gone already: ${resolveWith('--credentials', source, ...confirm)}`,
  );
}
