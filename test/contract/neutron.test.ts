import { byRelease, ContractCloud, idsOf, outcome, unique } from './contract-cloud.js';

const cloud = new ContractCloud();
const neutron = async (method: string, path: string, body?: unknown) =>
  outcome(await cloud.demo.request('network', method, path, body));
const listPorts = async (query: string) => idsOf(await cloud.ports(query));

test.concurrent('a security group is held by a port, but not by the rule of another', async () => {
  const { port } = await cloud.network();
  const group = await cloud.create('security_group', { name: unique('group') });
  const other = await cloud.create('security_group', { name: unique('other') });
  const rule = await cloud.create('security_group_rule', {
    security_group_id: other.id,
    remote_group_id: group.id,
    direction: 'ingress',
  });
  const holder = await port({ security_groups: [group.id] });

  expect(await cloud.delete(group)).toBe('409 SecurityGroupInUse');
  expect(await listPorts(`security_groups=${group.id}`)).toEqual([holder.id]);
  await cloud.call('PUT', holder, '', { port: { security_groups: [] } });
  expect(await cloud.delete(group)).toBe('204');
  expect(outcome(await cloud.call('GET', rule))).toBe('404 SecurityGroupRuleNotFound');
  expect(await cloud.delete(group)).toBe('404 SecurityGroupNotFound');
});

test.concurrent("another project's network can be visible, and is then 403", async () => {
  const fields = { name: unique('shared'), shared: true };
  const { network } = await cloud.admin.post('network', '/networks', { network: fields });
  const refusal = await neutron('DELETE', `/networks/${network.id}`);
  await cloud.admin.delete('network', `/networks/${network.id}`);

  expect(refusal).toBe('403 PolicyNotAuthorized');
  expect(
    await cloud.demo.list('network', `/subnets?network_id=${cloud.publicNetwork}`, 'subnets'),
  ).toMatchObject(byRelease({ zed: [], '2025.1': [{ name: 'public', 'router:external': true }] }));
});

test.concurrent("OVN's metadata port holds neither its subnet nor its network", async () => {
  const { network, subnet } = await cloud.network();
  const metadataPort = {
    name: '',
    device_owner: 'network:distributed',
    device_id: `ovnmeta-${network.id}`,
    project_id: cloud.demo.projectId,
  };

  expect(
    await cloud.demo.list('network', `/ports?network_id=${network.id}`, 'ports'),
  ).toMatchObject(byRelease({ zed: [], '2025.1': [metadataPort] }));
  expect([await cloud.delete(subnet), await cloud.delete(network)]).toEqual(['204', '204']);
});

test.concurrent('a port holds its subnet and network, unless it is a DHCP port', async () => {
  const { network, subnet, port } = await cloud.network();
  const holder = await port();
  await port({ device_owner: 'network:dhcp' });

  expect(await cloud.delete(subnet)).toBe('409 SubnetInUse');
  const refusal = await cloud.call('DELETE', network);
  expect(outcome(refusal)).toBe('409 NetworkInUse');
  expect(refusal.body.NeutronError.message).toContain(holder.id);
  await cloud.delete(holder);
  expect(await cloud.delete(network)).toBe('204');
  expect(await cloud.delete(subnet)).toBe('404 SubnetNotFound');
});

test.concurrent(
  'floating IPs and routes hold a router interface, which holds the router',
  async () => {
    const { router, subnet, port, interfacePort, floatingIp } = await cloud.routedNetwork();
    const node = await port({ name: 'node' });
    const address = await floatingIp(node.id);
    const removeInterface = (body: object) =>
      neutron('PUT', `${router.path}/remove_router_interface`, body);
    const bySubnet = { subnet_id: subnet.id };

    expect(await cloud.read(address)).toMatchObject({
      router_id: router.id,
      port_details: { name: 'node', network_id: node.network_id },
    });
    expect(await listPorts(`device_id=${router.id}`)).toEqual([interfacePort]);
    expect(await neutron('DELETE', `/ports/${interfacePort}`)).toBe('409 ServicePortInUse');
    expect(await cloud.delete(router)).toBe(
      byRelease({ zed: '409 RouterInUse', '2025.1': '409 RouterExternalGatewayInUseByFloatingIp' }),
    );
    expect(await neutron('PUT', router.path, { router: { external_gateway_info: {} } })).toBe(
      '409 RouterExternalGatewayInUseByFloatingIp',
    );
    expect(await removeInterface(bySubnet)).toBe('409 RouterInterfaceInUseByFloatingIP');

    expect(await cloud.delete(node)).toBe('204');
    expect(await cloud.read(address)).toMatchObject({ port_id: null, port_details: null });
    await neutron('PUT', router.path, {
      router: { routes: [{ destination: '192.168.1.0/24', nexthop: '10.6.0.9' }] },
    });
    expect(await removeInterface(bySubnet)).toBe('409 RouterInterfaceInUseByRoute');

    await neutron('PUT', router.path, { router: { routes: [] } });
    expect(await removeInterface(bySubnet)).toBe('200');
    expect(await neutron('GET', `/ports/${interfacePort}`)).toBe('404 PortNotFound');
    expect(await removeInterface(bySubnet)).toBe('404 RouterInterfaceNotFoundForSubnet');
    expect(await removeInterface({ port_id: interfacePort })).toBe('404 RouterInterfaceNotFound');
    expect(await cloud.delete(router)).toBe('204');
    expect(await removeInterface(bySubnet)).toBe('404 RouterNotFound');
    expect(await cloud.delete(address)).toBe('204');
    expect(await cloud.delete(address)).toBe('404 FloatingIPNotFound');
  },
);

test.concurrent('routes can be removed one by one, or on condition of a revision', async () => {
  const { router } = await cloud.routedNetwork();
  const [ours, theirs] = [1, 2].map((n) => ({
    destination: `192.168.${n}.0/24`,
    nexthop: `10.6.0.1${n}`,
  }));
  const { revision_number: stale } = await cloud.read(router);
  await neutron('PUT', router.path, { router: { routes: [ours, theirs] } });
  const clearAt = async (revision: number) =>
    outcome(
      await cloud.call(
        'PUT',
        router,
        '',
        { router: { routes: [] } },
        { 'If-Match': `revision_number=${revision}` },
      ),
    );
  const removeOurs = () =>
    neutron('PUT', `${router.path}/remove_extraroutes`, { router: { routes: [ours] } });

  expect(await clearAt(stale)).toBe('412 RevisionNumberConstraintFailed');
  expect([await removeOurs(), await removeOurs()]).toEqual(['200', '200']);
  const { routes, revision_number } = await cloud.read(router);
  expect(routes).toEqual([theirs]);
  expect(await clearAt(revision_number)).toBe('200');
  expect(
    await neutron('PUT', router.path, { router: { routes: [{ ...ours, nexthop: '172.16.0.1' }] } }),
  ).toBe('400 InvalidRoutes');
});

test.concurrent('a trunk holds its parent and subports, and leaves them behind', async () => {
  const { port } = await cloud.network();
  const [parent, child] = [await port(), await port()];
  const sub_ports = [{ port_id: child.id, segmentation_type: 'vlan', segmentation_id: 7 }];
  const trunk = await cloud.create('trunk', { port_id: parent.id, sub_ports });

  expect((await cloud.read(parent)).trunk_details).toMatchObject({ trunk_id: trunk.id, sub_ports });
  expect(await cloud.delete(parent)).toBe('409 PortInUseAsTrunkParent');
  expect(await cloud.delete(child)).toBe('409 PortInUseAsSubPort');
  await cloud.call('PUT', trunk, '', { trunk: { admin_state_up: false } });
  expect(await cloud.delete(trunk)).toBe('409 TrunkDisabled');
  await cloud.call('PUT', trunk, '', { trunk: { admin_state_up: true } });
  expect(await cloud.delete(trunk)).toBe('204');
  expect(await cloud.delete(trunk)).toBe('404 TrunkNotFound');
  expect([await cloud.delete(parent), await cloud.delete(child)]).toEqual(['204', '204']);
});

test.concurrent('filters match whole values, ignore case, and repeat as OR', async () => {
  const { network, subnet, port } = await cloud.network();
  const at = (last: number) => [{ subnet_id: subnet.id, ip_address: `10.6.0.${last}` }];
  const web = await port({ name: 'web', description: 'Made by us', fixed_ips: at(11) });
  const web1 = await port({ name: 'web-1', fixed_ips: at(12) });
  const db = await port({ name: 'db', device_id: 'box', device_owner: 'rack', fixed_ips: at(111) });
  await neutron('PUT', `${web.path}/tags`, { tags: ['a', 'b'] });
  await neutron('PUT', `${web1.path}/tags/a`);

  for (const [query, wanted] of Object.entries({
    'name=WEB': [web],
    'name=web&name=db': [web, db],
    'description=Made by us': [web],
    'device_id=': [web, web1],
    'device_owner=rack': [db],
    [`id=${web.id}&id=${db.id}`]: [web, db],
    [`fixed_ips=subnet_id=${subnet.id}`]: [web, web1, db],
    'fixed_ips=ip_address=10.6.0.11': [web],
    'fixed_ips=ip_address=10.6.0.11&fixed_ips=ip_address=10.6.0.12': [web, web1],
    [`project_id=${cloud.neighbour.projectId}`]: [],
    'tags=a,b': [web],
    'tags-any=A,b': [web, web1],
    'not-tags=a': [db],
    'tags=': [],
  })) {
    const found = await listPorts(`network_id=${network.id}&${query}`);
    expect({ query, found }).toEqual({ query, found: idsOf(wanted) });
  }
  expect(await neutron('GET', `/ports?subnet_id=${subnet.id}`)).toBe('400 HTTPBadRequest');
  expect(await cloud.demo.get('network', `/ports?id=${db.id}&fields=id&fields=name`)).toEqual({
    ports: [{ id: db.id, name: 'db' }],
  });
});

test.concurrent('pages keep their filters, and a deleted marker is 404', async () => {
  const { network, port } = await cloud.network();
  const paged = () => port({ name: 'paged' });
  const ports = [await paged(), await paged(), await paged()];
  const path = `/ports?network_id=${network.id}&name=paged`;
  const rels = (page: any) => page.ports_links.map(({ rel }) => rel).sort();

  expect(await cloud.demo.get('network', path)).not.toHaveProperty('ports_links');
  expect(rels(await cloud.demo.get('network', `${path}&limit=3`))).toEqual(['next', 'previous']);
  const first = await cloud.demo.get('network', `${path}&limit=2`);
  const next = first.ports_links.find(({ rel }) => rel === 'next').href;
  const second = await cloud.demo.get('network', next);
  expect([rels(first), rels(second)]).toEqual([['next', 'previous'], ['previous']]);
  expect(idsOf([...first.ports, ...second.ports])).toEqual(idsOf(ports));

  await neutron('DELETE', `/ports/${first.ports[1].id}`);
  expect(await neutron('GET', next)).toBe('404 PortNotFound');
});

test.concurrent('another member sees nothing, and an admin sees every project', async () => {
  const { network } = await cloud.network();
  const path = `/networks?name=${network.name}`;

  expect(await cloud.neighbour.list('network', path, 'networks')).toEqual([]);
  expect(outcome(await cloud.neighbour.request('network', 'DELETE', network.path))).toBe(
    '404 NetworkNotFound',
  );
  expect(idsOf(await cloud.admin.list('network', path, 'networks'))).toEqual([network.id]);
  expect(
    await cloud.admin.list('network', `${path}&project_id=${cloud.admin.projectId}`, 'networks'),
  ).toEqual([]);
});

test.concurrent('the extensions that a teardown relies on are listed', async () => {
  const { extensions } = await cloud.demo.get('network', '/extensions');
  const aliases = extensions.map(({ alias }) => alias);
  expect(aliases).toEqual(
    expect.arrayContaining(['trunk', 'revision-if-match', 'filter-validation', 'fip-port-details']),
  );
  // OVN does not list it, and yet serves its calls.
  expect(aliases.includes('extraroute-atomic')).toBe(byRelease({ zed: true, '2025.1': false }));
});
