/** Runs one job at a time. Items that come while one is under way share the next. */
export function batched<T, R = void>(job: (items: T[]) => Promise<R>): (item: T) => Promise<R> {
  let next: { items: T[]; result: Promise<R> } | undefined;
  let last: Promise<unknown> = Promise.resolve();
  return (item) => {
    if (!next) {
      const items: T[] = [];
      const result = last.then(() => {
        next = undefined;
        return job(items);
      });
      last = result.catch(() => undefined);
      next = { items, result };
    }
    next.items.push(item);
    return next.result;
  };
}
