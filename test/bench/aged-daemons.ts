// Each thing that the starter and the worker do.
import { expectGone } from '../support/assertions.js';
import { eventually } from '../support/eventually.js';
import { ref } from '../support/kube.js';
import type { Child } from '../support/processes.js';
import { logOf } from '../support/product.js';
import type { WatchProxy } from '../support/watch-proxy.js';
import { buildCluster, type Project, type TestCluster } from '../support/world/index.js';
import { costOf } from './aged-commands.js';
import { OLDEST_DAYS, type Site } from './aged-fleet.js';
import { fresh } from './bed.js';
import { cpuMeter, peakMegabytes, seconds } from './measure.js';

const QUIET_MS = 5000;
const FEW_REQUESTS = 20;
const OFTEN = { everyMs: 50 };

/** Starts a daemon whose requests the proxy counts. */
export function startBehind(
  { product }: Site,
  proxy: WatchProxy,
  ...args: ['starter' | 'worker', ...string[]]
) {
  const { KUBECONFIG } = product.env;
  product.env.KUBECONFIG = proxy.kubeconfig();
  return product.start(...args).finally(() => Object.assign(product.env, { KUBECONFIG }));
}

/** Returns the seconds until it has next to nothing more to ask of Kubernetes. */
export async function untilSettled(proxy: WatchProxy) {
  const began = performance.now();
  let busy = { at: began, requests: proxy.requests.length };
  await eventually(
    'the daemon to settle',
    () => {
      const now = { at: performance.now(), requests: proxy.requests.length };
      if (now.requests >= busy.requests + FEW_REQUESTS) busy = now;
      return now.at > busy.at + QUIET_MS;
    },
    OFTEN,
  );
  return (busy.at - began) / 1000;
}

export async function startStarter(site: Site, proxy: WatchProxy, ...flags: string[]) {
  let starter!: Child;
  const ready = await seconds(
    async () => (starter = await startBehind(site, proxy, 'starter', ...flags)),
  );
  const settled = await untilSettled(proxy);
  return { starter, seconds: ready + settled, megabytes: peakMegabytes(starter) };
}

async function guardedCluster({ bed, product }: Site, project: Project, annotations = {}) {
  const options = { namespace: fresh('timed'), name: fresh('shop'), apiLoadBalancer: true };
  const cluster = await buildCluster(bed.kube, project, { ...options, workers: 3, annotations });
  await product.guarded(cluster);
  return cluster;
}

const until = (
  { product }: Site,
  cluster: TestCluster,
  what: string,
  test: (record: any) => unknown,
) =>
  eventually(
    `${cluster.path} to be ${what}`,
    () => product.record(cluster).then((record) => record && test(record)),
    OFTEN,
  );

/** `worker` is called just before the deletion. */
export async function teardown(
  site: Site,
  project: Project,
  proxy: WatchProxy,
  worker: () => Promise<Child>,
) {
  const cluster = await guardedCluster(site, project);
  const calls = site.cloud.calls.length;
  proxy.reset();
  const cpuSince = cpuMeter({ worker: await worker(), simulator: { process } });
  const time = await seconds(async () => {
    await cluster.delete();
    await until(site, cluster, 'clean', ({ state }) => state === 'clean');
  });
  const cost = { seconds: time, kilobytes: proxy.bytes / 1000, ...cpuSince() };
  const made = site.cloud.calls.slice(calls).filter(({ caller }) => caller === 'product');
  await expectGone(cluster);
  return { ...cost, calls: made.length };
}

export async function windowAndUndo(site: Site) {
  const { bed, product, quiet } = site;
  const cluster = await guardedCluster(site, quiet, { 'capo-teardown.io/undo-window': '1h' });
  const backup = ref('Secret', product.settings.recordNamespace, `backup-${cluster.uid}`);
  await eventually('its backup', () => bed.kube.get(backup));
  const window = await seconds(async () => {
    await cluster.delete();
    await until(site, cluster, 'in its window', ({ steps }) => steps[1].state === 'running');
  });
  return { window, ...(await costOf(product, `undo ${cluster.path} --yes`)) };
}

/** A starter begins, and finds that the oldest tenth of the records has expired. */
export async function expiry({ product, size }: Site) {
  const amount = size.records / 10 - 1 || 1;
  const time = await seconds(async () => {
    const days = Math.floor(0.9 * OLDEST_DAYS);
    const starter = await product.start('starter', `--record-retention=${days}d`);
    const expired = () => logOf(starter).filter(({ msg }) => msg === 'record expired').length;
    await starter.until('the records have expired', () => expired() >= amount);
    await starter.stop();
  });
  return { seconds: time };
}
