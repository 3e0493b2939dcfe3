// What somebody does between two calls of a teardown. Whatever that forbids must not be sent afterwards.
import type { Call } from '../in-memory/calls.js';
import { pass, type MemoryWorker } from '../in-memory/worker.js';
import { handOverWorker } from './commands/clusters.js';
import type { Dice } from './commands/command.js';
import { detachAddress } from './commands/services.js';
import type { History } from './history.js';
import type { Cluster, Thing } from './world.js';

/** What the docs promise. They are spelt out here, so that a change in the product is noticed. */
const CANCEL_RETURNS_AFTER_MS = 1250;
const IN_FORCE_AFTER_MS = 2000;

const LEFT = 'an operator chose to leave it';
const MOST_IN_A_RUN = 8;
const SLOW_LISTING_MS = 400;

/** Returns false if there was nothing to act on. A stop returns how it is lifted. */
type Move = (cluster: Cluster) => Promise<unknown>;

export class Interruptions {
  /** In some management clusters every listing is slow. */
  private readonly isSlow: boolean;
  private hasStalled = false;
  private readonly leftIn = new Map<Thing, string>();
  private stop?: { why: string; afterWrites: number; lift: () => unknown };

  constructor(
    private readonly history: History,
    private readonly worker: MemoryWorker,
    private readonly dice: Dice,
  ) {
    this.isSlow = dice.oneIn(3);
  }

  /** Runs the teardown until it comes to rest, and lifts each stop that it met on the way. */
  async during(cluster: Cluster) {
    const { worker, dice, isSlow, history } = this;
    // A decision is about one teardown. It does not bind the cluster's restored copy.
    for (const [thing, decidedIn] of this.leftIn)
      if (thing.maker === cluster && decidedIn !== cluster.uid && thing.wish === LEFT) {
        delete thing.wish;
        history.oracle.leftOnRequest.add(thing);
      }
    const stops = [this.cancel, this.pause];
    // With slow listings, only the record and the Cluster can be read just before a delete.
    const moves = isSlow
      ? stops
      : [
          ...stops,
          this.pauseCapo,
          this.pauseCapo,
          this.leave,
          this.handOver,
          this.handOver,
          this.detach,
        ];
    let left = MOST_IN_A_RUN;
    let previous: Call['to'] | undefined;
    worker.calls.onCall = async ({ to, method, kind }: Call) => {
      if (isSlow && to === 'kubernetes' && method === 'LIST') pass(SLOW_LISTING_MS);
      // Most calls are listings of Kubernetes, and most can go wrong near the others.
      const isCritical = method === 'DELETE' || (previous === 'cloud' && to === 'kubernetes');
      previous = to;
      const odds = isCritical ? 6 : kind === 'ConfigMap' || to === 'cloud' ? 25 : 120;
      if (left === 0 || this.stop || !dice.oneIn(odds)) return;
      // To the product, a second long stall looks like an API server that is always slow.
      if ((await dice.pick(this.hasStalled ? stops : moves)(cluster)) !== false) left--;
    };

    for (const firstWrite = worker.calls.destructive.length; ;) {
      const record = await worker.run(cluster, { inTurn: isSlow });
      const writes = worker.calls.destructive;
      const { stop } = this;
      for (const { verb } of writes.slice(stop?.afterWrites ?? Infinity))
        history.oracle.sentAfter(stop!.why, verb);
      for (const { verb, object } of writes.slice(firstWrite))
        if (object.place && !record.deletesSent?.[object.id]) history.oracle.unrecorded(verb);
      [this.stop, this.hasStalled] = [undefined, false];
      if (!stop || record.handsOff) return record;
      await stop.lift();
    }
  }

  private stopped(why: string, afterMs: number, lift: () => unknown) {
    pass(afterMs);
    this.stop = { why, afterWrites: this.worker.calls.destructive.length, lift };
  }

  private readonly cancel: Move = async (cluster) => {
    if ((await this.worker.record(cluster)).finishedAt) return false;
    await this.worker.decide(cluster, 'cancel');
    this.stopped('cancel', CANCEL_RETURNS_AFTER_MS, () => this.worker.decide(cluster, 'start'));
  };

  private readonly pause: Move = async ({ namespace, name, uid, hold }) => {
    const { api } = this.worker;
    const object = api.find({ kind: 'Cluster', metadata: { namespace, name } });
    if (object?.metadata.uid !== uid || hold) return false;
    api.patch(object, { spec: { paused: true } });
    this.stopped('a pause', IN_FORCE_AFTER_MS, () =>
      api.patch(object, { spec: { paused: false } }),
    );
  };

  /** The Cluster does not show this pause, so only a whole read of its objects does. */
  private readonly pauseCapo: Move = async ({ namespace, name, uid, hold }) => {
    const { api } = this.worker;
    const find = (kind: string) => api.find({ kind, metadata: { namespace, name } });
    const object = find('OpenStackCluster');
    if (!object || find('Cluster')?.metadata.uid !== uid || hold) return false;
    const annotate = (value: string | null) =>
      api.patch(object, { metadata: { annotations: { 'cluster.x-k8s.io/paused': value } } });
    annotate('');
    this.stopped('a pause of the OpenStackCluster', IN_FORCE_AFTER_MS, () => annotate(null));
  };

  private readonly leave: Move = async (cluster) => {
    const { world } = this.history;
    const { resources, finishedAt } = await this.worker.record(cluster);
    const owned = resources.filter(({ verdict }) => verdict === 'owned');
    const thing = world.things.get(this.dice.pick(owned)?.id);
    if (thing?.maker !== cluster || finishedAt) return false;
    await this.worker.decide(cluster, 'leave', thing.id);
    if (!thing.wish) this.leftIn.set(Object.assign(thing, { wish: LEFT }), cluster.uid);
    return this.changed();
  };

  private readonly handOver: Move = async (cluster) =>
    cluster.state === 'deleting' &&
    handOverWorker(this.history.world, cluster, this.dice) &&
    this.changed();

  private readonly detach: Move = async (cluster) =>
    cluster.state === 'deleting' &&
    (await detachAddress(this.history.world, cluster, this.dice)) &&
    this.changed();

  private async changed() {
    await this.history.driver.sync();
    pass(IN_FORCE_AFTER_MS);
    this.hasStalled = true;
  }
}
