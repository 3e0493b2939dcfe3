// The reviewed file, as people and their spreadsheets save it.
import { randomUUID } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import Papa from 'papaparse';
import { toCsv } from '../../../operations/orphans/csv.js';
import { readPlan } from '../../../operations/orphans/plan-file.js';
import { scratchFolder } from '../../support/processes.js';

const row = (id, deletable, fields = {}) => ({
  ...{
    cluster: 'team/shop',
    kind: 'volume',
    id,
    name: `pvc-${id}`,
    verdict: 'kept',
    why: 'a, "b"; c',
  },
  ...{ cloud: 'prod', project: 'p1', deletable, ...fields },
});
const csvOf = (rows, mark = true) =>
  [...toCsv(rows, { contexts: ['east', 'my west'], olderThan: 3_600_000 }, mark)].join('');
const CSV = csvOf([row('a', 'yes'), row('b', 'review'), row('c', 'no'), row('d', 'yes')]);
const cellsOf = (text) => Papa.parse<string[]>(text.trim()).data;

const file = join(scratchFolder('review'), 'file');
function read(content): any {
  writeFileSync(file, content);
  return readPlan(file);
}

test.each([
  ['as it was written', CSV],
  ['with a byte order mark and CRLF', `\ufeff${CSV.replaceAll('\n', '\r\n')}`],
  ["by PowerShell's >", Buffer.from(`\ufeff${CSV}`, 'utf16le')],
  ['with semicolons', Papa.unparse(cellsOf(CSV), { delimiter: ';' })],
  ['with tabs', Papa.unparse(cellsOf(CSV), { delimiter: '\t' })],
  ['with a title, empty rows and a total', `Leftovers of 2026\n\n${CSV},,,\n\nTotal,,4\n`],
  [
    'with its columns moved, and one added',
    Papa.unparse(cellsOf(CSV).map((it) => ['note', ...it.reverse()])),
  ],
  [
    'with other spellings',
    CSV.replace('delete,', ' Delete ,').replace('yes', 'TRUE').replace('yes', ' Yes'),
  ],
  ['twice in one file', CSV + CSV.replace(/^yes.*\n/gm, '')],
])('a CSV %s gives the marked rows', (_, content) => {
  const { rows, ...search } = read(content);

  expect(rows).toMatchObject(['a', 'd'].map((id) => ({ id, cloud: 'prod', project: 'p1' })));
  expect(search).toEqual({ contexts: ['east', 'my west'], olderThan: 3_600_000 });
});

test.each([499, 500, 501, 1234])('a CSV of %d rows has each of them once', (length) => {
  const ids = Array.from({ length }, (_, n) => `id-${n}`);

  const { rows } = read(csvOf(ids.map((id) => row(id, 'yes'))));

  expect(rows.map(({ id }) => id)).toEqual(ids);
});

test.each([
  ['nothing marked', csvOf([row('a', 'yes')], false), 'no row has yes'],
  ['an unclear mark', CSV.replace('yes', 'x'), 'row 2 has "x" in the column delete'],
  ['both answers for one ID', csvOf([row('a', 'yes'), row('a', 'review')]), 'row 3 keeps a'],
  ['no contexts', CSV.replace('contexts', 'other'), 'exactly one column contexts'],
  ['two columns delete', CSV.replace('cluster', 'delete'), 'exactly one column delete'],
  ['a row that was cut off', CSV.slice(0, CSV.lastIndexOf(',kept')), 'row 5 has ""'],
  ['an open quotation mark', CSV.replace('team/shop', '"team/shop'), 'quotation mark'],
])('a CSV with %s is refused', (_, content, message) => {
  expect(() => read(content)).toThrow(message);
});

test.each(['=1+1', '+1', '-1', '@SUM(1)', ' =1', '\t=1', '\n=1', 'a;=1', 'a\r\n=1'])(
  'the name %j is no formula in a spreadsheet',
  (name) => {
    const text = csvOf([row('a', 'yes', { name })]);

    for (const delimiter of [',', ';'])
      expect(
        Papa.parse<string[]>(text, { delimiter })
          .data.flat()
          .filter((it) => /^\s*[=+\-@]/.test(it)),
      ).toEqual([]);
    expect(read(text).rows).toHaveLength(1);
  },
);

test.each([
  '2026-03-01T12:00:00Z',
  '2026-03-01T12:00:00+00:00',
  '2026-03-01T13:00:00.000000+01:00',
  '2026-03-01 12:00:00+00:00',
])("a plan's time may be %s", (madeBefore) => {
  const items = [{ scope: 'orphans', cluster: 'a/b', uid: randomUUID(), resources: [] }];
  const plan = read(
    JSON.stringify({ cloud: 'c', project: 'p', contexts: ['k'], madeBefore, items }),
  );

  expect(Date.parse(plan.madeBefore)).toBe(Date.UTC(2026, 2, 1, 12));
});
