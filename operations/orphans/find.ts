import { randomUUID } from 'node:crypto';
import { sortBy, uniq, without } from 'es-toolkit/array';
import { projectsOfUser } from '../../clients/openstack/project-scan.js';
import { documentWithCommands, type TeardownDocument } from '../../model/teardown/document.js';
import { newRecord } from '../../model/teardown/progress.js';
import type { Finding, TeardownRecord } from '../../model/teardown/record.js';
import { parseRef, refOf } from '../../model/teardown/workflow.js';
import { UsageError, UserError } from '../../model/util/errors.js';
import { didYouMean } from '../../model/util/suggestion.js';
import { commandLine } from '../../model/util/text.js';
import { timestamp } from '../../model/util/time.js';
import type { Management, Reporter } from '../management.js';
import { Contexts } from './contexts.js';
import { isWanted, mayBeWanted } from './filter.js';
import { evidenceNotes } from './plan-file.js';
import { rowsOf, type Orphans, type Row } from './rows.js';
import { asAlive, OrphanSearch, type Evidence, type SearchOptions } from './search.js';

export interface OrphansRequest extends Pick<
  SearchOptions,
  'newDependencies' | 'madeBefore' | 'only'
> {
  clouds: string[];
  allProjects: boolean;
  /** Clusters that the operator calls dead, although their servers exist. */
  dead: string[];
  kinds?: string[];
  /** Only what was left before this time. */
  leftBefore?: number;
}

export interface Found extends Orphans {
  rows: Row[];
  declaredDead?: true;
  /** Absent where a record tells what the resources are. */
  plan?: TeardownRecord;
}

export type Item = TeardownDocument & { cloud: string; evidence: Evidence; declaredDead?: true };

/** For the plan file. Its UID becomes a record's, so that `start --from` can be run again. */
export function itemOf(found: Found): Item {
  const { cluster, cloud, project, resources, evidence, alive, declaredDead } = found;
  const blank = (): TeardownRecord => ({
    ...newRecord({ ...parseRef(cluster), uid: randomUUID() }, timestamp(), 'orphans'),
    state: 'planned',
    project,
  });
  const listed = { ...(found.plan ?? blank()), resources };
  const plan = alive ? asAlive(listed, alive) : listed;
  const notes = [...evidenceNotes(evidence), ...plan.notes];
  const document = documentWithCommands({ ...plan, notes }, [['start'], ['--from', 'PLAN']]);
  return { ...document, cloud, evidence, declaredDead };
}

type Unfiltered = Omit<Found, 'rows' | 'cloud' | 'project'>;

async function withoutRecord(
  search: OrphanSearch,
  { dead, only }: Selection,
): Promise<Unfiltered[]> {
  const found: Unfiltered[] = [];
  for (const ref of search.clustersToPlan(dead).filter((it) => isWanted(it, only))) {
    const cluster = refOf(ref);
    const declaredDead = dead.includes(cluster) || undefined;
    const record = await search.newRecord(ref, randomUUID(), declaredDead ?? false);
    const { plan, evidence, alive } = await search.plan(record, declaredDead ?? false);
    if (alive && declaredDead)
      throw new UserError(`${cluster} cannot be declared dead, since ${alive}.`);
    const isNew = ({ id }: Finding): boolean => {
      const teardown = search.teardownThatLeft(id);
      return !teardown || (teardown.cluster === cluster && declaredDead === true);
    };
    found.push({
      cluster,
      resources: plan.resources.filter(isNew),
      evidence,
      alive,
      declaredDead,
      plan,
    });
  }
  // The plans of several clusters may list one resource.
  const all = found.flatMap(({ resources }) => resources);
  const proven = all.filter(({ claim }) => claim?.proven);
  const first = new Map([...proven, ...all].reverse().map((finding) => [finding.id, finding]));
  return found.map((it) => ({
    ...it,
    resources: it.resources.filter((one) => first.get(one.id) === one),
  }));
}

type Selection = Pick<OrphansRequest, 'dead' | 'only' | 'kinds' | 'leftBefore'>;

export async function orphansIn(
  search: OrphanSearch,
  cloud: string,
  selection: Selection,
): Promise<Found[]> {
  const { only, kinds, leftBefore = Infinity } = selection;
  const planned = await withoutRecord(search, selection);
  const dead = planned.filter((it) => it.declaredDead).flatMap(({ resources }) => resources);
  const deadIds = new Set(dead.map(({ id }) => id));
  const wanted = search.teardowns.filter(({ inventory }) => isWanted(inventory, only));
  const onRecord = wanted.map((teardown): Unfiltered => {
    const evidence = search.evidenceOn(teardown);
    const resources = teardown.resources.filter(({ id }) => !deadIds.has(id));
    return { cluster: teardown.cluster, resources, evidence, alive: evidence.alive[0], teardown };
  });

  return [...onRecord, ...planned].flatMap((each) => {
    const { teardown, alive, declaredDead, plan } = each;
    const isOld = ({ createdAt = '' }: Pick<Finding, 'createdAt'>): boolean =>
      declaredDead ?? !(Date.parse(teardown?.finishedAt ?? createdAt) > leftBefore);
    const isOfKind = ({ kind }: Pick<Finding, 'kind'>): boolean => kinds?.includes(kind) ?? true;
    // A plan shows why a young cluster counts as alive.
    const resources = each.resources.filter((it) => isOfKind(it) && (isOld(it) || (plan && alive)));
    if (resources.length === 0 && !plan?.blockers.length) return [];
    const orphans = { ...each, cloud, project: search.session.projectId };
    const rows = rowsOf(orphans, search.scanned).filter((it) => isOfKind(it) && isOld(it));
    return { ...orphans, resources, rows };
  });
}

/** Reads only the wanted clusters' records, if that is enough to tell whose each wanted resource is. */
async function beginSearch(
  management: Management,
  contexts: Contexts,
  options: SearchOptions & Pick<OrphansRequest, 'dead'>,
): Promise<OrphanSearch> {
  const { only, dead } = options;
  const search = await OrphanSearch.begin(management, contexts, options);
  if ((only?.namespace ?? only?.name) === undefined) return search;
  const unclear = search.clustersToPlan(dead).filter(({ namespace }) => !namespace);
  for (const { name } of unclear.filter((it) => mayBeWanted(it, only)))
    management.report.warn(
      `what has only the name ${name} may be this cluster's too. To see it, give ${commandLine('--cluster', name)}.`,
    );
  // The record of team-a/shop shows that team-a-shop is not in the namespace team.
  return unclear.some((it) => isWanted(it, only))
    ? OrphanSearch.begin(management, contexts, { ...options, only: undefined })
    : search;
}

/** The searches for one cloud of clouds.yaml: its own project first. */
async function* searchesOf(
  begin: (project?: string) => Promise<OrphanSearch>,
  allProjects: boolean,
  { warn }: Reporter,
): AsyncGenerator<OrphanSearch> {
  const own = await begin();
  if (allProjects && own.session.user.credential)
    throw new UsageError(
      'An application credential is for one project alone. Leave --all-projects out, or log in with a password.',
    );
  yield own;
  const others = without(
    allProjects ? await projectsOfUser(own.session) : [],
    own.session.projectId,
  );
  for (const project of others) yield await begin(project);

  const cure = allProjects
    ? 'To search it, give the user a role in it.'
    : 'To search it, add --all-projects.';
  for (const [project, names] of await own.clustersInOtherProjects())
    if (!others.includes(project))
      warn(`the project ${project} has resources of ${names.join(', ')}. ${cure}`);
}

/** Returns what it found, and the contexts and the IDs of the projects that it searched. */
export async function findOrphans(
  management: Management,
  request: OrphansRequest,
): Promise<{ found: Found[]; contexts: string[]; projects: string[] }> {
  const { clouds, allProjects, dead } = request;
  const contexts = new Contexts(management);
  const byPlace = new Map<string, Found[]>();
  const projects: string[] = [];
  for (const osCloud of uniq(clouds)) {
    const begin = (project?: string): Promise<OrphanSearch> =>
      beginSearch(management, contexts, { ...request, osCloud, project });
    for await (const search of searchesOf(begin, allProjects, management.report)) {
      const { place, projectId } = search.session;
      // Two clouds of clouds.yaml may be one project.
      if (!byPlace.has(place)) byPlace.set(place, await orphansIn(search, osCloud, request));
      projects.push(projectId);
    }
  }

  const found = [...byPlace.values()].flatMap((its) => sortBy(its, ['cluster']));
  const names = found.map(({ cluster }) => cluster);
  const unknown = dead.find((name) => !names.includes(name));
  if (unknown !== undefined)
    throw new UserError(`No orphans of ${unknown} were found.${didYouMean(unknown, names)}`);
  return { found, contexts: contexts.names, projects: uniq(projects) };
}
