// Field cases 51, 52, 54 to 56, 58 and 63 to 65: what a person has changed, and what a delete takes along.
import { randomUUID } from 'node:crypto';
import { expectGone } from '../support/assertions.js';
import { expectReported, KEPT } from '../support/reported.js';
import { unique, useScene, type Stage } from '../support/scene.js';
import { useWorkloadCluster } from '../support/workload-cluster.js';
import { addServiceLoadBalancer, type Resource, type TestCluster } from '../support/world/index.js';

const scenario = useScene();
const workloadOf = useWorkloadCluster();

const allBut = ({ owned }: TestCluster, spared: Resource) => owned.filter((it) => it !== spared);

/** As `openstack server volume set --preserve-on-termination` does. */
async function preserve({ project, controlPlane }: TestCluster, volume: Resource) {
  const { status } = await project.api.request(
    'compute',
    'PUT',
    `${controlPlane.server.path}/os-volume_attachments/${volume.id}`,
    { volumeAttachment: { volumeId: volume.id, delete_on_termination: false } },
    { 'X-OpenStack-Nova-API-Version': '2.85' },
  );
  expect(status).toBe(202);
}

scenario('51: a data disk that is set to be preserved stays', async (stage) => {
  const cluster = await stage.cluster('preserved', { controlPlane: { volumes: true } });
  const [, data] = cluster.controlPlane.volumes;
  await preserve(cluster, data);

  await cluster.delete();

  const record = await stage.product.ended(cluster, 'clean');
  await expectGone(allBut(cluster, data));
  expect(await data.read()).toMatchObject({ status: 'available' });
  expectReported(record, KEPT, data);
});

scenario("52: a disk with the janitor's keep outlives its server", async (stage) => {
  const { product } = stage;
  const cluster = await stage.cluster('marked', { controlPlane: { volumes: true } });
  const [, data] = cluster.controlPlane.volumes;
  await data.update({ metadata: { 'janitor.capi.azimuth-cloud.com/keep': 'true' } });

  await cluster.delete();

  const record = await product.ended(cluster, 'clean');
  await expectGone(allBut(cluster, data));
  expect(await data.read()).toMatchObject({ status: 'available' });
  expectReported(record, KEPT, data);
});

const RELEASING = { annotations: { 'capo-teardown.io/service-floating-ips': 'delete' } };

type PartNames = { listener: string; pool: string; tags?: string[]; port?: number };

/** Adds a listener with a pool of one member, and returns the IDs of the first two. */
async function addListener(
  { project }: Stage,
  balancer: Resource,
  names: PartNames,
  member: object,
) {
  async function post(path: string, key: string, fields: object): Promise<string> {
    const reply = await project.api.post('load-balancer', path, { [key]: fields });
    await balancer.reaches('ACTIVE');
    return reply[key].id;
  }
  const common = { protocol: 'TCP', loadbalancer_id: balancer.id };
  const listener = await post('/listeners', 'listener', {
    ...common,
    name: names.listener,
    tags: names.tags,
    protocol_port: names.port ?? 5432,
  });
  const pool = await post('/pools', 'pool', {
    ...common,
    name: names.pool,
    listener_id: listener,
    lb_algorithm: 'ROUND_ROBIN',
  });
  await post(`/pools/${pool}/members`, 'member', { protocol_port: 5432, ...member });
  return [listener, pool];
}

/** A person's load balancer on a network of its own, with one of the cluster's nodes as a member. */
async function addBalancerFor(stage: Stage, cluster: TestCluster, names: PartNames) {
  const on = await stage.project.network(unique('office'), { cidr: '10.9.0.0/24', isolated: true });
  const { tags } = names;
  const balancer = await stage.project.loadBalancer({ name: 'by-hand', description: '', on, tags });
  const { name, port } = cluster.controlPlane;
  const member = { name, address: port.address, subnet_id: cluster.subnet.id };
  await addListener(stage, balancer, names, member);
  return balancer;
}

scenario(
  "55: a Service's load balancer with a person's listener stays, with its address",
  async (stage) => {
    const { product, project } = stage;
    const borrowedNetwork = await project.network(unique('shared'));
    const cluster = await stage.cluster('extended', { borrowedNetwork, ...RELEASING });
    const changed = await addServiceLoadBalancer(cluster);
    const untouched = await addServiceLoadBalancer(cluster, { service: 'api' });
    const names = { listener: 'postgres', pool: 'postgres' };
    const [listener] = await addListener(stage, changed.loadBalancer, names, {
      address: '192.0.2.10',
    });
    await stage.mustSurvive(changed.all);

    await cluster.delete();

    const record = await product.ended(cluster, 'leftovers');
    await expectGone(cluster, untouched.all);
    expect((await changed.loadBalancer.read()).listeners).toContainEqual({ id: listener });
    expectReported(record, ['unproven'], ...changed.all);
  },
);

scenario("56: our listener and pool on a person's load balancer go", async (stage) => {
  const borrowedNetwork = await stage.project.network(unique('shared'), { isolated: true });
  const cluster = await stage.cluster('joiner', { borrowedNetwork, isolated: true });
  const tags = ['kube_service_kubernetes_default_web'];
  const names = { listener: `listener_0_${tags[0]}`, pool: `pool_0_${tags[0]}`, tags };
  const balancer = await addBalancerFor(stage, cluster, names);
  const theirs = { listener: 'mail', pool: 'mail', port: 25 };
  const [listener, pool] = await addListener(stage, balancer, theirs, { address: '192.0.2.10' });

  await cluster.delete();

  expectReported(await stage.product.ended(cluster, 'clean'), KEPT, balancer);
  await expectGone(cluster);
  expect(await balancer.read()).toMatchObject({
    listeners: [{ id: listener }],
    pools: [{ id: pool }],
  });
});

scenario.simulated(
  '56: they also go if the load balancer has lost its tag, and only the Service names it',
  {},
  async (stage) => {
    const cluster = await stage.cluster('untagged');
    const tags = ['kube_service_kubernetes_default_by-hand'];
    const names = { listener: `listener_0_${tags[0]}`, pool: `pool_0_${tags[0]}`, tags };
    const balancer = await addBalancerFor(stage, cluster, names);
    await balancer.update({ tags: [] });
    await (await workloadOf(stage, cluster)).service({ loadBalancer: balancer });

    await cluster.delete();

    expectReported(await stage.product.ended(cluster, 'clean'), KEPT, balancer);
    await expectGone(cluster);
    expect(await balancer.read()).toMatchObject({ listeners: [], pools: [] });
  },
);

scenario('56: a listener that an operator leaves keeps its pool', async (stage) => {
  const { product } = stage;
  const borrowedNetwork = await stage.project.network(unique('shared'), { isolated: true });
  const annotations = { 'capo-teardown.io/undo-window': '1h' };
  const cluster = await stage.cluster('leaver', { borrowedNetwork, isolated: true, annotations });
  const tags = ['kube_service_kubernetes_default_web'];
  const names = { listener: `listener_0_${tags[0]}`, pool: `pool_0_${tags[0]}`, tags };
  const balancer = await addBalancerFor(stage, cluster, names);
  const [listener] = (await balancer.read()).listeners;
  await stage.mustSurvive(balancer);
  await cluster.delete();
  await product.recordWhere(cluster, 'listed', (it) =>
    it.resources.some(({ id }) => id === listener.id),
  );

  await product.resolve(cluster, '--leave', listener.id, '--approve');

  await product.ended(cluster, 'leftovers');
  await expectGone(cluster.controlPlane.server);
});

scenario(
  '63: the blocker names the load balancer whose amphora is on our network',
  async (stage) => {
    const { product, project, simulator } = stage;
    const cluster = await stage.cluster('amphora', { isolated: true });
    const balancer = await addBalancerFor(stage, cluster, { listener: 'web', pool: 'web' });
    await stage.mustSurvive(balancer);
    // Only a real Octavia plugs its amphora into the networks of the members.
    if (simulator) {
      const port = await project.create('port', {
        network_id: cluster.network.id,
        security_groups: [],
        device_id: randomUUID(),
        device_owner: 'compute:nova',
      });
      simulator.force('port', port.id, { project_id: 'octavia', tenant_id: 'octavia' });
    }

    await cluster.delete();

    const { record } = await product.blocked(cluster, 'network', 'in-use', 'by-hand');
    expect(record.blockers.map(({ id }) => id)).toEqual([balancer.id]);
    await product.resolve(cluster, '--leave', balancer.id);
    await product.ended(cluster, 'leftovers');
    await expectGone(cluster.controlPlane.server);
    expect(await cluster.subnet.read()).toBeDefined();
  },
);

scenario(
  '64: an API load balancer on another network goes, though no status has its ID',
  async (stage) => {
    const { product, project } = stage;
    const cluster = await stage.cluster('moved', { isolated: true });
    const on = await project.network(unique('frontend'), { cidr: '10.9.0.0/24', isolated: true });
    const name = `k8s-clusterapi-cluster-${cluster.namespace}-${cluster.name}-kubeapi`;
    const balancer = await project.loadBalancer({ name, description: '', on });
    const { name: machine, port } = cluster.controlPlane;
    await addListener(
      stage,
      balancer,
      { listener: `${name}-6443`, pool: `${name}-6443` },
      { name: `${name}-6443-${machine}`, address: port.address, subnet_id: cluster.subnet.id },
    );
    await stage.mustSurvive(on.subnet);

    await cluster.delete();

    await product.ended(cluster, 'clean');
    await expectGone(cluster, balancer);
  },
);

/** Returns the repair. A real Octavia fails because it cannot delete a VIP port that has a trunk. */
async function failDeletesOf(balancer: Resource, { project, simulator }: Stage) {
  if (!simulator) {
    const trunk = await project.create('trunk', { port_id: balancer.body.vip_port_id });
    return () => trunk.remove();
  }
  return simulator.intercept(
    () => {
      simulator.force('loadBalancer', balancer.id, { provisioning_status: 'ERROR' });
      return { status: 204 };
    },
    { when: ({ method, path }) => method === 'DELETE' && path.includes(balancer.id) },
  );
}

scenario.withAllServices(
  '65: the blocker says that a load balancer falls back to ERROR',
  async (stage) => {
    const { product } = stage;
    const cluster = await stage.cluster('failing', { isolated: true });
    // The OVN provider would retry for eleven minutes before it fails.
    const { loadBalancer } = await addServiceLoadBalancer(cluster);
    const repair = await failDeletesOf(loadBalancer, stage);

    await cluster.delete();

    await product.blocked(cluster, loadBalancer.id, 'falls back to ERROR');
    await repair();
    await product.ended(cluster, 'clean');
    await expectGone(cluster, loadBalancer);
  },
);

scenario(
  '54: the addresses of an unheard cluster stay, and one printed command releases them',
  async (stage) => {
    const { product } = stage;
    const cluster = await stage.cluster('unheard');
    const web = await addServiceLoadBalancer(cluster);
    const api = await addServiceLoadBalancer(cluster, { service: 'api' });
    const addresses = [web.floatingIp!, api.floatingIp!];

    await cluster.delete();

    expectReported(await product.ended(cluster, 'leftovers'), ['unproven'], ...addresses);
    await expectGone(cluster, web.loadBalancer, api.loadBalancer);
    for (const address of addresses) expect(await address.read()).toMatchObject({ port_id: null });

    const { stderr } = await product.run('status', cluster.path);
    const [, command] = /release all with `capo-teardown ([^`]+)`/.exec(stderr)!;
    expect(await product.run(...command.split(' '))).toMatchObject({ code: 0 });
    await product.ended(cluster, 'clean');
    await expectGone(addresses);
  },
);

scenario.withAllServices(
  "58: a Service's address stays for its DNS record, and CAPO's goes",
  async (stage) => {
    const { product, project } = stage;
    const cluster = await stage.cluster('named', RELEASING);
    const named = await addServiceLoadBalancer(cluster, { provider: 'ovn' });
    const nameless = await addServiceLoadBalancer(cluster, { provider: 'ovn', service: 'api' });
    const zone = await project.create('zone', {
      name: `${unique('zone')}.example.com.`,
      email: 'dns@example.com',
    });
    // Designate can lose track of a record that is added to a pending zone.
    await zone.reaches('ACTIVE');
    const add = async (name: string, { address }: Resource) =>
      (
        await project.create('recordset', {
          zone,
          name: `${name}.${zone.name}`,
          type: 'A',
          records: [address],
        })
      ).reaches('ACTIVE');
    const records = [await add('www', named.floatingIp!), await add('api', cluster.apiFloatingIp!)];
    await stage.mustSurvive(records);

    await cluster.delete();

    const record = await product.ended(cluster, 'clean');
    await expectGone(cluster, named.loadBalancer, nameless.all);
    expect(await named.floatingIp!.read()).toMatchObject({ port_id: null });
    expectReported(record, KEPT, named.floatingIp!, ...records);
  },
);
