// Steps that run side by side write to one record. In one worker they take turns, and so do not conflict.
import pLimit from 'p-limit';
import type { Records, StoredRecord } from '../../records/store.js';
import type { TeardownRecord } from '../../model/teardown/record.js';

export interface OpenRecord {
  record: TeardownRecord;
  /** Applies a change to the newest version, and returns the result. */
  update: (change: (draft: TeardownRecord) => void) => Promise<TeardownRecord>;
}

export class SharedRecord {
  private readonly inTurn = pLimit(1);
  private newest?: StoredRecord;

  /** Always asks Kubernetes, since a command or another worker may have written meanwhile. */
  async open(read: () => Promise<{ records: Records; stored: StoredRecord }>): Promise<OpenRecord> {
    const { records, stored } = await this.inTurn(async () => {
      const result = await read();
      this.newest = result.stored;
      return result;
    });
    const update: OpenRecord['update'] = (change) =>
      this.inTurn(async () => {
        this.newest = await records.update(this.newest ?? stored, change);
        return this.newest.record;
      });
    return { record: stored.record, update };
  }
}

/** Holds each record for as long as a step of its teardown is running. */
export class SharedRecords {
  private readonly byUid = new Map<string, { record: SharedRecord; steps: number }>();

  async use<T>(uid: string, step: (record: SharedRecord) => Promise<T>): Promise<T> {
    const entry = this.byUid.get(uid) ?? { record: new SharedRecord(), steps: 0 };
    this.byUid.set(uid, entry);
    entry.steps++;
    try {
      return await step(entry.record);
    } finally {
      if (--entry.steps === 0) this.byUid.delete(uid);
    }
  }
}
