import { resume as resumeTeardowns } from '../../operations/resume.js';
import { confirm } from '../confirm.js';
import { Connection } from '../connection.js';
import { checkSelection, type Flags } from '../flags.js';
import { say } from '../output/terminal.js';

export async function resume(
  flags: Flags & { onlyLiving?: boolean },
  ...names: string[]
): Promise<number> {
  const connection = new Connection(flags);
  checkSelection(flags, names);
  await resumeTeardowns(connection, names, {
    onlyLiving: flags.onlyLiving,
    async confirm(doomed) {
      for (const name of doomed) say(`The deletion of ${name} will continue.`, 'yellow');
      if (!flags.yes) await confirm('the number of deletions', String(doomed.length));
    },
  });
  return connection.status;
}
