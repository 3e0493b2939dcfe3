// What teardowns cost while a finalizer blocks them, and how soon they go on when it is removed.
import { setTimeout as sleep } from 'node:timers/promises';
import { countBy } from 'es-toolkit/array';
import pLimit from 'p-limit';
import { Records } from '../../records/store.js';
import { eventually } from '../support/eventually.js';
import { Kube } from '../../clients/kubernetes/kube.js';
import { workflowIdOf } from '../support/temporal-client.js';
import { WatchProxy } from '../support/watch-proxy.js';
import { buildCluster } from '../support/world/index.js';
import { fresh, withBed, withCloud } from './bed.js';
import { medians, seconds, type Benchmark } from './measure.js';

const CLUSTERS = 200;
const FINALIZER = 'example.com/never-dropped';
const BLOCKED_FOR_MS = 10 * 60_000;
const SAMPLE_MS = 60_000;
/** How often such a teardown tries again by itself. */
const RETRY_MINUTES = 30;

export const blocked: Benchmark = (runs) =>
  withBed((bed) =>
    withCloud(async (project, cloud) => {
      const { kube, client } = bed;
      const proxy = await WatchProxy.open(kube.access);
      const product = await bed.install({ allNamespaces: true, grace: '0s' });
      product.env.KUBECONFIG = proxy.kubeconfig();
      await product.start();
      const clusters = await pLimit(16).map(Array.from({ length: CLUSTERS }), async () => {
        const [namespace, controlPlane] = [fresh('blocked'), { finalizers: [FINALIZER] }];
        const cluster = await buildCluster(kube, project, {
          namespace,
          name: namespace,
          isolated: true,
          controlPlane,
        });
        await product.guarded(cluster);
        await cluster.delete();
        await product.blocked(cluster, FINALIZER);
        return cluster;
      });

      // The back-off is worked out from these times, so there is no need to wait ten minutes.
      const records = new Records(Kube.connect(kube.access), product.settings.recordNamespace);
      const earlier = new Date(Date.now() - BLOCKED_FOR_MS).toISOString();
      for (const { uid } of clusters) {
        await records.update((await records.get(uid))!, (draft) => {
          for (const step of draft.steps) step.startedAt &&= earlier;
          for (const resource of draft.resources) resource.deletedAt &&= earlier;
          for (const id in draft.deletesSent) draft.deletesSent[id] = earlier;
        });
      }

      const cloudCalls = () => cloud.calls.filter(({ caller }) => caller === 'product').length;
      async function costOf(work: () => Promise<unknown>) {
        const before = cloudCalls();
        proxy.reset();
        await work();
        return [proxy.requests.length / CLUSTERS, (cloudCalls() - before) / CLUSTERS];
      }
      async function oneRetryOfAll() {
        // One at a time, since retries that come together would share their requests.
        for (const cluster of clusters) {
          const handle = client.workflow.getHandle(workflowIdOf(cluster));
          await handle.signal('wake');
          const rests = async () =>
            (await handle.fetchHistory()).events!.at(-1)!.timerStartedEventAttributes;
          await eventually('the run to rest', rests, { everyMs: 30 });
        }
      }
      await oneRetryOfAll();
      const retry = await costOf(oneRetryOfAll);
      const rest = await costOf(() => sleep(SAMPLE_MS));
      const [requests, calls] = [0, 1].map((n) => rest[n] + retry[n] / RETRY_MINUTES);
      console.error(`Each teardown's requests and calls: ${JSON.stringify({ retry, rest })}`);
      const atRest = countBy(proxy.requests, (request) => request.replace(/\w*\d\w*/g, '*'));
      console.error(`All requests at rest: ${JSON.stringify(atRest)}`);

      const [{ woken }] = await medians(runs, {
        async 'a finalizer is removed'(run) {
          const { object, controlPlane } = clusters[run];
          const woken = await seconds(async () => {
            await kube.removeFinalizers(object('OpenStackMachine', controlPlane.name), FINALIZER);
            const goesOn = async () => (await product.record(clusters[run]))!.state !== 'blocked';
            await eventually('it to go on', goesOn, { everyMs: 20 });
          });
          await product.ended(clusters[run], 'clean');
          return { woken };
        },
      });
      await product.stop();
      await proxy.close();
      return [
        {
          measure: '200 blocked teardowns: Kubernetes requests of each',
          ours: requests,
          unit: 'a minute',
          target: 1,
        },
        {
          measure: '200 blocked teardowns: cloud calls of each',
          ours: calls,
          unit: 'a minute',
          target: 1,
        },
        {
          measure: 'From the removal of its finalizer until one goes on',
          ours: woken,
          unit: 's',
          target: 5,
        },
      ];
    }),
  );
