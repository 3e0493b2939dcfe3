import type { Inventory } from '../model/teardown/inventory.js';
import { addFindings, addNotes } from '../model/teardown/progress.js';
import type { Finding, TeardownRecord } from '../model/teardown/record.js';
import { isFinal } from '../model/teardown/workflow.js';
import { batched } from '../model/util/batch.js';
import type { OpenRecord } from './runner/shared-record.js';

type Change = (draft: TeardownRecord) => void;

/** A step's access to the record. This one changes it in memory only, which is what `plan` needs. */
export class RecordStore {
  private index?: { of: Finding[]; byId: Map<string, Finding> };

  constructor(public record: TeardownRecord) {}

  get inventory(): Inventory {
    return this.record.inventory;
  }

  finding(id: string): Finding | undefined {
    const { resources } = this.record;
    if (this.index?.of !== resources)
      this.index = { of: resources, byId: new Map(resources.map((each) => [each.id, each])) };
    return this.index.byId.get(id);
  }

  report(...findings: Finding[]): Promise<void> {
    return this.update((draft) => addFindings(draft, findings));
  }

  note(...notes: string[]): Promise<void> {
    return this.update((draft) => addNotes(draft, ...notes));
  }

  update(change: Change): Promise<void> {
    change(this.record);
    return Promise.resolve();
  }
}

/** An operator recorded a decision during this round, so the round must start again. */
export class RecordChanged extends Error {}

/** Writes each change to the record's ConfigMap. */
export class ConfigMapRecordStore extends RecordStore {
  /** Machines are handled side by side. Their changes share one write, and so do not conflict. */
  private readonly write = batched<Change>(async (changes) => {
    const decisions = this.record.decisions.length;
    this.record = await this.open.update((draft) => {
      for (const change of changes) {
        if (draft.decisions.length !== decisions || isFinal(draft.state)) throw new RecordChanged();
        change(draft);
      }
    });
  });

  constructor(private readonly open: OpenRecord) {
    super(open.record);
  }

  override update(change: Change): Promise<void> {
    return this.write(change);
  }
}
