// How `undo` grows with the number of machines, and of clusters.
import assert from 'node:assert/strict';
import { range } from 'es-toolkit/math';
import pLimit from 'p-limit';
import { eventually } from '../support/eventually.js';
import { ref } from '../support/kube.js';
import { buildCluster, type Project, type TestCluster } from '../support/world/index.js';
import { costOf } from './aged-commands.js';
import { buildLarge, fresh, withBed, withCloud, type Bed } from './bed.js';
import { medians, type Benchmark } from './measure.js';

type Build = (project: Project) => Promise<TestCluster[]>;

const undoing = (bed: Bed, build: Build) => () =>
  withCloud(async (project, cloud) => {
    const { kube } = bed;
    const clusters = await build(project);
    const namespaces = [...new Set(clusters.map(({ namespace }) => namespace))];
    const product = await bed.install({ namespaces, undoMinAge: '0s' });
    try {
      await product.start();
      for (const { uid } of clusters) {
        const backup = ref('Secret', product.settings.recordNamespace, `backup-${uid}`);
        await eventually('a backup', () => kube.get(backup));
      }
      await Promise.all(clusters.map((cluster) => cluster.delete()));
      for (const cluster of clusters)
        await product.recordWhere(cluster, 'waiting', ({ steps }) => steps[1].state !== 'pending');

      const cost = await costOf(product, 'undo -A --yes');
      for (const { cluster } of clusters) {
        const { metadata, spec } = (await kube.get(cluster))!;
        assert(!metadata.deletionTimestamp && !spec.paused, `${metadata.name} is not back.`);
      }
      assert.deepEqual(cloud.vanished, []);
      return cost;
    } finally {
      await product.stop();
    }
  });

export const undo: Benchmark = (runs) =>
  withBed(async (bed) => {
    const machines = (amount: number) =>
      undoing(bed, async (project) => [await buildLarge(bed, project, 3, amount - 3)]);
    const clusters = (amount: number) =>
      undoing(bed, (project) => {
        const namespace = fresh('pruned');
        return pLimit(8).map(range(amount), (n) =>
          buildCluster(bed.kube, project, { namespace, name: `c${n}`, workers: 1 }),
        );
      });
    const [small, large, few, many] = await medians(runs, {
      '10 machines': machines(10),
      '100 machines': machines(100),
      '5 clusters': clusters(5),
      '50 clusters': clusters(50),
    });
    const figure = (of: string, ours: number, name: string, value: number) => ({
      measure: `\`undo\` of ${of}`,
      ours,
      unit: 's',
      against: { name, value },
      target: 10,
    });
    return [
      figure('100 machines', large.seconds, '10 machines', small.seconds),
      figure('50 clusters', many.seconds, '5 clusters', few.seconds),
    ];
  });
