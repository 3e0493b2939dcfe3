// Field cases 28, 35 and 36: addresses that the cluster took over, or that others have taken on.
import { allBut, expectGone } from '../support/assertions.js';
import { documentFrom } from '../support/operator.js';
import { aged, ownProject } from '../support/past.js';
import { entryFor } from '../support/product.js';
import { expectReported, KEPT } from '../support/reported.js';
import { unique, useScene, type Stage } from '../support/scene.js';
import { STACK_TAG } from '../support/world/cluster-cloud.js';
import {
  addIngressLoadBalancer,
  addServiceLoadBalancer,
  heatOperator,
  heatStackFor,
  holdControlPlane,
  holdMachine,
  Resource,
  resourcesOf,
  type TestCluster,
} from '../support/world/index.js';

const scenario = useScene({ settings: { serviceFloatingIps: 'delete' } });

scenario.asAdmin(
  "28: an address that our Service took over from an earlier cluster's stays",
  async (stage) => {
    const { project } = await ownProject(stage);
    const cloudClusterName = 'kubernetes';
    const description =
      'Floating IP for Kubernetes external service default/web from cluster kubernetes';
    const takeOver = await aged(project, await project.floatingIp(description));
    await stage.mustSurvive(takeOver);
    const cluster = await stage.cluster('successor', { project });
    const [web, api] = await Promise.all([
      addServiceLoadBalancer(cluster, { cloudClusterName, takeOver }),
      addServiceLoadBalancer(cluster, { cloudClusterName, service: 'api' }),
    ]);

    await cluster.delete();

    const record = await stage.product.ended(cluster, 'clean');
    await expectGone(cluster, web.loadBalancer, api.all);
    expectReported(record, KEPT, takeOver);
  },
);

scenario(
  "28: the user's address stays, though our Ingress described it as its own",
  async (stage) => {
    const { project, product } = stage;
    const cluster = await stage.cluster('ingress');
    // It is younger than the cluster, and older only than the load balancer.
    const takeOver = await aged(project, await project.floatingIp('www.example.com'));
    const { loadBalancer } = await addIngressLoadBalancer(cluster, cluster.name, { takeOver });

    await cluster.delete();

    const record = await product.ended(cluster, 'clean');
    await expectGone(cluster, loadBalancer);
    expect(await takeOver.read()).toMatchObject({ port_id: null });
    expectReported(record, KEPT, takeOver);
  },
);

/** Gives the cluster a HeatStack whose stack allocates an address. */
async function addAddressStack({ project, kube, name, secret }: TestCluster) {
  const properties = { floating_network: project.ids.externalNetwork };
  const stack = await project.stack(unique(`${name}-address`), STACK_TAG, {
    heat_template_version: '2018-08-31',
    resources: { address: { type: 'OS::Neutron::FloatingIP', properties } },
  });
  const labels = { 'cluster.x-k8s.io/cluster-name': name };
  await kube.create(heatStackFor(stack, secret, { labels }));
  const { resources } = await project.api.get('orchestration', `${stack.path}/resources`);
  const id = resources[0].physical_resource_id;
  const { floatingip } = await project.api.get('network', `/floatingips/${id}`);
  const { floating_ip_address } = floatingip;
  return {
    stack,
    address: new Resource(project.api, 'floating-ip', id, floating_ip_address, floatingip),
  };
}

const NEW_USERS: Record<string, (stage: Stage, address: Resource) => Promise<void>> = {
  async "a living cluster's API address"({ cluster, mustSurvive }, apiFloatingIp) {
    await mustSurvive(await cluster('heir', { apiFloatingIp }));
  },
  async 'on a server of no cluster'({ project, mustSurvive }, address) {
    const port = await project.port('proxy', await project.network(unique('office')));
    const server = await project.server(unique('proxy'), port);
    await address.update({ port_id: port.id });
    await mustSurvive(server, port);
  },
};

for (const [use, takeOn] of Object.entries(NEW_USERS)) {
  scenario(`35: a stack stays while its address is ${use}`, async (stage) => {
    const { product } = stage;
    const cluster = await stage.cluster('stacked', { isolated: true });
    const { stack, address } = await addAddressStack(cluster);
    await takeOn(stage, address);
    await stage.mustSurvive(stack, address);
    // So deleting the HeatStack would do as much harm as deleting its stack.
    stage.atEnd(heatOperator(cluster));

    await cluster.delete();

    const { blocker } = await product.blocked(cluster, address.address);
    await expectGone(resourcesOf(cluster.controlPlane));
    const [, id] = /--leave ([\w-]+)/.exec(blocker.remedy)!;
    await product.resolve(cluster, '--leave', id);

    await product.ended(cluster, 'leftovers');
    await expectGone(cluster);
  });
}

scenario('35: plan lists what a stack holds, and one that nobody else uses goes', async (stage) => {
  const { product } = stage;
  const cluster = await stage.cluster('stacked', { isolated: true });
  const { stack, address } = await addAddressStack(cluster);

  const plan = await documentFrom(0, product, 'plan', cluster.path);
  expect(entryFor(plan, stack)).toMatchObject({
    verdict: 'owned',
    holds: [{ type: 'OS::Neutron::FloatingIP', id: address.id, name: expect.any(String) }],
  });
  await cluster.delete();

  await product.ended(cluster, 'clean');
  await expectGone(cluster, stack, address);
});

scenario("36: a Service's address that is detached while a hook holds us stays", async (stage) => {
  const { product } = stage;
  const cluster = await stage.cluster('moving');
  const service = await addServiceLoadBalancer(cluster);
  const address = service.floatingIp!;
  const { hook, release } = await holdControlPlane(cluster);
  await cluster.delete();
  const { record: before } = await product.blocked(cluster, hook);
  expectReported(before, ['owned'], address);

  await address.update({ port_id: null });
  await stage.mustSurvive(address);
  await release();

  const record = await product.ended(cluster, 'clean');
  await expectGone(cluster, service.loadBalancer);
  expectReported(record, KEPT, address);
});

for (const role of ['control plane', 'worker'])
  scenario(`36: the API's address that is detached from a ${role} stays`, async (stage) => {
    const { product } = stage;
    const cluster = await stage.cluster('bypassed', { apiLoadBalancer: true, workers: 1 });
    const address = cluster.apiFloatingIp!;
    const machine = role === 'worker' ? cluster.workers[0] : cluster.controlPlane;
    await address.update({ port_id: null });
    await address.update({ port_id: machine.port.id });
    const { hook, release } = await holdMachine(cluster, machine);
    await cluster.delete();
    await product.blocked(cluster, hook);

    await address.update({ port_id: null });
    await stage.mustSurvive(address);
    await release();

    expectReported(await product.ended(cluster, 'clean'), KEPT, address);
    await expectGone(allBut(cluster, address));
  });
