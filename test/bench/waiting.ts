// Whether teardowns that wait in one cloud slow down a healthy one in another.
import { availableParallelism } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import { range } from 'es-toolkit/math';
import pLimit from 'p-limit';
import { eventually } from '../support/eventually.js';
import { Child } from '../support/processes.js';
import type { Installation } from '../support/product.js';
import type { Simulator } from '../support/simulator/index.js';
import { buildCluster, type Project } from '../support/world/index.js';
import { fresh, withBed, withCloud } from './bed.js';
import { medians, seconds, type Benchmark } from './measure.js';

const WAITING = 200;
const LATER_MS = 60_000;

async function buildGuarded(product: Installation, project: Project) {
  const name = fresh('cluster');
  const cluster = await buildCluster(product.kube, project, { namespace: name, name, workers: 1 });
  await product.guarded(cluster);
  return cluster;
}

/** The time of a healthy teardown, while this many other processes keep a core busy each. */
async function healthyTeardown(product: Installation, project: Project, busyCores: number) {
  const cluster = await buildGuarded(product, project);
  const load = range(busyCores).map(() => new Child(process.execPath, ['-e', 'for (;;);']));
  try {
    const tearDown = () => cluster.delete().then(() => product.ended(cluster, 'clean'));
    return { time: await seconds(tearDown) };
  } finally {
    await Promise.all(load.map((child) => child.stop()));
  }
}

/** Returns when each of them has deleted its worker's server, and so waits for it to go. */
async function addWaitingTeardowns(product: Installation, project: Project, cloud: Simulator) {
  await pLimit(16).map(range(WAITING), async () => {
    const cluster = await buildGuarded(product, project);
    await cluster.delete();
    const { id } = cluster.workers[0].server;
    await eventually(`${cluster.path} to delete its server`, () =>
      cloud.calls.some(({ method, target }) => method === 'DELETE' && target?.id === id),
    );
  });
}

async function aloneAndBeside(runs: number, product: Installation, healthy: Project) {
  const measure = (where: string) =>
    medians(runs, {
      [`${where}, idle`]: () => healthyTeardown(product, healthy, 0),
      [`${where}, busy`]: () => healthyTeardown(product, healthy, availableParallelism()),
    });
  await Promise.all([product.start('starter'), product.start('worker')]);
  // A worker's first teardown is slower, which would flatter the ratio.
  await healthyTeardown(product, healthy, 0);
  const alone = await measure('alone');
  const beside = await withCloud(
    async (project, cloud) => {
      await addWaitingTeardowns(product, project, cloud);
      const later = sleep(LATER_MS);
      const atFirst = await measure('at first');
      await later;
      return { 'have just begun to wait': atFirst, 'have waited a minute': await measure('later') };
    },
    { latency: { serverDelete: Infinity } },
  );
  return { alone, beside };
}

export const waiting: Benchmark = async (runs) => {
  const { alone, beside } = await withBed(async (bed) => {
    const product = await bed.install({ allNamespaces: true });
    return withCloud((project) =>
      aloneAndBeside(runs, product, project).finally(() => product.stop()),
    );
  });
  return Object.entries(beside).flatMap(([which, times]) =>
    ['an idle', 'a busy'].map((processor, index) => ({
      measure: `A healthy teardown beside 200 that ${which}, on ${processor} processor`,
      ours: times[index].time,
      unit: 's',
      against: { name: 'alone', value: alone[index].time },
      target: 2,
    })),
  );
};
