import type { Invocation } from '../../model/teardown/blockers.js';
import { lacksOnlyWord, type TeardownRecord } from '../../model/teardown/record.js';
import { count, ourCommand } from '../../model/util/text.js';
import { say } from './terminal.js';

/** One command for every floating IP that lacks only the workload cluster's word. */
export function sayHowToRelease({ resources }: TeardownRecord, invocation: Invocation): void {
  const ids = resources.filter(lacksOnlyWord).map(({ id }) => id);
  if (ids.length === 0) return;
  const command = ourCommand(...invocation.flat(), ...ids.flatMap((id) => ['--delete', id]));
  say(
    `The workload cluster said nothing about ${count(ids.length, 'floating IP')}. If nobody needs them, release all with ${command}.`,
  );
}
