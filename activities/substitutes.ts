// Credentials that an operator gives in place of the cluster's own.
import { KINDS } from '../clients/kubernetes/discovery.js';
import { accessInSecret } from '../clients/openstack/clouds-yaml.js';
import type { Session } from '../clients/openstack/session.js';
import { Obstructed, UserError } from '../model/errors.js';
import type { Identity } from '../model/identity.js';
import type { Secret } from '../model/objects.js';
import type { Decision, TeardownRecord } from '../model/record.js';
import { checkProject, logIn, naming, placeKey, type CloudContext } from './cloud-access.js';
import type { Dependencies } from './dependencies.js';

/** How a decision names the operator's own clouds.yaml. */
export const LOCAL_CLOUD = 'os-cloud:';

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
  try {
    const session = await substituteSession(context, target, identity);
    const offered = { session, source: target, substitute: true, confirmProject };
    return (await checkProject(record, placeKey(identity), offered)) ?? session;
  } catch (error) {
    if (error instanceof Obstructed) return error;
    throw error;
  }
}
