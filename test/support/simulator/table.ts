/** A resource as its API shows it. What the API does not show is under `hidden`. */
export type Row = { id: string; project_id: string; hidden?: any; [field: string]: any };

type Indexes = Record<string, (row: Row) => (string | null | undefined)[]>;

/** Rows by ID, with indexes, so that no create or delete has to scan. */
export class Table {
  readonly #rows = new Map<string, Row>();
  readonly #buckets = new Map<string, Set<Row>>();
  /** Outlives the row, because some services accept a deleted row as a page marker. */
  readonly #positions = new Map<string, number>();
  readonly #indexes: Indexes;
  readonly #onRemove: (row: Row) => void;

  constructor(indexes: Indexes, onRemove: (row: Row) => void) {
    this.#indexes = indexes;
    this.#onRemove = onRemove;
  }

  get(id: string): Row | undefined {
    return this.#rows.get(id);
  }

  /** Oldest first. */
  all(): Row[] {
    return [...this.#rows.values()];
  }

  where(index: string, key: string): Row[] {
    return [...(this.#buckets.get(`${index}=${key}`) ?? [])];
  }

  positionOf(id: string): number | undefined {
    return this.#positions.get(id);
  }

  add(row: Row): Row {
    this.#rows.set(row.id, row);
    this.#positions.set(row.id, this.#positions.size);
    this.#index(row);
    return row;
  }

  /** The way to change a field that an index reads. Others can be assigned. */
  update(row: Row, changes: object): Row {
    this.#unindex(row);
    Object.assign(row, changes);
    if (this.#rows.has(row.id)) this.#index(row);
    return row;
  }

  remove(row: Row): void {
    if (!this.#rows.delete(row.id)) return;
    this.#unindex(row);
    this.#onRemove(row);
  }

  #bucketsOf(row: Row): string[] {
    return Object.entries(this.#indexes).flatMap(([index, keysOf]) =>
      keysOf(row).flatMap((key) => (key ? `${index}=${key}` : [])),
    );
  }

  #index(row: Row): void {
    for (const key of this.#bucketsOf(row)) {
      this.#buckets.set(key, (this.#buckets.get(key) ?? new Set<Row>()).add(row));
    }
  }

  #unindex(row: Row): void {
    for (const key of this.#bucketsOf(row)) this.#buckets.get(key)?.delete(row);
  }
}
