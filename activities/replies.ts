import type { Delete } from './deletes.js';

export type DeleteReply = 'accepted' | Error;

const keyOf = (wanted: Delete): string =>
  wanted.session
    ? wanted.resource.id
    : JSON.stringify([wanted.object.metadata.uid, wanted.release]);

/**
 * What the cloud, the workload cluster and Kubernetes have replied in one round. A step is called
 * several times in a round, and each read and each delete still happens only once.
 */
export class Replies {
  /** When the last read ended, by the monotonic clock. */
  lastReadAt = performance.now();
  private readonly toReads = new Map<string, Promise<unknown>>();
  private readonly toDeletes = new Map<string, DeleteReply>();

  get reads(): number {
    return this.toReads.size;
  }

  get deletes(): number {
    return this.toDeletes.size;
  }

  once<T>(key: string, read: () => Promise<T>): Promise<T> {
    if (!this.toReads.has(key))
      this.toReads.set(
        key,
        read().finally(() => (this.lastReadAt = performance.now())),
      );
    return this.toReads.get(key) as Promise<T>;
  }

  /** Undefined if it has not been sent. */
  to(wanted: Delete): DeleteReply | undefined {
    return this.toDeletes.get(keyOf(wanted));
  }

  add(sent: Delete, reply: DeleteReply): void {
    this.toDeletes.set(keyOf(sent), reply);
  }
}
