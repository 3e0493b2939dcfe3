// What CAPO does not know of, or has lost track of.
import { expectGone, remember } from '../../support/assertions.js';
import { entryFor } from '../../support/product.js';
import { unique } from '../../support/scene.js';
import { addCsiVolume, addServiceLoadBalancer, addStrayPort } from '../../support/world/index.js';
import { scenario } from '../support/scene.js';

scenario(
  "e1: a Service's load balancer goes, and a CSI volume is kept and reported",
  async (stage) => {
    const cluster = await stage.cluster('service');
    const [service, volume] = await Promise.all([
      addServiceLoadBalancer(cluster),
      addCsiVolume(cluster),
    ]);
    await stage.mustSurvive(volume);

    await cluster.delete();

    const record = await stage.endsClean(cluster, ...service.all);
    expect(entryFor(record, volume)).toMatchObject({ verdict: 'kept' });
    expect(stage.releasedByUs(cluster)).toEqual([]);
  },
);

scenario("e2: on the user's network they go too, and what is the user's stays", async (stage) => {
  const { project } = stage;
  const [borrowedNetwork, apiFloatingIp] = await Promise.all([
    project.network(unique('shared')),
    project.floatingIp(),
  ]);
  await stage.mustSurvive(Object.values(borrowedNetwork), apiFloatingIp);
  const annotations = { 'capo-teardown.io/volumes': 'delete' };
  const cluster = await stage.cluster('guest', { borrowedNetwork, apiFloatingIp, annotations });
  const [service, volume] = await Promise.all([
    addServiceLoadBalancer(cluster),
    addCsiVolume(cluster),
  ]);

  await cluster.delete();

  await stage.endsClean(cluster, ...service.all, volume);
  expect(stage.releasedByUs(cluster)).toEqual([]);
});

scenario(
  'f: the floating IP of an API load balancer that was deleted by hand goes',
  async (stage) => {
    const cluster = await stage.cluster('unbalanced', { apiLoadBalancer: true });
    await cluster.apiLoadBalancer!.remove();

    await cluster.delete();

    await stage.endsClean(cluster, cluster.apiFloatingIp!);
    expect(stage.releasedByUs(cluster)).toEqual([]);
  },
);

scenario(
  "h: a stranger's port is named and left alone, and the run ends once it goes",
  async (stage) => {
    const cluster = await stage.cluster('stray', { isolated: true });
    const stray = await addStrayPort(cluster);
    const expectStrayIntact = await remember(stray);

    await cluster.delete();

    await stage.product.blocked(cluster, stray.id);
    await expectGone(cluster.controlPlane.server);
    await expectStrayIntact();
    await stray.remove();

    await stage.endsClean(cluster);
    expect(stage.releasedByUs(cluster)).toEqual([]);
  },
);
