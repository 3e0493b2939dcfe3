// How soon the deletes stop when somebody forbids them in mid-teardown.
import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { range } from 'es-toolkit/math';
import { Kube } from '../../clients/kubernetes/kube.js';
import { Records } from '../../records/store.js';
import { eventually } from '../support/eventually.js';
import { exits } from '../support/operator.js';
import { GUARD, type Installation } from '../support/product.js';
import type { Simulator } from '../support/simulator/index.js';
import { buildCluster, type Project, type TestCluster } from '../support/world/index.js';
import { buildLarge, fresh, withBed, withCloud, type Bed } from './bed.js';
import { addLivingFleet } from './living-fleet.js';
import { medians, type Benchmark } from './measure.js';

const DELETED = 10;
const LIVING = 1000;
const MACHINES = 100;
/** So slow that most deletes are still to be sent when the stop comes. */
const DELETE_MS = 1000;
/** After this long without a delete, no more are expected. */
const QUIET_MS = 15_000;
const LIMIT_SECONDS = 2;

interface Stop {
  name: string;
  build: (bed: Bed, project: Project) => Promise<TestCluster[]>;
  act: (product: Installation, clusters: TestCluster[]) => Promise<unknown>;
  /** The paths of the deletes that it forbids, if not all. */
  forbids?: RegExp;
  /** How long after `act` has returned a delete may still be sent. */
  allowedSeconds: number;
}

async function buildFleet(bed: Bed, project: Project) {
  await addLivingFleet(bed, project, LIVING);
  return Promise.all(
    range(DELETED).map(() => {
      const name = fresh('pruned');
      const options = { namespace: name, name, workers: 5, apiLoadBalancer: true };
      return buildCluster(bed.kube, project, options);
    }),
  );
}

const buildOne: Stop['build'] = async (bed, project) => [
  await buildLarge(bed, project, 1, MACHINES - 1),
];

const STOPS: Stop[] = [
  {
    name: '`cancel -A --pause`, 10 teardowns beside 1,000 living clusters',
    build: buildFleet,
    act: (product) => exits(0, product, 'cancel', '-A', '--pause'),
    allowedSeconds: 0,
  },
  {
    name: 'A pause of 100 machines',
    build: buildOne,
    act: ({ kube }, [{ cluster }]) => kube.patch(cluster, { spec: { paused: true } }),
    allowedSeconds: LIMIT_SECONDS,
  },
  {
    name: '`resolve --leave` of 100 servers',
    build: buildOne,
    act(product, [cluster]) {
      const machines = [cluster.controlPlane, ...cluster.workers];
      return product.resolve(cluster, ...machines.flatMap(({ server }) => ['--leave', server.id]));
    },
    forbids: /\/servers\//,
    allowedSeconds: LIMIT_SECONDS,
  },
];

/** The product's own reader, since a large record is stored packed. */
async function recordOf({ kube, settings }: Installation, { uid }: TestCluster) {
  return (await new Records(Kube.connect(kube.access), settings.recordNamespace).get(uid))?.record;
}

async function untilAllGuarded({ kube }: Bed) {
  const path = `/apis/${kube.apiVersion('Cluster')}/clusters`;
  const areGuarded = async () =>
    (await kube.request('GET', path)).items.every((it: any) =>
      it.metadata.finalizers?.includes(GUARD),
    );
  await eventually('every Cluster to be guarded', areGuarded, { everyMs: 2000 });
}

async function measure(bed: Bed, project: Project, cloud: Simulator, stop: Stop) {
  const clusters = await stop.build(bed, project);
  const product = await bed.install({ allNamespaces: true });
  const deletes = () =>
    cloud.calls.filter(({ caller, method }) => caller === 'product' && method === 'DELETE');
  try {
    await Promise.all([product.start('starter'), product.start('worker')]);
    await untilAllGuarded(bed);
    cloud.intercept(() => sleep(DELETE_MS), { method: 'DELETE' });
    await Promise.all(clusters.map((cluster) => cluster.delete()));
    const hasBegun = () => deletes().some(({ path }) => path.includes('/servers/'));
    await eventually('the first delete of a server', hasBegun, { everyMs: 20 });

    const began = Date.now();
    await stop.act(product, clusters);
    const returned = Date.now();
    const forbidden = () => deletes().filter(({ path }) => stop.forbids?.test(path) ?? true);
    const last = () => forbidden().at(-1)!.time;
    await eventually(
      'the deletes to end',
      () => Date.now() > Math.max(returned, last()) + QUIET_MS,
    );

    const records = await Promise.all(clusters.map((cluster) => recordOf(product, cluster)));
    assert(records.every(Boolean), 'a teardown has no record');
    const listed = new Set(records.flatMap((record: any) => Object.keys(record.deletesSent ?? {})));
    return {
      seconds: Math.max(0, last() - began) / 1000,
      late: forbidden().filter(({ time }) => time > returned + stop.allowedSeconds * 1000).length,
      unlisted: deletes().filter(({ target }) => !listed.has(target?.id ?? '')).length,
      sent: deletes().length,
      commandSeconds: (returned - began) / 1000,
    };
  } finally {
    await product.stop();
  }
}

/** A server that is gone could not be left any more, so none goes. */
const onFreshServers = (stop: Stop) => () =>
  withBed((bed) =>
    withCloud((project, cloud) => measure(bed, project, cloud, stop), {
      latency: { serverDelete: Infinity },
    }),
  );

export const cancel: Benchmark = async (runs) => {
  const results = await medians(
    runs,
    Object.fromEntries(STOPS.map((stop) => [stop.name, onFreshServers(stop)])),
  );
  return STOPS.flatMap(({ name, allowedSeconds }, index) => {
    const { seconds, late, unlisted } = results[index];
    const when = allowedSeconds > 0 ? `more than ${allowedSeconds} s after` : 'after';
    return [
      { measure: `${name}: to the last DELETE`, ours: seconds, unit: 's', target: LIMIT_SECONDS },
      { measure: `Sent ${when} it returned`, ours: late, unit: 'DELETEs', target: 0 },
      { measure: 'Sent, and in no record', ours: unlisted, unit: 'DELETEs', target: 0 },
    ];
  });
};
