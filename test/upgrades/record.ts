// Saves this release's histories, its records and what they show, for every later release to be tested against.
// After a build: npx tsx test/upgrades/record.ts
import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { hostname, tmpdir } from 'node:os';
import { join } from 'node:path';
import { historyToJSON } from '@temporalio/common/lib/proto-utils';
import { Kube } from '../../clients/kubernetes/kube.js';
import { documentOf } from '../../model/teardown/document.js';
import { decodeRecord, Records } from '../../records/store.js';
import { VERSION } from '../../clients/version.js';
import { ref } from '../support/kube.js';
import { Installation } from '../support/product.js';
import { sharedServers, startSharedServers } from '../support/shared-servers.js';
import { startSimulator } from '../support/simulator/index.js';
import { temporalClient, textOf, workflowIdOf } from '../support/temporal-client.js';
import { buildCluster, Project, type ClusterOptions } from '../support/world/index.js';
import { ADD_ON, BLOCKED, castOf, GOLDEN } from './golden.js';

const folder = join(GOLDEN, VERSION);
if (existsSync(folder)) throw new Error(`${VERSION} is recorded. Raise the version first.`);
const files = new Map<string, string>();

const stopServers = await startSharedServers();
const { kube, temporal } = sharedServers();
const simulator = await startSimulator();
const project = await Project.open(simulator.clouds.demo);
const client = temporalClient();
const namespace = 'upgrades';
const [recordNamespace, taskQueue] = ['capo-teardown', 'capo-teardown'];
const product = new Installation({
  kube,
  temporalAddress: temporal.address,
  settings: {
    namespaces: [namespace],
    recordNamespace,
    taskQueue,
    stuckMachineAfter: '1s',
    blockedAfter: '10m',
  },
});

async function build(name: string, options: Partial<ClusterOptions>) {
  const cluster = await buildCluster(kube, project, { namespace, name, ...options });
  await product.guarded(cluster);
  return cluster;
}

/** Waits until the last event is of this type, and saves the history as it is then. */
async function saveHistory(name: string, workflowId: string, lastEvent: string, mentions = '') {
  const history = await product.wait(`${name} to reach ${lastEvent}`, name, async () => {
    const current = await client.workflow.getHandle(workflowId).fetchHistory();
    const there = (current.events!.at(-1) as any)[`${lastEvent}EventAttributes`];
    return there && textOf(current).includes(mentions) && current;
  });
  const withoutStacks = (key: string, value: unknown) => (key === 'stackTrace' ? undefined : value);
  const events = JSON.parse(historyToJSON(history), withoutStacks).events.map((event: object) =>
    JSON.stringify(event).replaceAll(`@${hostname()}`, '@host'),
  );
  const text = `{"workflowId":"${workflowId}","events":[\n${events.join(',\n')}\n]}`;
  const local = [process.cwd(), tmpdir()].find((path) => text.includes(path));
  if (local) throw new Error(`The history ${name} names ${local}.`);
  files.set(`${name}.history.json`, text);
}

async function saveRecord(name: string, uid: string, cast?: object) {
  const stored = await kube.get(ref('ConfigMap', recordNamespace, `teardown-${uid}`));
  const { kind, data, binaryData, metadata } = stored!;
  const configMap = {
    kind,
    metadata: { name: metadata.name, labels: metadata.labels },
    data,
    binaryData,
  };
  files.set(`${name}.record.json`, JSON.stringify({ configMap, cast }, null, 1));
  // That one repeats another's findings, 1,500 times.
  if (name === 'packed') return;
  const document = documentOf(decodeRecord(stored!).record);
  files.set(`${name}.document.json`, JSON.stringify(document, null, 1));
}

async function finished() {
  const cluster = await build('finished', { isolated: true });
  await cluster.delete();
  await product.ended(cluster, 'clean');
  await saveHistory('finished', workflowIdOf(cluster), 'workflowExecutionCompleted');
  await saveRecord('finished', cluster.uid);

  // Large enough to be packed.
  const records = new Records(Kube.connect(kube.access), recordNamespace);
  const { record } = (await records.get(cluster.uid))!;
  const [finding] = record.resources;
  const resources = Array.from({ length: 1500 }, (_, n) => ({ ...finding, id: `copy-${n}` }));
  await records.open({ ...record, uid: 'packed', resources });
  await saveRecord('packed', 'packed');
}

async function blocked() {
  const cluster = await build('blocked', BLOCKED);
  const id = workflowIdOf(cluster);
  await cluster.delete();
  await product.blocked(cluster, ADD_ON);
  await client.workflow.getHandle(id).signal('wake');
  await saveHistory('blocked', id, 'timerStarted', 'wake');
  await saveRecord('blocked', cluster.uid, castOf(cluster));

  const args = [{ namespace, name: cluster.name }];
  await client.workflow.start('teardownCluster', { taskQueue, workflowId: 'by-name', args });
  await saveHistory('by-name-blocked', 'by-name', 'timerStarted');
  await client.workflow.getHandle(id).cancel();
  await saveHistory('cancelled', id, 'workflowExecutionCanceled');
  await saveRecord('cancelled', cluster.uid);

  await client.workflow.start('teardownCluster', { taskQueue, workflowId: 'by-name-again', args });
  await saveHistory('by-name-finished', 'by-name-again', 'workflowExecutionCompleted');
}

/** One branch is blocked, and the other has gone on past it to a step that is under way. */
async function inMidStep() {
  const cluster = await build('mid-step', {
    apiLoadBalancer: true,
    heatStack: true,
    isolated: true,
  });
  simulator.intercept(simulator.faults.status(403), { id: cluster.apiLoadBalancer!.id });
  simulator.intercept(simulator.faults.status(409), { id: cluster.stack!.id });
  await cluster.delete();
  await product.blocked(cluster, 'load-balancers');
  await saveHistory('mid-step', workflowIdOf(cluster), 'activityTaskScheduled', 'removeHeatStacks');
}

async function machine() {
  const cluster = await build('machine', BLOCKED);
  const [worker] = cluster.workers;
  const objects = cluster.objects.filter(({ metadata }) => metadata.name === worker.name);
  const run = { ...cluster, uid: objects[0].metadata.uid };
  const id = workflowIdOf(run);
  for (const object of objects) await kube.delete(object);
  await product.recordWhere(run, 'waiting', ({ steps }) => steps[0].state === 'running');
  await saveHistory('machine-mid-step', id, 'activityTaskScheduled');

  await worker.server.remove();
  await kube.removeFinalizers(objects[2]);
  await saveHistory('machine-blocked', id, 'timerStarted', ADD_ON);
  for (const object of objects.toReversed()) await kube.removeFinalizers(object);
  await saveHistory('machine-finished', id, 'workflowExecutionCompleted');
  await saveRecord('machine', run.uid);
}

try {
  await product.start();
  await Promise.all([finished(), blocked(), inMidStep(), machine()]);
  mkdirSync(folder, { recursive: true });
  for (const [name, text] of files) writeFileSync(join(folder, name), `${text}\n`);
  console.log(`Saved ${files.size} files in ${folder}`);
} finally {
  await product.stop();
  await Promise.all([client.connection.close(), simulator.close(), stopServers()]);
}
