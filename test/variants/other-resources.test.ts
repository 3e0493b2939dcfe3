// What a cluster has beyond CAPO's usual set, and machines that live somewhere else.
import { expectGone, expectObjectsGone } from '../support/assertions.js';
import { expectGuard } from '../support/guards.js';
import { entryFor } from '../support/product.js';
import { unique, useScene } from '../support/scene.js';
import {
  addCsiBackup,
  addCsiShare,
  addCsiVolume,
  addIngressLoadBalancer,
  ownedBy,
  Project,
  secretIdentity,
  writeSecret,
  type TestCluster,
} from '../support/world/index.js';

const scenario = useScene({ settings: { serviceFloatingIps: 'delete', volumes: 'delete' } });

scenario.simulated(
  'Ingress load balancers go; shares and backups stay, on the record',
  { manila: true },
  async (stage) => {
    const cluster = await stage.cluster('shop');
    const ingress = await addIngressLoadBalancer(cluster, cluster.name, { securityGroup: true });
    const volume = await addCsiVolume(cluster);
    const kept = [await addCsiBackup(cluster, volume), await addCsiShare(cluster)];
    const theirShare = await addCsiShare(stage.neighbour);
    const theirIngress = await addIngressLoadBalancer(stage.neighbour);
    await stage.mustSurvive(kept, theirShare, theirIngress.all);

    await cluster.delete();

    const record = await stage.product.ended(cluster, 'clean');
    await expectGone(cluster, ingress.all, volume);
    expect(kept.map((it) => entryFor(record, it)?.verdict)).toEqual(['kept', 'kept']);
    expect(entryFor(record, theirShare)).toBeUndefined();
  },
);

scenario.simulated("a pool's address stays the pool's, and its claim goes", {}, async (stage) => {
  const { kube, project, namespace } = stage;
  const cluster = await stage.cluster('pooled', { workers: 1 });
  const [worker] = cluster.workers;
  const description = 'Created by cluster-api-provider-openstack OpenStackFloatingIPPool edge';
  const claimed = await project.floatingIp(description, worker.port.id);
  await stage.mustSurvive(await project.floatingIp(description));
  const pool = await kube.create({
    kind: 'OpenStackFloatingIPPool',
    metadata: { namespace, name: 'edge' },
    spec: { identityRef: secretIdentity(cluster.secret.metadata.name), reclaimPolicy: 'Retain' },
  });
  const claim = await kube.create({
    kind: 'IPAddressClaim',
    metadata: {
      namespace,
      name: `${worker.name}-floating-ip-address`,
      labels: { 'cluster.x-k8s.io/cluster-name': cluster.name },
      finalizers: ['openstackmachine.infrastructure.cluster.x-k8s.io/ip-claim'],
      ownerReferences: ownedBy(cluster.object('OpenStackServer', worker.name)),
    },
    spec: {
      poolRef: { apiGroup: 'infrastructure.cluster.x-k8s.io', kind: pool.kind, name: 'edge' },
    },
  });
  await kube.patch(cluster.cluster, {
    metadata: { annotations: { 'capo-teardown.io/credentials': 'delete' } },
  });

  await cluster.delete();

  const record = await stage.product.ended(cluster, 'clean');
  await expectGone(cluster);
  await expectObjectsGone(kube, claim);
  expect(await claimed.read()).toMatchObject({ port_id: null });
  expect(entryFor(record, claimed)).toMatchObject({ verdict: 'kept' });
  for (const object of [pool, cluster.secret]) {
    expect((await kube.get(object))!.metadata.deletionTimestamp).toBeUndefined();
  }
});

scenario.simulated(
  'machines in another project and another region go by their own identityRef',
  { secondRegion: true },
  async (stage) => {
    const { kube, clouds, namespace, product } = stage;
    await kube.ensureNamespace(namespace);
    const secret = await writeSecret(kube, namespace, 'other-project', clouds.neighbour);
    const places = [
      { entry: clouds.neighbour, identityRef: secretIdentity('other-project') },
      {
        entry: { ...clouds.demo, region_name: 'RegionTwo' },
        identityRef: secretIdentity('cloud', 'RegionTwo'),
      },
    ];
    const workers = await Promise.all(
      places.map(async ({ entry, identityRef }) => {
        const project = await Project.open(entry);
        const on = await project.network('edge', { isolated: true });
        await stage.mustSurvive(
          on.network,
          await project.server('vm', await project.port('vm', on)),
        );
        return { elsewhere: { project, on, identityRef } };
      }),
    );
    const cluster = await stage.cluster('spread', { secretName: 'cloud', workers, isolated: true });
    await expectGuard(product, secret, true);

    await cluster.delete();
    await kube.delete(secret);

    await product.ended(cluster, 'clean');
    await expectGone(cluster);
    await expectObjectsGone(kube, secret);
  },
);

scenario.withAllServices(
  'a server group and a key pair that only this cluster uses are reported',
  async (stage) => {
    const { product, project, kube } = stage;
    const [cluster, other] = [
      await stage.cluster('keyed', { workers: 1, isolated: true }),
      await stage.cluster('other', { isolated: true }),
    ];
    const public_key =
      'ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA';
    async function use(...machines: [TestCluster, string][]) {
      const group = await project.create('server-group', {
        name: unique('group'),
        policies: ['anti-affinity'],
      });
      const key = await project.create('key-pair', { name: unique('key'), public_key });
      for (const [{ object }, name] of machines) {
        const server = object('OpenStackServer', name);
        await kube.removeFinalizers(server);
        await kube.delete(server);
        const { ownerReferences, labels, namespace } = server.metadata;
        await kube.create({
          kind: server.kind,
          metadata: { namespace, name, labels, ownerReferences },
          spec: { ...server.spec, sshKeyName: key.name },
          status: {
            ...server.status,
            resolved: { ...server.status.resolved, serverGroupID: group.id },
          },
        });
      }
      await stage.mustSurvive(group, key);
      return [group, { id: `key-pair/${key.name}` }];
    }
    const own = await use([cluster, cluster.workers[0].name]);
    const shared = await use(
      [cluster, cluster.controlPlane.name],
      [other, other.controlPlane.name],
    );

    await cluster.delete();

    const record = await product.ended(cluster, 'clean');
    await expectGone(cluster);
    expect(own.map((it) => entryFor(record, it)?.verdict)).toEqual(['kept', 'kept']);
    // The inventory may go by a view of the other machine that is a moment old.
    for (const it of shared) expect(entryFor(record, it)?.verdict ?? 'foreign').toBe('foreign');
  },
);
