// Teams call the teardown from their own Temporal code, through the package's exports.
import { fileURLToPath } from 'node:url';
import { Client, Connection } from '@temporalio/client';
import { DefaultLogger, NativeConnection, Runtime, Worker } from '@temporalio/worker';
import { startTeardown, workflowIdOf } from 'capo-teardown';
import { expectGone } from '../support/assertions.js';
import { unique, useScene, type Stage } from '../support/scene.js';
import { sharedServers } from '../support/shared-servers.js';

const scenario = useScene({ daemon: false });

/** With no starter, only the caller can set a teardown going. */
async function withWorkerAlone(stage: Stage) {
  const product = stage.install({ settings: { skipAlreadyDeleting: false } });
  const { address } = sharedServers().temporal;
  const [cluster, connection] = await Promise.all([
    stage.cluster('called', { labels: product.labels, isolated: true }),
    Connection.connect({ address }),
    product.start('worker'),
  ]);
  stage.atEnd(() => connection.close());
  const { taskQueue } = product.settings;
  return { cluster, address, taskQueue, client: new Client({ connection }) };
}

scenario('startTeardown refuses a living Cluster, and tears a deleted one down', async (stage) => {
  const { cluster, client, taskQueue } = await withWorkerAlone(stage);
  const { namespace, name, uid } = cluster;

  const early = await startTeardown(client, { namespace, name }, { taskQueue });
  await expect(early.result()).rejects.toMatchObject({ cause: { cause: { type: 'Refused' } } });

  await cluster.delete();
  const run = await startTeardown(client, { namespace, name, uid }, { taskQueue });
  expect(run.workflowId).toBe(workflowIdOf(cluster));
  expect(await run.result()).toMatchObject({ cluster: cluster.path, state: 'clean' });
  await expectGone(cluster);
});

scenario("another team's workflow runs the teardown as its child", async (stage) => {
  const { cluster, client, address, taskQueue } = await withWorkerAlone(stage);
  Runtime.install({ logger: new DefaultLogger('WARN'), shutdownSignals: [] });
  const connection = await NativeConnection.connect({ address });
  stage.atEnd(() => connection.close());
  const theirs = unique('theirs');
  const workflowsPath = fileURLToPath(new URL('retire-workflow.js', import.meta.url));
  const worker = await Worker.create({ connection, taskQueue: theirs, workflowsPath });
  await cluster.delete();

  const args = [cluster.namespace, cluster.name, taskQueue];
  const result = await worker.runUntil(
    client.workflow.execute('retire', { taskQueue: theirs, workflowId: theirs, args }),
  );

  expect(result).toMatchObject({ cluster: cluster.path, state: 'clean' });
  await expectGone(cluster);
});
