import { legacyHookDecode } from '@exodus/bytes/encoding-lite.js';
import { isScalar, parseDocument, visit, type Document } from 'yaml';
import { LIMITS } from '../model/settings/limits.js';
import { UserError } from '../model/util/errors.js';

/** Windows editors write UTF-16 and byte order marks. */
export const decodeText = (bytes: Uint8Array): string => legacyHookDecode(bytes);

/** Text that was copied from a web page or a chat brings things along that are hard to see. */
function cureFor(source: string): string {
  if (source.includes('\u00a0')) return 'replace its no-break spaces with plain ones';
  if (/^```/m.test(source)) return 'remove the lines that begin with ```';
  return 'indent with spaces and quote values with special characters';
}

/**
 * Counts the aliases, and finds the offset of a repeated key. The library's ways with both take
 * quadratic time, so one large file would stall every teardown in the process.
 */
function inspect(document: Document): { aliases: number; repeatedAt?: number } {
  let aliases = 0;
  let repeatedAt: number | undefined;
  visit(document, {
    Alias() {
      aliases++;
    },
    Map(_key, { items }) {
      const seen = new Set<unknown>();
      for (const key of items.map((pair) => pair.key).filter(isScalar)) {
        if (seen.has(key.value)) repeatedAt ??= key.range?.[0];
        seen.add(key.value);
      }
    },
  });
  return { aliases, repeatedAt };
}

/**
 * Reads YAML or JSON with every scalar as text, so that a password such as 0123 stays whole.
 * The library's own messages quote the source, which may be secret, so none is passed on.
 */
export function parseYaml(bytes: Uint8Array, what: string): unknown {
  if (bytes.length > LIMITS.yamlBytes) {
    throw new UserError(`${what} is larger than the limit of ${LIMITS.yamlBytes / 1024} KiB`);
  }
  // The library takes a lone carriage return for text, and a closing --- for a second document.
  const source = decodeText(bytes)
    .replace(/\r(?!\n)/g, '\n')
    .replace(/\n---\s*$/, '\n');
  const document = parseDocument(source, {
    schema: 'failsafe',
    customTags: ['null'],
    merge: true,
    uniqueKeys: false,
    logLevel: 'error',
  });
  const [problem] = [...document.errors, ...document.warnings];
  if (problem) {
    const fault = problem.code.toLowerCase().replaceAll('_', ' ');
    const line = problem.linePos?.[0].line ?? 1;
    throw new UserError(`${what} is not valid YAML: ${fault} at line ${line}; ${cureFor(source)}`);
  }
  const { aliases, repeatedAt } = inspect(document);
  if (repeatedAt !== undefined) {
    const line = source.slice(0, repeatedAt).split('\n').length;
    throw new UserError(`${what} is not valid YAML: duplicate key at line ${line}; remove one`);
  }
  const badAliases = `${what} has an alias without an anchor, or more than ${LIMITS.yamlAliases} aliases; quote values that begin with *`;
  if (aliases > LIMITS.yamlAliases) throw new UserError(badAliases);
  try {
    return document.toJS({ maxAliasCount: LIMITS.yamlAliases });
  } catch {
    throw new UserError(badAliases);
  }
}
