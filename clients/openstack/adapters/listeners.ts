import { compact } from '../../../model/util/collections.js';
import { idInRef } from '../paging.js';
import type { Query, Session } from '../session.js';
import type { Raw } from './adapter.js';

interface RawListener extends Raw {
  default_tls_container_ref?: string | null;
  sni_container_refs?: string[] | null;
  client_ca_tls_container_ref?: string | null;
  loadbalancers?: { id: string }[];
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
