// A history in play: the world, whatever tears its clusters down, and the oracle that watches.
import { Oracle, type Report } from './oracle.js';
import type { Cluster, Thing, World } from './world.js';

/** The ownership rules alone, or the built product. */
export interface Driver {
  /** Brings the management cluster in line with the world, and lets the teardowns notice. */
  sync(): Promise<void>;
  /** Runs a deleted cluster's teardown until it ends or waits. `gone` hears of each batch of deletions. */
  run(cluster: Cluster, gone: (things: Thing[]) => void): Promise<Report>;
  decide(cluster: Cluster, action: 'delete' | 'cancel', id?: string): Promise<void>;
}

export class History {
  readonly oracle: Oracle;
  /** The teardowns that ended with something unproven. */
  readonly leftovers = new Map<Cluster, string[]>();

  constructor(
    readonly world: World,
    readonly driver: Driver,
  ) {
    this.oracle = new Oracle(world);
  }

  /** `as` is the cluster with the UID that the teardown is for, if it has been restored since. */
  async advance(
    cluster: Cluster,
    { as = cluster, approved }: { as?: Cluster; approved?: string } = {},
  ) {
    const report = await this.driver.run(as, (things) => {
      this.oracle.deleted(cluster, things, approved);
      for (const thing of things) this.world.forget(thing);
    });
    cluster.machines = cluster.machines.filter(({ server }) => this.world.has(server));
    return report;
  }

  async delete(cluster: Cluster, hooked: Cluster['hooked']) {
    Object.assign(cluster, { state: 'deleting', hooked });
    await this.advance(cluster);
  }

  /** The backup is done, and any pause is lifted. An operator cancels what then stays blocked. */
  async finish(cluster: Cluster) {
    Object.assign(cluster, { hooked: undefined, hold: undefined });
    const report = await this.advance(cluster);
    if (report.state === 'open') throw new Error(`${cluster.name} neither ended nor blocked.`);
    this.oracle.ended(cluster, report);
    if (report.state === 'blocked') await this.driver.decide(cluster, 'cancel');
    if (report.state === 'leftovers') this.leftovers.set(cluster, report.unproven);
    cluster.state = 'gone';
  }

  async deleteTheRest() {
    for (const cluster of this.world.in('deleting')) await this.finish(cluster);
    for (const cluster of this.world.in('living')) {
      await this.driver.sync();
      cluster.state = 'deleting';
      await this.finish(cluster);
    }
  }
}
