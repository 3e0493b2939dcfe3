// For planning many clusters in one go. A listing may be old, so nothing may be deleted on its word.
import { memoize } from 'es-toolkit/function';
import type { Dependencies } from '../activities/dependencies.js';
import { ObjectReader } from '../activities/object-reader.js';
import type { ObjectSource } from '../clients/kubernetes/cluster-objects.js';
import { Indexer } from '../clients/kubernetes/indexer.js';
import type { Kube } from '../clients/kubernetes/kube.js';
import type { Session } from '../clients/openstack/session.js';

/** Lists each kind once in each namespace. A listing that failed is tried again. */
function sharedObjects(kube: Kube): ObjectSource {
  const listings = new Map<string, Promise<Indexer>>();
  return {
    get: (...args) => kube.get(...args),
    async list(kind, namespace, selector) {
      const key = [kind.group, kind.kind, namespace].join();
      const listing =
        listings.get(key) ?? kube.list(kind, namespace).then((all) => new Indexer(all));
      listings.set(key, listing);
      listing.catch(() => listings.delete(key));
      return (await listing).list(kind, namespace, selector);
    },
  };
}

/** Makes the session use the listings that others have made, and add its own. */
function share(session: Session, listings: Map<string, Promise<unknown[]>>): Session {
  const list = session.list.bind(session);
  session.list = async <T extends { id: string }>(
    ...args: Parameters<Session['list']>
  ): Promise<T[]> => {
    const [service, path, , query] = args;
    const key = JSON.stringify(args);
    const earlier = listings.get(key) as Promise<T[]> | undefined;
    const shared = earlier && (await earlier.catch(() => undefined));
    if (shared) {
      // These credentials may be refused where the others were not, and the plan must show that.
      await session.request(service, 'GET', path, { query: { ...query, limit: '1' } });
      return [...shared];
    }
    const listing = list<T>(...args);
    listings.set(key, listing);
    return [...(await listing)];
  };
  return session;
}

/** A cloud's listings are shared only within one user, project and region. */
export function withSharedListings(dependencies: Dependencies): Dependencies {
  const listingsOf = memoize<(viewer: string) => Map<string, Promise<unknown[]>>>(() => new Map());
  const open: Dependencies['sessions']['open'] = async (access, ...rest) => {
    const session = await dependencies.sessions.open(access, ...rest);
    return share(session, listingsOf([access.authUrl, session.place, session.user.userId].join()));
  };
  const objectReader = new ObjectReader(sharedObjects(dependencies.kube));
  return { ...dependencies, objectReader, sessions: { open } };
}
