// A teardown that an earlier release left blocked replays, and ends clean.
import { expectGone } from '../../support/assertions.js';
import { expectGuard } from '../../support/guards.js';
import type { KubeObject } from '../../support/kube.js';
import { stepOf } from '../../support/product.js';
import {
  addCsiVolume,
  addServiceLoadBalancer,
  annotate,
  holdControlPlane,
  writeSecret,
  type ClusterOptions,
  type Resource,
  type TestCluster,
} from '../../support/world/index.js';
import { ADD_ON } from '../golden.js';
import type { Release } from './released.js';
import { acrossUpgrade, watchRun, type UpgradeStage } from './upgrade.js';

interface Obstacle {
  /** What the blocker must mention, since any slow step is blocked for a while too. */
  named: string;
  remove(): unknown;
}

type Obstruct = (
  cluster: TestCluster & { volume: Resource },
  stage: UpgradeStage,
) => Obstacle | Promise<Obstacle>;

async function foreignFinalizer({ kube }: TestCluster, object: KubeObject): Promise<Obstacle> {
  const { finalizers } = (await kube.get(object))!.metadata;
  await kube.patch(object, { metadata: { finalizers: [...finalizers, ADD_ON] } });
  return { named: ADD_ON, remove: () => kube.removeFinalizers(object, ADD_ON) };
}

function refusedDelete({ simulator }: UpgradeStage, { id }: Resource): Obstacle {
  const remove = simulator.intercept(simulator.faults.status(403), { method: 'DELETE', id });
  return { named: id, remove };
}

async function strangersServer({ project }: TestCluster, port: Resource): Promise<Obstacle> {
  const server = await project.server('database', port);
  return { named: port.id, remove: () => server.remove().then(() => port.remove()) };
}

const OBSTACLES: Record<string, Obstruct> = {
  async inventory({ kube, namespace, secret, project: { entry } }) {
    const write = (password = entry.auth.password) =>
      writeSecret(kube, namespace, secret.metadata.name, {
        ...entry,
        auth: { ...entry.auth, password },
      });
    await write('expired');
    return { named: 'login', remove: write };
  },
  async hooks({ kube, cluster }) {
    const topology = { classRef: { name: 'standard' }, version: 'v1.34.3' };
    await kube.patch(cluster, { spec: { topology } });
    const remove = () => annotate(kube, cluster, { 'runtime.cluster.x-k8s.io/ok-to-delete': '' });
    return { named: 'BeforeClusterDelete', remove };
  },
  workers: (it) => foreignFinalizer(it, it.object('OpenStackMachine', it.workers[0].name)),
  async 'control-plane'(cluster) {
    const { hook, release } = await holdControlPlane(cluster);
    return { named: hook, remove: release };
  },
  async bastion({ bastion }) {
    await bastion!.server.act({ lock: null });
    return { named: 'locked', remove: () => bastion!.server.act({ unlock: null }) };
  },
  'load-balancers': ({ apiLoadBalancer }, stage) => refusedDelete(stage, apiLoadBalancer!),
  volumes: ({ volume }, stage) => refusedDelete(stage, volume),
  'heat-stacks': ({ stack }, stage) => refusedDelete(stage, stack!),
  async 'security-groups'(it, { neighbour }) {
    const groups = [it.groups.worker];
    return strangersServer(it, await it.project.port('database', neighbour, { groups }));
  },
  network: async (it) => strangersServer(it, await it.project.port('database', it)),
  // No step before it needs the list of backups.
  verify: (_, { simulator }) => ({
    named: 'volume',
    remove: simulator.intercept(simulator.faults.status(403), { path: /\/backups/ }),
  }),
  credentials: (it) => foreignFinalizer(it, it.openStackCluster),
  release: (it) => foreignFinalizer(it, it.cluster),
};

/** Beyond one machine and a network. Held at the hook, a run has recorded all and deleted nothing. */
const EXTRAS: Record<string, Partial<ClusterOptions>> = {
  hooks: { workers: [{ volumes: true }], bastion: true, apiLoadBalancer: true, heatStack: true },
  workers: { workers: 1 },
  bastion: { bastion: true },
  'load-balancers': { apiLoadBalancer: true },
  'heat-stacks': { heatStack: true },
};

function blockedIn(release: Release, step: string) {
  acrossUpgrade(release, `a run that is blocked in ${step} ends clean`, async (stage) => {
    const cluster = await stage.cluster(step, {
      annotations: { 'capo-teardown.io/volumes': 'delete' },
      ...EXTRAS[step],
    });
    // What ties these two to the cluster goes with its machines, in most runs before the upgrade.
    const service = await addServiceLoadBalancer(cluster, { securityGroup: true });
    const volume = await addCsiVolume(cluster, { attachTo: cluster.controlPlane.server });
    const obstacle = await OBSTACLES[step]({ ...cluster, volume }, stage);
    await cluster.delete();
    const { record: old } = await stage.product.blocked(
      cluster,
      new RegExp(`^${step} `),
      obstacle.named,
    );
    const result = await watchRun(stage, cluster);

    const product = await stage.upgrade(obstacle.remove);

    const record = await product.ended(cluster, 'clean');
    await expectGone(cluster, service.all, volume);
    expect(record.startedAt).toBe(old.startedAt);
    expect(stepOf(record, step)?.state).toBe('done');
    expect(await result()).toMatchObject({ cluster: cluster.path, state: 'clean' });
    await expectGuard(product, cluster.secret, false);
  });
}

// Its workflow lacks some of today's steps, so each point of its history is a case of its own.
for (const step of Object.keys(OBSTACLES)) blockedIn('0.1.0', step);
for (const step of ['hooks', 'workers', 'load-balancers', 'release']) blockedIn('0.6.0', step);
