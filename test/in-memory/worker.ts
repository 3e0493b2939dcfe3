// The real rounds, gate and steps, with no server. It takes the workflow's place, and no more.
import { Gate } from '../../activities/gate.js';
import { ObjectReader } from '../../activities/object-reader.js';
import { Rounds } from '../../activities/round.js';
import { FleetReader } from '../../clients/kubernetes/fleet.js';
import { Kube } from '../../clients/kubernetes/kube.js';
import { createLogger } from '../../clients/telemetry/log.js';
import { settingsSchema } from '../../model/settings/settings.js';
import { decide, isFinished, mayStart, newRecord } from '../../model/teardown/progress.js';
import { isFinal } from '../../model/teardown/workflow.js';
import { PastTeardownReader } from '../../records/past-teardowns.js';
import { Records } from '../../records/store.js';
import { MemoryApiServer } from './api-server.js';
import { Calls, pass, useTestClock } from './calls.js';
import { memorySessions, type Project } from './cloud.js';

export { pass };

const NAMESPACE = 'capo-teardown';
/** A teardown in which nothing is written for this many passes over its steps has come to rest. */
const QUIET_PASSES = 3;
const MOST_PASSES = 500;
const log = createLogger('error');

const encoded = (value: unknown) => Buffer.from(JSON.stringify(value)).toString('base64');
const CLOUDS_YAML = encoded({
  clouds: {
    openstack: {
      auth: {
        auth_url: 'https://cloud.example',
        application_credential_id: 'id',
        application_credential_secret: 'secret',
      },
      auth_type: 'v3applicationcredential',
    },
  },
});
const kubeconfigOf = (host: string) =>
  encoded({
    clusters: [{ name: 'it', cluster: { server: `https://${host}` } }],
    users: [{ name: 'it', user: { token: 'token' } }],
    contexts: [{ name: 'it', context: { cluster: 'it', user: 'it' } }],
    'current-context': 'it',
  });

export class MemoryWorker {
  readonly calls = new Calls();
  readonly api = new MemoryApiServer(this.calls);
  readonly kube = new Kube(this.api as any);
  readonly dependencies: any;
  settings;
  /** What a workload cluster answers, by the host in its kubeconfig. */
  workloadAt: (host: string) => unknown = () => undefined;
  /** An operator's way to the records, which takes no part in `calls`. */
  readonly records: Records;

  constructor(project: Project, settings = {}) {
    useTestClock();
    // No other controller runs, so a grace period would only add rounds.
    this.settings = settingsSchema.parse({ grace: '0', allNamespaces: true, ...settings });
    const { kube, calls } = this;
    const operators = Object.assign(Object.create(this.api), { calls: new Calls() });
    this.records = new Records(new Kube(operators), NAMESPACE);
    this.dependencies = {
      kube,
      log,
      objectReader: new ObjectReader(kube),
      fleet: new FleetReader(kube),
      pastTeardowns: new PastTeardownReader(kube, NAMESPACE),
      sessions: memorySessions(calls, project),
      currentSettings: () => this.settings,
      readWorkload: async ({ server }: any) => {
        await calls.before({ to: 'workload', method: 'LIST', kind: 'PersistentVolume' });
        return this.workloadAt(server.host);
      },
    };
  }

  addCredentials(namespace: string) {
    this.api.put({
      kind: 'Secret',
      metadata: { namespace, name: 'cloud' },
      data: { 'clouds.yaml': CLOUDS_YAML },
    });
  }

  addKubeconfig({ namespace, name }: any, host: string) {
    const metadata = { namespace, name: `${name}-kubeconfig` };
    this.api.put({ kind: 'Secret', metadata, data: { value: kubeconfigOf(host) } });
  }

  async record({ uid }: { uid: string }) {
    return (await this.records.get(uid))!.record;
  }

  async decide({ uid }: { uid: string }, action: string, target?: string) {
    const decision: any = { action, target, by: 'an operator', at: new Date().toISOString() };
    await this.records.update((await this.records.get(uid))!, (record) => {
      // As `resume` does.
      if (action === 'start') record.ignoreOverridden = false;
      decide(record, decision);
    });
  }

  newGate() {
    return new Gate(this.kube, NAMESPACE);
  }

  /** Runs the steps until the teardown ends or comes to rest, side by side unless `inTurn`. */
  async run({ namespace, name, uid }: any, { inTurn = false } = {}) {
    const target = { namespace, name, uid };
    await this.records.open(newRecord(target));
    const activities = new Map<string, Rounds>();
    let unsent = false;
    const runRound = async (step: any) => {
      const rounds =
        activities.get(step) ?? new Rounds(this.dependencies, this.newGate(), step, target);
      const { outcome, hasUnsentDeletes } = await rounds.next();
      unsent ||= Boolean(hasUnsentDeletes);
      if (outcome.state === 'waiting' || hasUnsentDeletes) activities.set(step, rounds);
      else activities.delete(step);
    };

    for (let passes = 0, quiet = 0, before = ''; passes < MOST_PASSES; passes++) {
      const record = await this.record(target);
      const now = JSON.stringify([
        record.steps.map(({ state }) => state),
        this.calls.destructive.length,
      ]);
      quiet = now === before && !unsent ? quiet + 1 : 0;
      if (isFinal(record.state) || quiet === QUIET_PASSES) return record;
      // What a round remembers lasts for some seconds.
      pass(quiet > 0 ? 6000 : 100);
      [before, unsent] = [now, false];
      const due = record.steps.filter((it) => !isFinished(it) && mayStart(record, it.name));
      if (inTurn) for (const step of due) await runRound(step.name);
      else await Promise.all(due.map((step) => runRound(step.name)));
    }
    throw new Error(`The teardown of ${name} does not come to rest.`);
  }
}
