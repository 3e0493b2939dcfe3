// A teardown on a cloud with real latency, against the same deletes with nothing else to do.
import { setTimeout as sleep } from 'node:timers/promises';
import pLimit from 'p-limit';
import type { Simulator } from '../support/simulator/index.js';
import { stripObjects, type Project, type Resource } from '../support/world/index.js';
import { buildLarge, historyOf, tearDown, withBed, withCloud, type Bed } from './bed.js';
import { medians, seconds, type Benchmark } from './measure.js';

const CLOUD_LIKE = { call: 100, serverDelete: 10_000, loadBalancerDelete: 20_000 };
/** The product's default `cloudConcurrency`. */
const CONCURRENCY = 16;

type Large = Awaited<ReturnType<typeof buildLarge>>;

/**
 * It waits only where the cloud would refuse. It knows every ID, and learns that something is gone
 * from the simulator itself, at no cost.
 */
async function deleteDirectly({ api }: Project, cloud: Simulator, cluster: Large) {
  const limit = pLimit(CONCURRENCY);
  const remove = (...resources: Resource[]) =>
    Promise.all(
      resources.map(async ({ service, path, kind, id }) => {
        await limit(() =>
          api.delete(service, path + (kind === 'load-balancer' ? '?cascade=true' : '')),
        );
        while (!cloud.vanished.some((gone) => gone.id === id)) await sleep(20);
      }),
    );

  // The load balancer is the slowest, so it is first in the queue.
  const endpoint = remove(cluster.apiLoadBalancer!, cluster.apiFloatingIp!);
  const machines = Promise.all(
    [...cluster.workers, ...cluster.controlPlanes].map(({ server, port }) =>
      remove(server).then(() => remove(port)),
    ),
  );
  async function removeNetwork() {
    await Promise.all([endpoint, machines]);
    await api.put('network', `${cluster.router!.path}/remove_router_interface`, {
      subnet_id: cluster.subnet.id,
    });
    // The subnet goes with its network.
    await remove(cluster.router!, cluster.network);
  }
  await Promise.all([
    machines.then(() => remove(...Object.values(cluster.groups))),
    removeNetwork(),
  ]);
}

function withSlowCloud<T>(
  bed: Bed,
  work: (project: Project, cloud: Simulator, cluster: Large) => Promise<T>,
) {
  return withCloud(async (project, cloud) => {
    const cluster = await buildLarge(bed, project, 3, 100);
    Object.assign(cloud.knobs.latency, CLOUD_LIKE);
    // A teardown is timed until no Cluster is left, so the floor's must not stay.
    return work(project, cloud, cluster).finally(() => stripObjects(cluster));
  });
}

export const floor: Benchmark = (runs) =>
  withBed(async (bed) => {
    // These runs only wait, each on a cloud of its own, so they can share the time.
    const floors = await Promise.all(
      Array.from({ length: runs }, () =>
        withSlowCloud(bed, (...args) => seconds(() => deleteDirectly(...args))),
      ),
    );
    const [result] = await medians(runs, {
      '3+100 machines': (run) =>
        withSlowCloud(bed, async (_, cloud, cluster) => ({
          floor: floors[run],
          ...(await tearDown(bed, cloud, [cluster])),
          ...(await historyOf(bed, cluster)),
        })),
    });
    return [
      {
        measure: '3+100 machines, cloud-like latency',
        ours: result.seconds,
        unit: 's',
        against: { name: 'the floor', value: result.floor },
        target: 1.2,
      },
      { measure: 'History of that teardown', ours: result.events, unit: 'events', target: 399 },
    ];
  });
