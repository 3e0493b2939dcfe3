// Only what es-toolkit lacks.
/** The distinct values that are there. An empty ID would match everything in a query. */
export const compact = <T>(items: Iterable<T | undefined | null | false | ''>): T[] =>
  [...new Set(items)].filter((item): item is T => Boolean(item));

/** A later item replaces an earlier one with the same key, and takes its place in the list. */
export const mergeBy = <T>(items: T[], key: (item: T) => string): T[] => [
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
