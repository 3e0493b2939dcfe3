// The undo window, the brake and the hold, on a real API server.
import { expectGone, expectObjectsGone, remember } from '../support/assertions.js';
import { refusalToDelete, untilAllowed, untilRefused } from '../support/chart.js';
import { eventually } from '../support/eventually.js';
import { eventOn } from '../support/isolation.js';
import { ref } from '../support/kube.js';
import { stepOf } from '../support/product.js';
import { useScene } from '../support/scene.js';
import { historiesOf, temporalClient, textOf, workflowIdOf } from '../support/temporal-client.js';
import { annotate, holdControlPlane } from '../support/world/index.js';
import {
  backupOf,
  HOLD,
  oldCluster,
  shapeOf,
  startWithPolicies,
  untilHeld,
  untilNoCopyIsLeft,
  untilWaiting,
  WHOLE,
  workerOf,
} from './support.js';

const scenario = useScene({ daemon: false });
const CAPO_KINDS = ['OpenStackMachine', 'OpenStackServer'];

scenario('an old cluster stays whole in plain sight, and then goes by itself', async (stage) => {
  const { kube } = stage;
  const product = await startWithPolicies(stage);
  const cluster = await oldCluster(stage, product);
  const expectWhole = await remember(cluster.owned);
  for (const kind of ['Machine', ...CAPO_KINDS])
    expect(await refusalToDelete(kube, workerOf(cluster, kind))).toBeUndefined();

  await cluster.delete();

  const { undoWindow, state } = await untilWaiting(product, cluster);
  expect({ state, undoWindow }).toEqual({
    state: 'running',
    undoWindow: { until: expect.any(String) },
  });
  await untilHeld(cluster);
  for (const kind of CAPO_KINDS)
    expect(await refusalToDelete(kube, workerOf(cluster, kind))).toContain('was deleted');
  const shown = [
    await product.shows(cluster, /stays whole/),
    (await eventOn(cluster, 'UndoWindowOpen')).note,
    (await product.run('status', cluster.path)).stdout.replace(/\s+/g, ' '),
  ];
  for (const text of shown) {
    expect(text).toContain(`capo-teardown undo ${cluster.path}`);
    expect(text).toContain(undoWindow.until.slice(11, 16));
  }
  const client = temporalClient();
  stage.atEnd(() => client.connection.close());
  const history = async () => textOf(await historiesOf(client, workflowIdOf(cluster)));
  await eventually('a timer in the history', async () =>
    (await history()).includes('waiting: the undo window is open'),
  );
  await expectWhole();

  await annotate(kube, cluster.cluster, { 'capo-teardown.io/undo-window': '3s' });

  const record = await product.ended(cluster, 'clean');
  await expectGone(cluster);
  await untilNoCopyIsLeft(product);
  const authority = Buffer.from('secret ca');
  for (const text of [JSON.stringify(record), await history()])
    for (const form of ['utf8', 'base64'] as const)
      expect(text).not.toContain(authority.toString(form));
});

scenario(
  "a young cluster has no window, but a third party's hook outlasts its namespace",
  async (stage) => {
    const { kube, namespace } = stage;
    const product = await startWithPolicies(stage, { undoMinAge: '1d' });
    const cluster = await stage.cluster('test', { ...WHOLE, guardedBy: product });
    const { release } = await holdControlPlane(cluster);
    const expectHookedServer = await remember(cluster.controlPlane.server!);
    expect(await backupOf(product, cluster)).toBeUndefined();

    await kube.delete(ref('Namespace', undefined, namespace));

    await product.recordWhere(
      cluster,
      'past its workers',
      (it) => stepOf(it, 'workers')!.state === 'done',
    );
    const { record } = await product.blocked(cluster, 'held by the hook');
    expect(record.undoWindow).toBeUndefined();
    await expectGone(cluster.workers[0].server!);
    await expectHookedServer();
    for (const kind of CAPO_KINDS) {
      const object = (await kube.get(cluster.object(kind, cluster.controlPlane.name)))!;
      expect(object.metadata.deletionTimestamp).toBeUndefined();
    }

    await release();
    await product.ended(cluster, 'clean');
    await expectObjectsGone(kube, ref('Namespace', undefined, namespace));
  },
);

scenario(
  'a prune that reaches the control plane first is held too, until the printed command',
  async (stage) => {
    const { kube } = stage;
    const product = await startWithPolicies(stage);
    const cluster = await oldCluster(stage, product, { isolated: false, bastion: true });
    await product.stop();
    const held = [
      cluster.object('Machine', cluster.controlPlane.name),
      cluster.object('OpenStackServer', `${cluster.name}-bastion`),
    ];

    await kube.delete(cluster.controlPlaneObject);
    await kube.delete(cluster.openStackCluster);

    for (const object of held) await untilRefused(kube, object, 'was deleted');
    expect(await refusalToDelete(kube, workerOf(cluster))).toBeUndefined();
    await cluster.delete();
    const [, lift] = /run: kubectl (.*hold-)/.exec(await untilHeld(cluster))!;
    expect(await kube.kubectl(lift.split(' '))).toMatchObject({ code: 0 });
    for (const object of [...held, workerOf(cluster)]) await untilAllowed(kube, object);
  },
);

scenario('an OpenStackCluster is held for as long as the janitor is installed', async (stage) => {
  const { kube } = stage;
  const product = await startWithPolicies(stage);
  const finalizers = ['janitor.capi.stackhpc.com'];
  const [plain, held, swept] = await Promise.all(
    [{}, { finalizers }, { finalizers }].map((options) => oldCluster(stage, product, options)),
  );
  // Its finalizer outlives it. Here it does its work on one cluster, and holds nothing up on the other.
  expect(await refusalToDelete(kube, held.openStackCluster)).toBeUndefined();
  await kube.delete(swept.openStackCluster);
  await kube.removeFinalizers(swept.openStackCluster, finalizers[0]);

  const role = await kube.create({
    kind: 'ClusterRole',
    metadata: {
      name: `janitor-${stage.namespace}`,
      labels: { 'app.kubernetes.io/name': 'cluster-api-janitor-openstack' },
    },
  });
  stage.atEnd(() => kube.delete(role));
  for (const cluster of [plain, held, swept]) await cluster.delete();

  await untilRefused(kube, held.openStackCluster, 'The janitor would delete');
  await untilHeld(plain);
  expect(await refusalToDelete(kube, plain.openStackCluster)).toBeUndefined();
  const { stdout, stderr } = await product.run('undo', swept.path, '--yes');
  expect(stdout + stderr).toContain('If the janitor runs');
  await product.resolve(held, '--approve');
  await product.ended(held, 'clean');
  await expectGone(held);
});

scenario('CAPO is kept waiting while it would release an address that must stay', async (stage) => {
  const product = await startWithPolicies(stage, { undoWindow: '0s' });
  const cluster = await stage.cluster('shop', {
    workers: 1,
    apiLoadBalancer: true,
    guardedBy: product,
  });
  const capos = cluster.apiFloatingIp!;
  const { port_id } = await capos.read();
  await capos.remove();
  const ours = await stage.project.floatingIp('in our DNS', port_id);

  await cluster.delete();

  const { blocker } = await product.blocked(cluster, 'CAPO would delete it', ours.id);
  expect(blocker.remedy).toContain(`--release ${HOLD}`);
  await untilHeld(cluster);

  await stage.project.api.put('network', `/floatingips/${ours.id}`, {
    floatingip: { port_id: null },
  });
  await stage.mustSurvive(ours);
  await product.ended(cluster, 'clean');
  await expectGone(cluster);
});

scenario(
  'without the policies, a hook keeps every Machine, and nobody is promised more',
  async (stage) => {
    const product = stage.install({ settings: { undoMinAge: '0s', blockedAfter: '10m' } });
    await product.start();
    const cluster = await stage.cluster('shop', { ...WHOLE, guardedBy: product });

    await cluster.delete();

    await untilWaiting(product, cluster);
    await product.shows(cluster, /not guaranteed/);
    await eventually('each Machine to have our hook', async () =>
      (await stage.kube.list('Machine', stage.namespace)).every(({ metadata }) =>
        Object.keys(metadata.annotations ?? {}).some((key) =>
          key.endsWith('hook.machine.cluster.x-k8s.io/capo-teardown'),
        ),
      ),
    );
    expect(await product.run('start', cluster.path, '--yes')).toMatchObject({ code: 0 });
    await expectGone(cluster);
  },
);

scenario(
  'twenty pruned clusters outlast their windows, and one command brings them back',
  async (stage) => {
    const product = await startWithPolicies(stage, { undoWindow: '20s' });
    const options = { isolated: true, guardedBy: product, secretName: 'shared' };
    const clusters = [await stage.cluster('pruned', options)];
    clusters.push(
      ...(await Promise.all(Array.from({ length: 20 }, () => stage.cluster('pruned', options)))),
    );
    const [unwanted, ...wanted] = clusters;
    await stage.mustSurvive(wanted.map(({ owned }) => owned));
    const shapes = () => Promise.all(wanted.map((it) => shapeOf(it, [...it.objects, it.secret])));
    const before = await shapes();

    await stage.kube.delete(unwanted.secret);
    await Promise.all(clusters.map((it) => it.delete()));

    for (const cluster of clusters) await product.blocked(cluster, 'mass-deletion');
    const deadlines = await Promise.all(
      clusters.map(async (it) => (await product.record(it))!.undoWindow.until),
    );
    await eventually('the windows to pass', async () =>
      deadlines.every((it) => Date.parse(it) < Date.now()),
    );
    await product.resolve(wanted[0], '--retry');
    await product.resolve(unwanted, '--approve');
    await product.ended(unwanted, 'clean');
    await expectGone(unwanted);
    await product.blocked(wanted[0], 'mass-deletion');

    const undone = await product.run('undo', '-A', '--yes');

    expect(undone).toMatchObject({ code: 0 });
    expect(await shapes()).toEqual(before);
    for (const cluster of wanted) await product.guarded(cluster);
  },
);
