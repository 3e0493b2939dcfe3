// The starter with a large living fleet: its memory, what it does at rest, and how soon it reacts.
import { setTimeout as sleep } from 'node:timers/promises';
import pLimit from 'p-limit';
import { eventually } from '../support/eventually.js';
import { workflowIdOf } from '../support/temporal-client.js';
import { buildClusterCloud } from '../support/world/cluster-cloud.js';
import { buildClusterObjects } from '../support/world/cluster-objects.js';
import { withBed, withCloud, type Bed } from './bed.js';
import { medians, peakMegabytes, percentile, type Benchmark } from './measure.js';

const CLUSTERS = 2000;
const DELETIONS = 100;
const REST_MS = 30_000;

/** The API server's own count of the writes to all that the product could write to. */
async function kubernetesWrites({ kube }: Bed) {
  const metrics: string = await kube.request('GET', '/metrics');
  return metrics
    .split('\n')
    .filter(
      (line) =>
        /^apiserver_request_total.*verb="(POST|PUT|PATCH|APPLY|DELETE)"/.test(line) &&
        !line.includes('resource="leases"'),
    )
    .reduce((sum, line) => sum + Number(line.split(' ').at(-1)), 0);
}

async function reactionSeconds({ kube, client }: Bed, cluster: any) {
  const { namespace, name, uid } = cluster.metadata;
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
      // The starter never looks at a cloud, so one set of resources stands behind all the clusters.
      const resources = await buildClusterCloud(project, {
        namespace: 'any',
        name: 'living',
        apiLoadBalancer: true,
      });
      const fleet = await pLimit(16).map(
        Array.from({ length: CLUSTERS + (runs - 1) * DELETIONS }),
        async (_, index) => {
          const { cluster } = await buildClusterObjects(bed.kube, project, resources, {
            namespace: `team-${index}`,
            name: 'living',
            apiLoadBalancer: true,
          });
          return cluster;
        },
      );
      const product = bed.install({ allNamespaces: true, grace: '30s' });

      async function measure() {
        const daemon = await product.start('starter');
        for (const cluster of fleet)
          await eventually('the guard', async () =>
            (await bed.kube.get(cluster))!.metadata.finalizers.includes('capo-teardown.io/guard'),
          );
        await eventually('the starter to settle', async () => {
          const before = await kubernetesWrites(bed);
          await sleep(2000);
          return (await kubernetesWrites(bed)) === before;
        });
        const before = await kubernetesWrites(bed);
        await sleep(REST_MS);
        const writes = (await kubernetesWrites(bed)) - before;

        const deleted = fleet.splice(0, DELETIONS);
        const reactions = [];
        for (const cluster of deleted) reactions.push(await reactionSeconds(bed, cluster));
        const megabytes = peakMegabytes(daemon);
        await daemon.stop();
        for (const { metadata } of deleted) {
          await bed.kube.removeFinalizers({ kind: 'Cluster', metadata });
          await bed.kube.delete({
            kind: 'ConfigMap',
            metadata: {
              namespace: product.settings.recordNamespace,
              name: `teardown-${metadata.uid}`,
            },
          });
          await bed.kube.removeFinalizers({ kind: 'OpenStackCluster', metadata });
        }
        return {
          megabytes,
          writes,
          calls: cloud.calls.filter(({ caller }) => caller === 'product').length,
          p99: percentile(reactions, 0.99),
        };
      }
      const [result] = await medians(runs, { 'the starter': measure });
      return [
        {
          measure: 'Starter with 2,000 clusters: memory',
          ours: result.megabytes,
          unit: 'MB',
          target: 300,
        },
        {
          measure: 'Starter at rest: Kubernetes writes',
          ours: result.writes,
          unit: 'in 30 s',
          target: 0,
        },
        { measure: 'Starter: cloud calls', ours: result.calls, unit: 'calls', target: 0 },
        { measure: 'Deletion to workflow start, p99', ours: result.p99, unit: 's', target: 1 },
      ];
    }),
  );
