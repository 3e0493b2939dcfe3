// Which credentials serve each of a cluster's identities: an operator's substitute, or else its own.
import { locateSecret, secretPath } from '../../clients/kubernetes/secrets.js';
import type { Session } from '../../clients/openstack/session.js';
import { identityKey, type Identity } from '../../model/kube/identity.js';
import { LOCAL_CLOUD } from '../../model/teardown/blockers.js';
import { identitiesInUse, type Inventory } from '../../model/teardown/inventory.js';
import type { Decision, TeardownRecord } from '../../model/teardown/record.js';
import { BY_OTHER_CREDENTIALS, WaitError } from '../../model/teardown/waits.js';
import type { Dependencies } from '../dependencies.js';
import { checkProject } from './project-check.js';
import { identitySession, substituteSession } from './sessions.js';

export interface Login {
  /** The key of the identity that it serves. */
  key: string;
  session: Session;
}

/** The key in a record's `places`. A cluster's objects may name no credentials at all. */
const keyOf = (identity: Identity | undefined): string => (identity ? identityKey(identity) : '-');

/** The last decision to use other credentials. Only `start` itself can use the operator's clouds.yaml. */
export const substituteOf = (
  dependencies: Dependencies,
  record: TeardownRecord,
): Decision | undefined =>
  record.decisions.findLast(
    ({ action, target = '' }) =>
      action === 'credentials' && (dependencies.localAccess ?? !target.startsWith(LOCAL_CLOUD)),
  );

/** The substitute's session for one identity, or the reason why it cannot serve. */
export async function trySubstitute(
  dependencies: Dependencies,
  record: TeardownRecord,
  { target = '', confirmProject }: Decision,
  identity: Identity | undefined,
): Promise<Session | WaitError> {
  try {
    const session = await substituteSession(dependencies, target, identity);
    const offered = { session, source: target, substitute: true, confirmProject };
    await checkProject(record, keyOf(identity), offered);
    return session;
  } catch (error) {
    if (error instanceof WaitError) return error;
    throw error;
  }
}

async function logInAsItself(
  dependencies: Dependencies,
  record: TeardownRecord,
  identity?: Identity,
): Promise<Session> {
  if (!identity) {
    const reason = "none of the cluster's objects names its credentials";
    const remedies = [
      { ...BY_OTHER_CREDENTIALS, text: "Give credentials for the cluster's project:" },
    ];
    const about = { kind: 'Cluster', id: record.cluster, reason, remedies };
    throw new WaitError({ ...about, cause: 'credentials', ends: 'never' });
  }
  const session = await identitySession(dependencies, identity);
  const source = secretPath(await locateSecret(dependencies.kube, identity));
  await checkProject(record, keyOf(identity), { session, source, substitute: false });
  return session;
}

/** The identities to log in with; a single undefined where the cluster's objects name none. */
export function identitiesToOpen(inventory: Inventory): (Identity | undefined)[] {
  const identities = identitiesInUse(inventory);
  return identities.length > 0 ? identities : [undefined];
}

/** One login for each identity of the cluster. Secrets are read again each time. */
export function openLogins(dependencies: Dependencies, record: TeardownRecord): Promise<Login[]> {
  const decision = substituteOf(dependencies, record);
  const logins = identitiesToOpen(record.inventory).map(async (identity) => {
    const key = keyOf(identity);
    const substitute = decision && (await trySubstitute(dependencies, record, decision, identity));
    if (substitute && !(substitute instanceof WaitError)) return { key, session: substitute };
    const session = await logInAsItself(dependencies, record, identity).catch((error: unknown) => {
      // If both fail, the operator needs to hear about the credentials that they gave.
      throw substitute ?? error;
    });
    return { key, session };
  });
  return Promise.all(logins);
}
