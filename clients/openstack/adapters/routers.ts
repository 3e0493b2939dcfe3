import type { Route, Router, RouterInterface } from '../../../model/cloud/resources.js';
import { statusOf } from '../errors.js';
import type { Session } from '../session.js';
import { at, base, type Adapter, type Raw } from './adapter.js';
import { findHolders, listAll, listPorts, namedByCapo, type RawPort } from './neutron.js';

interface RawRouter extends Raw {
  revision_number?: number;
  routes?: { destination: string; nexthop: string }[] | null;
}

const router: Adapter<Router> = namedByCapo('router');

/** Plain, distributed and highly available routers each name their interfaces differently. */
const INTERFACE_OWNERS = [
  'network:router_interface',
  'network:router_interface_distributed',
  'network:ha_router_replicated_interface',
];
const isInterface = (port: RawPort): boolean => INTERFACE_OWNERS.includes(port.device_owner ?? '');

const toInterfaces = (found: RawPort[], session: Session): RouterInterface[] =>
  found.filter(isInterface).map((raw) => ({
    kind: 'router-interface',
    ...base(raw, session),
    name: raw.fixed_ips?.[0]?.ip_address ?? '',
    routerId: raw.device_id ?? '',
    networkId: raw.network_id ?? '',
  }));

const routerInterface: Adapter<RouterInterface> = {
  service: 'network',
  noun: 'port',
  async list(session, { ownNetworkIds, routerIds }) {
    const found = await Promise.all([
      ownNetworkIds.length === 0
        ? []
        : listAll<RawPort>(session, 'ports', {
            network_id: ownNetworkIds,
            device_owner: INTERFACE_OWNERS,
          }),
      listPorts(session, 'device_id', routerIds),
    ]);
    return toInterfaces(found.flat(), session);
  },
  // A network that turns out to be kept is listed no more, yet its interface is still there.
  fetch: async (session, ids) => toInterfaces(await listPorts(session, 'id', ids), session),
  remove: (session, { id, routerId }) =>
    session.request('network', 'PUT', at('routers', routerId, 'remove_router_interface'), {
      body: { port_id: id },
    }),
};

/** The places that lack `remove_extraroutes`. A permit may be too short to find that out again. */
const withoutExtraRoutes = new Set<string>();

/** Writes the routes that stay. The revision keeps a route that somebody has added since the listing. */
function rewriteRoutes(session: Session, { routerId, router, ...gone }: Route): Promise<unknown> {
  const routes = router.routes.filter(
    (route) => route.destination !== gone.destination || route.nexthop !== gone.nextHop.address,
  );
  return session.request('network', 'PUT', at('routers', routerId), {
    headers: { 'If-Match': `revision_number=${router.revision ?? ''}` },
    body: { router: { routes } },
  });
}

const route: Adapter<Route> = {
  service: 'network',
  noun: 'router',
  async list(session, { networkIds }) {
    const routers = await listAll<RawRouter>(session, 'routers', { project_id: session.projectId });
    const routing = routers.filter(({ routes }) => routes?.length);
    const routerIds = routing.map(({ id }) => id);
    const interfaces = (await listPorts(session, 'device_id', routerIds)).filter(
      (port) => isInterface(port) && networkIds.includes(port.network_id ?? ''),
    );
    const candidates = routing.flatMap((raw) => {
      const ips = interfaces
        .filter((port) => port.device_id === raw.id)
        .flatMap((port) => port.fixed_ips ?? []);
      const subnetIds = ips.map((ip) => ip.subnet_id);
      return subnetIds.length > 0
        ? (raw.routes ?? []).map((each) => ({ ...each, raw, subnetIds }))
        : [];
    });
    const find = await findHolders(
      session,
      candidates.map((each) => each.nexthop),
      candidates.flatMap((each) => each.subnetIds),
    );
    return candidates
      .map(({ raw, destination, nexthop, subnetIds }): Route => ({
        kind: 'route',
        ...base(raw, session),
        id: `${raw.id}/${destination}/${nexthop}`,
        name: `${destination} via ${nexthop}`,
        routerId: raw.id,
        router: { revision: raw.revision_number, routes: raw.routes ?? [] },
        destination,
        nextHop: find(nexthop, subnetIds),
      }))
      .filter(({ nextHop }) => nextHop.subnet);
  },
  async remove(session, route) {
    if (withoutExtraRoutes.has(session.place)) return rewriteRoutes(session, route);
    const routes = [{ destination: route.destination, nexthop: route.nextHop.address }];
    const path = at('routers', route.routerId, 'remove_extraroutes');
    try {
      return await session.request('network', 'PUT', path, { body: { router: { routes } } });
    } catch (error) {
      if (statusOf(error) !== 404) throw error;
      withoutExtraRoutes.add(session.place);
      return rewriteRoutes(session, route);
    }
  },
};

export const ROUTER_ADAPTERS = { router, 'router-interface': routerInterface, route };
