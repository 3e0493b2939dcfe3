// Each OpenStack service pages its listings in its own way.
import { LIMITS } from '../../model/settings/limits.js';
import { byDecision, WaitError } from '../../model/teardown/waits.js';
import type { Service } from './catalog.js';
import { badReply } from './errors.js';
import type { Reply } from './http.js';

const PAGE_SIZE = 1000;

interface Paging {
  /** It takes an offset and no marker, and its last page looks like any other. */
  byOffset?: true;
  limit?: string;
  idOf?: (item: Record<string, unknown>) => unknown;
}

const PAGING: Partial<Record<Service, Paging>> = {
  // Manila ignores a marker, even the one in its own link, and sends no link on a page that it capped.
  share: { byOffset: true },
  'key-manager': { byOffset: true, idOf: (item) => idInRef(item.secret_ref ?? item.container_ref) },
  // Designate refuses a number above its own limit.
  dns: { limit: 'max' },
};

/** Barbican names everything by a URL that ends in its ID. */
export const idInRef = (ref: unknown): string | undefined =>
  typeof ref === 'string' ? ref.split('/').at(-1) : undefined;

type Body = Record<string, unknown>;
type Link = { rel?: string; href?: string } | null;

function nextLink(body: Body, key: string): Link | undefined {
  const links = (body[`${key}_links`] ?? body.links) as Link[] | { next?: string } | undefined;
  if (Array.isArray(links)) return links.find((link) => link?.rel === 'next');
  return typeof links?.next === 'string' ? { href: links.next } : undefined;
}

function tooLarge(service: Service, path: string): WaitError {
  const reason = `the ${service} service's listing of ${path} is larger than the limit of ${LIMITS.listingBytes / 2 ** 20} MiB`;
  const remedies = [byDecision("Ask the cloud's admin why, then try again:", 'retry')];
  return new WaitError({
    cause: 'limit',
    ends: 'never',
    kind: 'service',
    id: service,
    reason,
    remedies,
  });
}

/** Only the marker is taken from a next-page link: Octavia's links drop the filters, and a link may point anywhere. */
export async function listPages<T extends { id: string }>(
  { service, path, key }: { service: Service; path: string; key: string },
  getPage: (query: Record<string, string | undefined>) => Promise<Reply>,
): Promise<T[]> {
  const {
    byOffset,
    limit = String(PAGE_SIZE),
    idOf = ({ id }: Body) => id,
  } = PAGING[service] ?? {};
  const items = new Map<string, T>();
  const positions = new Set<string>();
  let received = 0;
  let bytes = 0;
  let position: string | undefined;
  while (positions.size < LIMITS.pages) {
    const reply = await getPage({ limit, [byOffset ? 'offset' : 'marker']: position });
    const body = reply.body as Body;
    const page = body[key] as (Body | null)[];
    const ids = Array.isArray(page) ? page.map((item) => item && idOf(item)) : [undefined];
    if (!ids.every((id): id is string => typeof id === 'string' && id !== ''))
      throw badReply(service, path, `the reply is not a list of ${key}`);
    const known = items.size;
    for (const [index, id] of ids.entries()) items.set(id, Object.assign(page[index] as T, { id }));
    received += page.length;
    bytes += reply.length;
    if (bytes > LIMITS.listingBytes) throw tooLarge(service, path);

    const next = nextLink(body, key);
    // Neutron sends no link when its policy has hidden a row of a full page.
    const mayBeCutShort = items.size > known && (byOffset ?? page.length > PAGE_SIZE / 2);
    if (page.length === 0 || !(next ?? mayBeCutShort)) return [...items.values()];
    const marker = new URLSearchParams(next?.href?.split('?')[1]).get('marker');
    position = byOffset ? String(received) : (marker ?? ids.at(-1));
    if (!position || positions.has(position))
      throw badReply(service, path, 'the same page comes again and again');
    positions.add(position);
  }
  throw badReply(service, path, `the listing is longer than the limit of ${LIMITS.pages} pages`);
}
