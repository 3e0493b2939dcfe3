// Runs a release's real steps, adapters and gate on a site. It takes the workflow's place, and no more.
import { pino } from 'pino';
import { KubeError } from '../../clients/kubernetes/errors.js';
import { GUARD } from '../../model/kube/names.js';
import type { Cluster } from './cluster.js';
import { keepRecordInMemory } from './shortcuts.js';
import { wait } from './site.js';
import { answerOf } from './workload.js';

const NAMESPACE = 'capo-teardown';
const BACKUP_HOOK = 'pre-terminate.delete.hook.machine.cluster.x-k8s.io/backup';
/** A teardown in which nothing changes for this many passes over its steps has come to rest. */
const QUIET_PASSES = 3;
const MOST_PASSES = 200;
const log = pino({ level: 'error' });

export class Teardown {
  hasBegun = false;
  isAtHook = false;
  record: any;
  private readonly settings: any;
  private readonly kube: any;
  private readonly records: any;
  private dependencies: any;
  private readonly activities = new Map<string, () => Promise<boolean>>();
  private cloudWrites = 0;

  constructor(
    private readonly release: any,
    private readonly cluster: Cluster,
    settings: object,
  ) {
    const { site } = cluster;
    // No other controller runs, so a grace period would only add rounds.
    const waits = { grace: '0', blockedAfter: '5s' };
    this.settings = release.settingsSchema.parse({ allNamespaces: true, ...waits, ...settings });
    const send = (path: string, request: object) =>
      site.api.send(path, request).catch((error) => {
        if (!(error instanceof KubeError)) throw error;
        throw new release.KubeError(error.status, error.message, error.aboutObject);
      });
    const transport = { server: 'memory', send, withoutQueue: () => transport };
    this.kube = new release.Kube(transport);
    keepRecordInMemory(release.Records);
    this.records = new release.Records(this.kube, NAMESPACE);

    release.Http.prototype.send = async ({ service, method, url, body, headers, permit }: any) => {
      if (permit?.() === false) throw new release.PermitExpired();
      const isForbidden = site.forbidden.some((it) => url.pathname.endsWith(`/${it}`));
      const status = isForbidden ? 403 : site.failing.get(service);
      const reply = status ? { status, headers: {} } : site.answer(method, url, body, headers);
      if (method !== 'GET' && service !== 'identity' && reply.status < 300) this.cloudWrites++;
      return reply;
    };
    for (const object of [cluster.cluster, cluster.openStackCluster])
      site.api.patch(object, { metadata: { finalizers: [...object.metadata.finalizers, GUARD] } });
    this.restart();
  }

  /** The process is a new one, which remembers nothing. */
  restart() {
    const { release, kube } = this;
    this.activities.clear();
    this.dependencies = {
      ...{ kube, log, currentSettings: () => this.settings },
      fleet: new release.FleetReader(kube),
      pastTeardowns: new release.PastTeardownReader(kube, NAMESPACE),
      sessions: new release.Sessions(),
      readWorkload: async () => answerOf(this.cluster),
    };
  }

  /** Somebody deletes the Cluster. With `atHook`, a backup holds every machine. */
  async begin(atHook: boolean) {
    const { site, cluster } = this.cluster;
    const { deletionTimestamp = new Date().toISOString() } = site.api.find(cluster).metadata;
    const deleted = site.api.patch(cluster, { metadata: { deletionTimestamp } });
    this.setHook(atHook);
    ({ record: this.record } = await this.records.open(
      this.release.newClusterRecord(deleted, this.settings),
    ));
    this.hasBegun = true;
  }

  setHook(isAtHook: boolean) {
    const { api } = this.cluster.site;
    const annotations = { [BACKUP_HOOK]: isAtHook ? '' : null };
    for (const machine of api.all('Machine')) api.patch(machine, { metadata: { annotations } });
    this.isAtHook = isAtHook;
  }

  async decide(action: string) {
    const decision = { action, by: 'an operator', at: new Date().toISOString() };
    const stored = await this.records.get(this.record.uid);
    await this.records.update(stored, (record: any) => this.release.decide(record, decision));
  }

  /** Runs a round of each step that is due, this many times or until nothing more happens. */
  async run(passes?: number) {
    for (let pass = 0, quiet = 0, before = ''; pass !== passes && quiet < QUIET_PASSES; pass++) {
      if (pass === MOST_PASSES) throw new Error('The teardown does not come to rest.');
      const record = await this.read();
      if (record.finishedAt) return;
      for (const { name } of record.steps.filter((step: any) => this.isDue(step)))
        await this.runRound(name);

      const writes = [this.cloudWrites, this.cluster.site.calls.destructive.length];
      const now = JSON.stringify([writes, record.steps.map(({ state }: any) => state)]);
      [quiet, before] = [now === before ? quiet + 1 : 0, now];
      // What a round remembers lasts for some seconds.
      wait(quiet > 0 ? 6000 : 200);
    }
    await this.read();
  }

  private async read() {
    return (this.record = (await this.records.get(this.record.uid)).record);
  }

  private isDue(step: any) {
    return !this.release.isFinished(step) && this.release.mayStart(this.record, step.name);
  }

  private async runRound(step: string) {
    const { release, dependencies, activities, record } = this;
    const round =
      activities.get(step) ??
      release.activityFor(dependencies, step, release.targetOfRecord(record));
    if (await round()) activities.set(step, round);
    else activities.delete(step);
  }
}
