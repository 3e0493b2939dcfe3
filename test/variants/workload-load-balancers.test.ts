// What the workload cluster's Services and Ingresses say of their load balancers and addresses.
import { expectGone, expectObjectsGone } from '../support/assertions.js';
import { expectGuard } from '../support/guards.js';
import { ref } from '../support/kube.js';
import { documentFrom } from '../support/operator.js';
import { expectReported, KEPT } from '../support/reported.js';
import { unique, useScene } from '../support/scene.js';
import { useWorkloadCluster } from '../support/workload-cluster.js';
import { addIngressLoadBalancer, addServiceLoadBalancer } from '../support/world/index.js';

const scenario = useScene();
const workloadOf = useWorkloadCluster();

const cloudClusterName = 'kubernetes';

scenario.simulated(
  'an address stays if its Service or Ingress keeps or names it',
  {},
  async (stage) => {
    const { product } = stage;
    const cluster = await stage.cluster('addresses');
    const workload = await workloadOf(stage, cluster);
    const service = (name: string) =>
      addServiceLoadBalancer(cluster, { cloudClusterName, service: name });
    const ingress = (name: string) =>
      addIngressLoadBalancer(cluster, cloudClusterName, { ingress: name });
    // In the cloud all six look alike.
    const all = await Promise.all([
      ...['plain', 'keeping', 'naming'].map(service),
      ...['plain', 'keeping', 'naming'].map(ingress),
    ]);
    const [plain, keeping, naming, plainIngress, keepingIngress, namingIngress] = all;
    await workload.service(plain, {
      annotations: { 'loadbalancer.openstack.org/keep-floatingip': 'false' },
    });
    await workload.service(keeping, {
      annotations: { 'loadbalancer.openstack.org/keep-floatingip': 'true' },
    });
    await workload.service(naming, { spec: { loadBalancerIP: naming.floatingIp!.address } });
    await workload.ingress(plainIngress);
    await workload.ingress(keepingIngress, {
      annotations: { 'octavia.ingress.kubernetes.io/keep-floatingip': 'true' },
    });
    await workload.ingress(namingIngress, {
      annotations: {
        'octavia.ingress.kubernetes.io/floatingip': namingIngress.floatingIp!.address,
      },
    });
    const staying = [keeping, naming, keepingIngress, namingIngress].map((it) => it.floatingIp!);
    const going = all.flatMap((it) => it.all).filter((it) => !staying.includes(it));

    const plan = await documentFrom(0, product, 'plan', cluster.path);
    await cluster.delete();

    const record = await product.ended(cluster, 'clean');
    await expectGone(cluster, going);
    for (const address of staying) expect(await address.read()).toMatchObject({ port_id: null });
    expectReported(record, KEPT, ...staying);
    expectReported(plan, KEPT, ...staying);
    expectReported(plan, ['owned'], ...going);
  },
);

scenario.withAllServices(
  '54: keep-floatingip counts although a deleted namespace takes the kubeconfig first',
  async (stage) => {
    const { kube, namespace } = stage;
    const product = stage.install();
    await product.start('starter');
    const cluster = await stage.cluster('doomed', { guardedBy: false });
    const workload = await workloadOf(stage, cluster);
    const options = { cloudClusterName, provider: 'ovn' };
    const plain = await addServiceLoadBalancer(cluster, options);
    const keeping = await addServiceLoadBalancer(cluster, { ...options, service: 'api' });
    await workload.service(plain);
    await workload.service(keeping, {
      annotations: { 'loadbalancer.openstack.org/keep-floatingip': 'true' },
    });
    const kubeconfig = ref('Secret', namespace, `${cluster.name}-kubeconfig`);
    await kube.patch(cluster.cluster, { metadata: { labels: product.labels } });
    await expectGuard(product, kubeconfig, true);

    await kube.delete(ref('Namespace', undefined, namespace));
    await expectObjectsGone(kube, kubeconfig);
    await product.start('worker');

    expectReported(await product.ended(cluster, 'clean'), KEPT, keeping.floatingIp!);
    await expectGone(cluster, plain.all, keeping.loadBalancer);
    expect(await keeping.floatingIp!.read()).toMatchObject({ port_id: null });
  },
);

scenario.simulated(
  'its word tells its load balancers from others on a shared network',
  {},
  async (stage) => {
    const borrowedNetwork = await stage.project.network(unique('shared'));
    const [cluster, other] = await Promise.all([
      stage.cluster('lodger', { borrowedNetwork }),
      stage.cluster('other', { borrowedNetwork }),
    ]);
    const workload = await workloadOf(stage, cluster);
    const [ours, theirs] = await Promise.all([
      addServiceLoadBalancer(cluster, { cloudClusterName, members: [] }),
      addServiceLoadBalancer(other, { cloudClusterName, members: [], service: 'api' }),
    ]);
    await workload.service(ours);
    await stage.mustSurvive(other, theirs.all);

    await cluster.delete();

    await stage.product.ended(cluster, 'clean');
    await expectGone(cluster, ours.all);
  },
);

scenario.simulated("a Service cannot give away others' load balancers", {}, async (stage) => {
  const { project, neighbour } = stage;
  const borrowedNetwork = await project.network(unique('shared'));
  const cluster = await stage.cluster('forger', { borrowedNetwork });
  const workload = await workloadOf(stage, cluster);
  const neighbours = await addServiceLoadBalancer(neighbour, { cloudClusterName });
  const byHand = await project.loadBalancer({ name: 'mail', description: '', on: cluster });
  await workload.service(neighbours);
  await workload.service({ loadBalancer: byHand });
  await stage.mustSurvive(neighbours.all, byHand);

  await cluster.delete();

  await stage.product.ended(cluster, 'clean', 'leftovers');
  await expectGone(cluster);
});
