import { setFlagsFromString } from 'node:v8';

/** Listings are garbage within seconds, and V8 would let the heap grow to four times what is in use. */
export function limitHeapGrowth(): void {
  setFlagsFromString('--heap-growing-percent=30');
}
