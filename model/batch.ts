/** Makes one write at a time. Items that come while one is under way share the next. */
export function batched<T>(write: (items: T[]) => Promise<void>): (item: T) => Promise<void> {
  let next: { items: T[]; written: Promise<void> } | undefined;
  let last: Promise<unknown> = Promise.resolve();
  return (item) => {
    if (!next) {
      const items: T[] = [];
      const written = last.then(() => {
        next = undefined;
        return write(items);
      });
      last = written.catch(() => undefined);
      next = { items, written };
    }
    next.items.push(item);
    return next.written;
  };
}
