// The guards that an earlier release put on a living cluster are this build's to remove.
import { expectGone } from '../../support/assertions.js';
import { expectCopies, expectGuard } from '../../support/guards.js';
import { RELEASES } from './released.js';
import { acrossUpgrade } from './upgrade.js';

for (const release of RELEASES) {
  acrossUpgrade(release, 'a cluster that is deleted later frees its Secret', async (stage) => {
    const cluster = await stage.cluster('living', { isolated: true });
    const product = await stage.upgrade();

    await cluster.delete();

    await product.ended(cluster, 'clean');
    await expectGone(cluster);
    await expectGuard(product, cluster.secret, false);
  });

  acrossUpgrade(
    release,
    'a Secret that is deleted meanwhile is copied, and goes',
    async (stage) => {
      const { kube } = stage;
      const cluster = await stage.cluster('living', { isolated: true });
      const { secret, name } = cluster;

      const product = await stage.upgrade(() => kube.delete(secret));

      await expectCopies(product, secret, 1);
      await product.wait('the Secret to go', name, async () => !(await kube.get(secret)));
      await cluster.delete();
      await product.ended(cluster, 'clean');
      await expectGone(cluster);
    },
  );
}
