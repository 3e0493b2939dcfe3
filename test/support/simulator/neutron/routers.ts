import { ROUTER_INTERFACE, type Scope } from '../cloud.js';
import { ok, refuse, routes, sent, type Request } from '../service.js';
import type { Row } from '../table.js';
import { contains } from './addresses.js';
import { networks, subnets } from './networks.js';
import { createServicePort, dropPort, ports } from './ports.js';
import { find, findForWrite, newRow, revise, type Resource } from './resource.js';

type StaticRoute = { destination: string; nexthop: string };

const portsOf = ({ db }: Scope, router: Row) => db.port.where('device', router.id);
const interfacesOf = (scope: Scope, router: Row) =>
  portsOf(scope, router).filter((port) => port.device_owner === ROUTER_INTERFACE);
const subnetOf = ({ db }: Scope, port: Row) => db.subnet.get(port.fixed_ips[0].subnet_id)!;
const isIn = (list: StaticRoute[], route: StaticRoute) =>
  list.some(
    ({ destination, nexthop }) => destination === route.destination && nexthop === route.nexthop,
  );

/** Replaces the gateway port, and returns the new `external_gateway_info`. */
function setGateway(scope: Scope, router: Row, info: any) {
  const current = router.external_gateway_info;
  if (current && current.network_id === info?.network_id) return current;
  const network = info?.network_id && find(scope, networks, info.network_id);
  if (network && !network['router:external']) {
    refuse(
      400,
      `Bad router request: Network ${network.id} is not an external network.`,
      'BadRequest',
    );
  }
  if (scope.db.floatingIp.where('router', router.id).length > 0) {
    refuse(
      409,
      `Gateway cannot be updated for router ${router.id}, since a gateway to external network ${current.network_id} is required by one or more floating IPs.`,
      'RouterExternalGatewayInUseByFloatingIp',
    );
  }
  const device = { device_id: router.id, device_owner: 'network:router_gateway' };
  for (const port of portsOf(scope, router)) {
    if (port.device_owner === device.device_owner) dropPort(scope, port);
  }
  if (!network) return null;
  const port = createServicePort(scope, { network_id: network.id, ...device });
  return { network_id: network.id, external_fixed_ips: port.fixed_ips, enable_snat: true };
}

function checkRoutes(scope: Scope, router: Row, wanted: StaticRoute[]): void {
  const cidrs = portsOf(scope, router).map((port) => subnetOf(scope, port).cidr);
  for (const { nexthop } of wanted) {
    if (!cidrs.some((cidr) => contains(cidr, nexthop))) {
      refuse(
        400,
        `Invalid format for routes: the nexthop ${nexthop} is not connected with router`,
        'InvalidRoutes',
      );
    }
  }
}

export const routers: Resource = {
  kind: 'router',
  key: 'router',
  type: 'Router',
  filters: ['status', 'admin_state_up'],

  create(scope, { external_gateway_info, ...fields }) {
    const defaults = {
      name: '',
      admin_state_up: true,
      status: 'ACTIVE',
      availability_zones: [],
      availability_zone_hints: [],
      routes: [],
      flavor_id: null,
    };
    const router = newRow(scope, defaults, fields);
    router.external_gateway_info = setGateway(scope, router, external_gateway_info);
    return scope.db.router.add(router);
  },

  update(scope, router, { external_gateway_info: gateway, ...changes }) {
    if ('routes' in changes) checkRoutes(scope, router, (changes.routes ??= []));
    if (gateway !== undefined) changes.external_gateway_info = setGateway(scope, router, gateway);
    revise(scope, 'router', router, changes);
  },

  remove(scope, router) {
    if (interfacesOf(scope, router).length > 0) {
      refuse(409, `Router ${router.id} still has ports`, 'RouterInUse');
    }
    setGateway(scope, router, null);
    scope.db.router.remove(router);
  },
};

function interfaceReply(scope: Scope, router: Row, port: Row) {
  const { subnet_id } = port.fixed_ips[0];
  revise(scope, 'router', router, {});
  return ok({
    id: router.id,
    tenant_id: router.project_id,
    project_id: router.project_id,
    port_id: port.id,
    network_id: port.network_id,
    subnet_id,
    subnet_ids: [subnet_id],
  });
}

function addInterface(request: Request) {
  const router = findForWrite(request, routers);
  const { port_id, subnet_id } = request.body ?? {};
  const given = port_id && find(request, ports, port_id);
  if (given?.device_id) refuse(409, `Port ${port_id} already has an attached device.`, 'PortInUse');
  const subnet = given ? subnetOf(request, given) : find(request, subnets, subnet_id);
  for (const other of interfacesOf(request, router).map((port) => subnetOf(request, port))) {
    if (contains(other.cidr, subnet.gateway_ip) || contains(subnet.cidr, other.gateway_ip)) {
      refuse(
        400,
        `Bad router request: Cidr ${subnet.cidr} overlaps with cidr ${other.cidr} of subnet ${other.id}.`,
        'BadRequest',
      );
    }
  }

  const device = { device_id: router.id, device_owner: ROUTER_INTERFACE };
  if (given) revise(request, 'port', given, device);
  const port =
    given ||
    ports.create(request, {
      ...device,
      project_id: router.project_id,
      network_id: subnet.network_id,
      fixed_ips: [{ subnet_id, ip_address: subnet.gateway_ip }],
    });
  return interfaceReply(request, router, port);
}

function findInterface(request: Request, router: Row): Row {
  const { port_id, subnet_id } = request.body ?? {};
  const interfaces = interfacesOf(request, router);
  if (port_id) {
    return (
      interfaces.find(({ id }) => id === port_id) ??
      refuse(
        404,
        `Router ${router.id} does not have an interface with id ${port_id}`,
        'RouterInterfaceNotFound',
      )
    );
  }
  if (!subnet_id) refuse(400, 'Either subnet_id or port_id must be specified', 'BadRequest');
  const subnet = find(request, subnets, subnet_id);
  return (
    interfaces.find((port) => subnetOf(request, port) === subnet) ??
    refuse(
      404,
      `Router ${router.id} has no interface on subnet ${subnet_id}`,
      'RouterInterfaceNotFoundForSubnet',
    )
  );
}

function removeInterface(request: Request) {
  const router = findForWrite(request, routers);
  const port = findInterface(request, router);
  const { id, cidr } = subnetOf(request, port);
  const required = `Router interface for subnet ${id} on router ${router.id} cannot be deleted, as it is required by one or more`;
  const floatingIps = request.db.floatingIp.where('router', router.id);
  if (floatingIps.some(({ fixed_ip_address }) => contains(cidr, fixed_ip_address))) {
    refuse(409, `${required} floating IPs.`, 'RouterInterfaceInUseByFloatingIP');
  }
  if (router.routes.some(({ nexthop }: StaticRoute) => contains(cidr, nexthop))) {
    refuse(409, `${required} routes.`, 'RouterInterfaceInUseByRoute');
  }
  dropPort(request, port);
  return interfaceReply(request, router, port);
}

const editRoutes = (action: 'add' | 'remove') => (request: Request) => {
  const router = findForWrite(request, routers);
  const given: StaticRoute[] = sent(request, 'router').routes ?? [];
  const others = router.routes.filter((route: StaticRoute) => !isIn(given, route));
  const before = router.routes.length;
  routers.update!(request, router, { routes: action === 'add' ? [...others, ...given] : others });
  return { ...ok({ router }), unchanged: router.routes.length === before };
};

export const routerActionRoutes = routes('router', {
  'PUT /routers/:id/add_router_interface': addInterface,
  'PUT /routers/:id/remove_router_interface': removeInterface,
  'PUT /routers/:id/add_extraroutes': editRoutes('add'),
  'PUT /routers/:id/remove_extraroutes': editRoutes('remove'),
});
