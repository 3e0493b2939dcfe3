// Field cases in which the stock controllers would leave a server running, or an object in place.
import { expectGone, remember } from '../support/assertions.js';
import { logOf } from '../support/product.js';
import { useScene } from '../support/scene.js';

const scenario = useScene();

scenario('48: a Cluster that was deleted before we came waits for `start`', async (stage) => {
  const product = stage.install();
  const options = { guardedBy: false, labels: product.labels, isolated: true } as const;
  const cluster = await stage.cluster('serving', options);
  await cluster.delete();
  const expectIntact = await remember(cluster);
  const advice = `capo-teardown start ${cluster.path}`;

  const daemon = await product.start();

  await product.ended(cluster, 'stopped');
  await daemon.until('it warns', () => logOf(daemon).find(({ msg }) => msg.includes(advice)));
  expect((await product.run('list')).stderr).toContain(advice);
  expect((await product.run('doctor')).stdout).toContain('may still be in use');
  await expectIntact();

  await product.run('start', cluster.path, '--yes', '--detach');
  await product.ended(cluster, 'clean');
  await expectGone(cluster);
});
