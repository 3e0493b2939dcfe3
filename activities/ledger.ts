import type { Records, StoredRecord } from '../clients/kubernetes/records.js';
import { batched } from '../model/batch.js';
import type { TeardownRecord } from '../model/record.js';
import { isFinal } from '../model/runs.js';

type Change = (draft: TeardownRecord) => void;

/** Where a pass keeps what it learns: the ConfigMap, or for a plan just memory. */
export interface Ledger {
  readonly record: TeardownRecord;
  update(change: Change): Promise<void>;
}

/** An operator decided something while a pass was under way, so what it had in mind is void. */
export class Superseded extends Error {}

export class StoredLedger implements Ledger {
  constructor(
    private readonly records: Records,
    private stored: StoredRecord,
  ) {}

  get record(): TeardownRecord {
    return this.stored.record;
  }

  /** Machines are handled side by side, so their changes share a write rather than conflict. */
  readonly update = batched<Change>(async (changes) => {
    const { decisions } = this.record;
    this.stored = await this.records.update(this.stored, (draft) => {
      for (const change of changes) {
        if (draft.decisions.length !== decisions.length || isFinal(draft.state))
          throw new Superseded();
        change(draft);
      }
    });
  });
}

export class MemoryLedger implements Ledger {
  constructor(readonly record: TeardownRecord) {}

  update(change: Change): Promise<void> {
    change(this.record);
    return Promise.resolve();
  }
}
