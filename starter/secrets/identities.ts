import type { Logger } from 'pino';
import { KINDS } from '../../clients/kubernetes/discovery.js';
import type { Kube } from '../../clients/kubernetes/kube.js';
import type { Identity } from '../../model/kube/identity.js';
import { WorkQueue } from '../queue.js';

/** An OpenStackClusterIdentity may be pointed at another Secret. We may not watch them, so we poll each. */
export class IdentityPoller {
  onChange?: (cluster: string) => void;
  /** By cluster, the names of its identities. */
  private readonly used = new Map<string, string[]>();
  /** By name, the resourceVersion at the last poll. */
  private readonly versions = new Map<string, string | undefined>();
  private readonly queue: WorkQueue;

  constructor(
    private readonly kube: Kube,
    readonly intervalMs: number,
    log: Logger,
  ) {
    this.queue = new WorkQueue('identity', log, (name) => this.poll(name));
  }

  /** Replaces what a cluster uses. */
  track(cluster: string, identities: Identity[]): void {
    const names = identities
      .filter(({ type }) => type === 'ClusterIdentity')
      .map(({ name }) => name);
    if (names.length > 0) this.used.set(cluster, names);
    else this.used.delete(cluster);
    for (const name of names.filter((each) => !this.versions.has(each))) {
      this.versions.set(name, undefined);
      this.queue.add(name);
    }
  }

  stop(): void {
    this.queue.stop();
  }

  private async poll(name: string): Promise<number | undefined> {
    const identity = await this.kube.get(KINDS.clusterIdentity, undefined, name);
    const users = [...this.used].filter(([, names]) => names.includes(name));
    if (users.length === 0) return void this.versions.delete(name);

    const version = identity?.metadata.resourceVersion;
    if (version !== this.versions.get(name))
      for (const [cluster] of users) this.onChange?.(cluster);
    this.versions.set(name, version);
    return this.intervalMs;
  }
}
