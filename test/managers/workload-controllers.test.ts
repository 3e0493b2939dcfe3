// Teardowns of clusters whose load balancers and volumes the real cloud controller and Cinder CSI
// driver made. One at a time: on a busy machine, Octavia gives up on six amphorae at once.
import { expectGone, expectObjectsGone, remember } from '../support/assertions.js';
import { cloudUnderTest } from '../support/cloud-under-test.js';
import type { Installation } from '../support/product.js';
import { unique } from '../support/scene.js';
import { startTemporal, type TemporalServer } from '../support/temporal-server.js';
import { holdControlPlane, Project, type Resource } from '../support/world/index.js';
import { installBeside } from './support/installation.js';
import { startManagement, type Management } from './support/managers.js';
import { createCluster, inCloud, type RealCluster } from './support/real-cluster.js';
import { Tenant } from './support/tenant.js';
import { WorkloadCluster } from './support/workload-cluster.js';

const HOOK = 'pre-terminate.delete.hook.machine.cluster.x-k8s.io/capo-teardown';
const KEEP_ADDRESS = { 'loadbalancer.openstack.org/keep-floatingip': 'true' };

const running: { stop(): Promise<unknown> }[] = [];
const searches: (() => Promise<Resource[]>)[] = [];
let project: Project;
let temporal: TemporalServer;
let management: Management;

beforeAll(async () => {
  project = await Project.open((await cloudUnderTest()).clouds.demo);
  temporal = await startTemporal();
  management = await startManagement();
});

afterEach(() => Promise.all(running.splice(0).map((it) => it.stop())));

afterAll(async () => {
  // The managers go first, or they would rebuild what is removed here.
  await Promise.all([management?.stop(), temporal?.stop()]);
  for (const search of searches) project.made.push(...(await search()));
  await project.cleanUp();
});

/** A cluster with one worker and a living API, and the product for it, not yet started. */
async function setUp(volumes: string) {
  const [namespace, name] = [unique('team'), unique(volumes)];
  searches.push(() => inCloud({ project, name }));
  const cluster = await createCluster(management.kube, project, { namespace, name, workers: 1 });
  const product = installBeside(management, temporal.address, { namespaces: [namespace], volumes });
  const workload = new WorkloadCluster(cluster);
  const tenant = new Tenant(workload, unique('shop'));
  running.push(product, workload);
  searches.push(() => tenant.inCloud());
  await workload.start();
  return { cluster, product, workload, tenant };
}

/**
 * Deletes the Cluster, and keeps its control plane until the workers are gone. That is the order
 * with a control plane provider. Without one, Cluster API deletes all Machines at once.
 */
async function deleteWorkersFirst(cluster: RealCluster) {
  const { release } = await holdControlPlane(cluster);
  await cluster.delete();
  const machines = cluster.workers.map(({ name }) => cluster.object('Machine', name));
  await expectObjectsGone(cluster.kube, ...machines);
  await release();
}

/** Stops the workload cluster when its control plane's server goes, and waits for the verdict. */
async function endsCleanAndHeard(product: Installation, workload: WorkloadCluster) {
  const { cluster } = workload;
  const dieWithServer = async () => {
    await product.wait("the control plane's server to go", cluster.name, async () => {
      const server = await cluster.controlPlane.server.read();
      return !server || server['OS-EXT-STS:task_state'] === 'deleting';
    });
    await workload.stop();
  };
  const [record] = await Promise.all([product.ended(cluster, 'clean'), dieWithServer()]);
  await product.stop();
  expect(record.workload).toMatchObject({ state: 'heard' });
  await expectGone(cluster);
  expect((await inCloud(cluster)).map(String)).toEqual([]);
}

const sorted = (resources: Resource[]) => resources.map(String).sort();

test.each([
  { volumes: 'keep', stay: 'all four volumes', keepsDelete: true },
  { volumes: 'reclaim', stay: 'the Retain volumes', keepsDelete: false },
  { volumes: 'delete', stay: 'the Retain volumes', keepsDelete: false },
])('volumes: $volumes leaves $stay and the kept address', async ({ volumes, keepsDelete }) => {
  const { cluster, product, workload, tenant } = await setUp(volumes);
  const [{ server }] = cluster.workers;
  const [kept, plain] = await Promise.all([
    tenant.service('kept', KEEP_ADDRESS),
    tenant.service('plain'),
  ]);
  const retained = [
    await tenant.claim('retain-attached', 'Retain', server),
    await tenant.claim('retain-detached', 'Retain'),
  ];
  const disposable = [
    await tenant.claim('delete-attached', 'Delete', server),
    await tenant.claim('delete-detached', 'Delete'),
  ];
  const decoy = await tenant.decoyOf(disposable[1]);
  const expectDecoyIntact = await remember(decoy);
  const stays = [kept.address, decoy, ...retained, ...(keepsDelete ? disposable : [])];
  const goes = [kept.loadBalancer, plain.loadBalancer, plain.address];
  if (!keepsDelete) goes.push(...disposable);
  expect(sorted(await tenant.inCloud())).toEqual(sorted([...stays, ...goes]));
  await product.start();
  await product.guarded(cluster);

  await deleteWorkersFirst(cluster);

  await endsCleanAndHeard(product, workload);
  await expectGone(goes);
  expect(sorted(await tenant.inCloud())).toEqual(sorted(stays));
  await expectDecoyIntact();
  // A volume that is being deleted is still listed.
  for (const volume of stays.filter(({ kind }) => kind === 'volume')) {
    expect(await volume.read()).toMatchObject({ status: 'available' });
  }
});

test('the hook keeps the control plane alive for a Temporal worker that comes late', async () => {
  const { cluster, product, workload, tenant } = await setUp('reclaim');
  const retained = await tenant.claim('retain', 'Retain');
  await tenant.claim('delete', 'Delete');
  const expectControlPlaneIntact = await remember(cluster.controlPlane.server);
  await product.start('starter');
  await product.guarded(cluster);

  await deleteWorkersFirst(cluster);

  await product.wait('Cluster API to wait for our hook alone', cluster.name, async () => {
    const machine = await cluster.kube.get(cluster.object('Machine', cluster.controlPlane.name));
    if (!machine) throw new Error('The control plane went before it was asked.');
    return machine.status.conditions.some((it: any) => it.message?.includes(`(hooks: ${HOOK})`));
  });
  await expectControlPlaneIntact();
  await product.start('worker');

  await endsCleanAndHeard(product, workload);
  expect(sorted(await tenant.inCloud())).toEqual(sorted([retained]));
});
