// Deletions in which Kubernetes' own garbage collector has a part.
import { randomUUID } from 'node:crypto';
import { expectGone, expectObjectsGone } from '../support/assertions.js';
import { useScene } from '../support/scene.js';
import { ownedBy } from '../support/world/index.js';

const scenario = useScene();

scenario.simulated(
  'foreground deletion ends, with a Secret that blocks its owner',
  {},
  async (stage) => {
    const { product, kube } = stage;
    const cluster = await stage.cluster('foreground', {
      controlPlaneKind: 'KubeadmControlPlane',
      workers: [{ heatStack: true }],
      isolated: true,
    });
    const ownerReferences = ownedBy(cluster.cluster, { blockOwnerDeletion: true });
    const children = cluster.objects.filter(
      ({ metadata }) => metadata.ownerReferences?.[0].uid === cluster.uid,
    );
    for (const object of [cluster.secret, ...children]) {
      await kube.patch(object, { metadata: { ownerReferences } });
    }

    await kube.delete(cluster.cluster, 'Foreground');

    const { notes } = await product.ended(cluster, 'clean');
    await expectGone(cluster);
    await expectObjectsGone(kube, cluster.secret);
    expect(notes.join()).not.toContain('foregroundDeletion');
  },
);

scenario("61: a foreground deletion that an add-on's object holds is blocked", async (stage) => {
  const { product, kube, namespace } = stage;
  const cluster = await stage.cluster('foreground', { isolated: true });
  const ownerReferences = ownedBy(cluster.cluster, { blockOwnerDeletion: true });
  const finalizers = ['addons.example.com/uninstall'];
  const addOn = await kube.create({
    kind: 'Secret',
    metadata: { namespace, name: 'ingress-values', ownerReferences, finalizers },
  });
  // The collector watches each kind by itself. Once it has taken a later Secret, it knows this one.
  const orphan = await kube.create({
    kind: 'Secret',
    metadata: {
      namespace,
      name: 'orphan',
      ownerReferences: [{ apiVersion: 'v1', kind: 'ConfigMap', name: 'gone', uid: randomUUID() }],
    },
  });
  await expectObjectsGone(kube, orphan);

  await kube.delete(cluster.cluster, 'Foreground');

  await product.blocked(cluster, 'release', 'Secret ingress-values', finalizers[0]);
  await expectGone(cluster.owned);
  expect((await kube.get(addOn))!.metadata.finalizers).toEqual(finalizers);
  await kube.removeFinalizers(addOn);

  await product.ended(cluster, 'clean');
  await expectGone(cluster);
});
