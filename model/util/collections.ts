export const unique = <T>(items: Iterable<T>): T[] => [...new Set(items)];

/** The distinct values that are there. An empty ID would match everything in a query. */
export const compact = <T>(items: Iterable<T | undefined | null | false | ''>): T[] =>
  unique(items).filter((item): item is T => Boolean(item));

/** Of items with the same key the last one stays, in the place of the first. */
export const uniqueBy = <T>(items: T[], key: (item: T) => string): T[] => [
  ...new Map(items.map((item) => [key(item), item])).values(),
];

/** Files each item under every key that it has. */
export function indexBy<T>(items: Iterable<T>, keys: (item: T) => string[]): Map<string, T[]> {
  const index = new Map<string, T[]>();
  for (const item of items) {
    for (const key of keys(item)) {
      const filed = index.get(key);
      if (filed) filed.push(item);
      else index.set(key, [item]);
    }
  }
  return index;
}
