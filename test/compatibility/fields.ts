// Holds a JSON document to a frozen list of fields.
import { missing } from './frozen.js';

/** Every field, as in `.steps[].name: string`. */
function fieldsOf(value: unknown, typeOf: (leaf: unknown) => unknown, path = ''): string[] {
  if (Array.isArray(value)) return value.flatMap((item) => fieldsOf(item, typeOf, `${path}[]`));
  if (typeof value !== 'object' || value === null) return [`${path}: ${typeOf(value)}`];
  return Object.entries(value).flatMap(([key, it]) => fieldsOf(it, typeOf, `${path}.${key}`));
}

/** In a list, one item with the field is enough: some fields are there only where known. */
export function expectFields(document: unknown, ...shapes: object[]) {
  const wanted = shapes.flatMap((shape) => fieldsOf(shape, (type) => type));
  const offered = fieldsOf(document, (leaf) => (leaf === null ? 'null' : typeof leaf));
  expect(missing(wanted, offered)).toEqual([]);
}
