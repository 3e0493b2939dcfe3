import { countBy } from 'es-toolkit/array';
import { UserError } from '../../model/util/errors.js';
import { count } from '../../model/util/text.js';
import type { Check } from '../checks/check.js';
import { checkClusters } from '../checks/clusters.js';
import { checkJanitor } from '../checks/janitor.js';
import { checkApis, checkRights } from '../checks/kubernetes.js';
import { checkRecords } from '../checks/records.js';
import { checkTemporal } from '../checks/temporal.js';
import { EXIT } from '../exit-codes.js';
import type { Flags } from '../flags.js';
import { Management } from '../management.js';
import { print } from '../output/print.js';
import { columns, painter, say, type Colour } from '../output/terminal.js';

const AREAS: [Check['area'], (management: Management) => Promise<Check[]>][] = [
  ['kubernetes', checkApis],
  ['rights', checkRights],
  ['temporal', checkTemporal],
  ['records', checkRecords],
  ['cloud', checkClusters],
  ['janitor', checkJanitor],
];

const MARKS: Record<Check['status'], [string, Colour]> = {
  ok: ['✔', 'green'],
  warning: ['!', 'yellow'],
  failed: ['✗', 'red'],
};

function lines(checks: Check[]): string[] {
  const paint = painter(process.stdout);
  const rows = columns(checks.map(({ area, subject, message }) => [area, subject, message]));
  return checks.map(
    ({ status }, index) => `${paint(MARKS[status][1], MARKS[status][0])} ${rows[index] ?? ''}`,
  );
}

export async function doctor(flags: Flags): Promise<number> {
  const management = new Management(flags);
  const checks: Check[] = [];
  for (const [area, look] of AREAS) {
    try {
      checks.push(...(await look(management)));
    } catch (error) {
      if (!(error instanceof UserError)) throw error;
      checks.push({ area, subject: 'not checked', status: 'failed', message: error.message });
      // Every other check would only say the same.
      if (area === 'kubernetes') break;
    }
  }
  print(flags.output, { checks }, () => lines(checks));
  const { failed = 0, warning: warnings = 0 } = countBy(checks, ({ status }): string => status);
  say(`${count(checks.length, 'check')}: ${failed} failed, ${count(warnings, 'warning')}.`);
  return failed > 0 ? EXIT.error : EXIT.success;
}
