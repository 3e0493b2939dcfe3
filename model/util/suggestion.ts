// Apart from text.ts, which every workflow loads: this library takes 256 KiB each time.
import { distance } from 'fastest-levenshtein';

/** A sentence that offers the nearest name, or nothing if none is near. */
export function didYouMean(typed: string, names: string[]): string {
  const [nearest] = names
    .map((name) => ({ name, edits: distance(typed.toLowerCase(), name.toLowerCase()) }))
    .filter(({ edits }) => edits <= Math.max(2, typed.length / 4))
    .sort((a, b) => a.edits - b.edits);
  return nearest ? ` Did you mean ${nearest.name}?` : '';
}
