import { randomUUID } from 'node:crypto';
import { timestamp } from './cloud.js';
import { page } from './listing.js';
import {
  microversion,
  NO_CONTENT,
  ok,
  omit,
  refuse,
  routes,
  sent,
  title,
  pecanNotFound,
} from './service.js';
import type { Request, ServiceDefinition } from './service.js';
import type { Row } from './table.js';

type Stored = 'secret' | 'container';

/** The filter `name` is an SQL LIKE pattern. */
function isLike(pattern: string, name: string) {
  const escaped = pattern.replace(/[^\w%]/g, '\\$&');
  return new RegExp(`^${escaped.replaceAll('_', '.').replaceAll('%', '.*')}$`, 'i').test(name);
}

function storedRoutes(kind: Stored) {
  const refOf = ({ base }: Request, { id }: Row) => ({ [`${kind}_ref`]: `${base}/${kind}s/${id}` });
  // It shows neither an ID nor a project.
  const view = (request: Request, row: Row) => ({
    ...omit(row, 'id', 'project_id', 'payload', 'consumers', 'acl'),
    ...(kind === 'secret' && microversion(request, 1) >= 1 && { consumers: row.consumers ?? [] }),
    ...refOf(request, row),
  });
  function find({ db, params, projectId }: Request) {
    const row = db[kind].get(params.id!) ?? refuse(404, 'Secret not found.');
    return row.project_id === projectId ? row : refuse(403, 'Secret retrieval attempt not allowed');
  }
  return routes(kind, {
    [`GET /${kind}s`]: (request) => {
      const pattern = request.filters.get('name') ?? '%';
      const matching = request.db[kind]
        .all()
        .filter((row) => row.project_id === request.projectId && isLike(pattern, row.name));
      const { rows } = page(request, request.db[kind], matching, {
        byOffset: true,
        defaultLimit: 100,
      });
      return ok({ [`${kind}s`]: rows.map((row) => view(request, row)), total: matching.length });
    },
    [`GET /${kind}s/:id`]: (request) => ok(view(request, find(request))),
    [`POST /${kind}s`]: (request) => {
      const { db, body, projectId: project_id } = request;
      const row = db[kind].add({
        name: '',
        ...body,
        id: randomUUID(),
        project_id,
        status: 'ACTIVE',
        created: timestamp(''),
      });
      return ok(refOf(request, row), 201);
    },
    [`POST /${kind}s/:id/consumers`]: (request) => {
      (find(request).consumers ??= []).push(request.body);
      return ok(view(request, find(request)));
    },
    [`GET /${kind}s/:id/acl`]: (request) =>
      ok({ read: { 'project-access': true, ...find(request).acl } }),
    [`PUT /${kind}s/:id/acl`]: (request) => {
      find(request).acl = { ...sent(request, 'read'), updated: timestamp('') };
      return ok({ acl_ref: request.url });
    },
    [`PUT /${kind}s/:id/metadata`]: (request) => {
      find(request).metadata = sent(request, 'metadata');
      return ok({ metadata_ref: request.url }, 201);
    },
    [`DELETE /${kind}s/:id`]: (request) => {
      request.db[kind].remove(find(request));
      return NO_CONTENT;
    },
  });
}

export const barbican: ServiceDefinition = {
  name: 'key-manager',
  base: /^\/v1/,
  versions: { status: 300, id: 'v1', path: '/v1' },
  routes: [...storedRoutes('secret'), ...storedRoutes('container')],
  errorBody: ({ status, message }) => ({
    code: status,
    title: title(status),
    description: message,
  }),
  wrongPath: pecanNotFound,
};
