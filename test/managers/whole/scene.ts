// What the cases share: a project of their own, the managers, and a living twin of the cluster.
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { createPolicies } from '../../support/chart.js';
import { cloudUnderTest } from '../../support/cloud-under-test.js';
import { eventually } from '../../support/eventually.js';
import { GUARD, type Installation } from '../../support/product.js';
import { expectReported, KEPT } from '../../support/reported.js';
import { unique } from '../../support/scene.js';
import { startTemporal } from '../../support/temporal-server.js';
import type { Project, Resource } from '../../support/world/index.js';
import { installBeside } from '../support/installation.js';
import { startManagement, type Management } from '../support/managers.js';
import type { Blueprint } from '../support/manifests.js';
import { asTestCluster, WholeCluster } from './cluster.js';
import { freshProject } from './fresh-project.js';
import {
  asResource,
  holdingsOf,
  label,
  removeAllBut,
  statesOf,
  without,
  type Holding,
} from './holdings.js';
import { openShop, openTwinShop, type Shop } from './shop.js';
import { watchStockAlone } from './stock-alone.js';

/** The one foreign finalizer that a rule lets the product release. */
export const ADD_ON = 'kopf.zalando.org/KopfFinalizerMarker';

const { STOCK_ALONE, SAMPLES_DIR } = process.env;
const available = process.env.LAB_RELEASE === '2025.1';
if (!available) console.warn('NOT RUN, since they need LAB_RELEASE=2025.1: the whole clusters');

const NAME = 'prod';
const OPT_INS = { 'capo-teardown.io/volumes': 'reclaim', 'capo-teardown.io/dns-records': 'delete' };
/** CAPO takes the API load balancer's members off one by one, which can outlast `grace`. */
const MAY_BE_LATE = 'openstackmachine.infrastructure.cluster.x-k8s.io';
/** Every wait inside has a shorter limit of its own. */
const TIMEOUT_MS = 45 * 60_000;

const endings: (() => unknown)[] = [];
let project: Project;
let management: Management;
let product: Installation | undefined;
let twin: WholeCluster;
let zone: Resource;

/** Jest holds back `console` until a test ends, and these take minutes. */
const say = (text: string) => process.stderr.write(`${text}\n`);
const secondsSince = (start: number) => Math.round((Date.now() - start) / 1000);

/** With SAMPLES_DIR, keeps what the real programs made, for those who write stand-ins for them. */
async function sample(name: string, read: () => unknown) {
  if (!SAMPLES_DIR) return;
  mkdirSync(SAMPLES_DIR, { recursive: true });
  const file = join(SAMPLES_DIR, `${STOCK_ALONE ? 'stock-' : ''}${name}.json`);
  writeFileSync(file, JSON.stringify((await read()) ?? null, null, 1));
}

function newCluster(team: string, blueprint: Partial<Blueprint>) {
  const place = { namespace: unique(team), name: NAME };
  return new WholeCluster(management, project, { apiLoadBalancer: true, ...blueprint, ...place });
}

beforeAll(async () => {
  const started = Date.now();
  const { clouds } = await cloudUnderTest();
  const fresh = await freshProject(clouds.admin, clouds.demo, unique('whole'));
  project = fresh.project;
  endings.push(fresh.remove);
  // Fails now, and not after minutes, on a cloud that lacks one of the services.
  await holdingsOf(project.api);
  zone = await project.create('zone', {
    name: `${unique('shop')}.example.com.`,
    email: 'dns@example.com',
  });
  management = await startManagement({ kubeadm: true, heatStacks: true });
  endings.push(management.stop);
  if (STOCK_ALONE) {
    say('STOCK_ALONE is set: capo-teardown does not run, and the cases only report what happens.');
  } else {
    const temporal = await startTemporal();
    endings.push(temporal.stop);
    product = installBeside(management, temporal.address, {
      releaseFinalizers: [{ kind: 'OpenStackMachine', name: ADD_ON }],
    });
    await createPolicies(management.kube, product.settings.recordNamespace, {
      settings: { allNamespaces: true },
    });
  }
  twin = newCluster('twin', { controlPlanes: 1, workers: 1 });
  endings.push(() => twin.workload.stop());
  await twin.create(() => openTwinShop(twin, zone));
  say(`The twin is up after ${secondsSince(started)} s.`);
}, TIMEOUT_MS);

afterAll(async () => {
  // The managers go before the project, or they would rebuild what is removed from it.
  for (const ending of endings.toReversed()) await ending();
}, TIMEOUT_MS);

/** The managers keep writing to a living cluster's status, so that is not compared. */
async function twinObjects() {
  const objects = await twin.objects('Secret');
  return objects.map(({ kind, metadata, spec }) => {
    const { name, uid, deletionTimestamp, finalizers = [] } = metadata;
    const others = finalizers.filter((it: string) => it !== GUARD);
    return { kind, name, uid, deletionTimestamp, finalizers: others, spec };
  });
}

/** Designate marks the whole zone as pending while one of its records is. */
async function holdings() {
  await zone.reaches('ACTIVE');
  return holdingsOf(project.api);
}

/** The claims' volumes and snapshots, the DNS records, and the addresses that those point at. */
function keptByDefault(made: Holding[]) {
  const named = made.flatMap(({ kind, body }) => (kind === 'recordset' ? body.records : []));
  return made.filter(
    ({ kind, body }) =>
      kind === 'recordset' ||
      named.includes(body.floating_ip_address) ||
      /^(pvc|snapshot)-/.test(body.name),
  );
}

async function endsClean(cluster: WholeCluster, before: Holding[], survivors: Resource[]) {
  const record = await product!.ended(asTestCluster(cluster), 'clean');
  const after = await holdings();
  const added = without(after, before);
  expect(added.map(label).sort()).toEqual(survivors.map(String).sort());
  expectReported(record, KEPT, ...survivors);
  const stored = added.filter(({ kind }) => ['volume', 'snapshot'].includes(kind));
  expect(new Set(stored.map(({ body }) => body.status))).toEqual(new Set(['available']));
  expect(statesOf(without(after, added))).toEqual(statesOf(before));
  expect(record.workload).toMatchObject({ state: 'heard' });

  const empty = async () => (await cluster.objects()).length === 0;
  const explain = async () => JSON.stringify((await cluster.objects()).map((it) => it.metadata));
  await eventually(`every object of ${cluster.path} to go`, empty, { everyMs: 1000, explain });
  expect(await product!.record(twin)).toBeUndefined();
}

/** By the API server's account, the finalizers of others that the product took off. */
function releasedByUs({ namespace }: WholeCluster) {
  const removals = management.audit.finalizerRemovals(namespace);
  const ours = removals.filter(({ by }) => by === 'capo-teardown').map((it) => it.finalizer);
  // An audit log that did not know the product would prove nothing.
  expect(ours).toContain(GUARD);
  return [...new Set(ours)].filter((finalizer) => ![GUARD, MAY_BE_LATE].includes(finalizer));
}

interface Case {
  blueprint?: Partial<Blueprint>;
  /** `volumes: reclaim` and `dnsRecords: delete`, in place of the defaults. */
  optsIn?: boolean;
  /** `made` lists what the cluster has in the cloud by then. */
  prepare?(cluster: WholeCluster, shop: Shop, made: () => Promise<Holding[]>): Promise<unknown>;
  remove(cluster: WholeCluster): Promise<unknown>;
  /** What else must hold once the teardown has ended clean. */
  check(cluster: WholeCluster, released: string[]): Promise<unknown>;
}

async function play(key: string, cluster: WholeCluster, steps: Case, before: Holding[]) {
  const [started, twinBefore] = [Date.now(), await twinObjects()];
  const [shop] = await Promise.all([
    cluster.create(() => openShop(cluster, zone)),
    product?.start(),
  ]);
  if (steps.optsIn)
    await cluster.kube.patch(cluster.cluster, { metadata: { annotations: OPT_INS } });
  const listMade = async () => without(await holdings(), before);
  await steps.prepare?.(cluster, shop, listMade);
  await product?.guarded(asTestCluster(cluster));
  await cluster.dieWithControlPlane();
  const made = await listMade();
  await sample(`${key}-cloud`, () => made);
  await sample(`${key}-objects`, () => cluster.objects());
  say(`${key}: up after ${secondsSince(started)} s, with ${made.length} things in the cloud.`);

  const deleted = Date.now();
  await steps.remove(cluster);

  if (product) {
    const kept = keptByDefault(made).map((it) => asResource(project.api, it));
    await endsClean(cluster, before, steps.optsIn ? shop.retained : kept);
    say(`${key}: clean, and every object gone, after ${secondsSince(deleted)} s.`);
    await steps.check(cluster, releasedByUs(cluster));
  } else {
    say(`${key}, stock controllers alone. ${await watchStockAlone(cluster, before, deleted)}`);
    say(`The end of CAPO's log:\n${management.capo.child!.tail(6)}`);
  }
  expect(await twinObjects()).toEqual(twinBefore);
}

/** One cluster's life, from an apply to the end of its deletion. The title begins with `KEY:`. */
export function wholeCluster(title: string, steps: Case) {
  const [key] = title.split(':');
  const run = async () => {
    const before = await holdings();
    const cluster = newCluster('team', { controlPlanes: 3, workers: 3, ...steps.blueprint });
    try {
      await play(key, cluster, steps, before);
    } catch (error) {
      say(`${key} failed: ${error}`);
      throw error;
    } finally {
      await sample(`${key}-record`, () => product?.record(cluster));
      await Promise.all([product?.stop(), cluster.stop()]);
      await removeAllBut(project.api, before);
    }
  };
  (available ? test : test.skip)(title, run, TIMEOUT_MS);
}
