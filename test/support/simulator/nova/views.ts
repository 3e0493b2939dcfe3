// Servers as Nova shows and lists them.
import type { Scope } from '../cloud.js';
import { allFilters, fieldFilter, listBody, page, TAG_FILTERS, tagFilter } from '../listing.js';
import type { Predicate } from '../listing.js';
import {
  inListedProjects,
  microversion,
  ok,
  omit,
  pick,
  refuse,
  type Request,
} from '../service.js';
import type { Row } from '../table.js';

export const versionOf = (request: Request) => microversion(request, 93);

export const linksOf = ({ base }: Request, { id }: Row) => [
  { rel: 'self', href: `${base}/servers/${id}` },
];

function addressesOf({ db }: Scope, ports: Row[]) {
  const addresses: Record<string, object[]> = {};
  for (const port of ports) {
    const entry = (type: string, addr: string) => ({
      version: addr.includes(':') ? 6 : 4,
      addr,
      'OS-EXT-IPS:type': type,
      'OS-EXT-IPS-MAC:mac_addr': port.mac_address,
    });
    (addresses[db.network.get(port.network_id)!.name] ??= []).push(
      ...port.fixed_ips.map((ip) => entry('fixed', ip.ip_address)),
      ...db.floatingIp
        .where('port', port.id)
        .map((ip) => entry('floating', ip.floating_ip_address)),
    );
  }
  return addresses;
}

export function serverView(request: Request, server: Row) {
  const { db } = request;
  const { flavor, image, task, lock } = server.hidden;
  const version = versionOf(request);
  const ports = db.port.where('device', server.id);
  const groups = ports.flatMap((port) => port.security_groups);
  return {
    ...omit(server, 'hidden', 'project_id', 'description', 'tags'),
    tenant_id: server.project_id,
    hostId: '',
    image: image ? { id: image, links: [] } : '',
    flavor:
      version >= 47
        ? { ...pick(flavor, ['vcpus', 'ram', 'disk']), original_name: flavor.name }
        : { id: flavor.id, links: [] },
    addresses: addressesOf(request, ports),
    accessIPv4: '',
    accessIPv6: '',
    config_drive: '',
    progress: 0,
    links: linksOf(request, server),
    'OS-DCF:diskConfig': 'MANUAL',
    'OS-EXT-AZ:availability_zone': 'nova',
    'OS-EXT-STS:task_state': task,
    'OS-EXT-STS:vm_state':
      { BUILD: 'building', SOFT_DELETED: 'soft-delete' }[server.status] ??
      server.status.toLowerCase(),
    'OS-EXT-STS:power_state': server.status === 'ACTIVE' ? 1 : 0,
    'OS-SRV-USG:launched_at': server.hidden.scheduled
      ? server.created.replace('Z', '.000000')
      : null,
    'OS-SRV-USG:terminated_at': null,
    'os-extended-volumes:volumes_attached': db.volume.where('server', server.id).map((volume) => ({
      id: volume.id,
      ...(version >= 3 && { delete_on_termination: volume.hidden.deleteOnTermination }),
    })),
    ...(groups.length > 0 && {
      security_groups: groups.map((id) => ({ name: db.securityGroup.get(id)?.name })),
    }),
    ...(version >= 9 && { locked: Boolean(lock) }),
    ...(version >= 19 && { description: server.description }),
    ...(version >= 26 && { tags: server.tags }),
    ...(version >= 73 && { locked_reason: lock?.reason ?? null }),
  };
}

function nameFilter(pattern: string): Predicate {
  try {
    if (pattern) {
      const regex = new RegExp(pattern, 'i');
      return ({ name }) => regex.test(name);
    }
  } catch {
    // Refused below, like the empty pattern.
  }
  refuse(400, `Invalid input for query parameters name. Value: ${pattern}. It is not a 'regex'`);
}

function filterFor(request: Request, name: string, values: string[]): Predicate | undefined {
  const version = versionOf(request);
  if (name === 'name') return nameFilter(values.at(-1)!);
  if (name === 'status') return fieldFilter(name, values);
  if (name === 'changes-since')
    return ({ updated }) => Date.parse(updated) >= Date.parse(values[0]!);
  if (TAG_FILTERS.includes(name) && version >= 26) return tagFilter(name, values);
  if (version >= 75 && !['project_id', 'tenant_id', 'uuid', 'deleted'].includes(name)) {
    refuse(400, `Additional properties are not allowed ('${name}' was unexpected)`);
  }
  return undefined;
}

export function listServers(request: Request, show: (server: Row) => object) {
  const { db, region, query, filters } = request;
  if (query.has('all_tenants') && !request.admin) {
    refuse(
      403,
      "Policy doesn't allow os_compute_api:servers:detail:get_all_tenants to be performed.",
    );
  }
  const candidates = filters.has('changes-since')
    ? [...db.server.all(), ...region.deleted.server.values()].sort(
        (a, b) => db.server.positionOf(a.id)! - db.server.positionOf(b.id)!,
      )
    : db.server.all().filter(({ status }) => status !== 'SOFT_DELETED');
  const matching = candidates
    .filter(inListedProjects(request))
    .filter(allFilters(request, (name, values) => filterFor(request, name, values)));
  const { rows, next } = page(request, db.server, matching, {
    defaultLimit: 1000,
    newestFirst: true,
  });
  return ok(listBody('servers', rows.map(show), next));
}
