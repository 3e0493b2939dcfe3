// The starter with a large living fleet: its first start, what it does at rest, and how soon it reacts.
import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { eventually } from '../support/eventually.js';
import { ref } from '../support/kube.js';
import { workflowIdOf } from '../support/temporal-client.js';
import { WatchProxy } from '../support/watch-proxy.js';
import { untilSettled } from './aged-daemons.js';
import { withBed, withCloud, type Bed } from './bed.js';
import { addLivingFleet } from './living-fleet.js';
import { medians, peakMegabytes, seconds, type Benchmark } from './measure.js';

const DELETIONS = 5;
const REST_MS = 30_000;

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

const firstStart = (size: number) => () =>
  withBed((bed) =>
    withCloud(async (project, cloud) => {
      const fleet = await addLivingFleet(bed, project, size);
      const proxy = await WatchProxy.open(bed.kube.access);
      const product = await bed.install({ allNamespaces: true, grace: undefined });
      product.env.KUBECONFIG = proxy.kubeconfig();
      const backedUp = async (cluster: any) => {
        const { uid } = (await bed.kube.get(cluster))!.metadata;
        const backup = ref('Secret', product.settings.recordNamespace, `backup-${uid}`);
        await eventually('a backup', () => bed.kube.get(backup), { everyMs: 1000 });
      };
      try {
        let [daemon, meanwhile] = [undefined as any, 0];
        const busy = await seconds(async () => {
          daemon = await product.start('starter');
          await backedUp(fleet[1]);
          meanwhile = await reactionSeconds(bed, fleet[1]);
          await backedUp(fleet.at(-1));
        });
        const time = busy + (await untilSettled(proxy));
        proxy.reset();
        await sleep(REST_MS);
        const requests = proxy.requests.length * (60_000 / REST_MS);

        const reactions = [];
        for (const cluster of fleet.slice(2, 2 + DELETIONS))
          reactions.push(await reactionSeconds(bed, cluster));
        assert(!cloud.calls.some(({ caller }) => caller === 'product'), 'It called the cloud.');
        const megabytes = peakMegabytes(daemon);
        return { time, meanwhile, requests, slowest: Math.max(...reactions), megabytes };
      } finally {
        await product.stop();
        await proxy.close();
      }
    }),
  );

export const starter: Benchmark = async (runs) => {
  const [small, large] = await medians(runs, {
    '1,000 clusters': firstStart(1000),
    '10,000 clusters': firstStart(10_000),
  });
  const against = { name: '1,000 clusters', value: small.time };
  return [
    {
      measure: 'A first start beside 10,000 clusters',
      ours: large.time,
      unit: 's',
      against,
      target: 10,
    },
    { measure: "The starter's memory", ours: large.megabytes, unit: 'MB', target: 500 },
    { measure: 'From a deletion to its workflow, meanwhile', ours: large.meanwhile, unit: 's' },
    {
      measure: `The same afterwards, slowest of ${DELETIONS}`,
      ours: large.slowest,
      unit: 's',
      target: 1,
    },
    { measure: 'Requests at rest', ours: large.requests, unit: 'a minute', target: 59 },
  ];
};
