import { setTimeout as sleep } from 'node:timers/promises';
import { batched, type Batch } from '../../model/util/batch.js';

/** After a listing for a crowd, the API server rests this many times as long as it worked. */
const REST_FACTOR = 4;
const MAX_REST_MS = 3000;

/** Readers that share listings. When they are many, each listing waits a little, so that it serves more. */
export class RequestCoalescer {
  private readers = 0;
  private restUntil = 0;

  /** Fewer readers than `size` never wait. */
  constructor(private readonly size: number) {}

  /** Each listing begins after all who share it have asked, and so is as fresh as one of their own. */
  share<T, R>(list: (asks: Batch<T>) => Promise<R>): (ask: T) => Promise<R> {
    const next = batched(
      async (asks: Batch<T>) => {
        const began = Date.now();
        const listing = await list(asks);
        const rest = Math.min((Date.now() - began) * REST_FACTOR, MAX_REST_MS);
        if (this.readers >= this.size) this.restUntil = Date.now() + rest;
        return listing;
      },
      async () => {
        if (this.restUntil > Date.now()) await sleep(this.restUntil - Date.now());
      },
    );
    return (ask) => {
      this.readers++;
      return next(ask).finally(() => this.readers--);
    };
  }
}
