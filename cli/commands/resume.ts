import { resume as resumeTeardowns } from '../../operations/resume.js';
import { Connection } from '../connection.js';
import { checkSelection, type Flags } from '../flags.js';

export async function resume(
  flags: Flags & { onlyLiving?: boolean },
  ...names: string[]
): Promise<number> {
  const connection = new Connection(flags);
  checkSelection(flags, names);
  await resumeTeardowns(connection, names, flags);
  return connection.status;
}
