// The janitor and capo-teardown, each on its defaults beside the real Cluster API and CAPO, get the same
// situations. Each trial has a project of its own, and is judged by listing that project.
import { isEqual } from 'es-toolkit/predicate';
import pLimit from 'p-limit';
import { startManagement, type Management } from '../managers/support/managers.js';
import { createCluster, inKubernetes, touch } from '../managers/support/real-cluster.js';
import { freshProject } from '../managers/whole/fresh-project.js';
import { holdingsOf } from '../managers/whole/holdings.js';
import { createPolicies } from '../support/chart.js';
import { cloudUnderTest } from '../support/cloud-under-test.js';
import { eventually } from '../support/eventually.js';
import { Installation } from '../support/product.js';
import { unique } from '../support/scene.js';
import { startTemporal } from '../support/temporal-server.js';
import { useWorkloadCluster } from '../support/workload-cluster.js';
import type { Resource, TestCluster } from '../support/world/index.js';
import { Janitor } from './janitor.js';
import { SITUATIONS, type Faults, type Situation } from './situations.js';

if (!process.env.OS_CLOUD || process.env.LAB_RELEASE !== '2025.1' || !process.env.MANAGERS_DIR)
  throw new Error('NOT RUN: this needs the lab 2025.1 and MANAGERS_DIR. See test/lab/README.md.');

type Tool = 'janitor' | 'teardown';

const TIMEOUT_MS = 45 * 60_000;
/** Five times the janitor's longest pause. */
const HUNG_AFTER_MS = 300_000;
const TOUCH_EVERY_MS = 75_000;
/** None of these can outlast the network or the load balancer that it is a part of. */
const PARTS = ['port', 'subnet', 'listener', 'pool', 'health-monitor'];

const namespaceOf = (tool: Tool, situation: Situation) =>
  `${tool}-${SITUATIONS.indexOf(situation)}`;
const namespacesOf = (tool: Tool) => SITUATIONS.map((it) => namespaceOf(tool, it));
const kindsOf = (things: { kind: string }[]) => [...new Set(things.map((it) => it.kind))].sort();

const joinWorkload = useWorkloadCluster({ snapshots: true });
/** More at a time only slow the lab down. */
const inTurn = pLimit(4);
const endings: (() => unknown)[] = [];
const projectRemovals: (() => Promise<void>)[] = [];
const results: string[] = [];
let management: Management;
let product: Installation;
let janitor: Janitor;

beforeAll(async () => {
  const temporal = await startTemporal();
  endings.push(temporal.stop);
  management = await startManagement();
  endings.push(management.stop);
  const { kube } = management;
  for (const it of [...namespacesOf('janitor'), ...namespacesOf('teardown')])
    await kube.ensureNamespace(it);

  janitor = new Janitor(kube, namespacesOf('janitor'));
  const settings = { namespaces: namespacesOf('teardown') };
  product = new Installation({
    kube,
    temporalAddress: temporal.address,
    // Without the test bed's short timings, and its right to delete Secrets.
    settings: { ...settings, grace: undefined, blockedAfter: undefined },
    chart: { rbac: {} },
  });
  endings.push(
    () => janitor.uninstall(),
    () => product.stop(),
  );
  await createPolicies(kube, product.settings.recordNamespace, { settings });
  await Promise.all([janitor.install(), product.start()]);
}, TIMEOUT_MS);

afterAll(async () => {
  console.log(results.sort().join('\n'));
  // The managers go first, or they would rebuild what is removed here.
  for (const ending of endings.toReversed()) await ending();
  await inTurn.map(projectRemovals, (remove) => remove());
}, TIMEOUT_MS);

async function build(tool: Tool, situation: Situation) {
  const { clouds } = await cloudUnderTest();
  const name = unique('shop');
  const { project, remove } = await freshProject(clouds.admin, clouds.demo, name);
  const { credential, entry } = await project.applicationCredential(name, { unrestricted: true });
  projectRemovals.push(() => credential.remove().then(remove));
  const cluster = await createCluster(management.kube, project, {
    ...situation.blueprint,
    namespace: namespaceOf(tool, situation),
    name,
    credentials:
      situation.login === 'password' ? { auth_type: 'password', ...project.entry } : entry,
  });
  await (tool === 'janitor' ? janitor.untilItHolds(cluster) : product.guarded(cluster));
  return { cluster, credential };
}

/** True if the cluster's objects are still there, and have stopped changing. */
async function hangs(cluster: TestCluster) {
  let [seen, changedAt, touchedAt] = [{}, Date.now(), Date.now()];
  async function settled() {
    const objects = await inKubernetes(cluster);
    const now = [
      objects.map(({ metadata }) => [metadata.deletionTimestamp, metadata.finalizers]),
      (await product.record(cluster))?.steps.filter(({ state }) => state === 'done').length,
    ];
    if (!isEqual(now, seen)) [seen, changedAt, touchedAt] = [now, Date.now(), Date.now()];
    // So that CAPO's back-off is not taken for a hang.
    if (Date.now() - touchedAt > TOUCH_EVERY_MS) {
      await Promise.allSettled(objects.map((it) => touch(cluster.kube, it)));
      touchedAt = Date.now();
    }
    return (objects.length === 0 || Date.now() - changedAt > HUNG_AFTER_MS) && objects;
  }
  const patience = { everyMs: 4000, timeoutMs: TIMEOUT_MS / 2 };
  return (await eventually(`${cluster.path} to go or hang`, settled, patience)).length > 0;
}

async function judge(cluster: TestCluster, stays: Resource[], alsoGoes: Resource[]) {
  const exists = async (resources: Resource[], wanted: boolean) => {
    const current = await Promise.all(resources.map((it) => it.read()));
    return resources.filter((_, n) => Boolean(current[n]) === wanted);
  };
  const litter = (await holdingsOf(cluster.project.api)).filter(
    ({ kind, id, body }) =>
      !PARTS.includes(kind) && body.name !== 'default' && !stays.some((it) => it.id === id),
  );
  return {
    left: [...litter, ...(await exists(alsoGoes, true))] as { kind: string }[],
    wronglyDeleted: await exists(stays, false),
  };
}

async function trial(tool: Tool, situation: Situation): Promise<Faults> {
  const { cluster, credential } = await inTurn(build, tool, situation);
  const { kube, secret } = cluster;
  let leaveWorkload = (): unknown => undefined;
  try {
    const wanted = await situation.arrange?.(cluster, async (create) => {
      // The janitor never asks a workload cluster.
      if (tool === 'janitor') return;
      await create(await joinWorkload({ atEnd: (it) => (leaveWorkload = it) }, cluster));
    });

    if (situation.secretGoesFirst) await kube.delete(secret);
    await cluster.delete();

    const isHung = await hangs(cluster);
    const revokes = situation.login === 'credential to revoke';
    const { left, wronglyDeleted } = revokes
      ? await judge(cluster, wanted ?? [], [credential])
      : await judge(cluster, [...(wanted ?? []), credential], []);
    if (revokes && (await kube.get(secret))) left.push(secret);
    const faults = {
      ...(isHung && { hangs: isHung }),
      ...(left.length > 0 && { left: kindsOf(left) }),
      ...(wronglyDeleted.length > 0 && { wronglyDeleted: kindsOf(wronglyDeleted) }),
    };
    results.push(`${situation.title}: ${tool}: ${JSON.stringify(faults)}`);
    return faults;
  } finally {
    product.saveLogs();
    await leaveWorkload();
  }
}

test.concurrent.each(SITUATIONS)(
  '$title',
  async (situation) => {
    const [ofJanitor, ofTeardown] = await Promise.allSettled([
      trial('janitor', situation),
      trial('teardown', situation),
    ]);
    expect({ ofJanitor, ofTeardown }).toEqual({
      ofJanitor: { status: 'fulfilled', value: situation.janitor },
      ofTeardown: { status: 'fulfilled', value: situation.teardown },
    });
  },
  TIMEOUT_MS,
);
