// Which credentials serve each of a cluster's identities.
import { KINDS } from '../clients/kubernetes/discovery.js';
import { locateSecret, secretPath } from '../clients/kubernetes/secrets.js';
import type { Session } from '../clients/openstack/session.js';
import { Obstructed } from '../model/errors.js';
import type { Identity } from '../model/identity.js';
import type { TeardownRecord } from '../model/record.js';
import { identitiesInUse, type Subject } from '../model/subject.js';
import {
  checkProject,
  naming,
  ownSession,
  placeKey,
  USE_OTHERS,
  type CloudContext,
} from './cloud-access.js';
import { substituteOf, trySubstitute } from './substitutes.js';

export interface Login {
  /** The key of the identity that it serves. */
  key: string;
  session: Session;
}

function namedSession(context: CloudContext, identity: Identity): Promise<Session> {
  const about =
    identity.type === 'Secret'
      ? { kind: 'Secret', id: secretPath(identity) }
      : { kind: KINDS.clusterIdentity.kind, id: identity.name };
  return naming(about, () => ownSession(context, identity));
}

async function openOne(
  context: CloudContext,
  record: TeardownRecord,
  identity: Identity | undefined,
): Promise<Login> {
  const key = placeKey(identity);
  const decision = substituteOf(record, context.dependencies);
  const substitute = decision && (await trySubstitute(context, record, decision, identity));
  if (substitute && !(substitute instanceof Obstructed)) return { key, session: substitute };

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
  const source = secretPath(await locateSecret(context.dependencies.kube, identity));
  const wrong = await checkProject(record, key, { session, source, substitute: false });
  if (wrong) throw substitute ?? wrong;
  return { key, session };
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
