// Control plane providers other than kubeadm's, with their controllers down, and an older Cluster API.
import { expectGone, remember } from '../support/assertions.js';
import { documentFrom } from '../support/operator.js';
import { entryFor } from '../support/product.js';
import { useScene } from '../support/scene.js';
import { useWorkloadCluster } from '../support/workload-cluster.js';
import {
  addCsiVolume,
  annotate,
  buildMachineStack,
  heatStackFor,
  resourcesOf,
} from '../support/world/index.js';

const scenario = useScene();
const workloadOf = useWorkloadCluster();
const HOOK = 'pre-terminate.delete.hook.machine.cluster.x-k8s.io';

for (const provider of ['RKE2', 'KThrees', 'Talos', 'K0s'] as const) {
  scenario.simulated(
    `44: ${provider}'s finalizer and hook are released on proof`,
    {},
    async (stage) => {
      const controlPlaneKind = `${provider}ControlPlane` as const;
      const cluster = await stage.cluster('down', { controlPlaneKind, isolated: true });

      await cluster.delete();

      expect((await stage.product.ended(cluster, 'clean')).decisions).toEqual([]);
      await expectGone(cluster);
    },
  );
}

scenario.simulated("a hook with k3s's name and another value is not k3s's", {}, async (stage) => {
  const controlPlane = { annotations: { [HOOK]: 'backup' } };
  const cluster = await stage.cluster('bare', { controlPlane, isolated: true });
  await stage.mustSurvive(resourcesOf(cluster.controlPlane));

  await cluster.delete();

  await stage.product.blocked(cluster, 'hook', HOOK);
});

scenario.simulated(
  'an RKE2 control plane is found after its Cluster is gone',
  {},
  async (stage) => {
    const options = {
      controlPlaneKind: 'RKE2ControlPlane',
      isolated: true,
      guardedBy: false,
    } as const;
    const cluster = await stage.cluster('stripped', options);
    await cluster.delete();
    await stage.kube.removeFinalizers(cluster.cluster);

    await documentFrom(
      0,
      stage.install({ settings: { blockedAfter: '10m' } }),
      'start',
      cluster.path,
      '--yes',
    );

    await expectGone(cluster);
  },
);

for (const provider of ['Kamaji', 'K0smotron'] as const) {
  scenario.simulated(
    `${provider}'s API outlives the machines, and is asked last`,
    {},
    async (stage) => {
      const { product, kube } = stage;
      const controlPlaneKind = `${provider}ControlPlane` as const;
      const cluster = await stage.cluster('hosted', {
        controlPlaneKind,
        controlPlane: { annotations: { [`${HOOK}/backup`]: '' } },
        annotations: { 'capo-teardown.io/volumes': 'reclaim' },
      });
      const workload = await workloadOf(stage, cluster);
      const [saved, going] = [await addCsiVolume(cluster), await addCsiVolume(cluster)];
      const claim = await workload.persistentVolume(saved, 'Delete');
      await workload.persistentVolume(going, 'Delete');
      const savedLate = await addCsiVolume(cluster);
      const lateClaim = await workload.persistentVolume(savedLate, 'Delete');
      await stage.mustSurvive(saved, savedLate);
      const expectNetworkIntact = await remember(cluster.network, cluster.router!);

      await cluster.delete();
      await product.blocked(cluster, 'workers', `${HOOK}/backup`);
      await claim.patch({ spec: { persistentVolumeReclaimPolicy: 'Retain' } });
      await annotate(kube, cluster.object('Machine', cluster.controlPlane.name), {
        [`${HOOK}/backup`]: null,
      });

      // Nothing shows that its pods are gone, and a cloud controller among them would build again.
      const { blocker } = await product.blocked(cluster, 'control-plane', controlPlaneKind);
      expect(blocker.remedy).toContain('pods');
      await expectGone(resourcesOf(cluster.controlPlane));
      await expectNetworkIntact();
      await lateClaim.patch({ spec: { persistentVolumeReclaimPolicy: 'Retain' } });
      await kube.removeFinalizers(
        cluster.object(controlPlaneKind, `${cluster.name}-control-plane`),
      );

      await product.ended(cluster, 'clean');
      await expectGone(cluster, going);
    },
  );
}

scenario.simulated(
  "Cluster API 1.8 shows only by its deletes that a ClusterClass's hook has passed",
  {},
  async (stage) => {
    const { product, kube } = stage;
    const cluster = await stage.cluster('classy', {
      controlPlaneKind: 'KubeadmControlPlane',
      workers: 1,
      isolated: true,
    });
    await kube.patch(cluster.cluster, {
      spec: { topology: { classRef: { name: 'standard' }, version: 'v1.30.3' } },
    });
    const expectIntact = await remember(cluster.owned);

    await cluster.delete();
    await product.blocked(cluster, 'hooks');
    await expectIntact();
    await kube.delete(cluster.object('MachineDeployment', `${cluster.name}-md-0`));

    await product.ended(cluster, 'clean');
    await expectGone(cluster);
  },
);

scenario.simulated(
  'an ordinary Sylva deletion ends clean, and leaves its HeatStack to Flux',
  {},
  async (stage) => {
    const { product, kube, project } = stage;
    const borrowedNetwork = await project.network('site', { isolated: true });
    const cluster = await stage.cluster('sylva', {
      controlPlaneKind: 'RKE2ControlPlane',
      workers: [{ heatStack: true }],
      borrowedNetwork,
      isolated: true,
    });
    const stack = await buildMachineStack(project, `${cluster.name}-sylva-demo`);
    const heatStack = await kube.create(heatStackFor(stack, cluster.secret, {}));
    await stage.mustSurvive(stack, borrowedNetwork.network);

    await cluster.delete();

    const record = await product.ended(cluster, 'clean');
    await expectGone(cluster);
    expect(entryFor(record, { id: heatStack.metadata.uid })).toMatchObject({ verdict: 'kept' });
    expect((await kube.get(heatStack))!.metadata.deletionTimestamp).toBeUndefined();
  },
);
