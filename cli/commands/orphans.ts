import { randomUUID } from 'node:crypto';
import {
  documentOf,
  withStartRemedies,
  type TeardownDocument,
} from '../../model/teardown/document.js';
import { count } from '../../model/util/text.js';
import { EXIT } from '../exit-codes.js';
import type { Flags } from '../flags.js';
import { Management } from '../management.js';
import { orphanRecord, OrphanSearch } from '../orphan-search.js';
import { print, report } from '../output/print.js';
import { say, warn } from '../output/terminal.js';

interface OrphansFlags extends Flags {
  osCloud: string;
  olderThan: number;
}

export async function orphans(flags: OrphansFlags): Promise<number> {
  const { osCloud } = flags;
  const madeBefore = Date.now() - flags.olderThan;
  const search = await OrphanSearch.begin(new Management(flags), { osCloud, madeBefore });
  const { project, contexts } = search;
  const items: TeardownDocument[] = [];
  const reported = new Set<string>();
  for (const ref of search.clusters()) {
    // The plan's UID becomes its record's, so that `start --from` can be run again.
    const { plan, alive } = await search.plan(orphanRecord(ref, randomUUID()));
    const resources = plan.resources.filter(({ id }) => !reported.has(id));
    if (resources.length === 0 && plan.blockers.length === 0) continue;
    for (const { id, claim } of resources) if (claim?.proven) reported.add(id);
    if (alive) warn(`${plan.cluster} may be alive: ${alive}`);
    items.push(documentOf(withStartRemedies({ ...plan, resources }, '--from', 'PLAN')));
  }

  const about = {
    cloud: osCloud,
    project,
    contexts,
    madeBefore: new Date(madeBefore).toISOString(),
  };
  print(flags.output, { ...about, items }, () =>
    items.flatMap((item) => [...report(flags.output, item), '']),
  );
  say(
    `Project ${project} holds resources of ${count(items.length, 'cluster')} not found in the context ${contexts.join(' or ')}.`,
  );
  if (items.some(({ resources }) => resources.some(({ verdict }) => verdict !== 'kept')))
    say(
      'To remove them, save this with -o json, take out what must stay, and run `capo-teardown start --from PLAN`. Add --delete ID for each unproven resource that may go.',
    );
  return EXIT.success;
}
