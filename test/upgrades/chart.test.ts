// The steps of CHANGELOG.md, on an installation that the chart of 0.6.0 made.
import { join } from 'node:path';
import { expectGone } from '../support/assertions.js';
import { guardsOn } from '../support/guards.js';
import { ref } from '../support/kube.js';
import { stepOf } from '../support/product.js';
import { Release } from '../support/release.js';
import { useScene } from '../support/scene.js';
import { holdControlPlane } from '../support/world/index.js';
import { buildReleased } from './live/released.js';

const scenario = useScene({ daemon: false });

scenario('`helm upgrade` from 0.6.0 in mid-teardown loses nothing', async (stage) => {
  const { kube, namespace } = stage;
  const bin = await buildReleased('0.6.0');
  const product = stage.install({ chart: false });
  const release = new Release(product);
  stage.atEnd(() => release.stopPods());
  await kube.ensureNamespace(namespace);
  const before = { settings: { namespaces: [namespace], watchSecrets: true } };
  await release.apply(before, join(bin, '../../../deploy/helm/capo-teardown'));
  const oldPod = await release.start('capo-teardown', { bin });
  const [deleted, later, living] = await Promise.all(
    ['deleted', 'later', 'living'].map((name) =>
      stage.cluster(name, { guardedBy: product, isolated: true }),
    ),
  );
  await stage.mustSurvive(living);
  const hold = await holdControlPlane(deleted);
  await deleted.delete();
  await product.recordWhere(
    deleted,
    'at its hook',
    (it) => stepOf(it, 'inventory')?.state === 'done',
  );

  await expect(release.apply(before)).rejects.toThrow('watchSecrets');
  await release.apply({ settings: { namespaces: [namespace] } });
  await oldPod.kill('SIGTERM');
  await release.start('capo-teardown', { root: oldPod.root });

  await hold.release();
  await later.delete();
  for (const cluster of [deleted, later]) {
    await product.ended(cluster, 'clean');
    await expectGone(cluster);
  }
  expect(await kube.get(ref('ConfigMap', release.namespace, 'guarded-secrets'))).toBeUndefined();
  await product.guarded(living);
  expect(await release.uninstall()).toMatchObject({ code: 0 });
  expect(await guardsOn(living)).toEqual([]);
});
