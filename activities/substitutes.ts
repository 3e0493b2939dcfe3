// Credentials that an operator gives in place of the cluster's own.
import { KINDS } from '../clients/kubernetes/discovery.js';
import { adapterFor } from '../clients/openstack/adapters/index.js';
import { accessInSecret } from '../clients/openstack/clouds-yaml.js';
import type { Session } from '../clients/openstack/session.js';
import { Obstructed, UserError } from '../model/errors.js';
import type { Identity } from '../model/identity.js';
import { capo } from '../model/markers.js';
import type { Secret } from '../model/objects.js';
import type { Decision, TeardownRecord } from '../model/record.js';
import { isInTokensProject, type Kind } from '../model/resources.js';
import { recordedIdsOf, type Subject } from '../model/subject.js';
import { logIn, naming, placeKey, wrongProject, type CloudContext } from './cloud-access.js';
import type { Dependencies } from './dependencies.js';

/** How a decision names the operator's own clouds.yaml. */
export const LOCAL_CLOUD = 'os-cloud:';

/** The kinds by which credentials can show that they see the cluster. */
const TELLING_KINDS: Kind[] = [
  'port',
  'network',
  'security-group',
  'server',
  'load-balancer',
  'stack',
];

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

  for (const kind of TELLING_KINDS) {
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
  const key = placeKey(identity);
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
