// No worker needs to exist. The test plays KEDA: it runs the chart's Job whenever tasks wait.
import { Client, Connection } from '@temporalio/client';
import { expectGone } from '../support/assertions.js';
import { render } from '../support/chart.js';
import { startPod } from '../support/pods.js';
import { useScene } from '../support/scene.js';
import { sharedServers } from '../support/shared-servers.js';
import { workflowIdOf } from '../support/temporal-client.js';

const scenario = useScene({ daemon: false });
const FINALIZER = 'example.com/never-dropped';
const [WORKFLOW_TASKS, ACTIVITY_TASKS] = [1, 2];

scenario('workers come and go, also while the run is blocked, and it ends clean', async (stage) => {
  const { kube } = stage;
  const { address } = sharedServers().temporal;
  // Time without a worker must not make a blocker of an ordinary wait.
  const product = stage.install({ settings: { blockedAfter: '1h' } });
  const { recordNamespace, ...settings } = product.settings;
  await product.start('starter');
  const objects = await render(recordNamespace, {
    settings,
    temporal: { address },
    worker: { keda: { enabled: true, exitWhenIdle: '2s' } },
  });
  await kube.create(objects.find(({ kind }) => kind === 'ConfigMap')!);
  const { jobTargetRef, triggers } = objects.find(({ kind }) => kind === 'ScaledJob')!.spec;
  const { endpoint, namespace, taskQueue } = triggers[0].metadata;
  const connection = await Connection.connect({ address: endpoint });
  stage.atEnd(() => connection.close());

  async function tasksWait() {
    for (const taskQueueType of [WORKFLOW_TASKS, ACTIVITY_TASKS]) {
      const request = {
        namespace,
        taskQueue: { name: taskQueue },
        taskQueueType,
        reportStats: true,
      };
      const { stats } = await connection.workflowService.describeTaskQueue(request);
      if (Number(stats?.approximateBacklogCount) > 0) return true;
    }
    return false;
  }
  const runWorkersUntil = (what: string, done: () => Promise<boolean>) =>
    product.wait(what, cluster.name, async () => {
      if (!(await tasksWait())) return false;
      const worker = await startPod(kube, recordNamespace, jobTargetRef.template);
      stage.atEnd(() => worker.stop());
      product.daemons.push(worker);
      expect(await worker.finished()).toMatchObject({ code: 0 });
      return done();
    });
  const isHeld = async () =>
    Boolean((await product.record(cluster))?.blockers.some((it) => it.reason.includes(FINALIZER)));

  const cluster = await stage.cluster('serverless', {
    guardedBy: product,
    isolated: true,
    workers: [{ finalizers: [FINALIZER] }],
  });
  expect(await tasksWait()).toBe(false);
  await cluster.delete();
  await product.wait('a task to wait', cluster.name, tasksWait);
  expect(await cluster.workers[0].server.read()).toBeDefined();

  await runWorkersUntil('a worker to leave it blocked', isHeld);
  // Nothing but the run's own timer can call for this one.
  await runWorkersUntil('another to find it still blocked', isHeld);
  await product.blocked(cluster, FINALIZER);

  const seen = await product.runAs('viewer', 'status', cluster.path);
  expect(seen).toMatchObject({ code: 0, stdout: expect.stringContaining(FINALIZER) });
  const decision = ['resolve', cluster.path, '--release', FINALIZER];
  expect(await product.runAs('viewer', ...decision)).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('may not patch configmaps in the namespace'),
  });
  expect(await product.runAs('operator', ...decision)).toMatchObject({ code: 0 });

  const run = new Client({ connection, namespace }).workflow.getHandle(workflowIdOf(cluster));
  await runWorkersUntil('it to end', async () => (await run.describe()).status.name !== 'RUNNING');
  expect(await run.result()).toMatchObject({ state: 'clean' });
  expect((await product.record(cluster))?.decisions).toMatchObject([
    { by: `system:serviceaccount:${recordNamespace}:operator` },
  ]);
  await expectGone(cluster);
});
