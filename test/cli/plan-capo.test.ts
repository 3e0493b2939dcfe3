// `plan` does not call kept what CAPO will delete.
import { documentFrom, exits } from '../support/operator.js';
import { entryFor } from '../support/product.js';
import { useScene, type Stage } from '../support/scene.js';
import { addStrayPort, annotate, type Resource, type TestCluster } from '../support/world/index.js';

const scenario = useScene({ daemon: false });

async function entryInPlan({ product }: Stage, cluster: TestCluster, resource: Resource) {
  return entryFor(await documentFrom(0, product, 'plan', cluster.path), resource) as any;
}

/** Puts an address of the user's own where CAPO's was, without naming it in the spec. */
async function replaceAddress({ project }: Stage, cluster: TestCluster) {
  const old = cluster.owned.find(({ kind }) => kind === 'floating-ip')!;
  const { port_id } = await old.read();
  await old.remove();
  return project.floatingIp('in our DNS', port_id);
}

for (const [where, apiLoadBalancer] of [
  ['the API load balancer', true],
  ['a control plane server', false],
] as const) {
  scenario.simulated(`the user's address on ${where}`, {}, async (stage) => {
    const cluster = await stage.cluster('shop', { apiLoadBalancer });
    const address = await replaceAddress(stage, cluster);

    expect(await entryInPlan(stage, cluster, address)).toMatchObject({
      verdict: 'foreign',
      capoDeletes: expect.stringContaining(where),
    });
    const { stdout } = await exits(0, stage.product, 'plan', cluster.path);
    expect(stdout.split('CAPO will delete').map((part) => part.includes(address.id))).toEqual([
      false,
      true,
    ]);

    await annotate(stage.kube, cluster.openStackCluster, { 'cluster.x-k8s.io/managed-by': 'me' });
    expect((await entryInPlan(stage, cluster, address))?.capoDeletes).toBeUndefined();
  });

  scenario.simulated(`an address on ${where} that the spec names is kept`, {}, async (stage) => {
    const apiFloatingIp = await stage.project.floatingIp();
    const cluster = await stage.cluster('shop', { apiLoadBalancer, apiFloatingIp });

    expect(await entryInPlan(stage, cluster, apiFloatingIp)).toMatchObject({ verdict: 'kept' });
  });
}

scenario.simulated("somebody's port whose name begins with the cluster's", {}, async (stage) => {
  const cluster = await stage.cluster('shop', { isolated: true });
  const [named, other] = [
    await addStrayPort(cluster, `${cluster.name}-vpn`),
    await addStrayPort(cluster, 'vpn'),
  ];

  expect((await entryInPlan(stage, cluster, named)).capoDeletes).toContain(cluster.name);
  expect(await entryInPlan(stage, cluster, other)).not.toHaveProperty('capoDeletes');
});
