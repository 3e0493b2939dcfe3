// What Octavia's two providers and the cloud controller leave behind.
import { randomUUID } from 'node:crypto';
import { expectGone } from '../support/assertions.js';
import { documentFrom } from '../support/operator.js';
import { entryFor } from '../support/product.js';
import { unique, useScene } from '../support/scene.js';
import {
  addServiceLoadBalancer,
  Project,
  type Network,
  type TestCluster,
} from '../support/world/index.js';

const scenario = useScene({ settings: { serviceFloatingIps: 'delete' } });

const addPort = (project: Project, { network }: Network, fields: object) =>
  project.create('port', { network_id: network.id, security_groups: [], ...fields });

const monitorPort = ({ subnet }: Network) => ({
  name: `ovn-lb-hm-${subnet.id}`,
  device_id: `ovn-lb-hm-${subnet.id}`,
  device_owner: 'ovn-lb-hm:distributed',
});

scenario.withAllServices(
  '43: an OVN load balancer goes, and a forgotten monitor port too',
  async (stage) => {
    const { product, project } = stage;
    const cluster = await stage.cluster('ovn');
    const service = await addServiceLoadBalancer(cluster, { provider: 'ovn' });
    const monitor = await addPort(project, cluster, monitorPort(cluster));

    expect((await documentFrom(0, product, 'plan', cluster.path)).blockers).toEqual([]);
    await cluster.delete();

    await product.ended(cluster, 'clean');
    await expectGone(cluster, service.all, monitor);
  },
);

scenario.withAllServices("the monitor port of the user's own network stays", async (stage) => {
  const borrowedNetwork = await stage.project.network('site', { isolated: true });
  const cluster = await stage.cluster('guest', { borrowedNetwork, isolated: true });
  await stage.mustSurvive(
    await addPort(stage.project, borrowedNetwork, monitorPort(borrowedNetwork)),
  );

  await cluster.delete();

  await stage.product.ended(cluster, 'clean');
  await expectGone(cluster);
});

scenario.withAllServices(
  "somebody's OVN load balancer keeps its VIP port and its health checks",
  async (stage) => {
    const { product, project } = stage;
    const cluster = await stage.cluster('host', { isolated: true });
    const theirs = await project.loadBalancer({
      name: 'theirs',
      description: '',
      on: cluster,
      provider: 'ovn',
    });
    const monitor = await addPort(project, cluster, monitorPort(cluster));
    await stage.mustSurvive(theirs, monitor, cluster.subnet);

    await cluster.delete();

    const { record } = await product.blocked(cluster, 'network', 'in-use', theirs.id);
    expect(record.blockers.map(({ remedy }) => remedy).join()).not.toContain('--delete');
  },
);

const FORGOTTEN = {
  amphora: (id: string) => ({
    name: `octavia-lb-${id}`,
    device_id: `lb-${id}`,
    device_owner: 'Octavia',
  }),
  OVN: (id: string) => ({ name: `ovn-lb-vip-${id}` }),
  'newer OVN': (id: string) => ({
    name: `ovn-lb-vip-additional-1-${id}`,
    device_id: `lb-${id}`,
    device_owner: 'ovn-lb:vip',
  }),
};

for (const [provider, fields] of Object.entries(FORGOTTEN)) {
  scenario.simulated(
    `42: a VIP port that the ${provider} provider forgot is named, and goes once approved`,
    {},
    async (stage) => {
      const { product } = stage;
      const cluster = await stage.cluster('forgetful', { isolated: true });
      const port = await addPort(stage.project, cluster, fields(randomUUID()));

      await cluster.delete();

      expect((await product.blocked(cluster, 'unproven', port.id)).blocker.kind).toBe('port');
      await product.resolve(cluster, '--delete', port.id);
      await product.ended(cluster, 'clean');
      await expectGone(cluster, port);
    },
  );
}

scenario.simulated(
  "the members of other people's load balancers are not read",
  {},
  async (stage) => {
    const { project, product, simulator } = stage;
    const cluster = await stage.cluster('beside', { isolated: true });
    const on = await project.network(unique('office'), { isolated: true });
    const members = [await project.port('web-0', on)];
    const balancer = await project.loadBalancer({ name: 'by-hand', description: '', on, members });
    await stage.mustSurvive(balancer);

    await cluster.delete();

    await product.ended(cluster, 'clean');
    await expectGone(cluster);
    const paths = simulator.calls.map(({ path }) => path);
    expect(paths).toContainEqual(expect.stringContaining('/loadbalancers'));
    expect(paths).not.toContainEqual(expect.stringContaining('/members'));
  },
);

scenario.simulated("an amphora's member port is left to Octavia", {}, async (stage) => {
  const { product, project } = stage;
  const cluster = await stage.cluster('members', { isolated: true });
  const name = `octavia-lb-member-${randomUUID()}`;
  const port = await addPort(project, cluster, {
    name,
    device_id: randomUUID(),
    device_owner: 'compute:nova',
  });

  expect((await documentFrom(0, product, 'plan', cluster.path)).blockers).toEqual([]);
  await cluster.delete();

  expect((await product.blocked(cluster, 'stuck', port.id)).blocker.kind).toBe('port');
  await port.remove();
  await product.ended(cluster, 'clean');
  await expectGone(cluster);
});

/** As the cloud controller does when its --cluster-name changes. `first` is the Service that it meets first. */
async function addRenamed(cluster: TestCluster, first: string) {
  const nameFor = (name: string, service: string) => `kube_service_${name}_default_${service}`;
  const sharedWith = nameFor('kubernetes', 'api');
  const made = await addServiceLoadBalancer(cluster, {
    cloudClusterName: 'kubernetes',
    sharedWith,
  });
  const tags = ['web', 'api'].map((service) => nameFor(cluster.name, service));
  await made.loadBalancer.update({ name: nameFor(cluster.name, first), tags });
  await made.loadBalancer.reaches('ACTIVE');
  return made;
}

for (const first of ['web', 'api']) {
  scenario.simulated(
    `41: a shared load balancer that was renamed for ${first} goes`,
    {},
    async (stage) => {
      const cluster = await stage.cluster('renamed');
      const renamed = await addRenamed(cluster, first);
      await stage.mustSurvive((await addRenamed(stage.neighbour, first)).all);

      await cluster.delete();

      const record = await stage.product.ended(cluster, 'clean');
      await expectGone(cluster, renamed.all);
      expect(entryFor(record, renamed.loadBalancer)).toMatchObject({ verdict: 'owned' });
    },
  );
}
