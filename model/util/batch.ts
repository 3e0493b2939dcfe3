export type Batch<T> = [T, ...T[]];

/** Runs one job at a time. Items that come while one is under way, or during `gather`, share the next. */
export function batched<T, R = void>(
  job: (items: Batch<T>) => Promise<R>,
  gather?: () => Promise<void>,
): (item: T) => Promise<R> {
  let next: { items: Batch<T>; result: Promise<R> } | undefined;
  let last: Promise<unknown> = Promise.resolve();
  return (item) => {
    if (next) {
      next.items.push(item);
      return next.result;
    }
    const items: Batch<T> = [item];
    const result = last.then(gather).then(() => {
      next = undefined;
      return job(items);
    });
    last = result.catch(() => undefined);
    next = { items, result };
    return result;
  };
}
