import { randomUUID } from 'node:crypto';
import { parse } from 'yaml';
import { timestamp } from '../cloud.js';
import { allFilters, fieldFilter, page, TAG_FILTERS, tagFilter } from '../listing.js';
import {
  ACCEPTED,
  NO_CONTENT,
  ok,
  omit,
  owns,
  Refusal,
  refuse,
  routes,
  title,
  webobNotFound,
} from '../service.js';
import type { Reply, Request, ServiceDefinition } from '../service.js';
import type { Row } from '../table.js';
import { createResources, deleteResources, validate, type StackResource } from './template.js';

const notFound = (name?: string) =>
  refuse(404, `The Stack (${name}) could not be found.`, 'EntityNotFound');
const urlOf = ({ base }: Request, stack: Row) => `${base}/stacks/${stack.stack_name}/${stack.id}`;

function byId(request: Request, id: string): Row | undefined {
  const stack = request.db.stack.get(id) ?? request.region.deleted.stack.get(id);
  return stack && owns(request, stack) ? stack : undefined;
}

function target(request: Request): Row {
  const { id, name } = request.params;
  const stack = byId(request, id!);
  return stack && stack.stack_name === name ? stack : notFound(name);
}

/** A name or an ID alone only leads to the stack's full address. */
const redirect =
  (suffix: string) =>
  (request: Request): Reply => {
    const { id } = request.params;
    const stack =
      byId(request, id!) ??
      request.db.stack.where('name', `${request.projectId} ${id}`)[0] ??
      notFound(id);
    return { status: 302, headers: { Location: urlOf(request, stack) + suffix } };
  };

function settle(stack: Row, action: 'CREATE' | 'DELETE', work: () => void): boolean {
  try {
    work();
    stack.stack_status = `${action}_COMPLETE`;
    stack.stack_status_reason = `Stack ${action} completed successfully`;
    return true;
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    stack.stack_status = `${action}_FAILED`;
    stack.stack_status_reason = `Resource ${action} failed: ${title(error.status)}: ${error.message}`;
    return false;
  }
}

function create(request: Request): Reply {
  const { cloud, db, projectId, body } = request;
  const { stack_name, tags, parameters, environment } = body ?? {};
  if (!/^[a-zA-Z][\w.-]*$/.test(stack_name ?? '')) refuse(400, `Invalid stack name ${stack_name}`);
  const template = typeof body.template === 'string' ? parse(body.template) : body.template;
  validate(template);
  if (db.stack.where('name', `${projectId} ${stack_name}`).length > 0) {
    refuse(409, `The Stack (${stack_name}) already exists.`, 'StackExists');
  }
  if (request.token.credential) refuse(500, 'Keystone refused to create a trust.', 'RemoteError');

  const id = randomUUID();
  const declared = Object.entries<any>(template.parameters ?? {});
  const stack = db.stack.add({
    id,
    stack_name,
    project_id: projectId,
    description: template.description ?? 'No description',
    stack_status: 'CREATE_IN_PROGRESS',
    stack_status_reason: 'Stack CREATE started',
    creation_time: timestamp(),
    updated_time: null,
    deletion_time: null,
    stack_owner: null,
    parent: null,
    stack_user_project_id: id.replaceAll('-', ''),
    tags: typeof tags === 'string' ? tags.split(',') : (tags ?? null),
    parameters: {
      ...Object.fromEntries(declared.map(([name, declaration]) => [name, declaration.default])),
      ...environment?.parameters,
      ...parameters,
      'OS::project_id': projectId,
      'OS::stack_id': id,
      'OS::stack_name': stack_name,
    },
    hidden: { resources: [] },
  });
  cloud.later(cloud.knobs.latency.stack, () => {
    if (stack.stack_status !== 'CREATE_IN_PROGRESS') return;
    settle(stack, 'CREATE', () => createResources(request, stack, template));
  });
  return ok({ stack: { id, links: [{ rel: 'self', href: urlOf(request, stack) }] } }, 201);
}

function remove(request: Request): Reply {
  const { cloud, db, region } = request;
  const stack = target(request);
  if (stack.stack_status === 'DELETE_COMPLETE') notFound(stack.stack_name);
  if (stack.stack_status === 'DELETE_IN_PROGRESS') return { ...NO_CONTENT, unchanged: true };

  Object.assign(stack, {
    stack_status: 'DELETE_IN_PROGRESS',
    stack_status_reason: 'Stack DELETE started',
  });
  cloud.later(cloud.knobs.latency.stack, () => {
    if (stack.stack_status !== 'DELETE_IN_PROGRESS') return;
    if (!settle(stack, 'DELETE', () => deleteResources(request, stack))) return;
    db.stack.remove(stack);
    region.deleted.stack.set(stack.id, stack);
    // Lists go on showing it for a moment.
    cloud.later(cloud.knobs.latency.stack, () => (stack.deletion_time = timestamp()));
  });
  return NO_CONTENT;
}

const summary = (request: Request, stack: Row) => ({
  ...omit(stack, 'hidden', 'project_id', 'parameters'),
  links: [{ rel: 'self', href: urlOf(request, stack) }],
});

function list(request: Request): Reply {
  const { db, region, query, admin } = request;
  const showDeleted = /^true$/i.test(query.get('show_deleted') ?? '');
  const matches = allFilters(request, (name, values) => {
    const tagName = name.replaceAll('_', '-');
    if (values[0] === '') return undefined;
    if (TAG_FILTERS.includes(tagName)) return tagFilter(tagName, values);
    const field = { id: 'id', name: 'stack_name', tenant: 'project_id' }[name];
    return field ? fieldFilter(field, values) : undefined;
  });
  const matching = [...db.stack.all(), ...region.deleted.stack.values()]
    .filter(
      (stack) => owns(request, stack) && (showDeleted || !stack.deletion_time) && matches(stack),
    )
    .sort((a, b) => db.stack.positionOf(a.id)! - db.stack.positionOf(b.id)!);
  const { rows, next } = page(request, db.stack, matching, { newestFirst: true });
  return ok({
    stacks: rows.map((stack) => ({
      ...summary(request, stack),
      ...(admin && { project: stack.project_id }),
    })),
    ...(next.length > 0 && { links: next }),
  });
}

export const heat: ServiceDefinition = {
  name: 'orchestration',
  base: /^\/v1\/(?<project>[^/]+)/,
  versions: { status: 300, id: 'v1.0', path: '/v1' },
  routes: routes('stack', {
    'GET /stacks': list,
    'POST /stacks': create,
    'GET /stacks/:id': redirect(''),
    'DELETE /stacks/:id': redirect(''),
    'GET /stacks/:id/resources': redirect('/resources'),
    'GET /stacks/:name/:id': (request) => {
      const stack = target(request);
      return ok({
        stack: { ...summary(request, stack), parameters: stack.parameters, outputs: [] },
      });
    },
    'DELETE /stacks/:name/:id': remove,
    'PATCH /stacks/:name/:id': (request) => {
      const tags = request.body.tags.split(',');
      Object.assign(target(request), { tags, stack_status: 'UPDATE_COMPLETE' });
      return ACCEPTED;
    },
    'POST /stacks/:name/:id/actions': (request) => {
      const [action] = Object.keys(request.body);
      target(request).stack_status = `${action.toUpperCase()}_COMPLETE`;
      return { status: 200 };
    },
    'GET /stacks/:name/:id/resources': (request) =>
      ok({
        resources: target(request).hidden.resources.map((resource: StackResource) => ({
          ...omit(resource, 'borrowed'),
          logical_resource_id: resource.resource_name,
        })),
      }),
  }),
  admit({ params, projectId, admin }) {
    if (params.project !== projectId && !admin) refuse(403, 'Access was denied to this resource.');
  },
  errorBody: ({ status, type, message }) => ({
    code: status,
    title: title(status),
    explanation: message,
    error: { type, message, traceback: null },
  }),
  wrongPath: webobNotFound,
};
