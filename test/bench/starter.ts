// The starter with a large living fleet: its memory, what it does at rest, and how soon it reacts.
import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { countBy } from 'es-toolkit/array';
import { eventually } from '../support/eventually.js';
import { workflowIdOf } from '../support/temporal-client.js';
import { WatchProxy } from '../support/watch-proxy.js';
import { addLivingFleet } from './living-fleet.js';
import { fresh, withBed, withCloud, type Bed } from './bed.js';
import { medians, peakMegabytes, seconds, type Benchmark } from './measure.js';

const CLUSTERS = 10_000;
const DELETIONS = 20;
const REST_MS = 60_000;

async function reactionSeconds({ kube, client }: Bed, cluster: any) {
  const { namespace, name, uid } = (await kube.get(cluster))!.metadata;
  const deletedAt = Date.now();
  await kube.delete(cluster);
  await sleep(200);
  const handle = client.workflow.getHandle(workflowIdOf({ path: `${namespace}/${name}`, uid }));
  const { startTime } = await eventually('the workflow to start', () =>
    handle.describe().catch(() => undefined),
  );
  return (startTime.getTime() - deletedAt) / 1000;
}

export const starter: Benchmark = (runs) =>
  withBed((bed) =>
    withCloud(async (project, cloud) => {
      const fleet = await addLivingFleet(bed, project, CLUSTERS + runs * DELETIONS);
      const proxy = await WatchProxy.open(bed.kube.access);
      const recordNamespace = fresh('records');

      /** A starter that begins guards each cluster, or checks its Secret once. */
      async function settled() {
        const last = `/namespaces/${fleet.at(-1)!.metadata.namespace}/secrets/`;
        const hasReachedLast = () => proxy.requests.some((request) => request.includes(last));
        await eventually("the last cluster's Secret", hasReachedLast, { everyMs: 1000 });
        await eventually('the starter to settle', async () => {
          proxy.reset();
          await sleep(3000);
          return proxy.requests.length < 10;
        });
      }

      async function measure() {
        const product = await bed.install({
          allNamespaces: true,
          grace: undefined,
          recordNamespace,
        });
        product.env.KUBECONFIG = proxy.kubeconfig();
        proxy.reset();
        const daemon = await product.start('starter');
        const startUp = await seconds(settled);
        const { metadata } = (await bed.kube.get(fleet.at(-1)!))!;
        assert(metadata.finalizers.includes('capo-teardown.io/guard'), 'The fleet is not guarded.');
        proxy.reset();
        await sleep(REST_MS);
        const requests = proxy.requests.length;
        const kindOf = (request: string) => request.replace(/living-\d+|\?.*/g, '');
        console.error('Requests at rest:', countBy(proxy.requests, kindOf));

        const deleted = fleet.splice(CLUSTERS / 2, DELETIONS);
        const reactions = [];
        for (const cluster of deleted) reactions.push(await reactionSeconds(bed, cluster));
        const megabytes = peakMegabytes(daemon);
        await product.stop();
        assert(!cloud.calls.some(({ caller }) => caller === 'product'), 'It called the cloud.');
        return { megabytes, requests, startUp, slowest: Math.max(...reactions) };
      }
      const results = await medians(runs, { 'the starter': measure });
      await proxy.close();
      return results.flatMap(({ megabytes, requests, slowest }) => {
        const name = 'Starter with 10,000 clusters';
        return [
          { measure: `${name}: memory`, ours: megabytes, unit: 'MB', target: 500 },
          { measure: `${name}: requests at rest`, ours: requests, unit: 'a minute', target: 59 },
          {
            measure: `${name}: deletion to workflow start, slowest of 20`,
            ours: slowest,
            unit: 's',
            target: 1,
          },
        ];
      });
    }),
  );
