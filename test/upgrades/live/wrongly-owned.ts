// 0.1.0 recorded as `owned` what the cluster never made. This build must judge that again.
import { allBut, expectGone } from '../../support/assertions.js';
import { entryFor, type TeardownRecord } from '../../support/product.js';
import {
  addCsiVolume,
  addServiceLoadBalancer,
  ownedBy,
  type Resource,
  type TestCluster,
} from '../../support/world/index.js';
import { acrossUpgrade, type UpgradeStage } from './upgrade.js';

interface Mistake {
  /** What 0.1.0 would delete. The first is the first to go. */
  wronglyOwned: Resource[];
  /** The cluster's own of the same kind, which must still go. */
  own?: Resource[];
  /** The cluster's own that the others need. */
  needed?: Resource[];
}

const onNode = (cluster: TestCluster, cloudClusterName?: string) =>
  addCsiVolume(cluster, { cloudClusterName, attachTo: cluster.controlPlane.server });

async function backupToolsCopies(cluster: TestCluster): Promise<Mistake> {
  const { project } = cluster;
  const [source, own] = [await onNode(cluster), await onNode(cluster)];
  const fields = {
    description: 'Velero snapshot',
    metadata: { ...source.body.metadata, 'velero.io/backup': 'nightly' },
  };
  const snapshot = await project.snapshot(`${source.id}.snap.1`, source, fields);
  const clone = await project.volume(`${source.id}.clone.1`, {
    ...fields,
    source_volid: source.id,
  });
  return { wronglyOwned: [snapshot, clone], own: [own], needed: [source] };
}

async function recoveredVolume(cluster: TestCluster): Promise<Mistake> {
  return { wronglyOwned: [await onNode(cluster, 'production')], own: [await onNode(cluster)] };
}

async function inheritedAddress(cluster: TestCluster, stage: UpgradeStage): Promise<Mistake> {
  const cloudClusterName = 'kubernetes';
  const heir = await addServiceLoadBalancer(cluster, { cloudClusterName });
  const other = await addServiceLoadBalancer(cluster, { cloudClusterName, service: 'api' });
  const created_at = new Date(Date.now() - 30 * 86_400_000).toISOString().replace(/\.\d+/, '');
  stage.simulator.force('floatingIp', heir.floatingIp!.id, { created_at });
  return { wronglyOwned: [heir.floatingIp!], own: [heir.loadBalancer, ...other.all] };
}

async function joinedServer(cluster: TestCluster): Promise<Mistake> {
  const { kube, project, namespace } = cluster;
  const name = `${cluster.name}-terraform`;
  const port = await project.port('database', cluster);
  const server = await project.server(name, port);
  // With no finalizer it goes as soon as it is deleted, as it would under a healthy Cluster API.
  await kube.create({
    kind: 'Machine',
    metadata: {
      namespace,
      name,
      labels: { 'cluster.x-k8s.io/cluster-name': cluster.name },
      ownerReferences: ownedBy(cluster.cluster),
    },
    spec: {
      clusterName: cluster.name,
      bootstrap: { dataSecretName: `${name}-bootstrap` },
      infrastructureRef: {
        apiGroup: 'infrastructure.cluster.x-k8s.io',
        kind: 'RemoteMachine',
        name,
      },
      providerID: `openstack:///${server.id}`,
    },
  });
  return { wronglyOwned: [server] };
}

/** Each deletes the cluster, waits until 0.1.0 is held, and returns what lets the run go on. */
type Hold = (cluster: TestCluster, stage: UpgradeStage, mistake: Mistake) => Promise<() => unknown>;

const HOLDS: Record<string, Hold> = {
  async 'before anything went'(cluster, { kube, product }) {
    const topology = { classRef: { name: 'standard' }, version: 'v1.34.3' };
    await kube.patch(cluster.cluster, { spec: { topology } });
    await cluster.delete();
    await product.blocked(cluster, 'BeforeClusterDelete');
    const annotations = { 'runtime.cluster.x-k8s.io/ok-to-delete': '' };
    return () => kube.patch(cluster.cluster, { metadata: { annotations } });
  },
  // By then the links that its proof rested on may be gone, and only the record is left.
  async 'at the delete itself'(cluster, { simulator, product }, { wronglyOwned }) {
    const allow = simulator.intercept(simulator.faults.status(409), {
      method: 'DELETE',
      when: ({ target }) => wronglyOwned.some(({ id }) => id === target?.id),
    });
    await cluster.delete();
    await product.blocked(cluster, wronglyOwned[0].id);
    return allow;
  },
};

/** Lets 0.1.0 make the mistake, and upgrades it before it can act on it. */
async function upgradeAfter(
  arrange: (cluster: TestCluster, stage: UpgradeStage) => Promise<Mistake>,
  hold: Hold,
  stage: UpgradeStage,
) {
  const annotations = { 'capo-teardown.io/volumes': 'delete' };
  const cluster = await stage.cluster('misjudged', { annotations });
  const mistake = await arrange(cluster, stage);
  const goOn = await hold(cluster, stage, mistake);
  const old = (await stage.product.record(cluster))!;
  for (const resource of mistake.wronglyOwned)
    expect(entryFor(old, resource)).toMatchObject({ verdict: 'owned', deleted: false });
  return { cluster, ...mistake, product: await stage.upgrade(goOn) };
}

async function expectSpared(record: TeardownRecord, resources: Resource[]) {
  for (const resource of resources) {
    expect([String(resource), await resource.read()]).toEqual([
      String(resource),
      expect.anything(),
    ]);
    expect(entryFor(record, resource)?.deleted).not.toBe(true);
  }
}

const MISTAKES = {
  "a backup tool's snapshot and clone": backupToolsCopies,
  "another cluster's volume on our node": recoveredVolume,
  'an address older than its load balancer': inheritedAddress,
};

for (const [when, hold] of Object.entries(HOLDS)) {
  for (const [what, arrange] of Object.entries(MISTAKES)) {
    acrossUpgrade('0.1.0', `spares ${what}, held ${when}`, async (stage) => {
      const {
        cluster,
        product,
        wronglyOwned,
        own = [],
        needed = [],
      } = await upgradeAfter(arrange, hold, stage);

      const record = await product.ended(cluster, 'clean', 'leftovers');

      await expectSpared(record, [...wronglyOwned, ...needed]);
      await expectGone(cluster, own);
    });
  }

  acrossUpgrade('0.1.0', `spares another provider's VM, held ${when}`, async (stage) => {
    const { cluster, product, wronglyOwned } = await upgradeAfter(joinedServer, hold, stage);
    const [server] = wronglyOwned;
    const port = stage.project.made.find(({ name }) => name === 'database')!;

    // Once its Machine is gone, the record cannot tell who made the VM, so a person is asked.
    const { blocker } = await product.blocked(cluster, new RegExp(`${server.id}|${port.id}`));
    await product.resolve(cluster, '--leave', blocker.id!);

    await expectSpared(await product.ended(cluster, 'leftovers'), [server, port]);
    expect(await port.read()).toMatchObject({ device_id: server.id });
    await expectGone(allBut(cluster, cluster.network, cluster.subnet, cluster.router!));
  });
}
