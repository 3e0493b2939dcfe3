import { timestamp } from '../cloud.js';
import { allFilters, fieldFilter, onlyFields, page, TAG_FILTERS, tagFilter } from '../listing.js';
import type { Predicate } from '../listing.js';
import { ACCEPTED, NO_CONTENT, ok, omit, owns, pecanNotFound, refuse } from '../service.js';
import { routes, sent } from '../service.js';
import type { Request, ServiceDefinition } from '../service.js';
import type { Row } from '../table.js';
import { addHealthMonitor, addListener, addMember, addPolicy, addPool } from './load-balancers.js';
import {
  change,
  createLoadBalancer,
  deleteLoadBalancer,
  removePart,
  type Part,
} from './load-balancers.js';

type OctaviaKind = 'loadBalancer' | Part;

const FORBIDDEN = 'Policy does not allow this request to be performed.';
const COMMON_FILTERS = [
  'id',
  'name',
  'description',
  'project_id',
  'provisioning_status',
  'operating_status',
];
const KINDS: Record<OctaviaKind, { label: string; filters: string[] }> = {
  loadBalancer: {
    label: 'Load Balancer',
    filters: ['vip_address', 'vip_port_id', 'vip_subnet_id', 'vip_network_id', 'provider'],
  },
  listener: { label: 'Listener', filters: ['protocol', 'protocol_port', 'default_pool_id'] },
  pool: { label: 'Pool', filters: ['protocol', 'lb_algorithm'] },
  member: { label: 'Member', filters: ['address', 'protocol_port', 'subnet_id'] },
  healthMonitor: { label: 'Health Monitor', filters: ['type'] },
  l7Policy: { label: 'L7Policy', filters: ['listener_id'] },
};

function find(request: Request, kind: OctaviaKind, id = request.params.id): Row {
  if (!id) refuse(400, 'Missing argument: "id"');
  const row = request.db[kind].get(id) ?? refuse(404, `${KINDS[kind].label} ${id} not found.`);
  return owns(request, row) ? row : refuse(403, FORBIDDEN);
}

const loadBalancerOf = ({ db }: Request, row: Row) =>
  db.loadBalancer.get(row.hidden.loadBalancer ?? row.id)!;

const CERTIFICATES = {
  listener: ['default_tls_container_ref', 'sni_container_refs', 'client_ca_tls_container_ref'],
  pool: ['tls_container_ref', 'ca_tls_container_ref'],
};

/** Octavia puts its own user on the ACL of each secret that it is given. */
function claimSecrets({ db }: Request, kind: OctaviaKind, row: Row): void {
  for (const ref of (CERTIFICATES[kind] ?? []).flatMap((field) => row[field] ?? [])) {
    const secret = db.secret.get(ref.split('/').at(-1));
    const users = secret?.acl?.users ?? [];
    if (secret && !users.includes('octavia'))
      secret.acl = { ...secret.acl, users: [...users, 'octavia'], updated: timestamp('') };
  }
}

function view({ db }: Request, kind: OctaviaKind, row: Row) {
  const ids = (rows: Row[]) => rows.map(({ id }) => ({ id }));
  const unset = Object.fromEntries((CERTIFICATES[kind] ?? []).map((field) => [field, null]));
  const shown: any = { ...unset, ...omit(row, 'hidden') };
  if (kind === 'loadBalancer') {
    shown.listeners = ids(db.listener.where('loadBalancer', row.id));
    shown.pools = ids(db.pool.where('loadBalancer', row.id));
  }
  const policiesOf = (listener: Row) =>
    db.l7Policy
      .where('loadBalancer', row.hidden.loadBalancer)
      .filter(({ listener_id }) => listener_id === listener.id);
  if (kind === 'listener') shown.l7policies = ids(policiesOf(row));
  if (kind === 'pool') {
    const uses = (listener: Row) =>
      listener.default_pool_id === row.id ||
      policiesOf(listener).some(({ redirect_pool_id }) => redirect_pool_id === row.id);
    const listeners = db.listener.where('loadBalancer', row.hidden.loadBalancer);
    shown.listeners = ids(listeners.filter(uses));
    shown.members = ids(db.member.where('pool', row.id));
  }
  return shown;
}

function filterFor(request: Request, kind: OctaviaKind, name: string, values: string[]): Predicate {
  if (TAG_FILTERS.includes(name)) return tagFilter(name, values);
  if (values.length > 1) refuse(500, `Could not filter by more than one ${name}.`);
  if (name === 'project_id' && values[0] !== request.projectId && !request.admin)
    refuse(403, FORBIDDEN);
  if (/^load_?balancer_id$/.test(name) && (kind === 'listener' || kind === 'pool')) {
    return ({ hidden }) => hidden.loadBalancer === values[0];
  }
  if (![...COMMON_FILTERS, ...KINDS[kind].filters].includes(name)) {
    refuse(400, 'Supplied filter arguments are invalid');
  }
  return values[0] === '' ? () => false : fieldFilter(name, values);
}

function list(request: Request, kind: OctaviaKind, key: string) {
  const { db, params, query } = request;
  const candidates =
    kind === 'member'
      ? db.member.where('pool', find(request, 'pool', params.pool).id)
      : db[kind].all();
  const matches = allFilters(request, (name, values) => filterFor(request, kind, name, values));
  const matching = candidates.filter((row) => owns(request, row) && matches(row));
  const { rows, next, previous } = page(request, db[kind], matching, {
    defaultLimit: 1000,
    linksDropFilters: true,
  });
  const plural = `${key.replace(/y$/, 'ie')}s`;
  return ok({
    [plural]: rows.map((row) => onlyFields(request, view(request, kind, row))),
    [`${plural}_links`]: [...(query.has('marker') && rows.length > 0 ? previous : []), ...next],
  });
}

function standardRoutes(
  kind: OctaviaKind,
  path: string,
  create: (request: Request, fields: any) => Row,
) {
  const key = kind.toLowerCase();
  const show = (request: Request, row: Row) => ({ [key]: view(request, kind, row) });
  return routes(kind, {
    [`GET ${path}`]: (request) => list(request, kind, key),
    [`GET ${path}/:id`]: (request) => ok(show(request, find(request, kind))),
    [`POST ${path}`]: (request) => {
      const row = create(request, sent(request, key));
      claimSecrets(request, kind, row);
      return ok(show(request, row), 201);
    },
    [`PUT ${path}/:id`]: (request) => {
      const row = find(request, kind);
      change(request, loadBalancerOf(request, row), () => Object.assign(row, sent(request, key)));
      claimSecrets(request, kind, row);
      return ok(show(request, row));
    },
    [`DELETE ${path}/:id`]: (request) => {
      const row = find(request, kind);
      const cascade = /^true$/i.test(request.query.get('cascade') ?? '');
      if (kind === 'loadBalancer') deleteLoadBalancer(request, row, cascade);
      else change(request, loadBalancerOf(request, row), () => removePart(request, kind, row));
      return NO_CONTENT;
    },
  });
}

function createListener(request: Request, { loadbalancer_id, ...fields }: any): Row {
  const lb = find(request, 'loadBalancer', loadbalancer_id);
  if (fields.default_pool_id) find(request, 'pool', fields.default_pool_id);
  return change(request, lb, () => addListener(request, lb, fields));
}

function createPool(request: Request, { loadbalancer_id, listener_id, ...fields }: any): Row {
  const listener = listener_id && find(request, 'listener', listener_id);
  const lb = find(request, 'loadBalancer', listener?.hidden.loadBalancer ?? loadbalancer_id);
  const pool = change(request, lb, () => addPool(request, lb, fields));
  if (listener) listener.default_pool_id = pool.id;
  return pool;
}

function createPolicy(request: Request, fields: any): Row {
  const lb = loadBalancerOf(request, find(request, 'listener', fields.listener_id));
  return change(request, lb, () => addPolicy(request, lb, fields));
}

/** Octavia's batch update. */
function replaceMembers(request: Request) {
  const pool = find(request, 'pool');
  const lb = loadBalancerOf(request, pool);
  change(request, lb, () => {
    for (const old of request.db.member.where('pool', pool.id)) removePart(request, 'member', old);
    for (const fields of sent(request, 'members')) addMember(request, lb, pool, fields);
  });
  return ACCEPTED;
}

const inPool =
  (add: typeof addMember) =>
  (request: Request, { pool_id, ...fields }: any) => {
    const pool = find(request, 'pool', request.params.pool ?? pool_id);
    const lb = loadBalancerOf(request, pool);
    return change(request, lb, () => add(request, lb, pool, fields));
  };

export const octavia: ServiceDefinition = {
  name: 'load-balancer',
  base: /^\/v2(\.0)?\/lbaas/,
  versions: { status: 200, id: 'v2.26', path: '/v2' },
  routes: [
    ...standardRoutes('loadBalancer', '/loadbalancers', createLoadBalancer),
    ...standardRoutes('listener', '/listeners', createListener),
    ...standardRoutes('pool', '/pools', createPool),
    ...standardRoutes('member', '/pools/:pool/members', inPool(addMember)),
    ...standardRoutes('healthMonitor', '/healthmonitors', inPool(addHealthMonitor)),
    ...standardRoutes('l7Policy', '/l7policies', createPolicy),
    ...routes('pool', { 'PUT /pools/:id/members': replaceMembers }),
  ],
  admit({ admin, token }) {
    if (!admin && !token.roles.includes('load-balancer_member')) refuse(403, FORBIDDEN);
  },
  errorBody: ({ status, message }) => ({
    faultcode: status < 500 ? 'Client' : 'Server',
    faultstring: message,
    debuginfo: null,
  }),
  wrongPath: (method) =>
    method === 'DELETE'
      ? ok({ code: 405, title: 'Method Not Allowed', description: '' }, 405)
      : pecanNotFound(),
};
