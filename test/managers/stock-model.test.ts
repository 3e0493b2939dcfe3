// The meddling test's model of stock, against the real Cluster API and CAPO. capo-teardown does not run.
import { isEqual } from 'es-toolkit/predicate';
import pLimit from 'p-limit';
import { deletedByStock } from '../meddling/stock.js';
import { cloudUnderTest } from '../support/cloud-under-test.js';
import { eventually } from '../support/eventually.js';
import { unique } from '../support/scene.js';
import { batches, hasLoadBalancer, type Row } from './stock-model/batches.js';
import { meddlerFor } from './stock-model/meddler.js';
import { clear } from './stock-model/clear.js';
import { listProject, takeSnapshot } from './stock-model/snapshot.js';
import { startManagement, type Management } from './support/managers.js';
import { createCluster, inKubernetes, touch, type RealCluster } from './support/real-cluster.js';
import { freshProject } from './whole/fresh-project.js';
import { holdingsOf, label, without, type Holding } from './whole/holdings.js';

const TIMEOUT_MS = 60 * 60_000;
/** The managers have stopped if this many touches in a row change nothing. */
const IDLE_TOUCHES = 4;
const TOUCH_EVERY_MS = 15_000;
const LAB_REFUSES = [
  // It has no service, driver or second host for these.
  /back it up|a backup|forward a port|resize$|revert it|in a group$|replicate|retype|write an image/,
  /snapshot: let a host mount|load balancer's VIP/,
  // Its listeners have another protocol.
  /L7 policy|key: use it/,
  // Its policy leaves that to admins.
  /make it public/,
];

const available = process.env.LAB_RELEASE === '2025.1';
if (!available) console.warn('NOT RUN, since it needs LAB_RELEASE=2025.1: the model of stock');

const inTurn = pLimit(4);
const projects: Awaited<ReturnType<typeof freshProject>>[] = [];
let management: Management;

beforeAll(async () => {
  management = await startManagement();
}, TIMEOUT_MS);

afterAll(async () => {
  await management.stop();
  await inTurn.map(projects, async ({ project, remove }) => {
    await clear(project.api, []);
    // Some writes leave a resource that only an admin can remove.
    if ((await holdingsOf(project.api)).length <= 1) await remove();
  });
}, TIMEOUT_MS);

/** Returns whether the Cluster is still there. The touches keep CAPO's back-off from passing for a hang. */
async function untilIdle(cluster: RealCluster, touches = IDLE_TOUCHES) {
  let [seen, idle, exists] = [{}, 0, true];
  async function isIdle() {
    const objects = await inKubernetes(cluster);
    await Promise.allSettled(objects.map((it) => touch(cluster.kube, it)));
    const now = objects.map(({ metadata }) => [metadata.deletionTimestamp, metadata.finalizers]);
    [seen, idle] = [now, isEqual(now, seen) ? idle + 1 : 0];
    exists = objects.some(({ kind }) => kind === 'Cluster');
    return !exists || idle === touches;
  }
  const patience = { everyMs: TOUCH_EVERY_MS, timeoutMs: TIMEOUT_MS / 3 };
  await eventually(`the managers to be done with ${cluster.path}`, isIdle, patience);
  return exists;
}

/** The model counts as deleted what CAPO tries for ever to delete. So it is given its chance. */
async function clearTheWay(cluster: RealCluster, kept: Holding[]) {
  const { kube, project } = cluster;
  await kube.patch(cluster.cluster, { spec: { paused: true } });
  // CAPO would build their servers and ports again.
  for (const object of await inKubernetes(cluster))
    if (object.kind === 'OpenStackServer' && !object.metadata.ownerReferences) {
      await kube.delete(object);
      await kube.removeFinalizers(object);
    }
  await clear(project.api, kept);
  const left = await listProject(cluster);
  await kube.patch(cluster.cluster, { spec: { paused: false } });
  return left;
}

/** CAPO deletes these by name, but only if it reconciles again after the server has gone. The model is stricter. */
const isMachinesVolume = ({ kind, body }: Holding) =>
  kind === 'volume' && /-(root|etcd)$/.test(body.name);

async function compare(rows: Row[], batch: number) {
  const { clouds } = await cloudUnderTest();
  const name = unique('shop');
  const fresh = await freshProject(clouds.admin, clouds.demo, name);
  projects.push(fresh);
  const cluster = await createCluster(management.kube, fresh.project, {
    ...{ namespace: name, name, workers: 1, bastion: true, volumesAndTrunks: true },
    apiLoadBalancer: hasLoadBalancer(batch),
  });
  const madeByCapo = await listProject(cluster);
  const meddle = await meddlerFor(cluster, rows);
  const refused: Record<string, string> = {};
  for (const row of rows) {
    const refusal = await meddle(row);
    if (refusal) refused[row.name] = refusal.slice(0, 200);
  }
  // CAPO repairs some of that while the cluster lives.
  await untilIdle(cluster, 2);

  let present = await listProject(cluster);
  const ids = deletedByStock(await takeSnapshot(cluster, present));
  const doomed = present.filter(({ id }) => ids.has(id));
  const spared = without(present, doomed);
  const deleted: Holding[] = [];
  await cluster.delete();
  for (const kept of [[...doomed, ...madeByCapo], doomed, undefined]) {
    const hangs = await untilIdle(cluster);
    const left = await listProject(cluster);
    deleted.push(...without(present, left));
    present = left;
    if (!hangs || !kept) break;
    present = await clearTheWay(cluster, kept);
  }

  const among = (some: Holding[], others: Holding[]) => without(some, without(some, others));
  const result = {
    refused,
    unforeseen: among(spared, deleted)
      .filter((it) => !isMachinesVolume(it))
      .map(label),
    notDeleted: among(doomed, present).map(label),
  };
  // Jest says nothing until all have ended.
  process.stderr.write(`${batch}: ${JSON.stringify(result)}\n`);
  return result;
}

batches().forEach((all, batch) => {
  const rows = all.filter(({ name }) => !LAB_REFUSES.some((it) => it.test(name)));
  (available ? test.concurrent : test.skip)(
    `${batch}: ${rows.map(({ name }) => name).join('; ')}`,
    async () =>
      expect(await inTurn(compare, rows, batch)).toEqual({
        refused: {},
        unforeseen: [],
        notDeleted: [],
      }),
    TIMEOUT_MS,
  );
});
