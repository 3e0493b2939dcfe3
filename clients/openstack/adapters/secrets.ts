// Barbican secrets. Their payload is never read.
import { uniq } from 'es-toolkit/array';
import { DEFAULT_CLUSTER_NAME } from '../../../model/cloud/markers.js';
import type { BarbicanSecret } from '../../../model/cloud/resources.js';
import { compact, indexBy } from '../../../model/util/collections.js';
import { statusOf, undefinedIfNotFound } from '../errors.js';
import { idInRef } from '../paging.js';
import type { Session } from '../session.js';
import { at, base, utc, type Adapter, type Raw, type Scope } from './adapter.js';
import { listAllParts, secretIdsOf } from './listeners.js';

interface RawSecret extends Raw {
  created?: string;
  consumers?: { service?: string; resource_type?: string; resource_id?: string }[] | null;
}

interface RawContainer extends Raw {
  secret_refs?: { secret_ref?: string }[] | null;
}

interface RawAcl {
  read?: { 'project-access'?: boolean; users?: string[]; updated?: string };
}

async function aclOf(session: Session, id: string): Promise<BarbicanSecret['acl']> {
  const acl = await session
    .get<RawAcl>('key-manager', at('secrets', id, 'acl'))
    // Only its maker may read the ACL of a private secret.
    .catch((error: unknown): RawAcl | undefined =>
      statusOf(error) === 403 ? { read: { 'project-access': false } } : undefinedIfNotFound(error),
    );
  const { 'project-access': projectAccess = true, users = [], updated } = acl?.read ?? {};
  return { projectAccess, users: users.length, updatedAt: utc(updated) };
}

async function toSecrets(session: Session, found: RawSecret[]): Promise<BarbicanSecret[]> {
  if (found.length === 0) return [];
  const { projectId } = session;
  const [parts, containers] = await Promise.all([
    listAllParts(session),
    session.list<RawContainer>('key-manager', '/containers', 'containers'),
  ]);
  const partsOf = indexBy(parts, secretIdsOf);
  const containersOf = indexBy(containers, ({ secret_refs }) =>
    compact((secret_refs ?? []).map(({ secret_ref }) => idInRef(secret_ref))),
  );
  const toSecret = async (raw: RawSecret): Promise<BarbicanSecret> => ({
    kind: 'barbican-secret',
    ...base(raw, session),
    // Barbican lists only the token's project, and does not name it.
    projectId,
    createdAt: utc(raw.created),
    loadBalancerIds: (partsOf.get(raw.id) ?? [])
      .flatMap(({ loadbalancers = [] }) => loadbalancers)
      .map(({ id }) => id),
    otherUsers: [
      ...(containersOf.get(raw.id) ?? []).map(({ id }) => `the container ${id}`),
      ...(raw.consumers ?? []).map((it) => `the ${it.resource_type ?? ''} ${it.resource_id ?? ''}`),
    ],
    acl: await aclOf(session, raw.id),
  });
  return Promise.all(found.map(toSecret));
}

async function listNamed(session: Session, prefix: string): Promise<RawSecret[]> {
  // The filter is an SQL LIKE pattern.
  const found = await session.list<RawSecret>('key-manager', '/secrets', 'secrets', {
    name: `${prefix}%`,
  });
  return found.filter(({ name }) => name?.startsWith(prefix));
}

async function getSecret(session: Session, id: string): Promise<RawSecret | undefined> {
  const path = at('secrets', id);
  const raw = await session.get<RawSecret>('key-manager', path).catch(undefinedIfNotFound);
  return raw && { ...raw, id };
}

/** The names of the Ingresses' load balancers. If one is gone, its security group or its Ingress tells. */
function ingressNames({ findings, workload, inventory }: Scope): string[] {
  const seen = findings
    .filter(({ kind, name }) => kind !== 'barbican-secret' && name.startsWith('kube_ingress_'))
    .map(({ name }) => name);
  const guessed = workload.ingresses
    .map(({ namespace, name }) => `_${namespace}_${name}`)
    .filter((ending) => !seen.some((name) => name.endsWith(ending)))
    .flatMap((ending) =>
      [inventory.name, DEFAULT_CLUSTER_NAME].map((it) => `kube_ingress_${it}${ending}`),
    );
  return [...seen, ...guessed];
}

const secret: Adapter<BarbicanSecret> = {
  service: 'key-manager',
  noun: 'secret',
  /** Only a cluster with an Ingress has any, so Barbican is not called for the others. */
  async list(session, scope) {
    const prefixes = ingressNames(scope).map((name) => `${name}_`);
    const pages = await Promise.all(uniq(prefixes).map((prefix) => listNamed(session, prefix)));
    return toSecrets(session, pages.flat());
  },
  // Pages go by offset, so a listing can miss one while others are being deleted.
  fetch: async (session, ids) =>
    toSecrets(session, compact(await Promise.all(ids.map((id) => getSecret(session, id))))),
  // Barbican wants the role `creator`. A cluster whose Ingresses have no TLS does not need it.
  canSkip: (status, { findings, workload }) =>
    status === 403 &&
    !findings.some((it) => it.secretIds?.length) &&
    !workload.ingresses.some((it) => it.hasTls),
  remove: (session, { id }) => session.request('key-manager', 'DELETE', at('secrets', id)),
};

export const SECRET_ADAPTERS = { 'barbican-secret': secret };
