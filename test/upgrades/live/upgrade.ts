// Plays every scenario at once: first under its release's daemon, then under one of this build.
import { setTimeout as sleep } from 'node:timers/promises';
import { WorkflowNotFoundError } from '@temporalio/client';
import { remember } from '../../support/assertions.js';
import { Installation } from '../../support/product.js';
import { Stage, unique, type Product } from '../../support/scene.js';
import { sharedServers } from '../../support/shared-servers.js';
import { startSimulator, type Simulator } from '../../support/simulator/index.js';
import { temporalClient, workflowIdOf } from '../../support/temporal-client.js';
import { buildCluster, Project, type TestCluster } from '../../support/world/index.js';
import { buildReleased, RELEASES, type Release } from './released.js';

/** Its `product` is the earlier release. */
export type UpgradeStage = Stage & {
  simulator: Simulator;
  /** Waits for the upgrade, and returns the new installation. `meanwhile` runs while neither is up. */
  upgrade(meanwhile?: () => unknown): Promise<Product>;
};

type Body = (stage: UpgradeStage) => Promise<void>;

function signal() {
  let give!: () => void;
  const given = new Promise<void>((resolve) => (give = resolve));
  return { give, given };
}

interface Scenario {
  release: Release;
  body: Body;
  /** It needs its release no more. */
  ready: ReturnType<typeof signal>;
  meanwhile?: () => unknown;
  outcome?: Promise<void>;
}

// One wait may span the work of all the scenarios.
process.env.TEST_WAIT_SECONDS ??= '600';

const scenarios: Scenario[] = [];
const installations: Product[] = [];

/** With so many waiting at once, the usual polling would take the processor from the product. */
class Crowded extends Installation {
  override wait<T>(what: string, name: string, check: () => Promise<T>, shown?: () => string) {
    const slowly = async () => (await check()) || sleep(1500, undefined);
    return super.wait(what, name, slowly as typeof check, shown);
  }
}

/**
 * Both have the same scope, records and task queue. Only the new one deletes volumes by default.
 * Both have the rights of today's chart, as the old pods do while `helm upgrade` replaces them.
 */
function install(bin: string) {
  const { kube, temporal } = sharedServers();
  const labels = { scene: unique('upgrade') };
  const common = { kube, temporalAddress: temporal.address };
  // No controller runs here, so a grace would only add passes.
  const settings = { selector: `scene=${labels.scene}`, grace: '0s' };
  // A call that a scenario holds must still be open at the upgrade.
  const old = new Crowded({ ...common, bin, settings: { ...settings, cloudTimeout: '5m' } });
  const current = new Crowded({
    ...common,
    settings: {
      ...old.settings,
      volumes: 'delete',
      serviceFloatingIps: 'delete',
      blockedAfter: '10m',
    },
  });
  return [old, current].map((it) => Object.assign(it, { labels }));
}

/** A run backs off for longer the longer it was blocked, which here is until the slowest was ready. */
async function wakeRuns({ settings }: Product) {
  const client = temporalClient();
  const query = `TaskQueue = "${settings.taskQueue}" AND ExecutionStatus = "Running"`;
  for await (const { workflowId } of client.workflow.list({ query })) {
    await client.workflow
      .getHandle(workflowId)
      .signal('wake')
      .catch((error) => {
        if (!(error instanceof WorkflowNotFoundError)) throw error;
      });
  }
  await client.connection.close();
}

async function upgradeOnceAllAreReady(own: Scenario[], old: Product, current: Product) {
  await Promise.all(own.map(({ ready }) => ready.given));
  await old.daemons[0].kill('SIGTERM');
  await Promise.all(own.map(({ meanwhile }) => meanwhile?.()));
  await current.start();
  await wakeRuns(current);
  return current;
}

/** Each scenario has a cloud of its own to spoil, with a living neighbour in it. */
async function play(scenario: Scenario, old: Product, upgraded: Promise<Product>) {
  const simulator = await startSimulator();
  const project = await Project.open(simulator.clouds.demo);
  const neighbour = await buildCluster(old.kube, project, {
    namespace: unique('neighbours'),
    name: unique('neighbour'),
    isolated: true,
  });
  const stage = new Stage(old, {
    cloud: { clouds: simulator.clouds, simulator, close: simulator.close },
    project,
    neighbour,
    expectNeighbourIntact: await remember(neighbour),
  });
  stage.atEnd(simulator.close);
  const upgrade = (meanwhile?: () => unknown) => {
    scenario.meanwhile = meanwhile;
    scenario.ready.give();
    return upgraded;
  };
  await Object.assign(stage, { simulator, upgrade }).play(scenario.body);
}

async function startScenariosOf(release: Release) {
  const own = scenarios.filter((it) => it.release === release);
  const [old, current] = install(await buildReleased(release));
  installations.push(old, current);
  await old.start();
  const upgraded = upgradeOnceAllAreReady(own, old, current);
  upgraded.catch(() => {});
  for (const scenario of own) {
    // One that fails early must not hold up the others.
    scenario.outcome = play(scenario, old, upgraded).finally(scenario.ready.give);
    scenario.outcome.catch(() => {});
  }
}

// They start here and not in their tests, since jest would run only a few of those at a time.
beforeAll(() => Promise.all(RELEASES.map(startScenariosOf)));
afterAll(() => Promise.all(installations.map((it) => it.stop())));

export function acrossUpgrade(release: Release, title: string, body: Body) {
  const scenario: Scenario = { release, body, ready: signal() };
  scenarios.push(scenario);
  test(`from ${release}: ${title}`, () => scenario.outcome);
}

/** Returns the wait for the result of the present run. One started afresh would give it none. */
export async function watchRun(stage: Stage, cluster: TestCluster) {
  const client = temporalClient();
  stage.atEnd(() => client.connection.close());
  const { workflowId, runId } = await client.workflow.getHandle(workflowIdOf(cluster)).describe();
  return () => client.workflow.getHandle(workflowId, runId).result();
}
