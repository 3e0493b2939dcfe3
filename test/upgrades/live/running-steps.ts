// A teardown that an earlier release was in the middle of goes on, and ends clean.
import { expectGone } from '../../support/assertions.js';
import { expectGuard } from '../../support/guards.js';
import { exits } from '../../support/operator.js';
import { entryFor, stepOf } from '../../support/product.js';
import type { Resource, TestCluster } from '../../support/world/index.js';
import { ADD_ON } from '../golden.js';
import { RELEASES } from './released.js';
import { acrossUpgrade, watchRun } from './upgrade.js';

const TARGETS: Record<string, (cluster: TestCluster) => Resource> = {
  'control-plane': ({ controlPlane }) => controlPlane.server,
  network: ({ subnet }) => subnet,
};

for (const release of RELEASES) {
  for (const [step, targetIn] of Object.entries(TARGETS)) {
    acrossUpgrade(release, `a run that awaits a delete in ${step} ends clean`, async (stage) => {
      const cluster = await stage.cluster('running');
      const target = targetIn(cluster);
      let deleted = false;
      // The cloud deletes it, and the old release never learns of that.
      stage.simulator.intercept(
        async (_, proceed) => {
          deleted = (await proceed()).status < 300;
          return deleted ? { status: 0, delivery: 'hang' } : undefined;
        },
        { method: 'DELETE', id: target.id, when: () => !deleted },
      );
      await cluster.delete();
      await stage.product.wait(`the delete of ${target}`, cluster.name, async () => deleted);
      const old = (await stage.product.record(cluster))!;
      expect(stepOf(old, step)?.state).not.toBe('done');
      const result = await watchRun(stage, cluster);

      const product = await stage.upgrade();

      const record = await product.ended(cluster, 'clean');
      await expectGone(cluster);
      expect(record.startedAt).toBe(old.startedAt);
      expect(entryFor(record, target)).toMatchObject({ verdict: 'owned', deleted: true });
      expect(await result()).toMatchObject({ cluster: cluster.path, state: 'clean' });
      await expectGuard(product, cluster.secret, false);
    });
  }
}

acrossUpgrade('0.6.0', 'what `cancel --pause` stopped waits for `resume`', async (stage) => {
  const cluster = await stage.cluster('cancelled', { workers: [{ finalizers: [ADD_ON] }] });
  await cluster.delete();
  await stage.product.blocked(cluster, ADD_ON);
  await exits(0, stage.product, 'cancel', cluster.path, '--pause');
  const held = cluster.object('OpenStackMachine', cluster.workers[0].name);
  const product = await stage.upgrade(() => stage.kube.removeFinalizers(held, ADD_ON));
  expect(await product.record(cluster)).toMatchObject({ state: 'stopped' });

  await exits(0, product, 'resume', cluster.path, '--yes');

  await product.ended(cluster, 'clean');
  await expectGone(cluster);
});
