import { setFlagsFromString } from 'node:v8';

/** Listings are garbage within seconds, and V8 would let the heap grow to four times what is in use. */
export function limitHeapGrowth(): void {
  setFlagsFromString('--heap-growing-percent=30');
}

/** A growing young generation costs 30 MB or more. That pays only in a worker, which makes much garbage. */
export function letYoungGenerationGrow(mayGrow: boolean): void {
  setFlagsFromString(`--semi-space-growth-factor=${mayGrow ? 2 : 1}`);
}
