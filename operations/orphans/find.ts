import { randomUUID } from 'node:crypto';
import { uniq, without } from 'es-toolkit/array';
import { projectsOfUser } from '../../clients/openstack/project-scan.js';
import { documentWithCommands, type TeardownDocument } from '../../model/teardown/document.js';
import { refOf } from '../../model/teardown/workflow.js';
import { UserError } from '../../model/util/errors.js';
import { didYouMean } from '../../model/util/text.js';
import type { Management, Reporter } from '../management.js';
import { Contexts } from './contexts.js';
import { evidenceNotes } from './plan-file.js';
import { OrphanSearch, type Evidence, type SearchOptions } from './search.js';

export interface OrphansRequest extends Pick<SearchOptions, 'newDependencies' | 'madeBefore'> {
  clouds: string[];
  allProjects: boolean;
  /** Clusters that the operator calls dead, although their servers exist. */
  dead: string[];
}

export type Item = TeardownDocument & { cloud: string; evidence: Evidence; declaredDead?: true };

async function itemsIn(
  search: OrphanSearch,
  cloud: string,
  declared: string[],
  { warn }: Reporter,
): Promise<Item[]> {
  const items: Item[] = [];
  const reported = new Set<string>();
  for (const ref of search.clusters()) {
    const dead = declared.includes(refOf(ref));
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
  { warn }: Reporter,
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

/** Returns what it found, and the contexts and the IDs of the projects that it searched. */
export async function findOrphans(
  management: Management,
  { clouds, allProjects, dead, ...options }: OrphansRequest,
): Promise<{ items: Item[]; contexts: string[]; projects: string[] }> {
  const { report } = management;
  const contexts = new Contexts(management);
  const items: Item[] = [];
  const projects = new Map<string, string>();
  for (const osCloud of uniq(clouds)) {
    const begin = (project?: string): Promise<OrphanSearch> =>
      OrphanSearch.begin(management, contexts, { ...options, osCloud, project });
    for await (const search of searchesOf(begin, allProjects, report)) {
      const { place, projectId } = search.session;
      // Two clouds of clouds.yaml may be one project.
      if (!projects.has(place)) items.push(...(await itemsIn(search, osCloud, dead, report)));
      projects.set(place, projectId);
    }
  }

  const names = items.map(({ cluster }) => cluster);
  const unknown = dead.find((name) => !names.includes(name));
  if (unknown !== undefined)
    throw new UserError(`No orphans of ${unknown} were found.${didYouMean(unknown, names)}`);
  return { items, contexts: contexts.names, projects: [...projects.values()] };
}
