// Where the stock controllers would finish by themselves, we must only make them quicker.
import { expectGone } from '../../support/assertions.js';
import { eventually } from '../../support/eventually.js';
import { inCloud, kubectlOn, type RealCluster } from '../support/real-cluster.js';
import { scenario, type Stage } from '../support/scene.js';

/** Deletes the cluster, and sees that every controller drops its own finalizer and nothing is rebuilt. */
async function expectHarmony(stage: Stage, cluster: RealCluster, remove = cluster.delete) {
  const { audit } = stage.management;
  const made = audit.creations(cluster.namespace);
  expect(made.join('\n')).toContain(cluster.network.id);
  const known = cluster.owned.map(({ id }) => id);

  await remove();

  const nothingLeft = async () => {
    const present = await inCloud(cluster);
    expect(present.filter(({ id }) => !known.includes(id)).map(String)).toEqual([]);
    return present.length === 0;
  };
  await eventually('the cloud to empty', nothingLeft, { everyMs: 8000 });
  await stage.endsClean(cluster);
  expect(stage.releasedByUs(cluster)).toEqual([]);
  expect(audit.creations(cluster.namespace)).toEqual(made);
}

scenario(
  'a: a healthy cluster goes, and each controller drops its own finalizer',
  async (stage) => {
    await expectHarmony(
      stage,
      await stage.cluster('healthy', { workers: 3, apiLoadBalancer: true }),
    );
  },
);

scenario('g1: so does one with a bastion, trunks and volumes', async (stage) => {
  const cluster = await stage.cluster('full', {
    workers: 1,
    bastion: true,
    volumesAndTrunks: true,
  });
  expect(cluster.controlPlane.volumes).toHaveLength(2);
  expect(cluster.workers[0].trunk).toBeDefined();
  await expectHarmony(stage, cluster);
});

scenario('g2: so does one whose bastion was disabled first', async (stage) => {
  const cluster = await stage.cluster('disabled', { bastion: true });
  const { bastion, bastionFloatingIp, groups } = cluster;
  await stage.kube.patch(cluster.openStackCluster, { spec: { bastion: { enabled: false } } });
  await eventually('CAPO to remove the bastion', async () => !(await bastion!.server.read()));

  await cluster.delete();

  await stage.endsClean(cluster);
  await expectGone(bastionFloatingIp!, groups.bastion);
  expect(stage.releasedByUs(cluster)).toEqual([]);
});

scenario(
  'c3: kubectl delete -f without the Secret, on ports that no group holds',
  async (stage) => {
    const options = { workers: 1, isolated: true, portSecurityGroups: false };
    const cluster = await stage.cluster('sriov', options);
    expect(cluster.controlPlane.port.body.security_groups).toEqual([]);
    await expectHarmony(stage, cluster, () =>
      kubectlOn(stage.kube, ['delete', '--wait=false', '--ignore-not-found'], cluster.manifests),
    );
    expect((await stage.kube.get(cluster.secret))?.metadata).not.toHaveProperty(
      'deletionTimestamp',
    );
  },
);

scenario('c4: a foreground cascade', async (stage) => {
  const cluster = await stage.cluster('foreground', { workers: 1, isolated: true });
  await expectHarmony(stage, cluster, () => stage.kube.delete(cluster.cluster, 'Foreground'));
});
