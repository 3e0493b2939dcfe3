import { count } from '../../model/util/text.js';
import { findOrphans, type Item } from '../../operations/orphans/find.js';
import { Connection } from '../connection.js';
import { dependenciesOf } from '../dependencies.js';
import { EXIT } from '../exit-codes.js';
import type { Flags } from '../flags.js';
import { print, report } from '../output/print.js';
import { say } from '../output/terminal.js';

interface OrphansFlags extends Flags {
  osCloud: string[];
  olderThan: number;
  allProjects?: boolean;
  dead?: string[];
}

function advise(items: Item[], isSaved: boolean): void {
  if (items.some(({ evidence, declaredDead }) => evidence.alive.length > 0 && !declaredDead))
    say('If you know that a cluster is dead although its servers exist, add --dead CLUSTER.');
  if (items.some(({ resources }) => resources.some(({ verdict }) => verdict !== 'kept')))
    say(
      `To remove orphans, ${isSaved ? '' : 'save this with -o json, '}take out what must stay, and run \`capo-teardown start --from PLAN\`. Add --delete ID for each unproven resource that may go.`,
    );
}

export async function orphans(flags: OrphansFlags): Promise<number> {
  const { osCloud: clouds, allProjects = false, dead = [] } = flags;
  const madeBefore = Date.now() - flags.olderThan;
  const connection = new Connection(flags);
  const { items, contexts, projects } = await findOrphans(connection, {
    clouds,
    allProjects,
    dead,
    madeBefore,
    newDependencies: () => dependenciesOf(connection),
  });

  const about = { cloud: clouds[0], project: projects[0], allProjects, contexts };
  print(flags.output, { ...about, madeBefore: new Date(madeBefore).toISOString(), items }, () =>
    items.flatMap((item) => [...report(flags.output, item), '']),
  );
  advise(items, flags.output === 'json' || flags.output === 'yaml');
  say(
    `Found resources of ${count(items.length, 'cluster')} not in the context ${contexts.join(' or ')}, in ${count(projects.length, 'project')}.`,
  );
  return EXIT.success;
}
