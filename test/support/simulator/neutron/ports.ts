import { randomBytes } from 'node:crypto';
import { ROUTER_INTERFACE, type Scope } from '../cloud.js';
import { owns, refuse } from '../service.js';
import type { Row } from '../table.js';
import { allocate, contains } from './addresses.js';
import { networks, ownsNetworkOf } from './networks.js';
import { find, newRow, revise, type Resource } from './resource.js';
import { defaultGroup, securityGroups } from './security-groups.js';

const SERVICE_OWNERS = [ROUTER_INTERFACE, 'network:router_gateway', 'network:floatingip'];
export const DISASSOCIATED = {
  port_id: null,
  fixed_ip_address: null,
  router_id: null,
  status: 'DOWN',
};

function fixedIps(scope: Scope, network: Row, wanted?: any[]) {
  const subnets: Row[] = network.subnets.map((id: string) => scope.db.subnet.get(id));
  const oneOfEachFamily = [4, 6].flatMap((version) => {
    const subnet = subnets.find(({ ip_version }) => ip_version === version);
    return subnet ? { subnet_id: subnet.id } : [];
  });
  return (wanted ?? oneOfEachFamily).map(({ subnet_id, ip_address }) => {
    const subnet =
      subnets.find(({ id, cidr }) => (subnet_id ? id === subnet_id : contains(cidr, ip_address))) ??
      refuse(400, `No such subnet or address on network ${network.id}.`, 'InvalidInput');
    return { subnet_id: subnet.id, ip_address: allocate(scope, subnet, ip_address) };
  });
}

function checkGroups(scope: Scope, secured: boolean, ids: string[]): void {
  ids.forEach((id) => find(scope, securityGroups, id));
  if (!secured && ids.length > 0) {
    refuse(
      400,
      'Port security must be enabled and port must have an IP address in order to use security groups.',
      'PortSecurityAndIPRequiredForSecurityGroups',
    );
  }
}

/** Values of one field are alternatives. Different fields must all hold for one address. */
function fixedIpFilter(values: string[]) {
  const wanted = new URLSearchParams(values.join('&'));
  const fields = ['ip_address', 'subnet_id'].filter((field) => wanted.has(field));
  const allowed = fields.map((field) => [field, new Set(wanted.getAll(field))] as const);
  return (port: Row) =>
    fields.length === 0 ||
    port.fixed_ips.some((ip) => allowed.every(([field, set]) => set.has(ip[field])));
}

/** Removes a port with no checks, as Neutron does for its own. */
export function dropPort(scope: Scope, port: Row): void {
  for (const floatingIp of scope.db.floatingIp.where('port', port.id)) {
    revise(scope, 'floatingIp', floatingIp, DISASSOCIATED);
  }
  scope.db.port.remove(port);
}

/** A port that Neutron makes for a gateway or a floating IP. It is in no project. */
export const createServicePort = (scope: Scope, fields: object) =>
  ports.create({ ...scope, admin: true }, { project_id: '', ...fields });

export const ports: Resource = {
  kind: 'port',
  key: 'port',
  type: 'Port',
  filters: ['network_id', 'device_id', 'device_owner', 'mac_address', 'status', 'admin_state_up'],
  specialFilters: {
    fixed_ips: fixedIpFilter,
    security_groups: (ids) => (port) => port.security_groups.some((id) => ids.includes(id)),
  },
  visibleToOthers: ownsNetworkOf,
  writableByOthers: true,

  derived({ db }, port) {
    const [trunk] = db.trunk.where('parent', port.id);
    const withMac = (subport: any) => ({
      ...subport,
      mac_address: db.port.get(subport.port_id)?.mac_address,
    });
    return trunk
      ? { trunk_details: { trunk_id: trunk.id, sub_ports: trunk.sub_ports.map(withMac) } }
      : {};
  },

  create(scope, fields) {
    const network = find(scope, networks, fields.network_id);
    if (!owns(scope, network) && !network.shared) {
      refuse(403, `Tenant ${scope.projectId} not allowed to create port on this network`);
    }
    const trusted = fields.device_owner?.startsWith('network:');
    const secured = fields.port_security_enabled ?? (network.port_security_enabled && !trusted);
    const groups =
      fields.security_groups ?? (secured ? [defaultGroup(scope, fields.project_id).id] : []);
    checkGroups(scope, secured, groups);
    const defaults = {
      name: '',
      mac_address: `fa:16:3e${randomBytes(3).toString('hex').replace(/../g, ':$&')}`,
      admin_state_up: true,
      status: 'DOWN',
      device_id: '',
      device_owner: '',
      allowed_address_pairs: [],
      extra_dhcp_opts: [],
      'binding:vnic_type': 'normal',
      hidden: {},
    };
    return scope.db.port.add(
      newRow(scope, defaults, {
        ...fields,
        port_security_enabled: secured,
        security_groups: groups,
        fixed_ips: fixedIps(scope, network, fields.fixed_ips),
      }),
    );
  },

  update(scope, port, changes) {
    if (changes.security_groups) {
      const secured = changes.port_security_enabled ?? port.port_security_enabled;
      checkGroups(scope, secured, changes.security_groups);
    }
    const network = scope.db.network.get(port.network_id)!;
    const fixed_ips = (changes.fixed_ips ?? port.fixed_ips).flatMap(
      (wanted: any) =>
        port.fixed_ips.find((held) => held.ip_address === wanted.ip_address) ??
        fixedIps(scope, network, [wanted]),
    );
    revise(scope, 'port', port, { ...changes, fixed_ips });
  },

  remove(scope, port) {
    const { db } = scope;
    const device = db.router.get(port.device_id) ?? db.floatingIp.get(port.device_id);
    if (device && SERVICE_OWNERS.includes(port.device_owner)) {
      refuse(
        409,
        `Port ${port.id} cannot be deleted directly via the port API: has device owner ${port.device_owner}.`,
        'ServicePortInUse',
      );
    }
    for (const trunk of db.trunk.where('parent', port.id)) {
      refuse(
        409,
        `Port ${port.id} is currently a parent port for trunk ${trunk.id}.`,
        'PortInUseAsTrunkParent',
      );
    }
    for (const trunk of db.trunk.where('subport', port.id)) {
      refuse(
        409,
        `Port ${port.id} is currently a subport for trunk ${trunk.id}.`,
        'PortInUseAsSubPort',
      );
    }
    dropPort(scope, port);
  },
};
