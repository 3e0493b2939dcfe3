import type { BalancerPart, LoadBalancer } from '../../../model/cloud/resources.js';
import { isKept } from '../../../model/teardown/record.js';
import { compact } from '../../../model/util/collections.js';
import { idInRef } from '../paging.js';
import type { Query, Session } from '../session.js';
import { base, getEach, type Adapter, type Raw } from './adapter.js';

interface RawPart extends Raw {
  tags?: string[] | null;
  default_pool_id?: string | null;
  loadbalancers?: { id: string }[];
}

interface RawListener extends RawPart {
  default_tls_container_ref?: string | null;
  sni_container_refs?: string[] | null;
  client_ca_tls_container_ref?: string | null;
  l7policies?: { id: string }[] | null;
}

/** The Barbican secrets that a listener refers to. */
export const secretIdsOf = (listener: RawListener): string[] =>
  compact(
    [
      listener.default_tls_container_ref,
      listener.client_ca_tls_container_ref,
      ...(listener.sni_container_refs ?? []),
    ].map(idInRef),
  );

export const listListeners = (session: Session, query: Query): Promise<RawListener[]> =>
  session.list<RawListener>('load-balancer', '/listeners', 'listeners', query);

const toPart = <K extends string>(kind: K, raw: RawPart, session: Session): BalancerPart<K> => ({
  ...base(raw, session),
  kind,
  loadBalancerId: raw.loadbalancers?.[0]?.id ?? '',
  tags: raw.tags ?? [],
  poolId: kind === 'pool' ? raw.id : (raw.default_pool_id ?? undefined),
});

/** A proxy may drop the filter, and a part of another load balancer must not count. */
async function listOnBalancer<T extends RawPart>(
  session: Session,
  collection: 'listeners' | 'pools',
  id: string,
): Promise<T[]> {
  const query = { loadbalancer_id: id };
  const found = await session.list<T>('load-balancer', `/${collection}`, collection, query);
  return found.filter(({ loadbalancers }) => loadbalancers?.some((it) => it.id === id) ?? true);
}

async function policiesOf(session: Session, { id, l7policies }: RawListener): Promise<RawPart[]> {
  if (!l7policies?.length) return [];
  const query = { listener_id: id };
  const found = await session.list<RawPart>('load-balancer', '/l7policies', 'l7policies', query);
  return found.filter((policy) => l7policies.some((it) => it.id === policy.id));
}

/** The listeners, pools and L7 policies of a load balancer, and the secrets that they use. */
export async function partsOf(
  session: Session,
  id: string,
): Promise<Pick<LoadBalancer, 'parts' | 'secretIds'>> {
  const [listeners, pools] = await Promise.all([
    listOnBalancer<RawListener>(session, 'listeners', id),
    listOnBalancer(session, 'pools', id),
  ]);
  const policies = await Promise.all(listeners.map((it) => policiesOf(session, it)));
  return {
    parts: [
      ...listeners.map((raw) => toPart('listener', raw, session)),
      ...pools.map((raw) => toPart('pool', raw, session)),
      ...policies.flat().map((raw) => toPart('L7 policy', raw, session)),
    ],
    secretIds: listeners.flatMap(secretIdsOf),
  };
}

/** A part has a verdict of its own only if its load balancer stays. */
function partAdapter<K extends 'listener' | 'pool'>(kind: K): Adapter<BalancerPart<K>> {
  return {
    service: 'load-balancer',
    noun: `loadbalancer ${kind}`,
    async list(session, { findings }) {
      const kept = findings.filter(
        (it) => it.kind === 'load-balancer' && isKept(it) && it.place === session.place,
      );
      const pages = await Promise.all(
        kept.map(({ id }) => listOnBalancer(session, `${kind}s`, id)),
      );
      return pages.flat().map((raw) => toPart(kind, raw, session));
    },
    fetch: async (session, ids) =>
      (await getEach(session, 'load-balancer', [`${kind}s`, kind], ids)).map((raw) =>
        toPart(kind, raw, session),
      ),
  };
}

export const PART_ADAPTERS = { listener: partAdapter('listener'), pool: partAdapter('pool') };
