import type { Scope } from '../cloud.js';
import { refuse } from '../service.js';
import type { Row } from '../table.js';
import { hostRange, plus } from './addresses.js';
import { dropPoliciesOf } from './rbac-policies.js';
import { find, newRow, revise, type Resource } from './resource.js';

/** Neutron removes its DHCP ports by itself. Any other port holds its network and subnet. */
const holds = (port: Row) => port.device_owner !== 'network:dhcp';

export const networks: Resource = {
  kind: 'network',
  key: 'network',
  type: 'Network',
  filters: ['status', 'shared', 'router:external', 'admin_state_up', 'mtu'],
  visibleToOthers: (_, network) => network.shared || network['router:external'],

  create(scope, fields) {
    if ((fields.shared || fields['router:external']) && !scope.admin) {
      refuse(403, 'create_network is disallowed by policy', 'PolicyNotAuthorized');
    }
    const defaults = {
      name: '',
      admin_state_up: true,
      mtu: 1450,
      status: 'ACTIVE',
      subnets: [],
      shared: false,
      availability_zone_hints: [],
      availability_zones: [],
      ipv4_address_scope: null,
      ipv6_address_scope: null,
      'router:external': false,
      port_security_enabled: true,
    };
    return scope.db.network.add(newRow(scope, defaults, fields));
  },

  remove({ db }, network) {
    const ports = db.port.where('network', network.id);
    const holders = ports.filter(holds).map(({ id }) => id);
    if (holders.length > 0) {
      refuse(
        409,
        `Unable to complete operation on network ${network.id}. There are one or more ports still in use on the network, id for these ports is: ${holders.join(',')}.`,
        'NetworkInUse',
      );
    }
    ports.forEach((port) => db.port.remove(port));
    network.subnets.forEach((id: string) => db.subnet.remove(db.subnet.get(id)!));
    dropPoliciesOf({ db }, network.id);
    db.network.remove(network);
  },
};

export const ownsNetworkOf = ({ db, projectId }: Scope, row: Row) =>
  db.network.get(row.network_id)?.project_id === projectId;

export const subnets: Resource = {
  kind: 'subnet',
  key: 'subnet',
  type: 'Subnet',
  filters: ['network_id', 'cidr', 'ip_version', 'gateway_ip', 'enable_dhcp', 'subnetpool_id'],
  visibleToOthers: (scope, subnet) =>
    ownsNetworkOf(scope, subnet) || scope.db.network.get(subnet.network_id)?.shared,

  create(scope, fields) {
    const network = find(scope, networks, fields.network_id);
    if (!fields.ip_version) refuse(400, "Required attribute 'ip_version' not specified");
    const { first, last } = hostRange(fields.cidr);
    const defaults = {
      name: '',
      subnetpool_id: null,
      enable_dhcp: true,
      ipv6_ra_mode: null,
      ipv6_address_mode: null,
      gateway_ip: first,
      allocation_pools: [{ start: plus(first, 1), end: last }],
      host_routes: [],
      dns_nameservers: [],
      service_types: [],
      hidden: {},
    };
    const subnet = scope.db.subnet.add(newRow(scope, defaults, fields));
    revise(scope, 'network', network, { subnets: [...network.subnets, subnet.id] });
    return subnet;
  },

  remove(scope, subnet) {
    const { db } = scope;
    const ports = db.port.where('subnet', subnet.id);
    if (ports.some(holds)) {
      refuse(
        409,
        `Unable to complete operation on subnet ${subnet.id}: One or more ports have an IP allocation from this subnet.`,
        'SubnetInUse',
      );
    }
    for (const port of ports) {
      const fixed_ips = port.fixed_ips.filter((ip) => ip.subnet_id !== subnet.id);
      revise(scope, 'port', port, { fixed_ips });
    }
    const network = db.network.get(subnet.network_id)!;
    revise(scope, 'network', network, {
      subnets: network.subnets.filter((id) => id !== subnet.id),
    });
    db.subnet.remove(subnet);
  },
};
