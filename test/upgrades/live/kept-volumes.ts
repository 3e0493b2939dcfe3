// A volume that 0.1.0 said it had kept stays, though the upgrade brings `volumes: delete`.
import { expectGone } from '../../support/assertions.js';
import { entryFor } from '../../support/product.js';
import { unique } from '../../support/scene.js';
import { addCsiVolume, createdByCapo, type TestCluster } from '../../support/world/index.js';
import { acrossUpgrade, type UpgradeStage } from './upgrade.js';

const onNode = (cluster: TestCluster) =>
  addCsiVolume(cluster, { attachTo: cluster.controlPlane.server });

async function tearDownKeepingVolume(
  { product, mustSurvive }: UpgradeStage,
  cluster: TestCluster,
  state: 'clean' | 'leftovers',
) {
  const volume = await onNode(cluster);
  await cluster.delete();
  const record = await product.ended(cluster, state);
  expect(entryFor(record, volume)).toMatchObject({ verdict: 'kept' });
  await volume.reaches('available');
  await mustSurvive(volume);
  return { record, volume };
}

acrossUpgrade('0.1.0', 'approving a leftover removes that alone', async (stage) => {
  const cluster = await stage.cluster('approved');
  // No object records this address, so it has CAPO's description and no more.
  const leftover = await stage.project.floatingIp(
    createdByCapo(`${cluster.namespace}-${cluster.name}`),
  );
  const { record: old, volume } = await tearDownKeepingVolume(stage, cluster, 'leftovers');
  expect(entryFor(old, leftover)).toMatchObject({ verdict: 'unproven' });
  const product = await stage.upgrade();

  await product.resolve(cluster, '--delete', leftover.id);

  const record = await product.ended(cluster, 'clean');
  await expectGone(cluster, leftover);
  expect(entryFor(record, volume)).toMatchObject({ verdict: 'kept', deleted: false });
});

// The older one cannot tell by the volume's age that it is not its own.
for (const age of ['later', 'older']) {
  acrossUpgrade(
    '0.1.0',
    `a kept volume outlives the ${age} cluster of that name`,
    async (stage) => {
      const name = unique('shop');
      const build = (guardedBy = stage.product) =>
        stage.cluster('', { name, namespace: unique('team'), guardedBy });
      const older = age === 'older' ? await build() : undefined;
      await tearDownKeepingVolume(stage, await build(), 'clean');
      const product = await stage.upgrade();
      const namesake = older ?? (await build(product));
      const own = await onNode(namesake);

      await namesake.delete();

      await product.ended(namesake, 'clean', 'leftovers');
      await expectGone(namesake, own);
    },
  );
}
