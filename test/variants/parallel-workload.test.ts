// The API load balancer goes early. A late request to keep something must still be heard.
import { expectGone } from '../support/assertions.js';
import { stepOf } from '../support/product.js';
import { expectReported, KEPT } from '../support/reported.js';
import { useScene, type Stage } from '../support/scene.js';
import { delayDelete } from '../support/simulator/delay-delete.js';
import { useWorkloadCluster } from '../support/workload-cluster.js';
import { addCsiVolume, annotate } from '../support/world/index.js';

const scenario = useScene({ settings: { blockedAfter: '10m' } });
const workloadOf = useWorkloadCluster();
const HOOK = 'pre-terminate.delete.hook.machine.cluster.x-k8s.io/backup';

async function clusterWithVolume(stage: Stage, options: object = {}) {
  const cluster = await stage.cluster('late', {
    annotations: { 'capo-teardown.io/volumes': 'delete' },
    apiLoadBalancer: true,
    ...options,
  });
  const workload = await workloadOf(stage, cluster);
  const volume = await addCsiVolume(cluster, { cloudClusterName: 'kubernetes' });
  const { patch } = await workload.persistentVolume(volume, 'Delete');
  const retain = () => patch({ spec: { persistentVolumeReclaimPolicy: 'Retain' } });
  return { cluster, workload, volume, retain };
}

scenario.simulated('a Retain counts if only the floating IP has gone', {}, async (stage) => {
  const { simulator, product } = stage;
  const { cluster, volume, retain } = await clusterWithVolume(stage);
  await stage.mustSurvive(volume);
  const refuse = delayDelete(simulator, cluster.apiLoadBalancer!, simulator.faults.status(409));

  await cluster.delete();
  await refuse.asked;
  await expectGone(cluster.apiFloatingIp!);
  await retain();
  refuse();

  expectReported(await product.ended(cluster, 'clean'), KEPT, volume);
  await expectGone(cluster);
});

for (const seenBy of ['control-plane', 'workers'])
  scenario.simulated(
    `a Retain counts while a late hook waits, seen first by ${seenBy}`,
    {},
    async (stage) => {
      const { simulator, product, kube } = stage;
      const { cluster, volume, retain } = await clusterWithVolume(stage, {
        workers: seenBy === 'workers' ? 1 : 0,
      });
      await stage.mustSurvive(volume);
      const machine = cluster.object('Machine', cluster.controlPlane.name);
      const accept = delayDelete(simulator, cluster.apiLoadBalancer!);
      const acceptWorker = cluster.workers[0] && delayDelete(simulator, cluster.workers[0].server);

      await cluster.delete();
      await accept.asked;
      await annotate(kube, machine, { [HOOK]: '' });
      if (acceptWorker) {
        acceptWorker();
        await product.recordWhere(cluster, 'going in order', ({ parallel }) => !parallel);
      }
      accept();
      await product.recordWhere(cluster, 'waiting for the hook', (record) =>
        JSON.stringify([stepOf(record, 'control-plane'), record.blockers]).includes(HOOK),
      );
      await retain();
      await annotate(kube, machine, { [HOOK]: null });

      expectReported(await product.ended(cluster, 'clean'), KEPT, volume);
      await expectGone(cluster);
    },
  );

scenario.simulated(
  "a late keep-floatingip saves the API load balancer's address",
  {},
  async (stage) => {
    const { product, kube } = stage;
    const { cluster, workload } = await clusterWithVolume(stage, { workers: 1 });
    const [loadBalancer, floatingIp] = [cluster.apiLoadBalancer!, cluster.apiFloatingIp!];
    const service = await workload.create('Service', {
      metadata: {
        name: 'shared',
        annotations: { 'loadbalancer.openstack.org/load-balancer-id': loadBalancer.id },
      },
      spec: { type: 'LoadBalancer', ports: [{ port: 443 }] },
      status: { loadBalancer: { ingress: [{ ip: floatingIp.address }] } },
    });
    // With a ClusterClass, `hooks` waits until Cluster API begins to delete the workers.
    const topology = { classRef: { name: 'standard' }, version: 'v1.30.3' };
    await kube.patch(cluster.cluster, { spec: { topology } });
    await cluster.delete();
    await product.recordWhere(
      cluster,
      'waiting at hooks',
      (record) => stepOf(record, 'hooks')?.state === 'running',
    );

    const annotations = { 'loadbalancer.openstack.org/keep-floatingip': 'true' };
    await service.patch({ metadata: { annotations } });
    await kube.delete(cluster.object('MachineDeployment', `${cluster.name}-md-0`));

    const record = await product.ended(cluster, 'clean');
    expect(record.parallel).toBe(true);
    expectReported(record, KEPT, floatingIp);
    expect(await floatingIp.read()).toBeDefined();
    await expectGone(loadBalancer);
  },
);
