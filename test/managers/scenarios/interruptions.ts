// Pauses, and managers that are down.
import { remember } from '../../support/assertions.js';
import { holdControlPlane } from '../../support/world/index.js';
import { emptyCloud, type RealCluster } from '../support/real-cluster.js';
import { scenario, type Stage } from '../support/scene.js';

const PAUSED = 'cluster.x-k8s.io/paused';

const setPaused = ({ kube, cluster }: RealCluster, paused: boolean) =>
  kube.patch(cluster, { spec: { paused } });

const seePaused = ({ product }: Stage, cluster: RealCluster) =>
  product.recordWhere(cluster, 'paused', ({ state }) => state === 'paused');

scenario('j5: the cloud is emptied during a pause, so CAPO may rebuild after it', async (stage) => {
  const cluster = await stage.cluster('emptied', { isolated: true });
  await setPaused(cluster, true);
  await cluster.delete();
  await seePaused(stage, cluster);

  await emptyCloud(cluster);
  await setPaused(cluster, false);

  await stage.endsClean(cluster);
});

scenario('k1: a pause in the middle stops the run, which goes on after it', async (stage) => {
  const cluster = await stage.cluster('halted', { isolated: true });
  const { hook, release } = await holdControlPlane(cluster);
  const expectIntact = await remember(cluster.owned);
  await cluster.delete();
  await stage.product.recordWhere(cluster, 'waiting for the hook', ({ steps }) =>
    JSON.stringify(steps).includes(hook),
  );

  await setPaused(cluster, true);
  await seePaused(stage, cluster);
  await release();
  await expectIntact();
  await setPaused(cluster, false);

  await stage.endsClean(cluster);
  expect(stage.releasedByUs(cluster)).toEqual([]);
});

scenario('k2: objects that were all deleted during a pause go after it', async (stage) => {
  const cluster = await stage.cluster('frozen', { isolated: true });
  const expectIntact = await remember(cluster.owned);
  await setPaused(cluster, true);
  await stage.product.wait('Cluster API to see the pause', cluster.name, async () => {
    const { status } = (await stage.kube.get(cluster.cluster))!;
    return status.conditions.some((it: any) => it.type === 'Paused' && it.status === 'True');
  });

  for (const object of cluster.objects) await stage.kube.delete(object);
  await seePaused(stage, cluster);
  await expectIntact();
  await setPaused(cluster, false);

  await stage.endsClean(cluster);
  expect(stage.releasedByUs(cluster)).toEqual([]);
});

scenario('k3: the paused annotation stops the run too', async (stage) => {
  const cluster = await stage.cluster('annotated', { isolated: true });
  const expectIntact = await remember(cluster.owned);
  const annotate = (value: string | null) =>
    stage.kube.patch(cluster.cluster, { metadata: { annotations: { [PAUSED]: value } } });
  await annotate('');

  await cluster.delete();
  await seePaused(stage, cluster);
  await expectIntact();
  await annotate(null);

  await stage.endsClean(cluster);
  expect(stage.releasedByUs(cluster)).toEqual([]);
});

scenario.alone('managers down: the blocker names the webhook until they return', async (stage) => {
  const { capi, capo } = stage.management;
  const cluster = await stage.cluster('abandoned', { isolated: true });

  // Cluster API's own webhook must admit the deletion.
  await capo.kill();
  await cluster.delete();
  await capi.kill();

  const { blocker } = await stage.product.blocked(cluster, 'webhook');
  expect(blocker).toMatchObject({
    kind: 'webhook',
    id: expect.stringContaining('cluster.x-k8s.io'),
  });
  await Promise.all([capi.start(), capo.start()]);

  await stage.endsClean(cluster);
});
