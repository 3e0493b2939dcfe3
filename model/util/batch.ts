export type Batch<T> = [T, ...T[]];

/**
 * Runs one job at a time for each key. Items that come while one is under way share the next.
 * An item never joins a job that has begun, so a shared read is never older than its request.
 */
export function batchedBy<T, R = void>(
  keyOf: (item: T) => string,
  job: (items: Batch<T>) => Promise<R>,
): (item: T) => Promise<R> {
  const latest = new Map<string, { items: Batch<T>; result: Promise<R>; hasBegun: boolean }>();
  return (item) => {
    const key = keyOf(item);
    const previous = latest.get(key);
    if (previous && !previous.hasBegun) {
      previous.items.push(item);
      return previous.result;
    }
    const items: Batch<T> = [item];
    const result: Promise<R> = Promise.allSettled([previous?.result])
      .then(() => {
        batch.hasBegun = true;
        return job(items);
      })
      .finally(() => latest.get(key) === batch && latest.delete(key));
    const batch = { items, result, hasBegun: false };
    latest.set(key, batch);
    return result;
  };
}

export const batched = <T, R = void>(
  job: (items: Batch<T>) => Promise<R>,
): ((item: T) => Promise<R>) => batchedBy(() => '', job);
