// What a teardown asks of Kubernetes, alone and beside a large living fleet.
import { expectGone } from '../support/assertions.js';
import { eventually } from '../support/eventually.js';
import { WatchProxy } from '../support/watch-proxy.js';
import { addLivingFleet } from './living-fleet.js';
import { buildCluster } from '../support/world/index.js';
import { fresh, withBed, withCloud } from './bed.js';
import { medians, peakMegabytes, type Benchmark } from './measure.js';

const CROWD = 5000;

export const crowded: Benchmark = (runs) =>
  withBed((bed) =>
    withCloud(async (project) => {
      const proxy = await WatchProxy.open(bed.kube.access);

      async function teardowns(what: string) {
        const product = await bed.install({ selector: 'bench=timed' });
        // Only the worker's requests are counted.
        await product.start('starter');
        product.env.KUBECONFIG = proxy.kubeconfig();
        const worker = await product.start('worker');
        await eventually("the worker's watches", () => proxy.openWatches === 5, {
          timeoutMs: 600_000,
        });

        const [result] = await medians(runs, {
          async [what]() {
            const options = {
              namespace: fresh('timed'),
              name: 'timed',
              labels: { bench: 'timed' },
            };
            const cluster = await buildCluster(bed.kube, project, {
              ...options,
              workers: 1,
              apiLoadBalancer: true,
            });
            await product.guarded(cluster);
            proxy.reset();
            await cluster.delete();
            await product.ended(cluster, 'clean');
            await expectGone(cluster);
            return {
              requests: proxy.requests.length,
              kilobytes: proxy.bytes / 1000,
              listings: proxy.fleetListings.length,
            };
          },
        });
        const megabytes = peakMegabytes(worker);
        await product.stop();
        return { ...result, megabytes };
      }

      const alone = await teardowns('alone');
      await addLivingFleet(bed, project, CROWD);
      const beside = await teardowns('beside 5,000 clusters');
      await proxy.close();

      const against = (value: number) => ({ name: 'beside none', value });
      const measure = 'One teardown beside 5,000 clusters';
      return [
        {
          measure: `${measure}: read from Kubernetes`,
          ours: beside.kilobytes,
          unit: 'kB',
          against: against(alone.kilobytes),
          target: 1.2,
        },
        {
          measure: `${measure}: requests`,
          ours: beside.requests,
          unit: 'requests',
          against: against(alone.requests),
          target: 1.2,
        },
        {
          measure: "The worker's memory meanwhile",
          ours: beside.megabytes,
          unit: 'MB',
          target: 700,
        },
      ];
    }),
  );
