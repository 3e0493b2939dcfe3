// From delete to all gone on the lab: the real managers alone, and with the product beside them.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { parse } from 'yaml';
import { installBeside } from '../managers/support/installation.js';
import { startManagement } from '../managers/support/managers.js';
import { createCluster, emptyCloud, inCloud } from '../managers/support/real-cluster.js';
import { inKubernetes, type RealCluster } from '../managers/support/real-cluster.js';
import { eventually } from '../support/eventually.js';
import { unique } from '../support/scene.js';
import { startTemporal } from '../support/temporal-server.js';
import { Project } from '../support/world/index.js';

export interface LabTimes {
  /** Control plane machines + workers. */
  size: string;
  /** Seconds, one for each run. */
  alone: number[];
  withTeardown: number[];
}

const PATIENCE = { timeoutMs: 15 * 60_000, everyMs: 250 };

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

/** Needs MANAGERS_DIR, and a lab that is up. */
export async function measureLab({
  runs,
  sizes = ['1+3', '3+20'],
}: {
  runs: number;
  sizes?: string[];
}): Promise<LabTimes[]> {
  const cloudsYaml = join(process.env.LAB_DIR || '/tmp/openstack-lab', 'clouds.yaml');
  const project = await Project.open(parse(readFileSync(cloudsYaml, 'utf8')).clouds.demo);
  const [management, temporal] = await Promise.all([startManagement(), startTemporal()]);
  const names: string[] = [];

  async function measure(size: string, withTeardown: boolean) {
    const [controlPlanes, workers] = size.split('+').map(Number);
    const [namespace, name] = [unique('bench'), unique('timed')];
    const blueprint = { namespace, name, controlPlanes, workers, apiLoadBalancer: true };
    const product = withTeardown ? installBeside(management, temporal.address) : undefined;
    names.push(name);
    try {
      await product?.start();
      const cluster = await createCluster(management.kube, project, blueprint);
      await product?.guarded(cluster);
      const seconds = await secondsToDelete(cluster);
      await product?.ended(cluster, 'clean');
      names.pop();
      return seconds;
    } finally {
      await product?.stop();
    }
  }

  try {
    const results: LabTimes[] = sizes.map((size) => ({ size, alone: [], withTeardown: [] }));
    for (const { size, alone, withTeardown } of results) {
      // They take turns, so that a drift in the machine's load weighs on both alike.
      for (let run = 0; run < runs; run++) {
        alone.push(await measure(size, false));
        withTeardown.push(await measure(size, true));
      }
    }
    return results;
  } finally {
    await Promise.all([management.stop(), temporal.stop()]);
    for (const name of names) await emptyCloud({ project, name });
  }
}
