// Filters and pages, with the ways in which the services differ as arguments.
import { refuse, type Request } from './service.js';
import type { Row, Table } from './table.js';

type Link = { rel: string; href: string };
export type Predicate = (row: Row) => boolean;

/** As MariaDB compares text: without case or trailing spaces. */
const collated = (value: unknown) => String(value).toLowerCase().trimEnd();

export function isOneOf(values: string[]): (value: unknown) => boolean {
  const wanted = new Set(values.map(collated));
  return (value) => value !== null && value !== undefined && wanted.has(collated(value));
}

export const TAG_FILTERS = ['tags', 'tags-any', 'not-tags', 'not-tags-any'];

export function tagFilter(name: string, values: string[]): Predicate {
  const wanted = values.flatMap((value) => value.split(','));
  return (row) => {
    const has = isOneOf(row.tags ?? []);
    const matches = name.endsWith('-any') ? wanted.some(has) : wanted.every(has);
    return matches !== name.startsWith('not-');
  };
}

export function fieldFilter(name: string, values: string[]): Predicate {
  const matches = isOneOf(values);
  return (row) => matches(row[name]);
}

/** All of a request's filters as one. `filterFor` returns nothing for a filter that is ignored. */
export function allFilters(
  { filters }: Request,
  filterFor: (name: string, values: string[]) => Predicate | undefined,
): Predicate {
  const predicates = [...new Set(filters.keys())].flatMap(
    (name) => filterFor(name, filters.getAll(name)) ?? [],
  );
  return (row) => predicates.every((predicate) => predicate(row));
}

export type Paging = {
  /** The most that a page holds, unless a test sets a maximum. */
  defaultLimit?: number;
  newestFirst?: boolean;
  /** Throws if the marker must still exist. Otherwise any that ever existed will do. */
  requireMarker?(id: string): unknown;
  linksDropFilters?: boolean;
  /** As Manila: a marker is ignored, and a page that the server capped has no link. */
  byOffset?: boolean;
};

export type Page = { rows: Row[]; next: Link[]; previous: Link[] };

/** One page of `matching`, which is in the order of `table`. */
export function page(request: Request, table: Table, matching: Row[], paging: Paging): Page {
  const { query, cloud } = request;
  const asked = Number(query.get('limit') ?? 0);
  if (!Number.isInteger(asked) || asked < 0) refuse(400, 'Limit must be an integer 0 or greater');
  const most = cloud.knobs.maxPageSize ?? paging.defaultLimit ?? Infinity;
  const limit = Math.min(asked || Infinity, most);

  let rows = paging.newestFirst ? matching.toReversed() : matching;
  const marker = query.get('marker');
  if (paging.byOffset) rows = rows.slice(Number(query.get('offset')));
  else if (marker) {
    paging.requireMarker?.(marker);
    const from = table.positionOf(marker) ?? refuse(400, `marker [${marker}] not found`);
    const direction = paging.newestFirst ? -1 : 1;
    rows = rows.filter((row) => (table.positionOf(row.id)! - from) * direction > 0);
  }
  rows = rows.slice(0, limit);

  const link = (rel: string, row: Row | undefined): Link[] => {
    const params = new URLSearchParams(paging.linksDropFilters ? { limit: `${limit}` } : query);
    if (row) params.set('marker', row.id);
    if (rel === 'previous') params.set('page_reverse', 'True');
    return [{ rel, href: `${request.url}?${params}` }];
  };
  return {
    rows,
    next:
      rows.length === limit && (!paging.byOffset || limit === asked)
        ? link('next', rows.at(-1))
        : [],
    previous: limit < Infinity ? link('previous', rows[0]) : [],
  };
}

/** A list's body, with `<key>_links` only when there are some. */
export const listBody = (key: string, items: unknown[], links: Link[]) => ({
  [key]: items,
  ...(links.length > 0 && { [`${key}_links`]: links }),
});

/** Honours `fields=`. */
export function onlyFields({ query }: Request, view: object): object {
  const fields = query.getAll('fields');
  if (fields.length === 0) return view;
  return Object.fromEntries(Object.entries(view).filter(([key]) => fields.includes(key)));
}
