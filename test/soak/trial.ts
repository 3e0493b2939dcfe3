// One teardown, from the deletion of its Cluster to the judge's verdict.
import { setTimeout as sleep } from 'node:timers/promises';
import { WorkflowNotFoundError } from '@temporalio/client';
import { eventually, WAIT_MS } from '../support/eventually.js';
import { ref, type KubeObject } from '../support/kube.js';
import { GUARD } from '../support/product.js';
import type { Product } from '../support/scene.js';
import { workflowIdOf } from '../support/temporal-client.js';
import { stripObjects } from '../support/world/index.js';
import { judge } from './judge.js';
import type { Follower, KubeCall } from './kube-tap.js';
import type { Rig } from './rig.js';
import type { Shape } from './schedule.js';
import { buildSite, type Site } from './site.js';

const STATE_LABEL = 'capo-teardown.io/state';

export class Trial implements Follower {
  /** Stands between the product and each of its writes to Kubernetes. */
  gate: Follower['write'] = (_call, proceed) => proceed();
  read: Follower['read'] = () => {};
  private site!: Site;
  private readonly writes: KubeCall[] = [];
  /** What it has achieved in Kubernetes. Going in circles adds nothing. */
  private readonly achieved = new Set<string>();
  private deadline = Infinity;
  private givenUp = false;
  private recordIsClean = false;

  private constructor(
    private readonly rig: Rig,
    private readonly product: Product,
    readonly name: string,
  ) {}

  /** Builds the cluster, and waits until it is guarded. */
  static async prepare(rig: Rig, product: Product, name: string, shape: Shape) {
    const trial = new Trial(rig, product, name);
    rig.tap.followers.set(name, trial);
    trial.site = await buildSite(rig.kube, name, shape, product.labels);
    rig.tap.followers.set(trial.recordName, trial);
    const guards = () =>
      new Set(
        trial.writes
          .filter(({ status, body }) => status === 200 && body.metadata.finalizers?.includes(GUARD))
          .map(({ plural }) => plural),
      );
    await eventually(`${name} to be guarded`, () => guards().size === 3, { everyMs: 50 });
    return trial;
  }

  get simulator() {
    return this.site.simulator;
  }

  get doomed() {
    return this.site.doomed;
  }

  /** The percentage of the cluster's resources that is gone. */
  get progress() {
    const gone = new Set(this.simulator.vanished.map(({ id }) => id));
    return (100 * this.doomed.filter(({ id }) => gone.has(id)).length) / this.doomed.length;
  }

  write(call: KubeCall, proceed: () => Promise<void>) {
    this.writes.push(call);
    return this.gate(call, async () => {
      await proceed();
      if (call.status !== 200) return;
      const { labels, finalizers } = call.body.metadata ?? {};
      this.recordIsClean ||= labels?.[STATE_LABEL] === 'clean';
      if (['leftovers', 'stopped'].includes(labels?.[STATE_LABEL])) this.giveUp();
      const stepsOver = call.body.data?.['record.json']?.match(/"finishedAt":"/g)?.length;
      const achievement = [call.method, call.plural, call.name, finalizers, stepsOver].join();
      if (!this.achieved.has(achievement)) this.renewPatience();
      this.achieved.add(achievement);
    });
  }

  /** A teardown "never ends" if it gets no further for this long after the last thing that was done to it. */
  renewPatience() {
    this.deadline = Date.now() + WAIT_MS;
  }

  /** Stops waiting, and has it judged as it is. */
  giveUp() {
    this.givenUp = true;
  }

  /** Deletes the Cluster, waits for the end, and returns what the judge finds. */
  async run() {
    const { site, writes } = this;
    this.renewPatience();
    await site.cluster.delete();
    // The tap tells when it is worth asking anybody.
    await this.until(() => this.recordIsClean);
    const workflowEnded = await this.until(
      async () => (await this.workflowStatus()) === 'COMPLETED',
    );
    let remaining = [...site.cluster.objects, site.cluster.secret];
    await this.until(async () => (remaining = await this.stillThere(remaining)).length === 0);
    return judge({ site, writes, record: await this.record(), remaining, workflowEnded });
  }

  record() {
    return this.product.record(this.site.cluster);
  }

  /** Undefined if Temporal has no such workflow. */
  async workflowStatus() {
    try {
      return (await this.rig.workflows.getHandle(workflowIdOf(this.site.cluster)).describe()).status
        .name;
    } catch (error) {
      if (error instanceof WorkflowNotFoundError) return undefined;
      throw error;
    }
  }

  /** Removes what would make a long soak slower and slower. */
  async clearAway() {
    const { kube, tap } = this.rig;
    const { cluster, neighbour } = this.site;
    tap.followers.delete(this.name);
    tap.followers.delete(this.recordName);
    if (neighbour) await stripObjects(neighbour);
    await kube.delete(ref('ConfigMap', this.product.settings.recordNamespace, this.recordName));
    await kube.delete(cluster.secret);
  }

  private get recordName() {
    return `teardown-${this.site.cluster.uid}`;
  }

  private async until(check: () => boolean | Promise<boolean>) {
    while (!(await check())) {
      const crashed = this.product.daemons.find((daemon) => daemon.process.exitCode);
      if (crashed) throw new Error(`The product exited:\n${crashed.tail()}`);
      if (this.givenUp || Date.now() > this.deadline) return false;
      await sleep(300);
    }
    return true;
  }

  private async stillThere(objects: KubeObject[]) {
    const current = await Promise.all(objects.map((object) => this.rig.kube.get(object)));
    return objects.filter(({ kind }, index) =>
      kind === 'Secret' && !this.site.revokes
        ? current[index]?.metadata.finalizers?.includes(GUARD)
        : current[index],
    );
  }
}
