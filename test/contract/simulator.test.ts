// The simulator's options, faults and logs. No real cloud has these, so it always runs here.
import { connect } from '../support/cloud-api.js';
import { eventually } from '../support/eventually.js';
import {
  startSimulator,
  type Simulator,
  type SimulatorOptions,
} from '../support/simulator/index.js';

const started: Simulator[] = [];
afterEach(() => Promise.all(started.splice(0).map((simulator) => simulator.close())));

async function start(options?: SimulatorOptions) {
  const simulator = await startSimulator(options);
  started.push(simulator);
  const api = await connect(simulator.clouds.demo);
  const { network } = await api.post('network', '/networks', { network: { name: 'nodes' } });
  const { subnet } = await api.post('network', '/subnets', {
    subnet: { network_id: network.id, cidr: '10.0.0.0/24', ip_version: 4 },
  });
  const { port } = await api.post('network', '/ports', { port: { network_id: network.id } });
  const asProduct = (method: string, path: string) =>
    api.request('network', method, path, undefined, { 'User-Agent': 'capo-teardown/0' });
  const deletePort = () => asProduct('DELETE', `/ports/${port.id}`);
  return { simulator, faults: simulator.faults, api, network, subnet, port, asProduct, deletePort };
}

test('a hook runs before and after the effect, and the logs put both in order', async () => {
  const { simulator, api, port, deletePort } = await start();
  const present: boolean[] = [];
  simulator.intercept(
    async (_, proceed) => {
      present.push(Boolean(simulator.find('port', port.id)));
      await proceed();
      present.push(Boolean(simulator.find('port', port.id)));
    },
    { kind: 'port', times: 1 },
  );
  await deletePort();
  await deletePort();

  const [first, second] = simulator.calls.filter(({ caller }) => caller === 'product');
  const target = { kind: 'port', id: port.id, action: 'delete', projectId: api.projectId };
  expect(present).toEqual([true, false]);
  expect(first).toMatchObject({ target, status: 204, tookEffect: true, faulted: false });
  expect(second).toMatchObject({ status: 404, tookEffect: false });
  expect(simulator.vanished).toMatchObject([
    { id: port.id, cause: first, seq: first!.handledSeq! + 1 },
  ]);
});

test("a fault spares the tests' own calls, and ends when it is removed", async () => {
  const { simulator, faults, api, port, deletePort } = await start();
  const remove = simulator.intercept(faults.status(429, { retryAfter: 2 }));
  expect(await deletePort()).toMatchObject({ status: 429, headers: { 'retry-after': '2' } });
  await api.get('network', `/ports/${port.id}`);
  remove();
  expect((await deletePort()).status).toBe(204);
});

test.each([
  ['reset', false],
  ['lostReply', true],
  ['cutOff', true],
] as const)('%s breaks the connection; the delete took effect: %s', async (fault, tookEffect) => {
  const { simulator, faults, port, deletePort, asProduct } = await start();
  simulator.intercept(faults[fault]());
  await expect(deletePort()).rejects.toThrow();
  expect(simulator.calls.at(-1)).toMatchObject({ tookEffect, faulted: true });
  expect(simulator.find('port', port.id) === undefined).toBe(tookEffect);
  await expect(asProduct('GET', '/networks')).rejects.toThrow();
});

test('a hung call ends only when the simulator closes', async () => {
  const { simulator, faults, deletePort } = await start();
  simulator.intercept(faults.hang());
  const ended = deletePort().catch(() => 'dropped');
  await eventually('the call to hang', () => simulator.calls.at(-1)!.faulted);
  await simulator.close();
  expect(await ended).toBe('dropped');
});

test('an expired token is refused once, and a new login works', async () => {
  const { simulator, faults, deletePort } = await start();
  simulator.intercept(faults.tokenExpiry(), { times: 1 });
  await deletePort();
  expect(simulator.calls.slice(-3).map(({ status }) => status)).toEqual([401, 201, 204]);
});

test('listings can be HTML, missing, oversized, stale, endless or lead abroad', async () => {
  const { simulator, faults, port, asProduct, deletePort } = await start();
  const listUnder = (fault, path = '/ports') => {
    simulator.intercept(fault, { times: 1 });
    return asProduct('GET', path);
  };
  const nextOf = ({ body }) => body.ports_links[0].href;
  const [stale, endless] = [faults.staleList(), faults.endlessLinks()];

  expect(await listUnder(faults.html())).toMatchObject({
    status: 200,
    body: expect.stringMatching(/^<html>/),
  });
  expect((await listUnder(faults.notFound())).status).toBe(404);
  expect((await listUnder(faults.oversized(200_000))).body.ports).toHaveLength(1);
  const second = nextOf(await listUnder(endless));
  expect(nextOf(await listUnder(endless, second))).not.toBe(second);
  await asProduct('GET', nextOf(await listUnder(faults.foreignLink())));
  expect(simulator.foreignCalls).toMatchObject([
    { headers: { 'x-auth-token': expect.any(String) } },
  ]);
  await listUnder(stale);
  await deletePort();
  expect((await listUnder(stale)).body.ports).toMatchObject([{ id: port.id }]);
});

test('filters can be ignored, pages kept short and trunks taken away', async () => {
  const { api, asProduct } = await start({ ignoreFilters: true, maxPageSize: 1, trunks: false });
  expect((await asProduct('GET', '/networks?name=nodes')).body.networks).toMatchObject([
    { name: 'public' },
  ]);
  expect(await api.list('network', '/networks', 'networks')).toHaveLength(2);
  expect((await asProduct('GET', '/trunks')).status).toBe(404);
});

test('a soft-deleted server leaves the list and keeps its port', async () => {
  const { simulator, api, port } = await start({ softDelete: true });
  const [image] = await api.list('image', '/images', 'images');
  const fields = {
    name: 'node',
    flavorRef: 'm1.tiny',
    imageRef: image.id,
    networks: [{ port: port.id }],
  };
  const { server } = await api.post('compute', '/servers', { server: fields });
  await api.delete('compute', `/servers/${server.id}`);
  await eventually(
    'the soft delete',
    () => simulator.find('server', server.id)!.status === 'SOFT_DELETED',
  );
  expect(await api.list('compute', '/servers', 'servers')).toEqual([]);
  expect(simulator.find('port', port.id)!.device_id).toBe(server.id);
});

test('a load balancer can be stuck, and its ports can outlive it', async () => {
  const { simulator, api, subnet } = await start({ loadBalancerPortsLinger: true });
  const { id } = (
    await api.post('load-balancer', '/loadbalancers', {
      loadbalancer: { vip_subnet_id: subnet.id },
    })
  ).loadbalancer;
  const deleteIn = async (provisioning_status: string) => {
    simulator.force('loadBalancer', id, { provisioning_status });
    return (await api.request('load-balancer', 'DELETE', `/loadbalancers/${id}`)).status;
  };
  expect([await deleteIn('PENDING_UPDATE'), await deleteIn('ERROR')]).toEqual([409, 204]);
  await eventually('the load balancer to go', () => !simulator.find('loadBalancer', id));
  expect(simulator.all('port')).toHaveLength(3);
  simulator.releaseLoadBalancerPorts();
  expect(simulator.all('port')).toHaveLength(1);
});

test('a stack fails to delete while a port uses its group', async () => {
  const { simulator, api, port } = await start();
  const template = {
    heat_template_version: '2018-08-31',
    resources: { group: { type: 'OS::Neutron::SecurityGroup' } },
  };
  const { stack } = await api.post('orchestration', '/stacks', { stack_name: 'groups', template });
  const reaches = (status: string) =>
    eventually(status, () => simulator.find('stack', stack.id)!.stack_status === status);
  await reaches('CREATE_COMPLETE');
  await api.put('network', `/ports/${port.id}`, {
    port: { security_groups: [simulator.all('securityGroup').at(-1)!.id] },
  });
  await api.delete('orchestration', '/stacks/groups');
  await reaches('DELETE_FAILED');
  expect(simulator.find('stack', stack.id)!.stack_status_reason).toContain('in use');
  await api.delete('network', `/ports/${port.id}`);
  await api.delete('orchestration', '/stacks/groups');
  await eventually('the stack to go', () => !simulator.find('stack', stack.id));
});

test.each(['bare', 'version', 'project'] as const)(
  'an odd catalog with %s URLs works over TLS',
  async (urls) => {
    const { simulator, api } = await start({
      tls: true,
      pathPrefix: '/openstack',
      secondRegion: true,
      manila: true,
      without: ['load-balancer'],
      catalog: { urls, trailingSlash: true, emptyEntries: true, volumeTypes: ['block-storage'] },
    });
    const elsewhere = await connect({ ...simulator.clouds.demo, region_name: 'RegionTwo' });
    const { volume } = await api.post('volume', '/volumes', { volume: { size: 1 } });
    const { share } = await api.post('share', '/shares', {
      share: { size: 1, share_proto: 'NFS' },
    });

    expect(api.has('load-balancer')).toBe(false);
    expect(await api.list('volume', '/volumes/detail', 'volumes')).toMatchObject([
      { id: volume.id },
    ]);
    expect(await api.list('share', '/shares/detail', 'shares')).toMatchObject([{ id: share.id }]);
    expect(await elsewhere.list('volume', '/volumes', 'volumes')).toEqual([]);
    await expect(connect({ ...simulator.clouds.demo, cacert: undefined })).rejects.toThrow(
      /certificate/,
    );
  },
);
