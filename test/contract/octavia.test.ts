import { ContractCloud, idsOf, unique } from './contract-cloud.js';

const cloud = new ContractCloud();
const octavia = (method: string, path: string) => cloud.demo.request('load-balancer', method, path);
const portsIn = (subnetId: string) => cloud.ports(`fixed_ips=subnet_id=${subnetId}`);

test.concurrent(
  'a load balancer goes only when settled and by cascade, with its two ports',
  async () => {
    const { subnet, interfacePort, floatingIp } = await cloud.routedNetwork();
    const default_pool = {
      name: 'pool',
      protocol: 'TCP',
      lb_algorithm: 'ROUND_ROBIN',
      members: [{ address: '10.6.0.50', protocol_port: 30080 }],
    };
    const listeners = [{ protocol: 'TCP', protocol_port: 80, default_pool }];
    const lb = await cloud.create('loadbalancer', {
      name: unique('lb'),
      vip_subnet_id: subnet.id,
      listeners,
    });
    const refusal = async (path: string) => {
      const { status, body } = await octavia('DELETE', path);
      return `${status} ${body.faultstring}`;
    };
    const cascade = `${lb.path}?cascade=true`;

    expect(await refusal(cascade)).toBe(
      `409 Invalid state PENDING_CREATE of loadbalancer resource ${lb.id}`,
    );
    expect(await refusal(`/listeners/${lb.listeners[0].id}`)).toBe(
      `409 Load Balancer ${lb.id} is immutable and cannot be updated.`,
    );
    const active = await cloud.reaches(lb, 'ACTIVE');
    const address = await floatingIp(active.vip_port_id);

    const ports = (await portsIn(subnet.id)).filter(({ id }) => id !== interfacePort);
    expect(ports.sort((a, b) => a.name.localeCompare(b.name))).toMatchObject([
      {
        id: active.vip_port_id,
        name: `octavia-lb-${lb.id}`,
        device_owner: 'Octavia',
        device_id: `lb-${lb.id}`,
        project_id: cloud.demo.projectId,
      },
      {
        name: expect.stringMatching(/^octavia-lb-vrrp-/),
        device_owner: 'compute:nova',
        project_id: expect.not.stringMatching(cloud.demo.projectId),
      },
    ]);
    expect(
      await cloud.demo.list('network', `/security-groups?name=lb-${lb.id}`, 'security_groups'),
    ).toEqual([]);
    const pools = await cloud.demo.list(
      'load-balancer',
      `/pools?loadbalancer_id=${lb.id}`,
      'pools',
    );
    expect(pools).toMatchObject([
      { id: active.pools[0].id, loadbalancers: [{ id: lb.id }], listeners: active.listeners },
    ]);
    expect(
      await cloud.demo.list('load-balancer', `/pools/${pools[0].id}/members`, 'members'),
    ).toMatchObject(default_pool.members);
    expect((await cloud.neighbour.request('load-balancer', 'DELETE', cascade)).status).toBe(403);
    expect(await refusal(lb.path)).toBe(
      `400 Validation failure: Cannot delete Load Balancer ${lb.id} - it has children`,
    );

    expect((await octavia('DELETE', cascade)).status).toBe(204);
    expect(await refusal(cascade)).toBe(
      `409 Invalid state PENDING_DELETE of loadbalancer resource ${lb.id}`,
    );
    await cloud.vanishes(lb);
    expect((await octavia('DELETE', cascade)).status).toBe(404);
    expect((await octavia('GET', `/pools/${pools[0].id}/members`)).status).toBe(404);
    expect(idsOf(await portsIn(subnet.id))).toEqual([interfacePort]);
    expect(await cloud.read(address)).toMatchObject({ port_id: null });
  },
);

test.concurrent(
  'next links drop the filters, and a VIP port that was passed in stays',
  async () => {
    const { subnet, port } = await cloud.network();
    const vip = await port();
    const tag = unique('tag');
    const lb = await cloud.create('loadbalancer', {
      name: unique('lb'),
      vip_port_id: vip.id,
      tags: [tag, 'b'],
    });
    const list = async (query: string, api = cloud.demo) =>
      idsOf(await api.list('load-balancer', `/loadbalancers?${query}`, 'loadbalancers'));

    const { body } = await octavia('GET', `/loadbalancers?name=${lb.name}&limit=1`);
    expect(body.loadbalancers_links).toEqual([
      { rel: 'next', href: expect.not.stringContaining(lb.name) },
    ]);
    expect(
      (await octavia('GET', `/loadbalancers?name=${lb.name}`)).body.loadbalancers_links,
    ).toEqual([]);
    expect(await list(`tags=${tag},b`)).toEqual([lb.id]);
    expect(await list(`vip_subnet_id=${subnet.id}`)).toEqual([lb.id]);
    expect(await list(`name=${lb.name}`, cloud.admin)).toEqual([lb.id]);
    expect(await list(`name=${lb.name}`, cloud.neighbour)).toEqual([]);

    await cloud.reaches(lb, 'ACTIVE');
    expect(await cloud.delete(lb)).toBe('204');
    await cloud.vanishes(lb);
    expect(idsOf(await portsIn(subnet.id))).toEqual([vip.id]);
  },
);

test.concurrent.each([
  ['colour=red', 400],
  ['name=a&name=b', 500],
  ['project_id=', 403],
  ['marker=8d3f6f0e-0000-4000-8000-000000000000', 400],
])('listing with %s is %i', async (query, status) => {
  expect((await octavia('GET', `/loadbalancers?${query}`)).status).toBe(status);
});
