// The writes to ports, trunks, networks, subnets, routers, security groups and floating IPs.
import { eventually } from '../support/eventually.js';
import type { Resource } from '../support/world/resources.js';
import type { Cluster } from './cluster.js';
import {
  adjust,
  database,
  designate,
  post,
  put,
  RELABELLING,
  remove,
  TAGS,
} from './common-writes.js';
import { beside, happens, harmless, only, takes, uses } from './meddling.js';
import { byHand } from './octavia.js';

const ANOTHER_PROJECT = 'f'.repeat(32);

const tag = harmless((it, c) => put(it, c, '/tags', TAGS));

const shareAs = (object_type: string) =>
  uses(({ id: object_id }, { project }) =>
    project.api.post('network', '/rbac-policies', {
      rbac_policy: {
        object_type,
        object_id,
        action: 'access_as_shared',
        target_tenant: ANOTHER_PROJECT,
      },
    }),
  );

async function pointDnsAt(it: Resource, { project }: Cluster) {
  const zone = await project.create('zone', { name: `${it.id}.example.`, email: 'a@b.example' });
  const record = { zone, name: `www.${zone.name}`, type: 'A', records: [it.address] };
  await project.create('recordset', record);
}

async function detach(it: Resource, { project }: Cluster) {
  const { device_id } = await it.read();
  await project.api.delete('compute', `/servers/${only(device_id)}/os-interface/${it.id}`);
  await eventually(`${it} to be free`, async () => !(await it.read()).device_id);
}

const addSubport = (trunk: Resource, c: Cluster, { id }: Resource) =>
  put(trunk, c, '/add_subports', {
    sub_ports: [{ port_id: id, segmentation_id: 7, segmentation_type: 'vlan' }],
  });

const forward = (from: Resource, c: Cluster, to: Resource) =>
  post(from, c, '/port_forwardings', {
    port_forwarding: {
      ...{ internal_port_id: to.id, internal_ip_address: to.address },
      ...{ internal_port: 5432, external_port: 5432, protocol: 'tcp' },
    },
  });

const addRule = ({ project }: Cluster, group: Resource, fields: object) =>
  project.api.post('network', '/security-group-rules', {
    security_group_rule: { security_group_id: group.id, direction: 'ingress', ...fields },
  });

const addRoute = (it: Resource, c: Cluster, nexthop: string) =>
  put(it, c, '/add_extraroutes', {
    router: { routes: [{ destination: '172.16.0.0/12', nexthop }] },
  });

export const NEUTRON_WRITES = {
  port: {
    ...RELABELLING,
    tag,
    'allow an address pair': harmless((it) =>
      it.update({ allowed_address_pairs: [{ ip_address: '192.168.7.0/24' }] }),
    ),
    'give it a floating IP': beside((it, c) => c.project.floatingIp('for SSH', it.id)),
    'add a security group': beside(async (it, c) => {
      const { id } = await c.project.create('security-group', { name: 'monitoring' });
      await it.update({ security_groups: [...(await it.read()).security_groups, id] });
    }),
    'move it to another server': uses(async (it, c) => {
      await detach(it, c);
      await c.project.server('database', it);
    }),
    disable: adjust({ admin_state_up: false }),
    'turn its security off': adjust({
      port_security_enabled: false,
      security_groups: [],
      allowed_address_pairs: [],
    }),
    'add an address': harmless(async (it, c) =>
      it.update({ fixed_ips: [...(await it.read()).fixed_ips, { subnet_id: c.subnet.id }] }),
    ),
    delete: remove,
    detach: happens(detach),
    'make it a subport of another trunk': uses(async (it, c) => {
      await detach(it, c);
      if (c.roles.trunk?.body.port_id === it.id) await c.roles.trunk.remove();
      await addSubport(await c.project.trunk(await c.project.port('firewall', c)), c, it);
    }),
    "make it a load balancer's VIP": uses(async (it, c) => {
      await detach(it, c);
      const fields = { name: 'by-hand', provider: 'ovn', vip_port_id: it.id };
      await (await c.project.create('load-balancer', fields)).reaches('ACTIVE');
    }),
    'forward a port to it': beside(async (it, c) =>
      forward(await c.project.floatingIp('for SSH'), c, it),
    ),
  },

  trunk: {
    ...RELABELLING,
    tag,
    'add a subport': beside(async (it, c) => addSubport(it, c, await c.project.port('vlan', c))),
    disable: adjust({ admin_state_up: false }),
  },

  network: {
    ...RELABELLING,
    tag,
    'create a port on it': uses((_, c) => c.project.port('virtual-ip', c)),
    'boot a server on it': uses((_, c) => database(c)),
    'create a load balancer on it': uses((_, c) =>
      c.project.loadBalancer({ name: 'by-hand', description: '', on: c }),
    ),
    'add a subnet': beside((it, c) =>
      c.project.create('subnet', { network_id: it.id, cidr: '10.7.0.0/24', ip_version: 4 }),
    ),
    'change its MTU': adjust({ mtu: 1400 }),
    'share it with another project': shareAs('network'),
  },

  subnet: {
    ...RELABELLING,
    tag,
    'change its name servers': harmless((it) => it.update({ dns_nameservers: ['192.0.2.53'] })),
    'join it to another router': uses(async (_, c) => {
      const router = await c.project.create('router', { name: 'vpn' });
      const { id } = await c.project.port('vpn', c);
      await put(router, c, '/add_router_interface', { port_id: id });
    }),
    'add a host route': adjust({
      host_routes: [{ destination: '172.16.0.0/12', nexthop: '10.6.0.250' }],
    }),
    'turn DHCP off': adjust({ enable_dhcp: false }),
  },

  router: {
    ...RELABELLING,
    tag,
    'join another network to it': uses(async (it, c) => {
      const { subnet } = await c.project.network('lab', { isolated: true, cidr: '10.8.0.0/24' });
      await put(it, c, '/add_router_interface', { subnet_id: subnet.id });
    }),
    'add a route through a node': beside((it, c) => addRoute(it, c, c.workers[0].port.address)),
    'add a route through a virtual IP': beside((it, c) => addRoute(it, c, '10.6.0.250')),
    'add a route through a server': beside(async (it, c) =>
      addRoute(it, c, (await database(c)).port.address),
    ),
    disable: adjust({ admin_state_up: false }),
    'remove every route': adjust({ routes: [] }),
    'take its gateway and its subnet away': happens(async (it, c) => {
      const path = `/floatingips?router_id=${it.id}`;
      for (const { id, router_id } of await c.project.api.list('network', path, 'floatingips'))
        if (router_id === it.id)
          await c.project.api.put('network', `/floatingips/${id}`, {
            floatingip: { port_id: null },
          });
      await it.update({ routes: [], external_gateway_info: {} });
      await put(it, c, '/remove_router_interface', { subnet_id: c.subnet.id });
    }),
  },

  'security-group': {
    ...RELABELLING,
    tag,
    'add a rule': uses((it, c) => addRule(c, it, { protocol: 'icmp', description: 'Monitoring' })),
    'refer to it in a rule': uses(async (it, c) => {
      const group = await c.project.create('security-group', { name: 'database' });
      await addRule(c, group, { remote_group_id: it.id });
    }),
    'put a port in it': uses((it, c) => c.project.port('virtual-ip', c, { groups: [it] })),
    'put a server in it': uses((it, c) => database(c, [it])),
    'add a rule for one port': uses((it, c) =>
      addRule(c, it, { protocol: 'tcp', port_range_min: 22, port_range_max: 22 }),
    ),
    'remove a rule': harmless(async (it, { project }) => {
      const { id } = only((await it.read()).security_group_rules.at(-1));
      await project.api.delete('network', `/security-group-rules/${id}`);
    }),
    'share it with another project': shareAs('security_group'),
    'share it, where we may not list RBAC policies': uses((it, c, teardown) => {
      c.site.forbidden.push('rbac-policies');
      return shareAs('security_group').act(it, c, teardown);
    }),
  },

  'floating-ip': {
    describe: RELABELLING.describe,
    tag,
    release: remove,
    // Once its server or load balancer goes, the cloud detaches it anyway, and CAPO has released it.
    detach: uses(async (it, c) => {
      const { port } = await c.project.api.get(
        'network',
        `/ports/${only((await it.read()).port_id)}`,
      );
      only(c.site.has(port.device_id.replace(/^lb-/, '')));
      await it.update({ port_id: null });
    }),
    'move it to another server': takes(async (it, c) =>
      it.update({ port_id: (await database(c)).port.id }),
    ),
    'forward a port from it': uses(async (it, c) => {
      const { port } = await database(c);
      await it.update({ port_id: null });
      await forward(it, c, port);
    }),
    'point a DNS record at it': { ...uses(pointDnsAt), unseenByCapo: true },
    'move it to another load balancer': takes(async (it, c) =>
      it.update({ port_id: (await byHand(c)).body.vip_port_id }),
    ),
    'give it a PTR record': harmless((it, c) =>
      designate(c, 'PATCH', `/reverse/floatingips/RegionOne:${it.id}`, {
        ptrdname: 'shop.example.',
      }),
    ),
  },
};
