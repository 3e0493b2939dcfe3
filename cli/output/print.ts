import { stringify, type ToStringOptions } from 'yaml';
import { documentOf, type TeardownDocument } from '../../model/teardown/document.js';
import type { TeardownRecord } from '../../model/teardown/record.js';
import { escapeControls } from '../../model/util/text.js';
import type { Format } from '../flags.js';
import { markdownReport, markdownTable } from './markdown.js';
import { overview } from './sections.js';
import { columns, painter, write } from './terminal.js';
import { textReport } from './text.js';

const YAML_STYLE: ToStringOptions = {
  defaultStringType: 'QUOTE_DOUBLE',
  defaultKeyType: 'PLAIN',
  doubleQuotedAsJSON: true,
};

/** Prints data as JSON or YAML, or else the lines that are made for people. */
export function print(format: Format | undefined, data: unknown, lines: () => string[]): void {
  if (format === 'json') write(process.stdout, [escapeControls(JSON.stringify(data, null, 2))]);
  else if (format === 'yaml') process.stdout.write(escapeControls(stringify(data, YAML_STYLE)));
  else write(process.stdout, lines());
}

export const report = (format: Format | undefined, document: TeardownDocument): string[] =>
  format === 'markdown' ? markdownReport(document) : textReport(document, painter(process.stdout));

export const printOne = (format: Format | undefined, document: TeardownDocument): void =>
  print(format, document, () => report(format, document));

/** What `start` is about to do is no result, so it goes to stderr. */
export const showPlan = (plan: TeardownRecord): void =>
  write(process.stderr, [...textReport(documentOf(plan), painter(process.stderr)), '']);

/** A table for the terminal; everything for the other formats. */
export function printMany(format: Format | undefined, items: TeardownDocument[]): void {
  print(format, { items }, () => {
    if (items.length === 0) return [];
    if (format !== 'markdown') return columns(overview(items));
    return [
      ...markdownTable(overview(items)),
      ...items.flatMap((item) => ['', ...markdownReport(item)]),
    ];
  });
}
