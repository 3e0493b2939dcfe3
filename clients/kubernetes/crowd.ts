import { setTimeout as sleep } from 'node:timers/promises';
import { batched, type Batch } from '../../model/batch.js';

/** In a crowd, the API server rests this many times as long as its last listing took. */
const REST_FACTOR = 4;
const LONGEST_REST_MS = 3000;

/** Readers that share listings. When they are many, each listing waits a little, so that it serves more. */
export class Crowd {
  private readers = 0;
  private restMs = 0;

  /** Fewer readers than `size` never wait. */
  constructor(private readonly size: number) {}

  /** Each listing begins after all who share it have asked, and so is as fresh as one of their own. */
  share<T, R>(list: (asks: Batch<T>) => Promise<R>): (ask: T) => Promise<R> {
    const next = batched(
      async (asks: Batch<T>) => {
        const began = Date.now();
        const listing = await list(asks);
        this.restMs = Math.min((Date.now() - began) * REST_FACTOR, LONGEST_REST_MS);
        return listing;
      },
      async () => {
        if (this.readers >= this.size) await sleep(this.restMs);
      },
    );
    return (ask) => {
      this.readers++;
      return next(ask).finally(() => this.readers--);
    };
  }
}
