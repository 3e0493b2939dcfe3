import { setTimeout as sleep } from 'node:timers/promises';
import { batched, type Batch } from '../../model/util/batch.js';

/** With many readers, we pause after a listing for this many times its duration. */
const REST_FACTOR = 4;
const MAX_REST_MS = 3000;

/** Readers that share listings. When they are many, each listing waits a little, so that it serves more. */
export class RequestCoalescer {
  private readers = 0;
  private restUntil = 0;

  /** Fewer readers than `size` never wait. */
  constructor(private readonly size: number) {}

  /** A request never joins a listing that has already begun. So the result is never stale. */
  share<T, R>(list: (requests: Batch<T>) => Promise<R>): (request: T) => Promise<R> {
    const next = batched(
      async (requests: Batch<T>) => {
        const began = Date.now();
        const listing = await list(requests);
        const rest = Math.min((Date.now() - began) * REST_FACTOR, MAX_REST_MS);
        if (this.readers >= this.size) this.restUntil = Date.now() + rest;
        return listing;
      },
      async () => {
        if (this.restUntil > Date.now()) await sleep(this.restUntil - Date.now());
      },
    );
    return (request) => {
      this.readers++;
      return next(request).finally(() => this.readers--);
    };
  }
}
