// From delete to all gone on the lab: the real managers alone, and with the product beside them.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { parse } from 'yaml';
import { installBeside } from '../managers/support/installation.js';
import { startManagement } from '../managers/support/managers.js';
import { createCluster, emptyCloud, inCloud } from '../managers/support/real-cluster.js';
import { inKubernetes, type RealCluster } from '../managers/support/real-cluster.js';
import { eventually } from '../support/eventually.js';
import type { TeardownRecord } from '../support/product.js';
import { unique } from '../support/scene.js';
import { startTemporal } from '../support/temporal-server.js';
import { Project } from '../support/world/index.js';
import { medians, type Benchmark, type Figure } from './measure.js';

const SIZES = [
  { controlPlanes: 1, workers: 3 },
  { controlPlanes: 3, workers: 20 },
];
const PATIENCE = { timeoutMs: 15 * 60_000, everyMs: 250 };

/** CAPO adds a machine to the load balancer after it has called it ready. */
function balancerSettled({ project: { api }, apiLoadBalancer }: RealCluster, members: number) {
  const settled = async () => {
    const { pools } = await apiLoadBalancer!.read();
    const added = await api.list('load-balancer', `/pools/${pools[0].id}/members`, 'members');
    const { provisioning_status } = await apiLoadBalancer!.read();
    return added.length === members && provisioning_status === 'ACTIVE';
  };
  return eventually('the load balancer to settle', settled, { ...PATIENCE, everyMs: 1000 });
}

async function secondsToDelete(cluster: RealCluster) {
  const started = performance.now();
  await cluster.delete();
  // The Cluster goes last. Polling the cloud meanwhile would take CPU from what is measured.
  const clusterGone = async () => !(await cluster.kube.get(cluster.cluster));
  await eventually(`${cluster.path} to go`, clusterGone, PATIENCE);

  let looked = 0;
  const nothingLeft = async () => {
    looked = performance.now();
    return (await Promise.all([inKubernetes(cluster), inCloud(cluster)])).flat().length === 0;
  };
  await eventually(`all of ${cluster.path} to go`, nothingLeft, PATIENCE);
  return (looked - started) / 1000;
}

const secondsOfSteps = (record?: TeardownRecord) =>
  Object.fromEntries(
    (record?.steps ?? []).map(({ name, startedAt, finishedAt }: any) => [
      name,
      (Date.parse(finishedAt) - Date.parse(startedAt)) / 1000,
    ]),
  );

export const lab: Benchmark = async (runs) => {
  if (!process.env.MANAGERS_DIR) {
    console.error('NOT RUN: lab. It needs the lab and the real managers; set MANAGERS_DIR.');
    return [];
  }
  const cloudsYaml = join(process.env.LAB_DIR || '/tmp/openstack-lab', 'clouds.yaml');
  const project = await Project.open(parse(readFileSync(cloudsYaml, 'utf8')).clouds.demo);
  const [management, temporal] = await Promise.all([startManagement(), startTemporal()]);
  const names: string[] = [];

  async function measure(size: (typeof SIZES)[number], withTeardown: boolean) {
    const [namespace, name] = [unique('bench'), unique('timed')];
    const blueprint = { namespace, name, ...size, apiLoadBalancer: true };
    const product = withTeardown ? installBeside(management, temporal.address) : undefined;
    names.push(name);
    try {
      await product?.start();
      const cluster = await createCluster(management.kube, project, blueprint);
      await balancerSettled(cluster, size.controlPlanes);
      await product?.guarded(cluster);
      const seconds = await secondsToDelete(cluster);
      const record = await product?.ended(cluster, 'clean');
      names.pop();
      return { seconds, ...secondsOfSteps(record) };
    } finally {
      await product?.stop();
    }
  }

  try {
    const figures: Figure[] = [];
    for (const size of SIZES) {
      const machines = `${size.controlPlanes}+${size.workers} machines`;
      const [alone, helped] = await medians(runs, {
        [`${machines}, the managers alone`]: () => measure(size, false),
        [machines]: () => measure(size, true),
      });
      figures.push({
        measure: `${machines} on the lab, with the real managers`,
        ours: helped.seconds,
        unit: 's',
        against: { name: 'the managers alone', value: alone.seconds },
        target: 0.5,
      });
    }
    return figures;
  } finally {
    await Promise.all([management.stop(), temporal.stop()]);
    for (const name of names) await emptyCloud({ project, name });
  }
};
