// What the scenarios of one test file share: a cloud, a running product and a living neighbour.
import { randomBytes } from 'node:crypto';
import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { remember, type Thing } from './assertions.js';
import { cloudUnderTest, onRealCloud, type CloudUnderTest } from './cloud-under-test.js';
import { Installation, type InstallationOptions } from './product.js';
import { sharedServers } from './shared-servers.js';
import type { Simulator, SimulatorOptions } from './simulator/index.js';
import {
  addLookAlikes,
  buildCluster,
  Project,
  type ClusterOptions,
  type TestCluster,
} from './world/index.js';

/** Only in the lab may a test act as the admin, or count on its flavors and policies. */
const onLab =
  onRealCloud && existsSync(join(dirname(process.env.OS_CLIENT_CONFIG_FILE ?? ''), 'port-base'));

/** Server names carry no namespace, so they must differ from those of every other run. */
export const unique = (name: string) => `${name}-${randomBytes(3).toString('hex')}`;

export interface SceneOptions {
  /** Added to a scope of the file's own, a short `grace` and a short `blockedAfter`. */
  settings?: Record<string, unknown>;
  env?: NodeJS.ProcessEnv;
  /** False when the scenarios start the product themselves, or do without a daemon. */
  daemon?: boolean;
}

type Overrides = Partial<ClusterOptions> & {
  /** Another project than the scene's. */
  project?: Project;
  /** Whose scope it joins, and whose guard it waits for. False for nobody's. */
  guardedBy?: Product | false;
};

/** An installation whose scope is the Clusters that carry `labels`. */
export type Product = Installation & { labels: Record<string, string> };

function install(options: Partial<InstallationOptions> = {}): Product {
  const { kube, temporal } = sharedServers();
  const labels = { scene: unique('scene') };
  const settings = { selector: `scene=${labels.scene}`, ...options.settings };
  const installation = new Installation({
    kube,
    temporalAddress: temporal.address,
    ...options,
    settings,
  });
  return Object.assign(installation, { labels });
}

/** A cloud, and the living cluster in it that no teardown may touch. */
async function openSite(product: Product, options?: SimulatorOptions) {
  const cloud = await cloudUnderTest(options);
  const project = await Project.open(cloud.clouds.demo);
  const neighbour = await buildCluster(product.kube, project, {
    namespace: unique('neighbours'),
    name: unique('neighbour'),
    labels: product.labels,
    isolated: onRealCloud,
  });
  const expectNeighbourIntact = await remember(neighbour);
  return { cloud, project, neighbour, expectNeighbourIntact };
}

type Site = Awaited<ReturnType<typeof openSite>>;

async function closeSite({ cloud, project }: Site) {
  if (onRealCloud) await project.cleanUp();
  await cloud.close();
}

/** What one scenario is given. */
export class Stage {
  readonly namespace = unique('team');
  readonly clouds: CloudUnderTest['clouds'];
  readonly project: Project;
  readonly neighbour: TestCluster;
  readonly kube;
  /** Absent on a real cloud. */
  readonly simulator?: Simulator;
  private readonly checks: (() => Promise<void>)[];
  private readonly installed: Product[] = [];
  private readonly endings: (() => unknown)[] = [];

  constructor(
    readonly product: Product,
    site: Site,
  ) {
    this.kube = product.kube;
    this.clouds = site.cloud.clouds;
    this.simulator = site.cloud.simulator;
    this.project = site.project;
    this.neighbour = site.neighbour;
    this.checks = [site.expectNeighbourIntact];
  }

  /** Builds a cluster with a unique name, and look-alikes of it that must survive. */
  cluster = async (name: string, overrides: Overrides = {}) => {
    const ownProduct = this.product.daemons.length > 0 && this.product;
    const { project = this.project, guardedBy = ownProduct, ...rest } = overrides;
    const labels = { ...(guardedBy && guardedBy.labels), ...rest.labels };
    const options = { namespace: this.namespace, name: unique(name), ...rest, labels };
    const [cluster, lookAlikes] = await Promise.all([
      buildCluster((guardedBy || this.product).kube, project, options),
      addLookAlikes({ project, ...options }, { cheap: onRealCloud }),
    ]);
    await this.mustSurvive(lookAlikes);
    if (guardedBy) await guardedBy.guarded(cluster);
    return cluster;
  };

  /** These must be just as they are now when the scenario ends. */
  mustSurvive = async (...things: Thing[]) => {
    this.checks.push(await remember(...things));
  };

  /** An installation for this scenario alone, not yet started. */
  install = (options?: Partial<InstallationOptions>) => {
    const product = install(options);
    this.installed.push(product);
    this.atEnd(() => product.stop());
    return product;
  };

  /** Runs when the scenario ends, pass or fail; the last one given runs first. */
  atEnd = (ending: () => unknown) => {
    this.endings.unshift(ending);
  };

  async play(body: (stage: this) => Promise<void>) {
    try {
      await body(this);
      await Promise.all(this.checks.map((check) => check()));
      expect(await this.product.record(this.neighbour)).toBeUndefined();
    } catch (error) {
      for (const product of [this.product, ...this.installed]) product.saveLogs();
      throw error;
    } finally {
      for (const ending of this.endings) await ending();
    }
  }
}

/** Call once, at the top of a test file. Returns the function that declares its scenarios. */
export function useScene({ settings, env, daemon = true }: SceneOptions = {}) {
  let product: Product;
  let site: Site;

  beforeAll(async () => {
    product = install({ settings, env });
    // Both are awaited, so that a failure of one leaves the other ready to be cleaned up.
    const opened = openSite(product).then((it) => (site = it));
    await Promise.all([opened, daemon && product.start()]).finally(() => opened);
  });
  afterAll(async () => {
    await product.stop();
    if (site) await closeSite(site);
  });

  /** Runs on any cloud. */
  function scenario(title: string, body: (stage: Stage) => Promise<void>) {
    test.concurrent(title, () => new Stage(product, site).play(body));
  }

  /** Runs on the simulator and in the lab. */
  scenario.asAdmin = (title: string, body: (stage: Stage) => Promise<void>) => {
    if (onLab || !onRealCloud) scenario(title, body);
    else console.warn(`NOT RUN, since it needs the lab: ${title}`);
  };

  /** Runs on the simulator and in the lab 2025.1, which have OVN, Barbican, Designate and Manila. */
  scenario.withAllServices = (title: string, body: (stage: Stage) => Promise<void>) => {
    const services = { manila: true, barbican: true, designate: true };
    if (!onRealCloud) scenario.simulated(title, services, body);
    else if (process.env.LAB_RELEASE === '2025.1') scenario(title, body);
    else console.warn(`NOT RUN, since it needs LAB_RELEASE=2025.1: ${title}`);
  };

  /** For a state that no real cloud can be put in. It has a simulator of its own to spoil. */
  scenario.simulated = (
    title: string,
    options: SimulatorOptions,
    body: (stage: Stage & { simulator: Simulator }) => Promise<void>,
  ) => {
    if (onRealCloud) return;
    test.concurrent(title, async () => {
      const own = await openSite(product, options);
      const stage = new Stage(product, own) as Stage & { simulator: Simulator };
      stage.atEnd(() => closeSite(own));
      await stage.play(body);
    });
  };

  return scenario;
}
