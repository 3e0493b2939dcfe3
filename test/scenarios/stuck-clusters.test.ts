// A healthy cluster, and field cases A to E: the failures that the project exists for.
import { expectGone, expectObjectsGone, remember } from '../support/assertions.js';
import { onRealCloud } from '../support/cloud-under-test.js';
import { started } from '../support/isolation.js';
import { ref } from '../support/kube.js';
import { entryFor, GUARD, stepOf } from '../support/product.js';
import { unique, useScene, type Stage } from '../support/scene.js';
import {
  buildMachineStack,
  heatStackFor,
  holdControlPlane,
  ownedBy,
  projectWithoutOctavia,
  resourcesOf,
} from '../support/world/index.js';

const KNOWN_ADD_ON = 'kopf.zalando.org/KopfFinalizerMarker';
const UNKNOWN_ADD_ON = 'bgp.example.com/peering';

const scenario = useScene({
  settings: { releaseFinalizers: [{ kind: 'OpenStackMachine', name: KNOWN_ADD_ON }] },
});

scenario(
  'a healthy cluster goes whole, with its bastion, trunks and root volumes',
  async (stage) => {
    const { product, kube } = stage;
    const cluster = await stage.cluster('healthy', {
      controlPlaneKind: 'KubeadmControlPlane',
      controlPlane: { volumes: true },
      workers: [{ trunk: true }, { trunk: true }],
      bastion: true,
      apiLoadBalancer: true,
      heatStack: true,
    });
    // To Nova's name filter, its machines match every one of ours.
    await stage.mustSurvive(
      await stage.cluster('', { name: `my-${cluster.name}`, isolated: true }),
    );

    await cluster.delete();

    const record = await product.ended(cluster, 'clean');
    await expectGone(cluster);
    for (const resource of cluster.owned) {
      expect([String(resource), entryFor(record, resource)?.verdict]).toEqual([
        String(resource),
        'owned',
      ]);
    }
    await product.wait('the Secret to be kept, and let go', cluster.name, async () => {
      const { metadata } = (await kube.get(cluster.secret))!;
      return !metadata.deletionTimestamp && !metadata.finalizers?.includes(GUARD);
    });
  },
);

scenario('A: a rule releases the finalizer that an add-on never drops', async (stage) => {
  const { product } = stage;
  const stuck = { heatStack: true, finalizers: [KNOWN_ADD_ON] };
  const cluster = await stage.cluster('ruled', { workers: [stuck], isolated: true });

  await cluster.delete();

  await product.ended(cluster, 'clean');
  await expectGone(cluster);
  const { stdout } = await product.run('status', cluster.path, '-o', 'json');
  expect(JSON.parse(stdout)).toMatchObject({ uid: cluster.uid, state: 'clean' });
});

scenario(
  'A: with no rule the finalizer is named, and a HeatStack that comes back goes again',
  async (stage) => {
    const { product, kube, project } = stage;
    const cluster = await stage.cluster('unruled', {
      workers: [{ heatStack: true, finalizers: [UNKNOWN_ADD_ON] }],
      isolated: true,
    });
    const [worker] = cluster.workers;
    const expectControlPlaneIntact = await remember(
      resourcesOf(cluster.controlPlane),
      cluster.network,
    );

    await cluster.delete();

    const { blocker } = await product.blocked(cluster, 'workers', UNKNOWN_ADD_ON);
    expect(blocker.remedy).toMatch(/resolve .*--release/);
    expect(blocker.remedy).toContain(UNKNOWN_ADD_ON);
    await expectGone(worker.server, worker.stack!);
    await expectControlPlaneIntact();

    await expectObjectsGone(kube, cluster.object('HeatStack', worker.name));
    const stack = await buildMachineStack(project, worker.name);
    const ownerReferences = ownedBy(cluster.object('OpenStackMachine', worker.name), {
      blockOwnerDeletion: true,
    });
    const heatStack = await kube.create(heatStackFor(stack, cluster.secret, { ownerReferences }));
    await product.resolve(cluster, '--release', UNKNOWN_ADD_ON);

    await product.ended(cluster, 'clean');
    await expectGone(cluster, stack);
    await expectObjectsGone(kube, heatStack);
  },
);

scenario(
  'B: when everything is deleted at once, the Secret and OpenStackCluster stay while needed',
  async (stage) => {
    const { kube } = stage;
    // If the starter sees the Secret go first, it has only `grace` to see the Cluster go too.
    const product = await started(stage, { settings: { grace: '10s' } });
    const cluster = await stage.cluster('gitops', { apiLoadBalancer: true, guardedBy: product });
    const { hook, release } = await holdControlPlane(cluster);
    await cluster.apiLoadBalancer!.remove();
    const expectServerIntact = await remember(cluster.controlPlane.server);

    await Promise.all([cluster.secret, ...cluster.objects].map((object) => kube.delete(object)));

    await product.blocked(cluster, hook);
    await expectServerIntact();
    expect(await kube.get(cluster.secret)).toBeDefined();
    expect(await kube.get(cluster.openStackCluster)).toBeDefined();
    await release();

    await product.ended(cluster, 'clean');
    await expectGone(cluster);
    await expectObjectsGone(kube, cluster.secret);
  },
);

scenario(
  'C: a namespace deleted with its Cluster finishes terminating, and leaves no server',
  async (stage) => {
    const { product, kube } = stage;
    const cluster = await stage.cluster('hasty', { bastion: true, isolated: true });
    const namespace = ref('Namespace', undefined, cluster.namespace);
    const { hook, release } = await holdControlPlane(cluster);

    await cluster.delete();
    await kube.delete(namespace);

    // Kubernetes empties a namespace only after some seconds, which a quick teardown would outrun.
    await product.blocked(cluster, hook);
    await product.wait('the namespace to claim the Secret', cluster.name, async () => {
      return (await kube.get(cluster.secret))!.metadata.deletionTimestamp;
    });
    await release();

    await expectObjectsGone(kube, cluster.secret);
    await expectGone(cluster.controlPlane.server, cluster.bastion!.server);
    await product.ended(cluster, 'clean');
    await expectGone(cluster);
    await expectObjectsGone(kube, namespace);
  },
);

scenario(
  'D: no group or network goes while a server is left, though no port holds the groups',
  async (stage) => {
    const { product } = stage;
    const cluster = await stage.cluster('sriov', {
      workers: 1,
      portSecurityGroups: false,
      isolated: true,
    });
    const { groups, network, subnet, controlPlane, workers } = cluster;
    const expectIntact = await remember(Object.values(groups), network, subnet, controlPlane.port);
    await controlPlane.server.act({ lock: null });

    await cluster.delete();

    await product.blocked(cluster, controlPlane.server.id, /\block/i);
    await expectGone(workers[0].server);
    await expectIntact();
    await controlPlane.server.act({ unlock: null });

    await product.ended(cluster, 'clean');
    await expectGone(cluster);
  },
);

const WITHOUT_OCTAVIA = 'E: a cloud with no Octavia has that step skipped, on the record';

async function withoutOctavia(stage: Stage, project = stage.project) {
  expect(project.api.has('load-balancer')).toBe(false);
  const cluster = await stage.cluster('plain', { project });

  await cluster.delete();

  const record = await stage.product.ended(cluster, 'clean');
  await expectGone(cluster);
  expect(stepOf(record, 'load-balancers')).toMatchObject({
    state: 'skipped',
    note: expect.stringMatching(/octavia|load.balancer/i),
  });
}

scenario.simulated(WITHOUT_OCTAVIA, { without: ['load-balancer'] }, withoutOctavia);

if (onRealCloud) {
  scenario.asAdmin(WITHOUT_OCTAVIA, async (stage) => {
    const { project, remove } = await projectWithoutOctavia(
      stage.clouds.admin,
      stage.project,
      unique('plain'),
    );
    stage.atEnd(remove);
    await stage.mustSurvive(await stage.cluster('neighbour', { project, isolated: true }));
    await withoutOctavia(stage, project);
  });
}
