import { catalogFor, fullCatalog } from './catalog.js';
import { hexId, type Cloud } from './cloud.js';
import { allFilters, fieldFilter } from './listing.js';
import { NO_CONTENT, ok, omit, pick, refuse, routes, sent, title } from './service.js';
import type { Refusal, Request, ServiceDefinition } from './service.js';
import type { Row } from './table.js';
import { DOMAIN, isValid, logIn, rolesOf, tokenBody } from './tokens.js';

/** A role's ID is its name. */
const ROLES = ['admin', 'member', 'reader', 'service', 'load-balancer_member'];
const NOT_AUTHORIZED = 'You are not authorized to perform the requested action.';

export function createAccount(cloud: Cloud, kind: 'project' | 'user', fields: any): Row {
  if (cloud.accounts[kind].where('name', fields.name).length > 0) {
    refuse(409, `Conflict occurred attempting to store ${kind} - Duplicate entry.`);
  }
  const id = hexId();
  return cloud.accounts[kind].add({
    domain_id: DOMAIN.id,
    enabled: true,
    ...omit(fields, 'password'),
    id,
    project_id: kind === 'project' ? id : '',
    hidden: { password: fields.password },
  });
}

export function grant({ grants }: Cloud, projectId: string, userId: string, role: string): void {
  const key = `${projectId} ${userId}`;
  grants.set(key, (grants.get(key) ?? new Set<string>()).add(role));
}

function list(request: Request, key: string, rows: any[]) {
  const matches = allFilters(request, (name, values) =>
    name === 'name' ? fieldFilter(name, values) : undefined,
  );
  const links = { self: request.url, next: null, previous: null };
  return ok({ [key]: rows.filter(matches), links });
}

const requireAdmin = ({ admin }: Request) => admin || refuse(403, NOT_AUTHORIZED);
const accountView = (row: Row) => omit(row, 'hidden', 'project_id');

function accountRoutes(kind: 'project' | 'user') {
  const find = (request: Request) => {
    const { id } = request.params;
    if (id !== request.projectId && id !== request.userId) requireAdmin(request);
    return request.db[kind].get(id!) ?? refuse(404, `Could not find ${kind}: ${id}.`);
  };
  return routes(kind, {
    [`GET /${kind}s`]: (request) => {
      requireAdmin(request);
      return list(request, `${kind}s`, request.db[kind].all().map(accountView));
    },
    [`GET /${kind}s/:id`]: (request) => ok({ [kind]: accountView(find(request)) }),
    [`POST /${kind}s`]: (request) => {
      requireAdmin(request);
      const account = createAccount(request.cloud, kind, sent(request, kind));
      return ok({ [kind]: accountView(account) }, 201);
    },
    [`PATCH /${kind}s/:id`]: (request) => {
      requireAdmin(request);
      const account = Object.assign(find(request), pick(sent(request, kind), ['enabled']));
      return ok({ [kind]: accountView(account) });
    },
    [`DELETE /${kind}s/:id`]: (request) => {
      requireAdmin(request);
      const account = find(request);
      request.db[kind].remove(account);
      for (const token of request.cloud.tokens.values()) {
        if (token[`${kind}Id`] === account.id) token.revoked = true;
      }
      return NO_CONTENT;
    },
  });
}

const grantRoutes = routes('project', {
  'GET /roles': (request) =>
    list(
      request,
      'roles',
      ROLES.map((name) => ({ id: name, name })),
    ),
  'PUT /projects/:id/users/:user/roles/:role': (request) => {
    requireAdmin(request);
    const { id, user, role } = request.params;
    if (!request.db.project.get(id!)) refuse(404, `Could not find project: ${id}.`);
    if (!request.db.user.get(user!)) refuse(404, `Could not find user: ${user}.`);
    if (!ROLES.includes(role!)) refuse(404, `Could not find role: ${role}.`);
    grant(request.cloud, id!, user!, role!);
    return NO_CONTENT;
  },
  'DELETE /projects/:id/users/:user/roles/:role': (request) => {
    requireAdmin(request);
    const { id, user, role } = request.params;
    const removed = request.cloud.grants.get(`${id} ${user}`)?.delete(role!);
    if (!removed) refuse(404, `Could not find role assignment with role: ${role}.`);
    for (const token of request.cloud.tokens.values()) {
      if (token.projectId === id && token.userId === user) token.revoked = true;
    }
    return NO_CONTENT;
  },
});

function adminCatalog(request: Request) {
  requireAdmin(request);
  return fullCatalog(request.cloud, '%(project_id)s');
}

const catalogRoutes = routes('project', {
  'GET /services': (request) =>
    list(
      request,
      'services',
      adminCatalog(request).map((entry) => omit(entry, 'endpoints')),
    ),
  'GET /endpoints': (request) =>
    list(
      request,
      'endpoints',
      adminCatalog(request).flatMap(({ id, endpoints }) =>
        endpoints.map((endpoint) => ({ ...endpoint, service_id: id })),
      ),
    ),
  'PUT /OS-EP-FILTER/projects/:id/endpoints/:endpoint': (request) => {
    requireAdmin(request);
    const { id, endpoint } = request.params;
    const project = request.db.project.get(id!) ?? refuse(404, `Could not find project: ${id}.`);
    (project.hidden.endpoints ??= new Set()).add(endpoint);
    return NO_CONTENT;
  },
});

function credentialsOf(request: Request): Row[] {
  if (request.params.user !== request.userId) requireAdmin(request);
  return request.db.applicationCredential.where('user', request.params.user!);
}

function findCredential(request: Request): Row {
  const { id } = request.params;
  return (
    credentialsOf(request).find((credential) => credential.id === id) ??
    refuse(404, `Could not find Application Credential: ${id}.`)
  );
}

function requireUnrestricted({ token: { credential } }: Request): void {
  if (credential && !credential.unrestricted) {
    refuse(
      403,
      "Using method 'application_credential' is not allowed for managing additional application credentials.",
    );
  }
}

const credentialRoutes = routes('applicationCredential', {
  'GET /users/:user/application_credentials': (request) =>
    list(
      request,
      'application_credentials',
      credentialsOf(request).map((row) => omit(row, 'hidden')),
    ),
  'GET /users/:user/application_credentials/:id': (request) =>
    ok({ application_credential: omit(findCredential(request), 'hidden') }),
  'POST /users/:user/application_credentials': (request) => {
    if (request.params.user !== request.userId) refuse(403, NOT_AUTHORIZED);
    requireUnrestricted(request);
    const { secret = hexId(), roles, ...fields } = sent(request, 'application_credential');
    if (credentialsOf(request).some(({ name }) => name === fields.name)) {
      refuse(
        409,
        'Conflict occurred attempting to store application_credential - Duplicate entry.',
      );
    }
    const roleNames: string[] = roles?.map((role) => role.name ?? role.id) ?? request.token.roles;
    const expiresAt = fields.expires_at
      ? Date.parse(fields.expires_at.replace(/Z?$/, 'Z'))
      : Infinity;
    const credential = request.db.applicationCredential.add({
      description: null,
      expires_at: null,
      unrestricted: false,
      ...fields,
      id: hexId(),
      user_id: request.userId,
      project_id: request.projectId,
      roles: roleNames.map((name) => ({ id: name, name, domain_id: null })),
      hidden: { secret, expiresAt },
    });
    return ok({ application_credential: { ...omit(credential, 'hidden'), secret } }, 201);
  },
  'DELETE /users/:user/application_credentials/:id': (request) => {
    requireUnrestricted(request);
    request.db.applicationCredential.remove(findCredential(request));
    return NO_CONTENT;
  },
});

function subjectToken({ cloud, headers }: Request) {
  const token = cloud.tokens.get(headers['x-subject-token']);
  return token && isValid(cloud, token) ? token : refuse(404, 'Failed to validate token');
}

const tokenRoutes = routes(undefined, {
  'POST /auth/tokens': logIn,
  'GET /auth/tokens': (request) => ok(tokenBody(request.cloud, subjectToken(request))),
  'DELETE /auth/tokens': (request) => {
    subjectToken(request).revoked = true;
    return NO_CONTENT;
  },
  'GET /auth/catalog': ({ cloud, projectId }) => ok({ catalog: catalogFor(cloud, projectId) }),
  'GET /auth/projects': (request) => {
    const mine = ({ id }: Row) => rolesOf(request.cloud, id, request.userId).length > 0;
    return list(request, 'projects', request.db.project.all().filter(mine).map(accountView));
  },
});

export const keystoneError = ({ status, message }: Pick<Refusal, 'status' | 'message'>) => ({
  error: { code: status, message, title: title(status) },
});

export const keystone: ServiceDefinition = {
  name: 'identity',
  base: /^\/v3/,
  versions: { status: 300, id: 'v3.14', path: '/v3' },
  routes: [
    ...tokenRoutes,
    ...credentialRoutes,
    ...grantRoutes,
    ...catalogRoutes,
    ...accountRoutes('project'),
    ...accountRoutes('user'),
  ],
  errorBody: keystoneError,
  wrongPath: () => ({
    status: 404,
    headers: { 'Content-Type': 'text/html' },
    body: '<!doctype html>\n<title>404 Not Found</title>\n<h1>Not Found</h1>',
  }),
};
