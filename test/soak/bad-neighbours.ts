// Clusters that could never be torn down, beside the soak's healthy ones. None may harm the daemon.
import { randomUUID } from 'node:crypto';
import { eventually } from '../support/eventually.js';
import { ref } from '../support/kube.js';
import type { Product } from '../support/scene.js';
import { startSimulator, type Simulator } from '../support/simulator/index.js';
import { workflowIdOf } from '../support/temporal-client.js';
import { buildCluster, moveAway, Project, type TestCluster } from '../support/world/index.js';
import type { Rig } from './rig.js';

interface Neighbour {
  rig: Rig;
  product: Product;
  simulator: Simulator;
  cluster: TestCluster;
}

const recordOf = ({ product, cluster }: Neighbour) =>
  ref('ConfigMap', product.settings.recordNamespace, `teardown-${cluster.uid}`);

const writeCloudsYaml = ({ kube, secret }: TestCluster, text: string) =>
  kube.patch(secret, { stringData: { 'clouds.yaml': text } });

async function deleteUntilBlocked({ product, cluster }: Neighbour, ...mentions: string[]) {
  await cluster.delete();
  await product.blocked(cluster, ...mentions);
}

/** Each returns when the trouble has reached the daemon. */
const KINDS: Record<string, (neighbour: Neighbour) => Promise<unknown>> = {
  async brackets(it) {
    await writeCloudsYaml(it.cluster, `x: ${']'.repeat(250_000)}`);
    await deleteUntilBlocked(it, 'credentials');
  },
  // It lives, and every teardown that revokes a credential reads its Secret.
  aliases({ cluster }) {
    const levels = Array.from({ length: 32 }, (_, n) => `a${n + 1}: &a${n + 1} [*a${n}, *a${n}]`);
    return writeCloudsYaml(cluster, ['a0: &a0 []', ...levels].join('\n'));
  },
  async 'endless-listing'(it) {
    const description = 'x'.repeat(10_000_000);
    const ports_links = [{ rel: 'next', href: 'http://next' }];
    it.simulator.intercept(
      () => ({ status: 200, body: { ports: [{ id: randomUUID(), description }], ports_links } }),
      { when: ({ path, query }) => path.endsWith('/ports') && query.includes('description=') },
    );
    await deleteUntilBlocked(it, 'limit');
  },
  async 'hanging-project'({ simulator, cluster }) {
    simulator.intercept(simulator.faults.hang(), { when: ({ query }) => query.includes('name=') });
    await cluster.delete();
    await eventually('a call to hang', () => simulator.calls.some(({ faulted }) => faulted));
  },
  async 'damaged-record'(it) {
    await it.cluster.controlPlane.server.act({ lock: null });
    await deleteUntilBlocked(it, 'locked');
    const damaged = { ...(await it.product.record(it.cluster)), decisions: undefined };
    await it.rig.kube.patch(recordOf(it), { data: { 'record.json': JSON.stringify(damaged) } });
  },
  async 'deleted-record'(it) {
    await it.cluster.controlPlane.server.act({ lock: null });
    await deleteUntilBlocked(it, 'locked');
    await it.rig.kube.delete(recordOf(it));
    await it.product.blocked(it.cluster, 'locked');
  },
  async 'wrong-uid'({ rig, product, cluster: { namespace, name, path } }) {
    const uid = randomUUID();
    await rig.workflows.start('teardownCluster', {
      workflowId: workflowIdOf({ path, uid }),
      taskQueue: product.settings.taskQueue,
      args: [{ namespace, name, uid }],
    });
  },
};

export const BAD_NEIGHBOURS = Object.keys(KINDS);

/** Returns the function that takes it away again. */
export async function addBadNeighbour(rig: Rig, product: Product, number: number) {
  const kind = BAD_NEIGHBOURS[number % BAD_NEIGHBOURS.length];
  const name = `${kind}-${number}`;
  rig.tap.followers.set(name, { read() {}, write: (_, proceed) => proceed() });
  const simulator = await startSimulator({ pathPrefix: `/${name}` });
  const options = { namespace: name, name, labels: product.labels, isolated: true };
  const cluster = await buildCluster(rig.kube, await Project.open(simulator.clouds.demo), options);
  const neighbour = { rig, product, simulator, cluster };
  await product.guarded(cluster);
  await KINDS[kind](neighbour);

  return async () => {
    await moveAway(cluster);
    if (kind === 'damaged-record') await rig.kube.delete(recordOf(neighbour));
    await simulator.close();
  };
}
