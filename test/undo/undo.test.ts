// `undo` on a real API server, with its garbage collector and namespace controller.
import { settingsSchema } from '../../model/settings/settings.js';
import { Management } from '../../operations/management.js';
import { undo } from '../../operations/undo/undo.js';
import { expectGone, expectObjectsGone } from '../support/assertions.js';
import { untilRefused } from '../support/chart.js';
import { eventually } from '../support/eventually.js';
import { ref, type KubeObject } from '../support/kube.js';
import { exits } from '../support/operator.js';
import { useScene, type Product, type Stage } from '../support/scene.js';
import { ownedBy, stripObjects, type TestCluster } from '../support/world/index.js';
import {
  backupOf,
  HOLD,
  oldCluster,
  shapeOf,
  startWithPolicies,
  untilHeld,
  untilWaiting,
  workerOf,
} from './support.js';

const scenario = useScene({ daemon: false });
type OldCluster = Awaited<ReturnType<typeof oldCluster>>;

const partsOf = (cluster: OldCluster) => [...cluster.objects, ...cluster.extras, cluster.secret];

class Killed extends Error {}

const creationOf = ({ kind, metadata }: KubeObject) => `creating the ${kind} ${metadata.name}`;

/** Runs `undo` until it comes to a write at which it has not yet been killed. False if there is none. */
async function undoUntilKilled(product: Product, cluster: TestCluster, killedAt: Set<string>) {
  const { recordNamespace } = product.settings;
  const fail = (text: string) => {
    throw new Error(text);
  };
  const report: any = { say() {}, warn: fail, fail, confirm: async () => {} };
  const options = { kubeconfig: product.kube.access.kubeconfig };
  const management = new Management(options, settingsSchema.parse({ recordNamespace }), report);
  const { transport } = management.kube;
  const send = transport.send.bind(transport);
  const underWay: Promise<unknown>[] = [];
  let dead = false;
  const killIfNew = (point: string) => {
    dead ||= !killedAt.has(point) && Boolean(killedAt.add(point));
    if (dead) throw new Killed();
  };
  transport.send = async (path: string, request: any = {}) => {
    if (dead) throw new Killed();
    const { method = 'GET', body } = request;
    if (method === 'GET' || path.includes('selfsubject')) return send(path, request);
    const point =
      method === 'POST'
        ? creationOf(body)
        : JSON.stringify([method, path, Object.keys({ ...body, ...body.metadata })]);
    killIfNew(`before ${point}`);
    const sent = send(path, request);
    underWay.push(sent);
    const answer: any = await sent;
    killIfNew(`after ${point}`);
    return answer;
  };
  await undo(management, [cluster.path], { showPlan() {}, showResult() {} }).catch((error) => {
    // After its very last write, nothing is left for the next run.
    const isBack = killedAt.size > 0 && error.message.includes('is not being deleted');
    if (!(error instanceof Killed || isBack)) throw error;
  });
  await Promise.allSettled(underWay);
  return dead;
}

async function replacedOf(cluster: OldCluster) {
  const parts = partsOf(cluster);
  const current = await Promise.all(parts.map((it) => cluster.kube.get(it)));
  return parts.filter(({ metadata }, n) => metadata.uid !== current[n]?.metadata.uid);
}

/** CAPO and heat-operator delete in the cloud for a deleted object that has their finalizer. */
async function expectNothingToFinalize({ kube, namespace }: Stage, cluster: TestCluster) {
  const owner = await kube.get(cluster.cluster);
  const kinds = [
    'HeatStack',
    ...(owner && !owner.spec.paused ? ['Machine', 'OpenStackMachine', 'OpenStackServer'] : []),
  ];
  const objects = (await Promise.all(kinds.map((kind) => kube.list(kind, namespace)))).flat();
  const doomed = objects.filter(
    ({ metadata }) => metadata.deletionTimestamp && metadata.finalizers?.length,
  );
  expect(doomed.map(({ kind, metadata }) => `${kind} ${metadata.name}`)).toEqual([]);
}

const WAYS: Record<string, (stage: Stage, cluster: OldCluster) => Promise<unknown>> = {
  async 'with all its objects'({ kube }, cluster) {
    for (const object of [...cluster.extras, cluster.secret]) await kube.delete(object);
    await cluster.delete();
    await untilHeld(cluster);
    // The garbage collector can miss a dependent that does not block its owner's deletion.
    const { openStackCluster, controlPlaneObject } = cluster;
    const deployment = cluster.object('MachineDeployment', `${cluster.name}-md-0`);
    for (const object of [cluster.cluster, openStackCluster, controlPlaneObject, deployment])
      await kube.delete(object, 'Foreground');
    const set = cluster.objects.find(({ kind }) => kind === 'MachineSet')!;
    await eventually(
      'the garbage collector',
      async () => (await kube.get(set))!.metadata.deletionTimestamp,
    );
  },
  async 'with its namespace'({ kube, namespace }, cluster) {
    await kube.delete(ref('Namespace', undefined, namespace));
    await expectObjectsGone(kube, cluster.extras[0]);
    await eventually(
      'the Cluster to be deleted',
      async () => (await kube.get(cluster.cluster))!.metadata.deletionTimestamp,
    );
  },
};

for (const [way, down] of [
  ['with all its objects', true],
  ['with its namespace', false],
] as const)
  scenario(
    `deleted ${way} ${down ? 'while we are down' : 'beside a live starter'}, it comes back though undo is killed at each write`,
    async (stage) => {
      const product = await startWithPolicies(stage);
      const cluster = await oldCluster(stage, product, {
        workers: [{ heatStack: true }],
        heatStack: true,
      });
      await stage.mustSurvive(cluster.owned);
      const before = await shapeOf(cluster, partsOf(cluster));
      if (down) await product.stop();
      await WAYS[way](stage, cluster);

      const killedAt = new Set<string>();
      while (await undoUntilKilled(product, cluster, killedAt))
        await expectNothingToFinalize(stage, cluster);

      expect(await shapeOf(cluster, partsOf(cluster))).toEqual(before);
      const replaced = await replacedOf(cluster);
      expect(replaced).toContain(cluster.cluster);
      for (const object of replaced) expect(killedAt).toContain(`before ${creationOf(object)}`);
      expect(await product.record(cluster)).toMatchObject({
        state: 'stopped',
        handsOff: 'admin undid the deletion.',
      });
      const saved = await stage.kube.list('Secret', product.settings.recordNamespace);
      expect(saved.filter(({ metadata }) => metadata.name.endsWith(cluster.uid))).toEqual([]);
      await untilRefused(stage.kube, cluster.cluster, 'is protected');
    },
  );

scenario(
  "it keeps a third party's object, and names the workers that went first",
  async (stage) => {
    const { kube, namespace } = stage;
    const product = await startWithPolicies(stage);
    const cluster = await oldCluster(stage, product, { workers: 2 });
    const addOn = await kube.create({
      kind: 'ConfigMap',
      metadata: { namespace, name: 'add-on', ownerReferences: ownedBy(cluster.cluster) },
    });
    const [lost, saved] = cluster.workers.map(({ name }) => name);
    const ofLost = cluster.objects.filter(({ metadata }) => metadata.name === lost);
    const rest = [addOn, ...partsOf(cluster).filter((it) => !ofLost.includes(it))];
    const before = await shapeOf(cluster, rest);

    // CAPO has begun with one worker. The other's Machine is deleted, but is still being drained.
    for (const object of [...ofLost, cluster.object('Machine', saved)]) await kube.delete(object);
    // The starter lets this one go, and keeps a copy.
    await kube.delete(cluster.secret);
    await expectObjectsGone(kube, cluster.secret);
    await cluster.delete();
    await untilWaiting(product, cluster);

    const refused = await product.runAs('operator', 'undo', cluster.path, '--yes');
    expect(refused.code).not.toBe(0);
    expect((await kube.get(cluster.cluster))!.spec.paused).toBeUndefined();
    const { code, stderr } = await product.run('undo', cluster.path, '--yes', '--reason', 'a typo');

    expect({ code, stderr }).toMatchObject({
      code: 0,
      stderr: expect.stringContaining(`Lost: The servers of 1 machine: ${lost}.`),
    });
    expect(await shapeOf(cluster, rest)).toEqual(before);
    expect((await kube.get(addOn))!.metadata.uid).toBe(addOn.metadata.uid);
    expect(
      (await kube.get(workerOf(cluster, 'OpenStackServer')))!.metadata.deletionTimestamp,
    ).toBeDefined();
    expect((await product.record(cluster))!.decisions.at(-1)).toMatchObject({
      action: 'undo',
      by: 'admin',
      reason: 'a typo',
    });
    await product.guarded(cluster);
  },
);

scenario.simulated(
  'a deleted namespace comes back after a cluster in it that cannot',
  {},
  async (stage) => {
    const { kube, namespace } = stage;
    const product = await startWithPolicies(stage);
    const secretName = 'shared';
    const cluster = await oldCluster(stage, product, { secretName });
    const annotations = { 'capo-teardown.io/undo-window': '0s' };
    const options = { isolated: true, guardedBy: product, secretName, annotations };
    const lost = await stage.cluster('lost', options);
    await stage.mustSurvive(cluster.owned);
    const before = await shapeOf(cluster, partsOf(cluster));
    const { simulator } = stage;
    const mend = simulator.intercept(simulator.faults.status(409), {
      id: lost.network.id,
      method: 'DELETE',
    });
    await kube.delete(ref('Namespace', undefined, namespace));
    await product.blocked(lost, lost.network.id);

    const undoing = product.spawn(['undo', cluster.path, '--yes']);
    await undoing.until('it waits', () => undoing.stderr.includes('Waiting'));
    mend();
    await product.ended(lost, 'clean');

    expect((await undoing.finished()).stderr).toContain(`${cluster.path} is back`);
    await expectGone(lost);
    expect(await shapeOf(cluster, partsOf(cluster))).toEqual(before);
  },
);

scenario(
  'the backup and the hold come back after unguard beside a running starter',
  async (stage) => {
    const product = await startWithPolicies(stage);
    const cluster = await oldCluster(stage, product);

    await exits(0, product, 'unguard', cluster.path);

    await eventually('a new backup', () => backupOf(product, cluster));
    await eventually(
      'a new hold',
      async () => HOLD in (await stage.kube.get(cluster.controlPlaneObject))!.metadata.labels,
    );
  },
);

scenario('it refuses a living cluster, and one whose control plane is lost', async (stage) => {
  const { kube } = stage;
  const product = await startWithPolicies(stage);
  const cluster = await oldCluster(stage, product);
  expect(await product.run('undo', cluster.path, '--yes')).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('nothing to undo'),
  });

  await kube.delete(cluster.object('OpenStackServer', cluster.controlPlane.name));
  await cluster.delete();
  await untilWaiting(product, cluster);

  expect(await product.run('undo', cluster.path, '--yes')).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('control plane servers are gone'),
  });
  expect(await product.record(cluster)).toMatchObject({ state: 'running', decisions: [] });
});

scenario('a node group and a parent that went just before the Cluster', async (stage) => {
  const { kube, namespace } = stage;
  const product = await startWithPolicies(stage);
  const cluster = await oldCluster(stage, product);
  const parent = await kube.create(ref('ConfigMap', namespace, 'parent'));
  await kube.patch(cluster.cluster, { metadata: { ownerReferences: ownedBy(parent) } });
  const ofWorkers = cluster.objects.filter(({ metadata }) => metadata.name.includes('-md-0'));

  await kube.delete(ofWorkers[0]);
  await stripObjects({ ...cluster, objects: ofWorkers });
  await eventually('a new backup', async () =>
    (await backupOf(product, cluster))!.metadata.annotations['capo-teardown.io/summary'].includes(
      'keepsRemovedUntil',
    ),
  );
  await kube.delete(parent);
  await untilWaiting(product, cluster);
  const { code, stderr } = await product.run('undo', cluster.path, '--yes');

  expect({ code, stderr }).toMatchObject({
    code: 0,
    stderr: expect.stringContaining(cluster.workers[0].name),
  });
  expect(await kube.get(cluster.object('MachineDeployment', `${cluster.name}-md-0`))).toMatchObject(
    { spec: { replicas: 1 } },
  );
  expect((await kube.get(cluster.cluster))!.metadata.ownerReferences).toBeUndefined();
});

scenario(
  'it refuses a cluster that has lost its CA, and pauses a Cluster that somebody applied meanwhile',
  async (stage) => {
    const { kube, namespace } = stage;
    const product = await startWithPolicies(stage);
    const cluster = await oldCluster(stage, product);
    await kube.patchStatus(cluster.controlPlaneObject, {
      initialization: { controlPlaneInitialized: true },
    });
    await product.stop();
    const authority = ref('Secret', namespace, `${cluster.name}-ca`);
    await kube.removeFinalizers(authority);
    await kube.delete(authority);
    await cluster.delete();
    expect(await product.run('undo', cluster.path, '--yes')).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('-ca is gone'),
    });

    await kube.create(authority);
    const killedAt = new Set<string>();
    while (await kube.get(cluster.cluster))
      expect(await undoUntilKilled(product, cluster, killedAt)).toBe(true);
    await kube.create({ ...ref('Cluster', namespace, cluster.name), spec: cluster.cluster.spec });

    expect(await product.run('undo', cluster.path, '--yes')).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('another Cluster'),
    });
    expect((await kube.get(cluster.cluster))!.spec.paused).toBe(true);
  },
);
