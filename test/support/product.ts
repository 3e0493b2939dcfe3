// The product as its users meet it: the built bin, its log and its records.
import { randomUUID } from 'node:crypto';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { stringify } from 'yaml';
import { spawnBin } from './bin.js';
import { grantChartRights, kubeconfigOf, SERVICE_ACCOUNT, type Values } from './chart.js';
import { eventually } from './eventually.js';
import { ref, type Kube } from './kube.js';
import { scratchFolder, type Child } from './processes.js';
import { programPath } from './programs.js';
import type { TestCluster } from './world/index.js';

export const GUARD = 'capo-teardown.io/guard';

export interface Blocker {
  step: string;
  cause: string;
  kind?: string;
  id?: string;
  reason: string;
  remedy: string;
}

export interface TeardownRecord {
  cluster: string;
  uid: string;
  state: string;
  steps: { name: string; state: string; note?: string }[];
  resources: {
    kind: string;
    id: string;
    name: string;
    verdict: string;
    deleted: unknown;
    reason: string;
    left?: string;
  }[];
  blockers: Blocker[];
  decisions: any[];
  [field: string]: any;
}

const FINAL_STATES = ['clean', 'leftovers', 'stopped'];

/** What a record says of one resource. */
export const entryFor = (record: TeardownRecord, { id }: { id: string }) =>
  record.resources.find((resource) => resource.id === id);
export const stepOf = (record: TeardownRecord, name: string) =>
  record.steps.find((step) => step.name === name);

export interface InstallationOptions {
  kube: Kube;
  /** Without one, the product brings up its embedded server. */
  temporalAddress?: string;
  /** The settings file. They must give a scope. */
  settings: Record<string, unknown>;
  env?: NodeJS.ProcessEnv;
  /**
   * The chart values whose rights the daemons have. By default those are the ones for all namespaces,
   * with the opt-in to delete Secrets. False runs them as the admin, and creates nothing beforehand.
   */
  chart?: Values | false;
  /** Another build's bin. */
  bin?: string;
}

const USUAL_VALUES = { settings: { allNamespaces: true }, rbac: { deleteSecrets: true } };

/** One set of settings, with a record namespace and a task queue that nothing else uses. */
export class Installation {
  readonly kube: Kube;
  readonly folder = scratchFolder('product');
  readonly configFile = join(this.folder, 'settings.yaml');
  readonly settings: { recordNamespace: string; taskQueue: string; [name: string]: unknown };
  readonly env: NodeJS.ProcessEnv;
  readonly daemons: Child[] = [];
  private readonly commands: Child[] = [];
  private readonly chart: Values | false;
  private readonly bin?: string;
  private granted?: Promise<void>;
  private readonly kubeconfigs: Record<string, Promise<string>> = {};

  constructor({ kube, temporalAddress, settings, env, chart, bin }: InstallationOptions) {
    const own = `records-${randomUUID().slice(0, 8)}`;
    this.kube = kube;
    this.bin = bin;
    this.chart = chart ?? USUAL_VALUES;
    this.settings = {
      recordNamespace: own,
      taskQueue: own,
      grace: '500ms',
      blockedAfter: '5s',
      ...settings,
    };
    writeFileSync(this.configFile, stringify(this.settings));
    this.env = {
      KUBECONFIG: kube.access.kubeconfig,
      TEMPORAL_ADDRESS: temporalAddress,
      CAPO_TEARDOWN_STATE_DIR: join(this.folder, 'state'),
      ...env,
    };
  }

  /** Starts a command with these settings, as the admin unless `env` says otherwise, and does not wait. */
  spawn(args: string[], input?: string, env?: NodeJS.ProcessEnv) {
    const child = spawnBin(
      [...args, '--config', this.configFile],
      { ...this.env, ...env },
      input,
      this.bin,
    );
    this.commands.push(child);
    return child;
  }

  /** Runs a command to its end. */
  run(...args: string[]) {
    return this.spawn(args).finished();
  }

  /** Runs a command to its end, with no more than one of the chart's roles. */
  async runAs(role: 'viewer' | 'operator' | typeof SERVICE_ACCOUNT, ...args: string[]) {
    return this.spawn(args, undefined, { KUBECONFIG: await this.kubeconfigOf(role) }).finished();
  }

  kubeconfigOf(account: string) {
    const { kube, settings, chart, folder } = this;
    this.granted ??= grantChartRights(kube, settings.recordNamespace, {
      ...USUAL_VALUES,
      ...chart,
    });
    return (this.kubeconfigs[account] ??= this.granted.then(() =>
      kubeconfigOf(kube, settings.recordNamespace, account, folder),
    ));
  }

  /** Starts a daemon as the chart's ServiceAccount, and waits until it says that it is ready. */
  async start(command: 'run' | 'starter' | 'worker' = 'run', ...args: string[]) {
    if (!this.env.TEMPORAL_ADDRESS) await programPath('temporal');
    // A test that brings a kubeconfig of its own means it.
    const asChart = this.chart && this.env.KUBECONFIG === this.kube.access.kubeconfig;
    const env = asChart ? { KUBECONFIG: await this.kubeconfigOf(SERVICE_ACCOUNT) } : {};
    const daemon = this.spawn([command, ...args], undefined, env);
    this.daemons.push(daemon);
    const ready = await daemon.until('it is ready', () =>
      logOf(daemon).find((line) => line.msg === 'ready'),
    );
    return Object.assign(daemon, { temporalUi: ready.temporalUi as string | undefined });
  }

  async stop() {
    await Promise.all(this.commands.map((child) => child.stop()));
  }

  /** Records an operator's decision, and fails if it is refused. */
  async resolve(cluster: TestCluster, ...decision: string[]) {
    const { code, stderr } = await this.run(
      'resolve',
      cluster.path,
      ...decision,
      '--reason',
      'checked by hand',
    );
    if (code !== 0) throw new Error(`resolve ended with status ${code}:\n${stderr}`);
  }

  async guarded({ cluster, openStackCluster, secret, path, name }: TestCluster) {
    const objects = [cluster, openStackCluster, secret];
    await this.wait(`${path} to be guarded`, name, async () => {
      const current = await Promise.all(objects.map((object) => this.kube.get(object)));
      return current.every((object) => object?.metadata.finalizers?.includes(GUARD));
    });
  }

  async record({ uid }: { uid: string }): Promise<TeardownRecord | undefined> {
    const map = await this.kube.get(
      ref('ConfigMap', this.settings.recordNamespace, `teardown-${uid}`),
    );
    return map && JSON.parse(map.data['record.json']);
  }

  /** Waits until the record satisfies `test`. A run that ends without doing so fails at once. */
  recordWhere(cluster: TestCluster, what: string, test: (record: TeardownRecord) => unknown) {
    let record: TeardownRecord | undefined;
    const shown = () => `The record: ${JSON.stringify(record, null, 1)}`;
    const check = async () => {
      record = await this.record(cluster);
      if (record && test(record)) return record;
      if (record && FINAL_STATES.includes(record.state)) {
        throw new Error(`${cluster.path} ended ${record.state}, not ${what}.\n${shown()}`);
      }
      return undefined;
    };
    return this.wait(`${cluster.path} to be ${what}`, cluster.name, check, shown);
  }

  /** Waits for the run to end in one of these states. */
  ended(cluster: TestCluster, ...states: ('clean' | 'leftovers' | 'stopped')[]) {
    const wanted: string[] = states;
    return this.recordWhere(cluster, states.join(' or '), ({ state }) => wanted.includes(state));
  }

  /** Waits for a blocker that mentions all of these. Any slow wait is `blocked` for a while too. */
  async blocked(cluster: TestCluster, ...mentions: (string | RegExp)[]) {
    const fits = (blocker: Blocker) => {
      const text = [blocker.step, blocker.cause, blocker.kind, blocker.id, blocker.reason].join(
        ' ',
      );
      return mentions.every((it) => (typeof it === 'string' ? text.includes(it) : it.test(text)));
    };
    const record = await this.recordWhere(
      cluster,
      `blocked by ${mentions.join(', ')}`,
      ({ state, blockers }) => state === 'blocked' && blockers.some(fits),
    );
    return { record, blocker: record.blockers.find(fits)! };
  }

  /** Waits for the Cluster's status annotation, which is written after the record. */
  shows({ cluster, path, name }: TestCluster, pattern: RegExp) {
    return this.wait(`${path} to show ${pattern}`, name, async () => {
      const { annotations } = (await this.kube.get(cluster))!.metadata;
      const status: string = annotations?.['capo-teardown.io/status'] ?? '';
      return pattern.test(status) && status;
    });
  }

  /** A wait that fails with the daemons' log, and at once if one of them exits with an error. */
  wait<T>(what: string, clusterName: string, check: () => Promise<T>, shown = () => '') {
    const explain = () => {
      const lines = this.daemons.flatMap((daemon) => daemon.stderr.split('\n'));
      const relevant = lines.filter(
        (line) => line.includes(clusterName) || !line.includes('"cluster":'),
      );
      return `${shown()}\nThe product's log:\n${relevant.slice(-40).join('\n')}`;
    };
    const whileAlive = () => {
      const crashed = this.daemons.find((daemon) => daemon.exitCode);
      if (crashed) throw new Error(`The product exited:\n${crashed.tail()}`);
      return check();
    };
    return eventually(what, whileAlive, { explain, everyMs: 300 }).catch((error) => {
      this.saveLogs();
      throw error;
    });
  }

  /** CI prints the end of each when it fails. */
  saveLogs() {
    const { DAEMON_LOGS: folder } = process.env;
    if (!folder) return;
    mkdirSync(folder, { recursive: true });
    for (const [index, { stderr }] of this.daemons.entries())
      writeFileSync(join(folder, `${this.settings.recordNamespace}-${index}.log`), stderr);
  }
}

/** The whole JSON lines that a daemon has logged so far. */
export function logOf({ stderr }: Child): any[] {
  const lines = stderr.split('\n').slice(0, -1);
  return lines.filter((line) => line.startsWith('{"')).map((line) => JSON.parse(line));
}
