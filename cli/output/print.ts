import { sortBy, uniq } from 'es-toolkit/array';
import { stringify, type ToStringOptions } from 'yaml';
import type { TeardownDocument } from '../../model/teardown/document.js';
import { escapeControls, plain } from '../../model/util/text.js';
import type { Format } from '../flags.js';
import { Documents } from './documents.js';
import { columns } from './layout.js';
import { markdownReport, markdownTable } from './markdown.js';
import { groupByBlocker, overview, overviewByBlocker } from './overview.js';
import { flushed, screenOf, write, type Screen } from './terminal.js';
import { textReport } from './text.js';

const YAML_STYLE: ToStringOptions = {
  defaultStringType: 'QUOTE_DOUBLE',
  defaultKeyType: 'PLAIN',
  doubleQuotedAsJSON: true,
};

/** Only `text` is fitted to the terminal. */
function screenFor(format: Format = 'text'): Screen {
  const screen = screenOf(process.stdout);
  return format === 'text' ? screen : { ...screen, width: Infinity };
}

const isForPrograms = (format: Format | undefined): format is 'json' | 'yaml' =>
  format === 'json' || format === 'yaml';

const serialize = (format: 'json' | 'yaml', data: unknown): string =>
  escapeControls(
    format === 'json' ? `${JSON.stringify(data, null, 2)}\n` : stringify(data, YAML_STYLE),
  );

/** What stands before, between and after the items of `{ items }`. */
const FRAMES = {
  json: ['{\n  "items": [\n', ',\n', '\n  ]\n}\n'],
  yaml: ['items:\n', '\n', '\n'],
} as const;

/** Makes the next part only when the reader has taken the last one. */
export async function printParts(parts: Iterable<string>): Promise<void> {
  for (const part of parts) {
    process.stdout.write(part);
    await flushed(process.stdout);
  }
}

/** `{ items }`, one item at a time. */
function* serializeItems(format: 'json' | 'yaml', items: Iterable<unknown>): Generator<string> {
  const [before, between, after] = FRAMES[format];
  let isFirst = true;
  for (const item of items) {
    const text = serialize(format, { items: [item] }).slice(before.length, -after.length);
    yield (isFirst ? before : between) + text;
    isFirst = false;
  }
  yield isFirst ? serialize(format, { items: [] }) : after;
}

/** Prints data as JSON or YAML, or else the lines that are made for people. */
export function print(
  format: Format | undefined,
  data: unknown,
  lines: (screen: Screen) => string[],
): void {
  const screen = screenFor(format);
  if (isForPrograms(format)) process.stdout.write(serialize(format, data));
  else write(process.stdout, lines(screen), screen.width);
}

export function report(format: Format | undefined, document: TeardownDocument): string[] {
  if (format === 'name') return [plain(document.cluster)];
  return format === 'markdown'
    ? markdownReport(document)
    : textReport(document, screenFor(format), format === 'wide');
}

export const printOne = (format: Format | undefined, document: TeardownDocument): void =>
  print(format, document, () => report(format, document));

/** What `start` is about to do is no result, so it goes to stderr. */
export function showPlan(format: Format | undefined, plan: TeardownDocument): void {
  const wide = format === 'wide';
  const screen = { ...screenOf(process.stderr), ...(wide && { width: Infinity }) };
  write(process.stderr, [...textReport(plan, screen, wide), ''], screen.width);
}

async function printTable(
  format: Format | undefined,
  rows: string[][],
  items: Iterable<TeardownDocument>,
): Promise<void> {
  const { width } = screenFor(format);
  if (rows.length < 2) return;
  write(process.stdout, format === 'markdown' ? markdownTable(rows) : columns(rows, width), width);
  if (format !== 'markdown') return;
  for (const item of items) {
    write(process.stdout, ['', ...markdownReport(item)], width);
    await flushed(process.stdout);
  }
}

/** A table for the terminal; everything for the other formats. */
export async function printMany(
  format: Format | undefined,
  items: Iterable<TeardownDocument>,
): Promise<void> {
  if (isForPrograms(format)) await printParts(serializeItems(format, items));
  else if (format === 'name')
    write(process.stdout, uniq(Array.from(items, ({ cluster }) => plain(cluster))), Infinity);
  else await printTable(format, overview(items, format === 'wide' || format === 'markdown'), items);
}

/** Takes thousands of documents one by one, and then prints them with the oldest first. */
interface Collector {
  add: (document: TeardownDocument) => void;
  print: () => Promise<void>;
}

function collectWhole(print: (documents: Documents) => Promise<void>): Collector {
  const documents = new Documents();
  return { add: (it) => documents.add(it), print: () => print(documents) };
}

/** For a table, it holds only the rows. */
export function collectFor(format: Format = 'text'): Collector {
  if (format !== 'text' && format !== 'wide') return collectWhole((all) => printMany(format, all));
  let headings: string[] = [];
  const rows: { startedAt: string; cells: string[] }[] = [];
  return {
    add(document) {
      const [first = [], cells = []] = overview([document], format === 'wide');
      headings = first;
      rows.push({ startedAt: document.startedAt, cells });
    },
    print: () =>
      printTable(format, [headings, ...sortBy(rows, ['startedAt']).map(({ cells }) => cells)], []),
  };
}

async function printByBlocker(
  format: Format | undefined,
  items: TeardownDocument[],
): Promise<void> {
  const groups = groupByBlocker(items).map(([blockedBy, its]) => ({
    blockedBy,
    clusters: its.map(({ cluster }) => cluster),
  }));
  if (isForPrograms(format)) process.stdout.write(serialize(format, { items, groups }));
  else await printTable(format, overviewByBlocker(items), items);
}

export const collectByBlocker = (format: Format | undefined): Collector =>
  collectWhole((all) => printByBlocker(format, [...all]));
