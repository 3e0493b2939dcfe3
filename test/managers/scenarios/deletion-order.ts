// Objects that are deleted too early, or by force.
import { expectObjectsGone, remember } from '../../support/assertions.js';
import { ref } from '../../support/kube.js';
import { kubectlOn } from '../support/real-cluster.js';
import { scenario } from '../support/scene.js';

scenario('b1: the Secret is deleted with the Cluster', async (stage) => {
  const cluster = await stage.cluster('secret', { isolated: true });

  await stage.kube.delete(cluster.secret);
  await cluster.delete();

  await stage.endsClean(cluster);
  await expectObjectsGone(stage.kube, cluster.secret);
  expect(stage.releasedByUs(cluster)).toEqual([]);
});

scenario('b2: the namespace is deleted', async (stage) => {
  const cluster = await stage.cluster('namespace', { workers: 1, isolated: true });
  const namespace = ref('Namespace', undefined, cluster.namespace);

  await stage.kube.delete(namespace);

  await stage.endsClean(cluster);
  await expectObjectsGone(stage.kube, namespace);
  expect(stage.releasedByUs(cluster)).toEqual([]);
});

scenario('c1: the OpenStackCluster goes first, which starts nothing', async (stage) => {
  const { kube, product } = stage;
  const cluster = await stage.cluster('early', { isolated: true });
  const expectIntact = await remember(cluster.owned);

  await kube.delete(cluster.openStackCluster);

  await product.wait('a warning on the Cluster', cluster.name, async () =>
    (await kube.list('Event', cluster.namespace)).some(({ reason }) => reason === 'DeletionHeld'),
  );
  await expectIntact();
  expect(await product.record(cluster)).toBeUndefined();
  await cluster.delete();

  await stage.endsClean(cluster);
  expect(stage.releasedByUs(cluster)).toEqual([]);
});

scenario('c2: kubectl delete -f, Secret included', async (stage) => {
  const cluster = await stage.cluster('gitops', { workers: 1, isolated: true });

  const everything = [cluster.secret, ...cluster.manifests];
  await kubectlOn(stage.kube, ['delete', '--wait=false', '--ignore-not-found'], everything);

  await stage.endsClean(cluster);
  await expectObjectsGone(stage.kube, cluster.secret);
  expect(stage.releasedByUs(cluster)).toEqual([]);
});

scenario('c5: the OpenStackCluster is forced away, then the Cluster is deleted', async (stage) => {
  const cluster = await stage.cluster('forced');
  await stage.kube.delete(cluster.openStackCluster);
  await stage.kube.removeFinalizers(cluster.openStackCluster);

  await cluster.delete();

  await stage.endsClean(cluster);
  // CAPO cannot finish an OpenStackMachine that has no OpenStackCluster.
  expect(stage.releasedByUs(cluster)).toEqual(['openstackmachine.infrastructure.cluster.x-k8s.io']);
});

scenario('c6: the Cluster is forced away', async (stage) => {
  const cluster = await stage.cluster('stripped', { workers: 1, isolated: true });

  await cluster.delete();
  await stage.kube.removeFinalizers(cluster.cluster);

  await stage.endsClean(cluster);
});
