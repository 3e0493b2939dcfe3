// A wish counts for as long as the cloud shows a sign of it. If a person describes a listener, and
// somebody then deletes that listener, nobody can know that its load balancer was wanted.
import type { Site } from './site.js';

const CHANGES_WITH_ANY_WRITE = /updated|revision/;

function valuesOf(value: unknown, path: string): string[] {
  if (typeof value !== 'object' || value === null) return [`${path}=${value}`];
  if (Array.isArray(value)) return value.flatMap((it) => valuesOf(it, path));
  return Object.entries(value).flatMap(([key, it]) =>
    CHANGES_WITH_ANY_WRITE.test(key) ? [] : valuesOf(it, `${path}.${key}`),
  );
}

/** Each value of each resource, such as `ID.metadata.keep=true`. */
export const valuesIn = ({ db }: Site) =>
  new Set(Object.values(db).flatMap((table) => table.all().flatMap((it) => valuesOf(it, it.id))));

const rowOf = (value: string) => value.split('.')[0];

export class Wishes {
  private readonly all: { ids: string[]; signs: string[] }[] = [];

  /** The write that changed `before` into `after` was a wish for these resources. */
  add(ids: string[], before: Set<string>, after: Set<string>) {
    const added = [...after].filter((it) => !before.has(it));
    const referring = [...after].filter((it) => ids.some((id) => it.endsWith(`=${id}`))).map(rowOf);
    // A port that was made for a member shows no wish once that member has gone.
    const linked = added.filter((it) => referring.includes(rowOf(it)));
    this.all.push({ ids, signs: linked.length > 0 ? linked : added });
  }

  /** The resources whose wish has lost its last sign to this write. */
  erased(before: Set<string>, after: Set<string>) {
    const shows = (values: Set<string>, signs: string[]) => signs.some((it) => values.has(it));
    return this.all
      .filter(({ signs }) => shows(before, signs) && !shows(after, signs))
      .flatMap(({ ids }) => ids);
  }
}
