// What every Neutron resource has in common: its standard fields, visibility and routes.
import { randomUUID } from 'node:crypto';
import { timestamp, type RegionalKind, type Scope } from '../cloud.js';
import { allFilters, fieldFilter, listBody, onlyFields, page } from '../listing.js';
import { TAG_FILTERS, tagFilter, type Predicate } from '../listing.js';
import { NO_CONTENT, ok, omit, owns, refuse, routes, sent } from '../service.js';
import type { Request, Route } from '../service.js';
import type { Row } from '../table.js';

export type Resource = {
  kind: RegionalKind;
  /** Its key in a body: `security_group`. */
  key: string;
  /** Its name in error types: `SecurityGroup`. */
  type: string;
  /** The fields that it can be filtered by, beyond the standard ones. */
  filters: string[];
  specialFilters?: Record<string, (values: string[]) => Predicate>;
  /** Whether a project that does not own it sees it. */
  visibleToOthers?(scope: Scope, row: Row): boolean;
  /** Whether those who see it may also change it. */
  writableByOthers?: boolean;
  /** Fields that are worked out when it is shown. */
  derived?(scope: Scope, row: Row): object;
  beforeList?(scope: Scope): void;
  create(scope: Scope, fields: any): Row;
  update?(scope: Scope, row: Row, changes: any): void;
  remove(scope: Scope, row: Row): void;
};

const STANDARD_FILTERS = [
  'id',
  'name',
  'description',
  'project_id',
  'tenant_id',
  'revision_number',
];

export function newRow(scope: Scope, defaults: object, fields: any): Row {
  const projectId = fields.project_id ?? fields.tenant_id ?? scope.projectId;
  if (projectId !== scope.projectId && !scope.admin) {
    refuse(
      400,
      "Specifying 'project_id' other than the authenticated one requires admin privileges",
    );
  }
  return {
    id: randomUUID(),
    description: '',
    ...defaults,
    ...fields,
    // Tags can be set only once the resource exists.
    tags: [],
    project_id: projectId,
    tenant_id: projectId,
    created_at: timestamp(),
    updated_at: timestamp(),
    revision_number: 1,
  };
}

export function revise({ db }: Scope, kind: RegionalKind, row: Row, changes: object): void {
  const revision = { revision_number: row.revision_number + 1, updated_at: timestamp() };
  db[kind].update(row, { ...changes, ...revision });
}

const pluralOf = ({ key }: Resource) => `${key.replace(/y$/, 'ie')}s`;

const sees = (scope: Scope, resource: Resource, row: Row) =>
  owns(scope, row) || Boolean(resource.visibleToOthers?.(scope, row));

export function find(scope: Scope, resource: Resource, id: string): Row {
  const row = scope.db[resource.kind].get(id);
  if (row && sees(scope, resource, row)) return row;
  refuse(404, `${resource.type} ${id} could not be found.`, `${resource.type}NotFound`);
}

/** The resource that a write is aimed at, if the caller may change it and has seen its revision. */
export function findForWrite(request: Request, resource: Resource): Row {
  const row = find(request, resource, request.params.id!);
  if (!owns(request, row) && !resource.writableByOthers) {
    refuse(403, `Changing this ${resource.key} is disallowed by policy`, 'PolicyNotAuthorized');
  }
  const expected = /revision_number=(\d+)/.exec(request.headers['if-match'] ?? '')?.[1];
  if (expected && Number(expected) !== row.revision_number) {
    const message = `Constrained to ${expected}, but current revision is ${row.revision_number}`;
    refuse(412, message, 'RevisionNumberConstraintFailed');
  }
  return row;
}

export const view = (scope: Scope, resource: Resource, row: Row) => ({
  ...omit(row, 'hidden'),
  ...resource.derived?.(scope, row),
});

function filterFor(resource: Resource, name: string, values: string[]): Predicate {
  if (TAG_FILTERS.includes(name)) return tagFilter(name, values);
  if ([...STANDARD_FILTERS, ...resource.filters].includes(name)) return fieldFilter(name, values);
  return (
    resource.specialFilters?.[name]?.(values) ??
    refuse(400, `['${name}'] is invalid attribute for filtering`)
  );
}

function list(request: Request, resource: Resource) {
  resource.beforeList?.(request);
  const table = request.db[resource.kind];
  const matches = allFilters(request, (name, values) => filterFor(resource, name, values));
  const matching = table.all().filter((row) => sees(request, resource, row) && matches(row));
  const { rows, next, previous } = page(request, table, matching, {
    requireMarker: (id) => find(request, resource, id),
  });
  const items = rows.map((row) => onlyFields(request, view(request, resource, row)));
  return ok(listBody(pluralOf(resource), items, [...next, ...previous]));
}

export function standardRoutes(resource: Resource): Route[] {
  const { kind, key } = resource;
  const path = `/${pluralOf(resource).replaceAll('_', '-')}`;
  const show = (request: Request, row: Row) => ({
    [key]: onlyFields(request, view(request, resource, row)),
  });
  const retag = (request: Request, change: (tags: string[]) => string[]) => {
    const row = findForWrite(request, resource);
    revise(request, kind, row, { tags: [...new Set(change(row.tags))] });
    return row.tags;
  };

  return routes(kind, {
    [`GET ${path}`]: (request) => list(request, resource),
    [`GET ${path}/:id`]: (request) =>
      ok(show(request, find(request, resource, request.params.id!))),
    [`POST ${path}`]: (request) => {
      const create = (fields: any) =>
        'tags' in fields
          ? refuse(400, "Unrecognized attribute(s) 'tags'")
          : view(request, resource, resource.create(request, fields));
      const bulk = request.body?.[`${key}s`];
      return ok(
        bulk ? { [`${key}s`]: bulk.map(create) } : { [key]: create(sent(request, key)) },
        201,
      );
    },
    [`PUT ${path}/:id`]: (request) => {
      const row = findForWrite(request, resource);
      if (resource.update) resource.update(request, row, sent(request, key));
      else revise(request, kind, row, sent(request, key));
      return ok(show(request, row));
    },
    [`DELETE ${path}/:id`]: (request) => {
      resource.remove(request, findForWrite(request, resource));
      return NO_CONTENT;
    },
    [`GET ${path}/:id/tags`]: (request) =>
      ok({ tags: find(request, resource, request.params.id!).tags }),
    [`PUT ${path}/:id/tags`]: (request) =>
      ok({ tags: retag(request, () => sent(request, 'tags')) }),
    [`PUT ${path}/:id/tags/:tag`]: (request) => {
      retag(request, (tags) => [...tags, request.params.tag!]);
      return { status: 201 };
    },
    [`DELETE ${path}/:id/tags/:tag`]: (request) => {
      retag(request, (tags) => tags.filter((tag) => tag !== request.params.tag));
      return NO_CONTENT;
    },
  });
}
