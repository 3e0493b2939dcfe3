// From delete to all gone on the lab: the real managers alone, and with the product beside them.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { sumBy } from 'es-toolkit/math';
import { parse } from 'yaml';
import { installBeside } from '../managers/support/installation.js';
import { startManagement } from '../managers/support/managers.js';
import { emptyCloud, inCloud } from '../managers/support/real-cluster.js';
import { asTestCluster, WholeCluster } from '../managers/whole/cluster.js';
import { eventually } from '../support/eventually.js';
import { unique } from '../support/scene.js';
import { startTemporal } from '../support/temporal-server.js';
import { Project } from '../support/world/index.js';
import { addPolicies } from './bed.js';
import { medians, stepEnds, type Benchmark, type Figure } from './measure.js';

type Size = { controlPlanes: number; workers: number; target: number };

const PATIENCE = { timeoutMs: 15 * 60_000, everyMs: 250 };
const LAB_DIR = process.env.LAB_DIR || '/tmp/openstack-lab-2025.1';
const CALLERS = { our: /^capo-teardown\//, capo: /gophercloud/, cloud: /python|openstacksdk/i };

/** CAPO adds a machine to the load balancer after it has called it ready. */
async function balancerSettled(cluster: WholeCluster, members: number) {
  const { api } = cluster.project;
  const [balancer] = await inCloud(cluster, ['load-balancer']);
  const settled = async () => {
    const { pools, provisioning_status } = await balancer.read();
    const added = await api.list('load-balancer', `/pools/${pools[0].id}/members`, 'members');
    return added.length === members && provisioning_status === 'ACTIVE';
  };
  await eventually('the load balancer to settle', settled, { ...PATIENCE, everyMs: 1000 });
}

const neutronLog = () => readFileSync(join(LAB_DIR, 'log', 'neutron.log'), 'utf8');

/** By caller, the calls that Neutron has served since its log had this length, and its seconds on them. */
function neutronCalls(since: number) {
  const calls = [
    ...neutronLog()
      .slice(since)
      .matchAll(/^\w+ \/v\S+ \d+ (\d+) ms, by (.*)/gm),
  ];
  return Object.fromEntries(
    Object.entries(CALLERS).flatMap(([caller, agent]) => {
      const its = calls.filter((call) => agent.test(call[2]));
      return [
        [`${caller}Calls`, its.length],
        [`${caller}Seconds`, sumBy(its, (call) => Number(call[1])) / 1000],
      ];
    }),
  );
}

async function secondsToDelete(cluster: WholeCluster) {
  const started = performance.now();
  await cluster.delete();
  // The Cluster goes last. Polling the cloud meanwhile would take CPU from what is measured.
  const clusterGone = async () => !(await cluster.kube.get(cluster.cluster));
  await eventually(`${cluster.path} to go`, clusterGone, PATIENCE);
  const untilClusterGone = (performance.now() - started) / 1000;

  // Nova still lists a server as DELETED until it has updated its host's usage, for one at a time.
  let looked = 0;
  const nothingLeft = async () => {
    looked = performance.now();
    return (await Promise.all([cluster.objects(), inCloud(cluster)])).flat().length === 0;
  };
  await eventually(`all of ${cluster.path} to go`, nothingLeft, PATIENCE);
  return { untilClusterGone, untilAllGone: (looked - started) / 1000 };
}

async function compare(runs: number, { controlPlanes, workers, target }: Size): Promise<Figure[]> {
  if (!process.env.MANAGERS_DIR) {
    console.error('NOT RUN: lab. It needs the lab and the real managers; set MANAGERS_DIR.');
    return [];
  }
  const cloudsYaml = join(LAB_DIR, 'clouds.yaml');
  const project = await Project.open(parse(readFileSync(cloudsYaml, 'utf8')).clouds.demo);
  const [management, temporal] = await Promise.all([
    startManagement({ kubeadm: true, heatStacks: true }),
    startTemporal(),
  ]);
  const names: string[] = [];

  async function measure(withTeardown: boolean) {
    const [namespace, name] = [unique('bench'), unique('timed')];
    const blueprint = { namespace, name, controlPlanes, workers, apiLoadBalancer: true };
    const cluster = new WholeCluster(management, project, blueprint);
    const guarded = asTestCluster(cluster);
    const product = withTeardown ? installBeside(management, temporal.address) : undefined;
    const removePolicies = product && (await addPolicies(product));
    names.push(name);
    try {
      await Promise.all([cluster.create(async () => {}), product?.start()]);
      await balancerSettled(cluster, controlPlanes);
      await product?.guarded(guarded);
      await cluster.dieWithControlPlane();
      const [deletedAt, logged] = [Date.now(), neutronLog().length];
      const seconds = await secondsToDelete(cluster);
      const record = await product?.ended(guarded, 'clean');
      assert(!record || record.workload?.state === 'heard', 'The workload cluster was not heard.');
      assert(
        !record?.notes.some((note) => /^(Round|CAPO recorded)/.test(note)),
        'Something was rebuilt.',
      );
      names.pop();
      return { ...seconds, ...neutronCalls(logged), ...stepEnds(record, deletedAt) };
    } finally {
      await Promise.all([product?.stop(), cluster.stop(), removePolicies?.()]);
    }
  }

  try {
    const machines = `${controlPlanes}+${workers} machines`;
    const [helped, alone] = await medians(runs, {
      [machines]: () => measure(true),
      [`${machines}, the managers alone`]: () => measure(false),
    });
    const until = (what: string, key: 'untilClusterGone' | 'untilAllGone'): Figure => ({
      measure: `${machines} on the lab, until ${what}`,
      ours: helped[key],
      unit: 's',
      against: { name: 'the managers alone', value: alone[key] },
      target,
    });
    return [
      until('the Cluster is gone', 'untilClusterGone'),
      until('no listing shows any of it', 'untilAllGone'),
    ];
  } finally {
    await Promise.all([management.stop(), temporal.stop()]);
    for (const name of names) await emptyCloud({ project, name });
  }
}

export const lab: Benchmark = (runs) =>
  compare(runs, { controlPlanes: 1, workers: 3, target: 0.3 });
export const labLarge: Benchmark = (runs) =>
  compare(runs, { controlPlanes: 3, workers: 20, target: 0.5 });
