import { randomUUID } from 'node:crypto';
import { uniq, without } from 'es-toolkit/array';
import { projectsOfUser } from '../../clients/openstack/project-scan.js';
import { documentWithCommands, type TeardownDocument } from '../../model/teardown/document.js';
import { refOf } from '../../model/teardown/workflow.js';
import { UserError } from '../../model/util/errors.js';
import { count, didYouMean } from '../../model/util/text.js';
import { EXIT } from '../exit-codes.js';
import type { Flags } from '../flags.js';
import { Management } from '../management.js';
import { Contexts } from '../orphans/contexts.js';
import { evidenceNotes } from '../orphans/plan-file.js';
import { OrphanSearch, type Evidence } from '../orphans/search.js';
import { print, report } from '../output/print.js';
import { say, warn } from '../output/terminal.js';

interface OrphansFlags extends Flags {
  osCloud: string[];
  olderThan: number;
  allProjects?: boolean;
  dead?: string[];
}

type Item = TeardownDocument & { cloud: string; evidence: Evidence; declaredDead?: true };

async function itemsIn(search: OrphanSearch, cloud: string, flags: OrphansFlags): Promise<Item[]> {
  const items: Item[] = [];
  const reported = new Set<string>();
  for (const ref of search.clusters()) {
    const dead = flags.dead?.includes(refOf(ref)) ?? false;
    // The plan's UID becomes its record's, so that `start --from` can be run again.
    const record = search.newRecord(ref, randomUUID(), dead);
    const { plan, evidence, alive } = await search.plan(record, dead);
    const resources = plan.resources.filter(({ id }) => !reported.has(id));
    if (resources.length === 0 && plan.blockers.length === 0) continue;
    for (const { id, claim } of resources) if (claim?.proven) reported.add(id);
    if (alive && dead)
      throw new UserError(`${plan.cluster} cannot be declared dead, since ${alive}.`);
    if (alive) warn(`${plan.cluster} may be alive: ${alive}`);
    const notes = [...evidenceNotes(evidence), ...plan.notes];
    const invocation = [['start'], ['--from', 'PLAN']];
    const document = documentWithCommands({ ...plan, resources, notes }, invocation);
    items.push({ ...document, cloud, evidence, declaredDead: dead || undefined });
  }
  return items;
}

/** The searches for one cloud of clouds.yaml: its own project first. */
async function* searchesOf(
  begin: (project?: string) => Promise<OrphanSearch>,
  allProjects: boolean,
): AsyncGenerator<OrphanSearch> {
  const own = await begin();
  yield own;
  // An application credential is for one project alone.
  const mayChange = allProjects && !own.session.user.credential;
  const others = without(mayChange ? await projectsOfUser(own.session) : [], own.session.projectId);
  for (const project of others) yield await begin(project);

  const cure = allProjects
    ? 'To search it, log in with a password, as a user who has a role in it.'
    : 'To search it, add --all-projects.';
  for (const [project, names] of await own.clustersInOtherProjects())
    if (!others.includes(project))
      warn(`the project ${project} has resources of ${names.join(', ')}. ${cure}`);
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
  const { allProjects = false } = flags;
  const madeBefore = Date.now() - flags.olderThan;
  const management = new Management(flags);
  const contexts = new Contexts(management);
  const items: Item[] = [];
  const projects = new Map<string, string>();
  for (const osCloud of uniq(flags.osCloud)) {
    const begin = (project?: string): Promise<OrphanSearch> =>
      OrphanSearch.begin(management, contexts, { osCloud, project, madeBefore });
    for await (const search of searchesOf(begin, allProjects)) {
      const { place, projectId } = search.session;
      // Two clouds of clouds.yaml may be one project.
      if (!projects.has(place)) items.push(...(await itemsIn(search, osCloud, flags)));
      projects.set(place, projectId);
    }
  }

  const names = items.map(({ cluster }) => cluster);
  const unknown = flags.dead?.find((name) => !names.includes(name));
  if (unknown !== undefined)
    throw new UserError(`No orphans of ${unknown} were found.${didYouMean(unknown, names)}`);

  const about = {
    cloud: flags.osCloud[0],
    project: [...projects.values()][0],
    allProjects,
    contexts: contexts.names,
    madeBefore: new Date(madeBefore).toISOString(),
  };
  print(flags.output, { ...about, items }, () =>
    items.flatMap((item) => [...report(flags.output, item), '']),
  );
  advise(items, flags.output === 'json' || flags.output === 'yaml');
  say(
    `Found resources of ${count(items.length, 'cluster')} not in the context ${contexts.names.join(' or ')}, in ${count(projects.size, 'project')}.`,
  );
  return EXIT.success;
}
