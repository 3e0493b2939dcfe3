// Other controllers' finalizers, and other people's clean-up scripts.
import { expectGone, expectObjectsGone } from '../../support/assertions.js';
import { eventually } from '../../support/eventually.js';
import type { Kube, KubeObject } from '../../support/kube.js';
import { unique } from '../../support/scene.js';
import { emptyCloud, inCloud, touch, type RealCluster } from '../support/real-cluster.js';
import { DEAD_ADD_ON, scenario } from '../support/scene.js';

const BACKUP = 'backup.example.com/snapshot';

async function addFinalizer(kube: Kube, object: KubeObject, finalizer: string) {
  const { finalizers } = (await kube.get(object))!.metadata;
  await kube.patch(object, { metadata: { finalizers: [...finalizers, finalizer] } });
}

const firstMachine = ({ object, controlPlane }: RealCluster, kind = 'OpenStackMachine') =>
  object(kind, controlPlane.name);

/** Empties the cloud under a living OpenStackCluster, and sees CAPO make a new network. */
async function provokeRebuild(cluster: RealCluster) {
  const { kube, openStackCluster, network } = cluster;
  await emptyCloud(cluster);
  await touch(kube, openStackCluster);
  await eventually('CAPO to rebuild the network', async () => {
    const { status } = (await kube.get(openStackCluster))!;
    return status.network.id !== network.id;
  });
}

scenario("d: a rule releases a dead controller's finalizer, and no other", async (stage) => {
  const cluster = await stage.cluster('dead', { isolated: true });
  await addFinalizer(stage.kube, firstMachine(cluster), DEAD_ADD_ON);

  await cluster.delete();

  await stage.endsClean(cluster);
  expect(stage.releasedByUs(cluster)).toEqual([DEAD_ADD_ON]);
});

scenario(
  "i1: another's finalizer on the OpenStackCluster is named, and waited for",
  async (stage) => {
    const { kube, product } = stage;
    const cluster = await stage.cluster('held', { isolated: true });
    const held = [cluster.openStackCluster, cluster.cluster, cluster.secret];
    for (const object of held) await addFinalizer(kube, object, BACKUP);

    await kube.delete(cluster.secret);
    await cluster.delete();

    await product.blocked(cluster, 'OpenStackCluster', BACKUP);
    await expectGone(cluster.owned);
    for (const object of held) await kube.removeFinalizers(object, BACKUP);

    await stage.endsClean(cluster);
    await expectObjectsGone(kube, cluster.secret);
    expect(stage.releasedByUs(cluster)).toEqual([]);
  },
);

scenario('i3: start finishes a stuck cluster that it is too late to guard', async (stage) => {
  const annotations = { 'capo-teardown.io/ignore': 'true' };
  const cluster = await stage.cluster('unguarded', { isolated: true, annotations });
  await addFinalizer(stage.kube, firstMachine(cluster), DEAD_ADD_ON);
  await cluster.delete();
  await expectObjectsGone(stage.kube, firstMachine(cluster, 'OpenStackServer'));

  const { code, stderr } = await stage.product.run('start', cluster.path, '--yes');

  expect({ code, stderr }).toMatchObject({ code: 0 });
  await stage.endsClean(cluster);
});

scenario('j1: what CAPO rebuilt under a living cluster goes with it', async (stage) => {
  const cluster = await stage.cluster('rebuilt', { isolated: true });
  await provokeRebuild(cluster);

  await cluster.delete();

  await stage.endsClean(cluster);
});

scenario("j2: so do the duplicate ports that it made on the user's network", async (stage) => {
  const borrowedNetwork = await stage.project.network(unique('shared'), { isolated: true });
  await stage.mustSurvive(Object.values(borrowedNetwork));
  const cluster = await stage.cluster('duplicates', { isolated: true, borrowedNetwork });
  await emptyCloud(cluster, ['server', 'port']);
  const duplicated = async () => {
    if ((await inCloud(cluster, ['port'])).length >= 2) return true;
    await touch(stage.kube, firstMachine(cluster, 'OpenStackServer'));
    return false;
  };
  await eventually('CAPO to make duplicate ports', duplicated, { everyMs: 3000 });

  await cluster.delete();

  await stage.endsClean(cluster);
});

scenario('j3: and what it rebuilt while the deletion was stuck', async (stage) => {
  const cluster = await stage.cluster('midway', { isolated: true });
  await addFinalizer(stage.kube, firstMachine(cluster), BACKUP);
  await cluster.delete();
  await stage.product.blocked(cluster, 'OpenStackMachine', BACKUP);

  await provokeRebuild(cluster);
  await stage.product.resolve(cluster, '--release', BACKUP);

  await stage.endsClean(cluster);
  expect(stage.releasedByUs(cluster)).toEqual([BACKUP]);
});

scenario('j4: a script that empties the cloud beside us does no harm', async (stage) => {
  const cluster = await stage.cluster('raced', { isolated: true });

  await cluster.delete();
  await stage.kube.delete(cluster.openStackCluster);
  await stage.kube.delete(firstMachine(cluster, 'OpenStackServer'));
  await emptyCloud(cluster);

  await stage.endsClean(cluster);
  expect(stage.releasedByUs(cluster)).toEqual([]);
});
