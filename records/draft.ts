import type { KubeObject } from '../model/kube/objects.js';
import type { Inventory } from '../model/teardown/inventory.js';
import { addFindings, addNotes } from '../model/teardown/progress.js';
import type { Finding, TeardownRecord } from '../model/teardown/record.js';
import { isFinal } from '../model/teardown/workflow.js';
import type { Records } from './store.js';

type Change = (record: TeardownRecord) => void;

/** Somebody has recorded a decision, or the teardown has ended. So the round must start again. */
export class RecordChanged extends Error {}

/** A round's copy of a record. Its changes stay in memory until `save`, which a plan never calls. */
export class Draft {
  record: TeardownRecord;
  private changes: Change[] = [];
  private index?: { of: Finding[]; byId: Map<string, Finding> };

  /** `base` is the record as it was read, and `object` its ConfigMap. A plan has none. */
  constructor(
    private base: TeardownRecord,
    private object?: KubeObject,
  ) {
    this.record = structuredClone(base);
  }

  get inventory(): Inventory {
    return this.record.inventory;
  }

  /** Of the stored record that the draft is based on. */
  get version(): string | undefined {
    return this.object?.metadata.resourceVersion;
  }

  finding(id: string): Finding | undefined {
    const { resources } = this.record;
    if (this.index?.of !== resources)
      this.index = { of: resources, byId: new Map(resources.map((each) => [each.id, each])) };
    return this.index.byId.get(id);
  }

  /** The change is made again on each newer version, since other steps write to the record too. */
  update(change: Change): void {
    change(this.record);
    this.changes.push(change);
  }

  report(...findings: Finding[]): void {
    this.update((record) => addFindings(record, findings));
  }

  note(...notes: string[]): void {
    this.update((record) => addNotes(record, ...notes));
  }

  /** Throws unless what the round has worked out still holds for this version of the record. */
  confirm(newest: TeardownRecord | undefined): void {
    if (newest?.decisions.length !== this.base.decisions.length || isFinal(newest.state))
      throw new RecordChanged();
  }

  async reload(records: Records): Promise<void> {
    const stored = await records.get(this.base.uid);
    if (!stored) throw new RecordChanged();
    const { record, object } = stored;
    this.confirm(record);
    [this.base, this.object, this.record] = [record, object, structuredClone(record)];
    for (const change of this.changes) change(this.record);
  }

  /** If it fails, the changes are dropped. */
  async save(records: Records): Promise<void> {
    const { base, object } = this;
    if (!object) throw new Error('A plan is never saved.');
    const changes = this.changes.splice(0);
    if (changes.length === 0) return;
    try {
      const saved = await records.update({ record: base, object }, (newest) => {
        this.confirm(newest);
        for (const change of changes) change(newest);
      });
      [this.base, this.object] = [saved.record, saved.object];
    } finally {
      this.record = structuredClone(this.base);
    }
  }
}
