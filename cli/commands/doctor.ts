import { countBy } from 'es-toolkit/array';
import { ignoreKubeError } from '../../clients/kubernetes/errors.js';
import { UserError } from '../../model/util/errors.js';
import { count, plain } from '../../model/util/text.js';
import type { Check } from '../checks/check.js';
import { checkClusters } from '../checks/clusters.js';
import { checkJanitor } from '../checks/janitor.js';
import { checkApis, checkRecords, checkRights } from '../checks/kubernetes.js';
import { checkProxy } from '../checks/proxy.js';
import { checkPolicies } from '../checks/protection.js';
import { checkStarter, checkTemporal } from '../checks/temporal.js';
import { EXIT } from '../exit-codes.js';
import type { Flags } from '../flags.js';
import { Connection } from '../connection.js';
import { wrap } from '../output/layout.js';
import { print } from '../output/print.js';
import { say, withProgress, type Colour, type Screen } from '../output/terminal.js';

const AREAS: [Check['area'], (management: Connection) => Promise<Check[]>][] = [
  ['proxy', checkProxy],
  ['kubernetes', checkApis],
  ['rights', checkRights],
  ['temporal', checkTemporal],
  ['temporal', checkStarter],
  ['records', checkRecords],
  ['cloud', checkClusters],
  ['guard', checkPolicies],
  ['janitor', checkJanitor],
];

const MARKS: Record<Check['status'], [string, Colour]> = {
  ok: ['✔', 'green'],
  warning: ['!', 'yellow'],
  failed: ['✗', 'red'],
};

function lines(checks: Check[], { paint, width }: Screen): string[] {
  const areaWidth = Math.max(...checks.map(({ area }) => area.length));
  return checks.flatMap(({ area, subject, status, message }) => {
    const [mark, colour] = MARKS[status];
    const [first = '', ...rest] = wrap(plain(`${subject}: ${message}`), width - areaWidth - 4);
    const margin = ' '.repeat(areaWidth + 2);
    return [
      `${paint(colour, mark)} ${area.padEnd(areaWidth)}  ${first}`,
      ...rest.map((it) => margin + it),
    ];
  });
}

export async function doctor(flags: Flags): Promise<number> {
  const management = new Connection(flags);
  // The checks meet the same failure, and report it.
  await management.takeInstalledSettings('predict').catch(ignoreKubeError);
  const checks: Check[] = [];
  for (const [area, look] of AREAS) {
    try {
      checks.push(...(await withProgress(() => `Checking: ${area}`, look(management))));
    } catch (error) {
      if (!(error instanceof UserError)) throw error;
      checks.push({ area, subject: 'not checked', status: 'failed', message: error.message });
      // Every other check would only say the same.
      if (area === 'kubernetes') break;
    }
  }
  print(flags.output, { checks }, (screen) => lines(checks, screen));
  const { failed = 0, warning: warnings = 0 } = countBy(checks, ({ status }): string => status);
  say(`${count(checks.length, 'check')}: ${failed} failed, ${count(warnings, 'warning')}.`);
  return failed > 0 ? EXIT.error : EXIT.success;
}
