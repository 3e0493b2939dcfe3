// The file that `orphans -o csv` writes, an operator marks in a spreadsheet, and `start --from` reads.
import { chunk, uniq } from 'es-toolkit/array';
import Papa from 'papaparse';
import { z } from 'zod';
import { parseJson } from '../../clients/json.js';
import { UsageError } from '../../model/util/errors.js';
import { parseBoolean, parseDuration, plain } from '../../model/util/text.js';
import type { Row } from './rows.js';

/** What the search was told. `start --from` searches again in the same way. */
export interface Search {
  contexts: string[];
  olderThan: number;
}

export interface Marked extends Search {
  rows: Pick<Row, 'id' | 'cloud' | 'project' | 'verdict'>[];
}

const CANNOT = 'cannot';
/** All that is read back. A spreadsheet may rewrite the dates and numbers in the others. */
const NEEDED = ['delete', 'id', 'verdict', 'cloud', 'project', 'contexts', 'older_than'] as const;
type Cells = Record<(typeof NEEDED)[number], string>;

const COLUMNS = [
  'delete',
  'cluster',
  'kind',
  'name',
  'claim',
  'node',
  'size_gib',
  'created',
  'left',
  'why',
  ...NEEDED.slice(1),
];

const FORMULA = /^\s*[=+\-@]/;

/** A spreadsheet that is set to split at semicolons would find a formula inside the text too. */
const asCell = (value: string | number | null | undefined): string =>
  plain(String(value ?? '')).replace(/;(?=[\s"]*[=+\-@])/g, ";'");

const ROWS_AT_ONCE = 500;

const toLines = (table: string[][]): string =>
  `${Papa.unparse(table, { escapeFormulae: FORMULA, newline: '\n' })}\n`;

/** The file in parts, so that a long one is never whole in memory. */
export function* toCsv(rows: Row[], search: Search, mark: boolean): Generator<string> {
  const marks = { yes: mark ? 'yes' : '', review: '', no: CANNOT };
  const searched = [JSON.stringify(search.contexts), `${search.olderThan / 1000}s`];
  const cellsOf = (row: Row): string[] =>
    [
      ...[marks[row.deletable], row.cluster ?? 'unknown', row.kind, row.name, row.pvc, row.node],
      ...[row.sizeGiB, row.createdAt?.slice(0, 10), row.leftAt?.slice(0, 10), row.why],
      ...[row.id, row.verdict, row.cloud, row.project, ...searched],
    ].map(asCell);
  yield toLines([COLUMNS]);
  for (const some of chunk(rows, ROWS_AT_ONCE)) yield toLines(some.map(cellsOf));
}

const cleaned = (cell = ''): string => cell.trim().replace(/^'/, '');
const asHeading = (cell: string): string =>
  cleaned(cell)
    .toLowerCase()
    .replace(/[\s-]+/g, '_');

/** The headings tell the separator, and may have a title above them. */
function tableIn(
  text: string,
): { headings: string[]; rows: string[][]; firstRow: number } | undefined {
  for (const delimiter of [',', ';', '\t']) {
    const { data, errors } = Papa.parse<string[]>(text.replace(/\r\n?/g, '\n'), { delimiter });
    const at = data.findIndex((cells) =>
      ['delete', 'id'].every((it) => cells.map(asHeading).includes(it)),
    );
    const headings = data[at]?.map(asHeading);
    if (!headings) continue;
    const [error] = errors;
    if (error)
      throw new UsageError(`row ${(error.row ?? 0) + 1} has a quotation mark too many or too few`);
    return { headings, rows: data.slice(at + 1), firstRow: at + 2 };
  }
  return undefined;
}

function isMarked({ delete: mark }: Cells, row: number): boolean {
  const answer = ['', CANNOT, 'delete'].includes(mark.toLowerCase()) ? false : parseBoolean(mark);
  if (answer !== undefined) return answer;
  throw new UsageError(
    `row ${row} has "${mark}" in the column delete. Write yes or no, or leave it empty`,
  );
}

const contextsSchema = z.array(z.string()).min(1);
const verdictSchema = z.enum(['owned', 'kept', 'unproven', 'foreign']);

function readRow(cells: Cells, row: number): Marked['rows'][number] & Search {
  function checked<T>(column: keyof Cells, value: T | undefined): T {
    if (value !== undefined && value !== '') return value;
    throw new UsageError(
      `row ${row} has "${cells[column]}" in the column ${column}, which is not what \`orphans\` wrote`,
    );
  }
  return {
    id: checked('id', cells.id),
    cloud: checked('cloud', cells.cloud),
    project: checked('project', cells.project),
    verdict: checked('verdict', verdictSchema.safeParse(cells.verdict.toLowerCase()).data),
    contexts: checked('contexts', contextsSchema.safeParse(parseJson(cells.contexts)).data),
    olderThan: checked('older_than', parseDuration(cells.older_than)),
  };
}

/** The rows with a yes. Undefined if the text is no such table. */
export function readMarked(text: string): Marked | undefined {
  const table = tableIn(text);
  if (!table) return undefined;
  const { headings, firstRow } = table;
  const unclear = NEEDED.find((name) => headings.filter((it) => it === name).length !== 1);
  if (unclear) throw new UsageError(`it must have exactly one column ${unclear}`);

  const all = table.rows.map((values, index) => {
    const entries = NEEDED.map((name) => [name, cleaned(values[headings.indexOf(name)])]);
    return { cells: Object.fromEntries(entries) as Cells, row: firstRow + index };
  });
  // A note or a total below the table is no row of it.
  const listed = all.filter(
    ({ cells }) => cells.id !== '' || cells.project !== '' || parseBoolean(cells.delete),
  );
  const marked = listed.filter(({ cells, row }) => isMarked(cells, row));
  const ids = new Set(marked.map(({ cells }) => cells.id));
  const disputed = listed.find(({ cells, row }) => ids.has(cells.id) && !isMarked(cells, row));
  if (disputed)
    throw new UsageError(
      `row ${disputed.row} keeps ${disputed.cells.id}, and another row deletes it`,
    );

  const rows = marked.map(({ cells, row }) => readRow(cells, row));
  if (rows.length === 0) throw new UsageError('no row has yes in the column delete');
  // The last context is the one that stores the records.
  const contexts = uniq(rows.flatMap((it) => it.contexts).reverse()).reverse();
  return { rows, contexts, olderThan: rows.reduce((most, it) => Math.max(most, it.olderThan), 0) };
}
