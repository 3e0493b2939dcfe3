import { legacyHookDecode } from '@exodus/bytes/encoding-lite.js';
import { sumBy } from 'es-toolkit/math';
import { isScalar, Lexer, Parser, parseDocument, visit, type Document } from 'yaml';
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

/** The library builds its tree by recursion, and very deep nesting can end the whole process. */
function checkShape(source: string, what: string): void {
  const parser = new Parser();
  let tokens = 0;
  for (const token of new Lexer().lex(source)) {
    Array.from(parser.next(token));
    if (parser.stack.length > LIMITS.yamlDepth)
      throw new UserError(`${what} is nested deeper than the limit of ${LIMITS.yamlDepth} levels`);
    if (++tokens > LIMITS.yamlTokens)
      throw new UserError(`${what} has more than the limit of ${LIMITS.yamlTokens} YAML tokens`);
  }
}

/** One file can hold thousands of errors. A stack and a quotation for each would take minutes. */
function parseWithoutStacks(source: string): Document {
  const { stackTraceLimit } = Error;
  Error.stackTraceLimit = 0;
  try {
    return parseDocument(source, {
      schema: 'failsafe',
      customTags: ['null'],
      merge: true,
      uniqueKeys: false,
      prettyErrors: false,
      logLevel: 'error',
    });
  } finally {
    Error.stackTraceLimit = stackTraceLimit;
  }
}

/** How many values there are once every alias is written out. Infinite if one contains itself. */
function countValues(value: unknown, counted = new Map<unknown, number>()): number {
  if (typeof value !== 'object' || value === null) return 1;
  if (!counted.has(value)) {
    counted.set(value, Infinity);
    counted.set(value, 1 + sumBy(Object.values(value), (each) => countValues(each, counted)));
  }
  return counted.get(value) ?? 0;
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
  const lineAt = (offset: number): number => source.slice(0, offset).split('\n').length;
  checkShape(source, what);
  const document = parseWithoutStacks(source);
  const problem = document.errors[0] ?? document.warnings[0];
  if (problem) {
    const fault = problem.code.toLowerCase().replaceAll('_', ' ');
    const line = lineAt(problem.pos[0]);
    throw new UserError(`${what} is not valid YAML: ${fault} at line ${line}; ${cureFor(source)}`);
  }
  const { aliases, repeatedAt } = inspect(document);
  if (repeatedAt !== undefined) {
    const line = lineAt(repeatedAt);
    throw new UserError(`${what} is not valid YAML: duplicate key at line ${line}; remove one`);
  }
  const badAliases = `${what} has an alias without an anchor, or more than ${LIMITS.yamlAliases} aliases; quote values that begin with *`;
  if (aliases > LIMITS.yamlAliases) throw new UserError(badAliases);
  try {
    const content: unknown = document.toJS({ maxAliasCount: LIMITS.yamlAliases });
    if (countValues(content) <= LIMITS.yamlBytes) return content;
  } catch {
    throw new UserError(badAliases);
  }
  throw new UserError(`${what} has aliases that expand to more than ${LIMITS.yamlBytes} values`);
}
