// What the scenarios share: the managers, the product at its default timings, and a living neighbour.
import pLimit from 'p-limit';
import { expectGone, remember, type Thing } from '../../support/assertions.js';
import { cloudUnderTest } from '../../support/cloud-under-test.js';
import { eventually } from '../../support/eventually.js';
import type { Kube } from '../../support/kube.js';
import { GUARD, Installation } from '../../support/product.js';
import { unique } from '../../support/scene.js';
import { startTemporal } from '../../support/temporal-server.js';
import { Project, type Resource } from '../../support/world/index.js';
import { installBeside } from './installation.js';
import { startManagement, type Management } from './managers.js';
import type { Blueprint } from './manifests.js';
import { bearsName, createCluster, inCloud, inKubernetes } from './real-cluster.js';
import type { RealCluster } from './real-cluster.js';

/** The one foreign finalizer that a rule lets the product release. */
export const DEAD_ADD_ON = 'dead.example.com/cleanup';

/** More clusters than this at a time only slow the lab down. */
const inTurn = pLimit(3);
const endings: (() => unknown)[] = [];
const names: string[] = [];
let management: Management;
let product: Installation;
let project: Project;
let neighbour: RealCluster;
let expectNeighbourIntact: () => Promise<void>;

function build(name: string, blueprint: Partial<Blueprint>) {
  const options = { ...blueprint, namespace: unique('team'), name: unique(name) };
  names.push(options.name);
  return createCluster(management.kube, project, options);
}

/** The managers keep writing to a living cluster's status, so that is not compared. */
async function rememberLiving(cluster: RealCluster) {
  const look = async () =>
    (await inKubernetes(cluster)).map(({ metadata, spec }) => {
      const { uid, deletionTimestamp, finalizers } = metadata;
      return { uid, deletionTimestamp, finalizers, spec };
    });
  const [before, expectCloudIntact] = [await look(), await remember(cluster.owned)];
  return async () => {
    await expectCloudIntact();
    expect(await look()).toEqual(before);
    expect(await product.record(cluster)).toBeUndefined();
  };
}

beforeAll(async () => {
  project = await Project.open((await cloudUnderTest()).clouds.demo);
  const temporal = await startTemporal();
  endings.push(temporal.stop);
  management = await startManagement();
  endings.push(management.stop);
  product = installBeside(management, temporal.address, {
    serviceFloatingIps: 'delete',
    releaseFinalizers: [{ kind: 'OpenStackMachine', name: DEAD_ADD_ON }],
  });
  endings.push(() => product.stop());
  [neighbour] = await Promise.all([build('neighbour', { isolated: true }), product.start()]);
  await product.guarded(neighbour);
  expectNeighbourIntact = await rememberLiving(neighbour);
});

afterAll(async () => {
  // The managers go first, or they would rebuild what is removed here.
  for (const ending of endings.toReversed()) await ending();
  // In one order with what the scenarios made, since either may hold the other.
  const left = await inCloud({ project, name: '' });
  project.made.push(...left.filter((it) => names.some((name) => bearsName(it.body, name))));
  await project.cleanUp();
});

/** What one scenario is given. */
class Stage {
  readonly management = management;
  readonly kube: Kube = management.kube;
  readonly product = product;
  readonly project = project;
  readonly checks = [expectNeighbourIntact];

  /** Has the managers make a cluster, and waits for its guard unless it is to be ignored. */
  cluster = async (name: string, blueprint: Partial<Blueprint> = {}) => {
    const cluster = await build(name, blueprint);
    if (!blueprint.annotations?.['capo-teardown.io/ignore']) await product.guarded(cluster);
    return cluster;
  };

  /** These must be just as they are now when the scenario ends. */
  mustSurvive = async (...things: Thing[]) => {
    this.checks.push(await remember(...things));
  };

  /** The record says clean, and neither the cloud nor Kubernetes holds anything of the cluster. */
  endsClean = async (cluster: RealCluster, ...alsoGone: Resource[]) => {
    const record = await product.ended(cluster, 'clean');
    await expectGone(cluster, alsoGone);
    expect((await inCloud(cluster)).map(String)).toEqual([]);
    const empty = async () => (await inKubernetes(cluster)).length === 0;
    await eventually(`every object in ${cluster.namespace} to go`, empty);
    return record;
  };

  /** By the API server's account, the stock finalizers that the product took off. */
  releasedByUs = ({ namespace }: RealCluster) => {
    const removals = management.audit.finalizerRemovals(namespace);
    const ours = removals.filter(({ by }) => by === 'capo-teardown');
    // An audit log that did not know the product would prove nothing.
    expect(ours.map(({ finalizer }) => finalizer)).toContain(GUARD);
    return ours.map(({ finalizer }) => finalizer).filter((finalizer) => finalizer !== GUARD);
  };
}

export type { Stage };

async function play(body: (stage: Stage) => Promise<void>) {
  const stage = new Stage();
  await body(stage);
  await Promise.all(stage.checks.map((check) => check()));
}

/** The limit includes the wait for its turn. Every wait inside has a shorter one of its own. */
const TIMEOUT_MS = 45 * 60_000;

export function scenario(title: string, body: (stage: Stage) => Promise<void>) {
  test.concurrent(title, () => inTurn(play, body), TIMEOUT_MS);
}

/** For a scenario that disturbs all others. */
scenario.alone = (title: string, body: (stage: Stage) => Promise<void>) => {
  test(title, () => play(body));
};
