import { randomUUID } from 'node:crypto';
import { timestamp } from './cloud.js';
import { page } from './listing.js';
import { ok, refuse, routes, pecanNotFound } from './service.js';
import type { Request, ServiceDefinition } from './service.js';
import type { Row } from './table.js';

type Stored = 'zone' | 'recordset';

function find({ db, params, projectId }: Request, kind: Stored, id = params.id!): Row {
  const row = db[kind].get(id);
  return row?.project_id === projectId ? row : refuse(404, `Could not find ${kind}`);
}

function create({ db, body, projectId: project_id }: Request, kind: Stored, fields = {}) {
  const state = { status: 'ACTIVE', action: 'NONE', created_at: timestamp('.000000') };
  return ok(db[kind].add({ ...body, ...fields, id: randomUUID(), project_id, ...state }), 202);
}

function remove(request: Request, kind: Stored) {
  const { db } = request;
  const row = find(request, kind);
  db[kind].remove(row);
  for (const each of db.recordset.all()) if (each.zone_id === row.id) db.recordset.remove(each);
  return ok({ ...row, status: 'PENDING', action: 'DELETE' }, 202);
}

function list(request: Request, kind: Stored) {
  const { db, filters, query, projectId } = request;
  const limit = query.get('limit') ?? '20';
  query.set('limit', limit.replace('max', '1000'));
  const matching = db[kind]
    .all()
    .filter(
      (row) =>
        row.project_id === projectId &&
        filters.getAll('name').every((name) => row.name === name) &&
        filters.getAll('data').every((data) => row.records.includes(data)),
    );
  const { rows, next } = page(request, db[kind], matching, {});
  return ok({ [`${kind}s`]: rows, links: { self: request.url, next: next[0]?.href } });
}

export const designate: ServiceDefinition = {
  name: 'dns',
  base: /^\/v2/,
  versions: { status: 200, id: 'v2', path: '/v2' },
  routes: [
    ...routes('zone', {
      'GET /zones': (request) => list(request, 'zone'),
      'GET /zones/:id': (request) => ok(find(request, 'zone')),
      'POST /zones': (request) => create(request, 'zone'),
      'DELETE /zones/:id': (request) => remove(request, 'zone'),
    }),
    // The PTR record would be in a zone of Designate's own, which no project sees.
    ...routes(undefined, { 'PATCH /reverse/floatingips/:id': ({ body }) => ok(body, 202) }),
    ...routes('recordset', {
      'GET /recordsets': (request) => list(request, 'recordset'),
      'GET /zones/:zone/recordsets/:id': (request) => ok(find(request, 'recordset')),
      'POST /zones/:zone/recordsets': (request) =>
        create(request, 'recordset', { zone_id: find(request, 'zone', request.params.zone).id }),
      'PUT /zones/:zone/recordsets/:id': (request) =>
        ok(Object.assign(find(request, 'recordset'), request.body), 202),
      'DELETE /zones/:zone/recordsets/:id': (request) => remove(request, 'recordset'),
    }),
  ],
  errorBody: ({ status, message }) => ({ code: status, message }),
  wrongPath: pecanNotFound,
};
