// The end state is the same whenever the process dies.
import { expectGone } from '../support/assertions.js';
import { useScene } from '../support/scene.js';
import { holdControlPlane } from '../support/world/index.js';

const scenario = useScene({ daemon: false });

scenario(
  'a teardown killed half way goes on after a restart, on the embedded Temporal',
  async (stage) => {
    const product = stage.install({ temporalAddress: undefined });
    const daemon = await product.start();
    expect((await fetch(daemon.temporalUi!)).ok).toBe(true);
    const cluster = await stage.cluster('killed', { workers: 1, guardedBy: product });
    const { release } = await holdControlPlane(cluster);

    await cluster.delete();
    await product.wait(
      'the worker to go',
      cluster.name,
      async () => !(await cluster.workers[0].server.read()),
    );
    await daemon.kill('SIGKILL');

    await release();
    expect(await cluster.controlPlane.server.read()).toBeDefined();
    await product.start();

    await product.ended(cluster, 'clean');
    await expectGone(cluster);
  },
);

scenario('a Cluster deleted while nothing ran is torn down at the next start', async (stage) => {
  const product = stage.install();
  const daemon = await product.start();
  const cluster = await stage.cluster('unseen', { guardedBy: product, isolated: true });
  await daemon.kill('SIGKILL');

  await cluster.delete();
  expect(await product.record(cluster)).toBeUndefined();
  await product.start();

  await product.ended(cluster, 'clean');
  await expectGone(cluster);
});
