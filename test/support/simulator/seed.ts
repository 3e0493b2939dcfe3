// What a new cloud holds: the same as the lab.
import { randomInt } from 'node:crypto';
import type { CloudEntry } from '../cloud-api.js';
import type { Cloud } from './cloud.js';
import { createAccount, grant } from './keystone.js';
import { networks, subnets } from './neutron/networks.js';
import { defaultGroup } from './neutron/security-groups.js';

/** Each account has a project and a password of the same name. */
const ACCOUNTS = {
  admin: ['admin'],
  service: ['admin', 'service'],
  demo: ['member', 'load-balancer_member'],
  neighbour: ['member', 'load-balancer_member'],
};

export function seed(cloud: Cloud, moreMembers: string[] = []): void {
  const more = moreMembers.map((name) => [name, ACCOUNTS.demo] as const);
  for (const [name, roles] of [...Object.entries(ACCOUNTS), ...more]) {
    const project = createAccount(cloud, 'project', { name });
    const user = createAccount(cloud, 'user', { name, password: name });
    roles.forEach((role) => grant(cloud, project.id, user.id, role));
    cloud.regions.forEach((region) => defaultGroup(cloud.scopeOf(name, region)));
  }
  for (const region of cloud.regions) {
    const admin = cloud.scopeOf('admin', region);
    const { id } = networks.create(admin, { name: 'public', 'router:external': true, mtu: 1500 });
    const subnet = subnets.create(admin, {
      name: 'public',
      network_id: id,
      cidr: '198.18.0.0/16',
      ip_version: 4,
      enable_dhcp: false,
    });
    // Clouds share a Kubernetes in tests, where a half-made cluster with the same address would
    // make the product keep another's. The lab hands addresses out at random too.
    subnet.hidden.cursor = `198.18.${randomInt(100, 250)}.${randomInt(100, 200)}`;
  }
}

export const entryFor = (name: string, authUrl: string, cacert?: string): CloudEntry => ({
  auth: {
    auth_url: authUrl,
    username: name,
    password: name,
    project_name: name,
    user_domain_name: 'Default',
    project_domain_name: 'Default',
  },
  region_name: 'RegionOne',
  interface: 'public',
  identity_api_version: 3,
  ...(cacert && { cacert }),
});
