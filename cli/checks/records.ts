import { messageOf } from '../../model/util/errors.js';
import { count } from '../../model/util/text.js';
import type { Management } from '../../operations/management.js';
import { checksOf, type Check } from './check.js';

export async function checkRecords({ records }: Management): Promise<Check[]> {
  const check = checksOf('records');
  const damaged: Check[] = [];
  const open = await records.list({ resumable: true }, (error) =>
    damaged.push(check(records.namespace, 'failed', messageOf(error))),
  );
  const fine = `${count(open.length, 'unfinished record')}, none damaged`;
  return damaged.length > 0 ? damaged : [check(records.namespace, 'ok', fine)];
}
