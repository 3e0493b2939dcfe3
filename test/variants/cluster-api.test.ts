// Cluster API's hooks, control plane providers and ways of deleting.
import { writeFileSync } from 'node:fs';
import { stringify } from 'yaml';
import { expectGone, remember } from '../support/assertions.js';
import { eventually } from '../support/eventually.js';
import { GUARD, stepOf } from '../support/product.js';
import { useScene, type Stage } from '../support/scene.js';
import { annotate, resourcesOf, type TestCluster } from '../support/world/index.js';

const scenario = useScene();

const passes: Record<string, (stage: Stage, cluster: TestCluster) => Promise<unknown>> = {
  'Cluster API passes it': ({ kube }, { cluster }) =>
    annotate(kube, cluster, { 'runtime.cluster.x-k8s.io/ok-to-delete': '' }),
  'an operator releases it': ({ product }, cluster) =>
    product.resolve(cluster, '--release', 'BeforeClusterDelete'),
};

for (const [how, pass] of Object.entries(passes)) {
  scenario.simulated(`a ClusterClass's hook holds everything until ${how}`, {}, async (stage) => {
    const { product, kube, simulator } = stage;
    const cluster = await stage.cluster('classy', { isolated: true });
    const topology = { classRef: { name: 'standard' }, version: 'v1.34.3' };
    await kube.patch(cluster.cluster, { spec: { topology } });
    const expectIntact = await remember({ ...cluster, objects: cluster.objects.slice(1) });

    await cluster.delete();

    await product.blocked(cluster, 'hooks', 'BeforeClusterDelete');
    await expectIntact();
    expect(simulator.calls.filter((it) => it.caller === 'product' && it.write)).toEqual([]);
    await pass(stage, cluster);

    expect(stepOf(await product.ended(cluster, 'clean'), 'hooks')?.state).toBe('done');
    await expectGone(cluster);
  });
}

scenario.simulated(
  "KubeadmControlPlane's hook is released, another's is waited for, and pre-drain is not",
  {},
  async (stage) => {
    const { product, kube } = stage;
    const backup = 'pre-terminate.delete.hook.machine.cluster.x-k8s.io/backup';
    const drain = 'pre-drain.delete.hook.machine.cluster.x-k8s.io/evacuate';
    const cluster = await stage.cluster('kubeadm', {
      controlPlaneKind: 'KubeadmControlPlane',
      controlPlane: { annotations: { [backup]: '', [drain]: '' } },
      isolated: true,
    });
    const machine = cluster.object('Machine', cluster.controlPlane.name);
    const expectIntact = await remember(resourcesOf(cluster.controlPlane));

    await cluster.delete();

    await product.blocked(cluster, backup);
    await product.recordWhere(cluster, "past KubeadmControlPlane's hook", ({ notes }) =>
      notes.some((note: string) => note.includes('kcp-cleanup')),
    );
    await expectIntact();
    await annotate(kube, machine, { [backup]: null });

    await product.ended(cluster, 'clean');
    await expectGone(cluster);
  },
);

scenario.simulated(
  "another control plane's finalizer blocks until the settings file gets a rule for it",
  {},
  async (stage) => {
    const { product, kube } = stage;
    const kind = 'ExampleControlPlane';
    const cluster = await stage.cluster('other', { controlPlaneKind: kind, isolated: true });
    const controlPlane = cluster.object(kind, `${cluster.name}-control-plane`);
    const [name] = controlPlane.metadata.finalizers;

    await cluster.delete();

    const { blocker } = await product.blocked(cluster, 'control-plane', name);
    expect(blocker.remedy).toContain(`{kind: ${kind}, name: ${name}}`);
    await expectGone(resourcesOf(cluster.controlPlane));
    expect((await kube.get(controlPlane))!.metadata.finalizers).toEqual([name]);
    const releaseFinalizers = [{ kind, name }];
    writeFileSync(product.configFile, stringify({ ...product.settings, releaseFinalizers }));

    expect((await product.ended(cluster, 'clean')).decisions).toEqual([]);
    await expectGone(cluster);
  },
);

scenario.simulated(
  'an OpenStackCluster deleted under a living Cluster is held, and starts nothing',
  {},
  async (stage) => {
    const { product, kube, simulator } = stage;
    const cluster = await stage.cluster('beheaded', { isolated: true });
    const { openStackCluster } = cluster;

    await kube.delete(openStackCluster);
    await kube.removeFinalizers(openStackCluster, openStackCluster.metadata.finalizers[0]);

    await product.wait('a warning', cluster.name, async () =>
      (await kube.list('Event', cluster.namespace)).some(
        ({ type, reason }) => type === 'Warning' && reason === 'DeletionHeld',
      ),
    );
    expect((await kube.get(openStackCluster))!.metadata.finalizers).toEqual([GUARD]);
    expect(await product.record(cluster)).toBeUndefined();
    expect(simulator.calls.filter(({ caller }) => caller === 'product')).toEqual([]);

    await cluster.delete();

    await product.ended(cluster, 'clean');
    await expectGone(cluster);
  },
);

scenario.simulated(
  'a machine whose OpenStackServer has gone is nudged while the network is still going',
  {},
  async (stage) => {
    const { kube, simulator } = stage;
    // No grace runs out here, so only this test removes finalizers.
    const product = stage.install({ settings: { grace: '1h', blockedAfter: '10m' } });
    await product.start();
    const cluster = await stage.cluster('freed', { workers: 1, guardedBy: product });
    const [freed, waiting] = [cluster.workers[0].name, cluster.controlPlane.name];
    const nudgedAt = async (name: string) => {
      const { metadata } = (await kube.get(cluster.object('OpenStackMachine', name)))!;
      return metadata.annotations?.['capo-teardown.io/nudged-at'];
    };
    const restore = simulator.intercept(simulator.faults.status(503), {
      when: ({ method, path }) => method === 'DELETE' && path.includes(cluster.network.id),
    });

    await cluster.delete();

    await product.recordWhere(cluster, 'at the network', (it) => stepOf(it, 'network')?.waitingFor);
    await kube.removeFinalizers(cluster.object('OpenStackServer', freed));
    await eventually('the nudge', () => nudgedAt(freed));
    expect(await nudgedAt(waiting)).toBeUndefined();
    restore();
    for (const object of cluster.objects)
      await kube.removeFinalizers(object, object.metadata.finalizers[0]);

    await product.ended(cluster, 'clean');
    await expectGone(cluster);
  },
);
