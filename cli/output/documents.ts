import { deflateRawSync, inflateRawSync } from 'node:zlib';
import { sortBy } from 'es-toolkit/array';
import type { TeardownDocument } from '../../model/teardown/document.js';

/** Nothing can be printed until all are read and sorted, and there may be thousands. So they wait compressed. */
export class Documents implements Iterable<TeardownDocument> {
  private readonly packed: { startedAt: string; bytes: Uint8Array }[] = [];

  add(document: TeardownDocument): void {
    // A copy, since zlib's result is a view of a much larger buffer.
    const bytes = new Uint8Array(deflateRawSync(JSON.stringify(document), { level: 1 }));
    this.packed.push({ startedAt: document.startedAt, bytes });
  }

  /** Oldest first. */
  *[Symbol.iterator](): Iterator<TeardownDocument> {
    for (const { bytes } of sortBy(this.packed, ['startedAt']))
      yield JSON.parse(inflateRawSync(bytes).toString()) as TeardownDocument;
  }
}
