// Field cases 51, 52, 55, 56, 58 and 63 to 65: what a person has changed, and what a delete takes along.
import { expectGone } from '../support/assertions.js';
import { expectReported, KEPT } from '../support/reported.js';
import { useScene } from '../support/scene.js';
import type { Resource, TestCluster } from '../support/world/index.js';

const scenario = useScene();

const allBut = ({ owned }: TestCluster, spared: Resource) => owned.filter((it) => it !== spared);

/** As `openstack server volume set --preserve-on-termination` does. */
async function preserve({ project, controlPlane }: TestCluster, volume: Resource) {
  const { status } = await project.api.request(
    'compute',
    'PUT',
    `${controlPlane.server.path}/os-volume_attachments/${volume.id}`,
    { volumeAttachment: { volumeId: volume.id, delete_on_termination: false } },
    { 'X-OpenStack-Nova-API-Version': '2.85' },
  );
  expect(status).toBe(202);
}

scenario('51: a data disk that is set to be preserved stays', async (stage) => {
  const cluster = await stage.cluster('preserved', { controlPlane: { volumes: true } });
  const [, data] = cluster.controlPlane.volumes;
  await preserve(cluster, data);

  await cluster.delete();

  const record = await stage.product.ended(cluster, 'clean');
  await expectGone(allBut(cluster, data));
  expect(await data.read()).toMatchObject({ status: 'available' });
  expectReported(record, KEPT, data);
});

scenario(
  "52: a server stays until Nova would not delete a disk with the janitor's keep",
  async (stage) => {
    const { product } = stage;
    const cluster = await stage.cluster('marked', { controlPlane: { volumes: true } });
    const { server, volumes } = cluster.controlPlane;
    const [, data] = volumes;
    await data.update({ metadata: { 'janitor.capi.azimuth-cloud.com/keep': 'true' } });

    await cluster.delete();

    const { blocker } = await product.blocked(cluster, 'in-use', data.name);
    expect(blocker.remedy).toContain(`--preserve-on-termination ${server.id} ${data.id}`);
    expect(await server.read()).toMatchObject({ status: 'ACTIVE' });
    await preserve(cluster, data);

    const record = await product.ended(cluster, 'clean');
    await expectGone(allBut(cluster, data));
    expect(await data.read()).toMatchObject({ status: 'available' });
    expectReported(record, KEPT, data);
  },
);
