// Real Kubernetes and Temporal for the benchmarks on the simulator.
import assert from 'node:assert/strict';
import { gunzipSync } from 'node:zlib';
import { Client, Connection } from '@temporalio/client';
import { createPolicies } from '../support/chart.js';
import { startControlPlane } from '../support/control-plane.js';
import { eventually } from '../support/eventually.js';
import { ref } from '../support/kube.js';
import { Installation } from '../support/product.js';
import {
  startSimulator,
  type Simulator,
  type SimulatorOptions,
} from '../support/simulator/index.js';
import { historiesOf, workflowIdOf } from '../support/temporal-client.js';
import { startTemporal } from '../support/temporal-server.js';
import { buildCluster, Project, type TestCluster } from '../support/world/index.js';
import { cpuMeter, peakMegabytes, seconds, stepEnds } from './measure.js';

const PATIENCE_MS = 40 * 60_000;

export type Bed = Awaited<ReturnType<typeof startBed>>;

/** Returns the function that removes them. */
export function addPolicies({ kube, settings }: Installation) {
  const { allNamespaces, namespaces, selector } = settings;
  const values = { settings: { allNamespaces, namespaces, selector } };
  return createPolicies(kube, settings.recordNamespace, values);
}

async function startBed() {
  const [plane, temporal] = await Promise.all([startControlPlane(), startTemporal()]);
  const connection = await Connection.connect({ address: temporal.address });
  const { kube } = plane;
  let removePolicies: (() => Promise<unknown>) | undefined;
  return {
    kube,
    etcdUrl: plane.etcdUrl,
    servers: {
      apiServer: plane.apiServer.child!,
      etcd: plane.etcd.child!,
      temporal: temporal.server.child!,
    },
    client: new Client({ connection }),
    /** With the chart's policies. No stock controller runs here, so none is given any grace. */
    async install(more: object) {
      const settings = { grace: '0s', blockedAfter: undefined, ...more };
      const product = new Installation({ kube, temporalAddress: temporal.address, settings });
      await removePolicies?.();
      removePolicies = await addPolicies(product);
      return product;
    },
    stop: () => Promise.all([connection.close(), plane.stop(), temporal.stop()]),
  };
}

export async function withBed<T>(work: (bed: Bed) => Promise<T>) {
  const bed = await startBed();
  return work(bed).finally(bed.stop);
}

export async function withCloud<T>(
  work: (project: Project, cloud: Simulator) => Promise<T>,
  options?: SimulatorOptions,
) {
  const cloud = await startSimulator(options);
  return work(await Project.open(cloud.clouds.demo), cloud).finally(cloud.close);
}

let made = 0;
export const fresh = (name: string) => `${name}-${++made}`;

/** A cluster with an API load balancer, on a network that is large enough. */
export async function buildLarge(
  { kube }: Bed,
  project: Project,
  controlPlane: number,
  workers: number,
) {
  const [namespace, name] = [fresh('bench'), 'large'];
  const networkName = `k8s-clusterapi-cluster-${namespace}-${name}`;
  const group = (role: string) =>
    project.create('security-group', {
      name: `k8s-cluster-${namespace}-${name}-secgroup-${role}`,
      description: 'Cluster API managed group',
    });
  const adopt = {
    ...(await project.network(networkName, { cidr: '10.6.0.0/16' })),
    groups: { controlplane: await group('controlplane'), worker: await group('worker') },
  };
  const cluster = await buildCluster(kube, project, {
    namespace,
    name,
    adopt,
    apiLoadBalancer: true,
    workers: workers + controlPlane - 1,
  });

  const promoted = cluster.workers.splice(workers);
  const { apiVersion, kind } = cluster.cluster;
  for (const machine of promoted) {
    const metadata = {
      labels: { 'cluster.x-k8s.io/control-plane': '' },
      ownerReferences: [{ apiVersion, kind, name, uid: cluster.uid }],
    };
    await kube.patch(cluster.object('Machine', machine.name), { metadata });
  }
  return { ...cluster, controlPlanes: [cluster.controlPlane, ...promoted] };
}

/** A large record is stored packed. */
const cleanRecord = ({ kube, settings }: Installation, { uid, path }: TestCluster) =>
  eventually(`${path} to be clean`, async () => {
    const { data, binaryData } = (await kube.get(
      ref('ConfigMap', settings.recordNamespace, `teardown-${uid}`),
    ))!;
    const json: string =
      data?.['record.json'] ??
      gunzipSync(Buffer.from(binaryData['record.json.gz'], 'base64')).toString();
    return JSON.parse(json).state === 'clean' && json;
  });

/** Deletes the clusters at once, with one starter and one worker, and checks the end state. */
export async function tearDown(bed: Bed, cloud: Simulator, clusters: TestCluster[]) {
  const { kube } = bed;
  const product = await bed.install({
    namespaces: [...new Set(clusters.map(({ namespace }) => namespace))],
  });
  try {
    const [starter, worker] = await Promise.all([
      product.start('starter'),
      product.start('worker'),
    ]);
    for (const cluster of clusters) await product.guarded(cluster);
    const cpuSince = cpuMeter({ ...bed.servers, starter, worker, simulator: { process } });

    const path = `/apis/${kube.apiVersion('Cluster')}/clusters?limit=1`;
    const deletedAt = Date.now();
    const time = await seconds(async () => {
      await Promise.all(clusters.map((cluster) => cluster.delete()));
      const allGone = async () => (await kube.request('GET', path)).items.length === 0;
      // Each look takes processor time from the teardowns, and more in a large fleet.
      const everyMs = clusters.length === 1 ? 100 : 500;
      await eventually('the Clusters to go', allGone, { everyMs, timeoutMs: PATIENCE_MS });
    });
    const cpu = cpuSince();

    const records = [];
    for (const cluster of clusters) records.push(await cleanRecord(product, cluster));
    const vanished = new Set(cloud.vanished.map(({ id }) => id));
    assert.deepEqual(
      clusters
        .flatMap(({ owned }) => owned)
        .filter(({ id }) => !vanished.has(id))
        .map(String),
      [],
    );
    if (process.env.BENCH_LOG) console.error(worker.stderr);
    return {
      seconds: time,
      calls: cloud.calls.filter(({ caller }) => caller === 'product').length,
      megabytes: peakMegabytes(worker),
      recordKiB: records[0].length / 1024,
      ...cpu,
      ...(clusters.length === 1 && stepEnds(JSON.parse(records[0]), deletedAt)),
    };
  } finally {
    await product.stop();
  }
}

/** The events of all runs of a cluster's workflow, and the size of the largest, which bounds every payload. */
export async function historyOf({ client }: Bed, cluster: TestCluster) {
  const events = (await historiesOf(client, workflowIdOf(cluster))).flatMap((run) => run.events!);
  return {
    events: events.length,
    eventKiB: Math.max(...events.map((event) => JSON.stringify(event).length)) / 1024,
  };
}
