// Stands in for clients/heap.ts, since the heap is Jest's.
export function limitHeapGrowth() {}
export function letYoungGenerationGrow() {}
