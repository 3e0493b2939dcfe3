import { KINDS } from '../clients/kubernetes/discovery.js';
import { KubeError } from '../clients/kubernetes/errors.js';
import { locateSecret, readSecret, secretPath } from '../clients/kubernetes/secrets.js';
import { adapterFor } from '../clients/openstack/adapters/index.js';
import { accessInSecret, type CloudAccess } from '../clients/openstack/clouds-yaml.js';
import { LoginError } from '../clients/openstack/errors.js';
import type { Session } from '../clients/openstack/session.js';
import { Obstructed, UserError } from '../model/errors.js';
import { identityKey, type Identity } from '../model/identity.js';
import { capo } from '../model/markers.js';
import type { Secret } from '../model/objects.js';
import { resolve, type Obstacle } from '../model/obstacles.js';
import type { Decision, TeardownRecord } from '../model/record.js';
import { isInTokensProject, type Kind } from '../model/resources.js';
import type { Settings } from '../model/settings.js';
import { identitiesInUse, recordedIdsOf, type Subject } from '../model/subject.js';
import type { Dependencies } from './dependencies.js';

/** How a decision names the operator's own clouds.yaml. */
export const LOCAL_CLOUD = 'os-cloud:';
/** The key of the credentials of a cluster whose objects name none. */
const NO_IDENTITY = '-';
const USE_OTHERS = `use other credentials for the same project: ${resolve('--credentials', 'NAMESPACE/SECRET')}`;

export interface CloudContext {
  dependencies: Dependencies;
  settings: Settings;
  signal: AbortSignal;
}

export interface Login {
  /** The key of the identity that it serves. */
  key: string;
  session: Session;
  substitute: boolean;
}

/** Turns a failure to get or use credentials into the obstacle that names them. */
async function naming<T>(about: Pick<Obstacle, 'kind' | 'id'>, work: () => Promise<T>): Promise<T> {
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

function logIn(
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

function namedSession(context: CloudContext, identity: Identity): Promise<Session> {
  const about =
    identity.type === 'Secret'
      ? { kind: 'Secret', id: secretPath(identity) }
      : { kind: KINDS.clusterIdentity.kind, id: identity.name };
  return naming(about, () => ownSession(context, identity));
}

function substituteSession(
  context: CloudContext,
  target: string,
  identity?: Identity,
): Promise<Session> {
  const { kube, localAccess } = context.dependencies;
  if (localAccess && target.startsWith(LOCAL_CLOUD)) {
    const about = { kind: 'cloud', id: target.slice(LOCAL_CLOUD.length) };
    return naming(about, () => logIn(context, localAccess, identity));
  }
  return naming({ kind: 'Secret', id: target }, async () => {
    const [namespace = '', name = ''] = target.split('/');
    const secret = await kube.get<Secret>(KINDS.secret, namespace, name);
    if (!secret) throw new UserError(`the Secret ${target} does not exist`);
    const access = accessInSecret(secret.data ?? {}, target, identity?.cloudName ?? 'openstack', {
      orSole: true,
    });
    return logIn(context, access, identity);
  });
}

/** In the wrong project everything looks clean, so a substitute must see something of the cluster. */
async function seesRecordedId(session: Session, subject: Subject, key: string): Promise<boolean> {
  const home = subject.infrastructure?.identity ?? key;
  const served = {
    ...subject,
    machines: subject.machines.filter(({ identity = home }) => identity === key),
    recorded: key === home ? subject.recorded : [],
  };
  const stackIds = subject.heatStacks.flatMap((each) =>
    each.identity === key ? each.stackIds : [],
  );
  // What the cluster only borrows may well be in another project.
  const madeByCapo = [
    capo.network(subject.qualifiedName),
    ...capo.securityGroups(subject.qualifiedName),
  ];
  const scope = {
    subject,
    ownNetworkIds: [],
    networkIds: [],
    routerIds: [],
    securityGroupIds: [],
    isNeighboursNetwork: () => true,
  };

  for (const kind of [
    'port',
    'network',
    'security-group',
    'server',
    'load-balancer',
    'stack',
  ] as Kind[]) {
    const adapter = adapterFor(kind);
    const ids = kind === 'stack' ? stackIds : recordedIdsOf(served, kind);
    if (ids.length === 0 || !session.has(adapter.service)) continue;
    const found = await (adapter.fetch?.(session, ids) ?? adapter.list(session, scope));
    const mayBeBorrowed = kind === 'network' || kind === 'security-group';
    const telling = found.filter(
      ({ id, name }) => ids.includes(id) && (!mayBeBorrowed || madeByCapo.includes(name)),
    );
    if (telling.some(isInTokensProject)) return true;
  }
  return false;
}

function wrongProject(session: Session, id: string, expected: string | undefined): Obstructed {
  return new Obstructed({
    cause: 'wrong-project',
    ends: 'never',
    kind: 'credentials',
    id,
    reason: expected
      ? `the credentials ${id} are for project and region ${session.place}, but the cluster is in ${expected}`
      : `the credentials ${id} see none of the cluster's recorded resources in project and region ${session.place}`,
    remedy: expected
      ? `Restore the cluster's own credentials, or ${USE_OTHERS}`
      : `Use credentials for the cluster's project and region. If all its resources are gone already, add --confirm-project ${session.projectId}.`,
  });
}

export function substituteOf(
  record: TeardownRecord,
  { localAccess }: Dependencies,
): Decision | undefined {
  return record.decisions.findLast(
    ({ action, target = '' }) =>
      action === 'credentials' && (localAccess ?? !target.startsWith(LOCAL_CLOUD)),
  );
}

/** The substitute's session for one identity, or the reason why it cannot serve. */
export async function trySubstitute(
  context: CloudContext,
  record: TeardownRecord,
  { target = '', confirmProject }: Decision,
  identity: Identity | undefined,
): Promise<Session | Obstructed> {
  const key = identity ? identityKey(identity) : NO_IDENTITY;
  const expected = record.places[key];
  try {
    const session = await substituteSession(context, target, identity);
    const fits = expected
      ? session.place === expected
      : session.projectId === confirmProject ||
        (await seesRecordedId(session, record.subject, key));
    return fits ? session : wrongProject(session, target, expected);
  } catch (error) {
    if (error instanceof Obstructed) return error;
    throw error;
  }
}

async function openOne(
  context: CloudContext,
  record: TeardownRecord,
  identity: Identity | undefined,
): Promise<Login> {
  const key = identity ? identityKey(identity) : NO_IDENTITY;
  const decision = substituteOf(record, context.dependencies);
  const substitute = decision && (await trySubstitute(context, record, decision, identity));
  if (substitute && !(substitute instanceof Obstructed))
    return { key, session: substitute, substitute: true };

  if (!identity) {
    const reason = "none of the cluster's objects names its credentials";
    const remedy = `Please ${USE_OTHERS}`;
    throw (
      substitute ??
      new Obstructed({
        cause: 'credentials',
        ends: 'never',
        kind: 'Cluster',
        id: record.cluster,
        reason,
        remedy,
      })
    );
  }
  const session = await namedSession(context, identity).catch((error: unknown) => {
    throw substitute ?? error;
  });
  const expected = record.places[key];
  if (expected && session.place !== expected)
    throw wrongProject(session, secretPath(identity), expected);
  return { key, session, substitute: false };
}

/** The identities to log in with; a single undefined where the cluster's objects name none. */
export function identitiesToOpen(subject: Subject): (Identity | undefined)[] {
  const identities = identitiesInUse(subject);
  return identities.length > 0 ? identities : [undefined];
}

/** One login for each identity of the cluster. Secrets are read anew each time. */
export const openLogins = (context: CloudContext, record: TeardownRecord): Promise<Login[]> =>
  Promise.all(
    identitiesToOpen(record.subject).map((identity) => openOne(context, record, identity)),
  );
