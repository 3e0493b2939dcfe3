import { uniq } from 'es-toolkit/array';
import { isInForce } from '../../model/teardown/decisions.js';
import { addNotes, isEndedOrBlocked } from '../../model/teardown/progress.js';
import type { Decision, TeardownRecord } from '../../model/teardown/record.js';
import { isForOrphans } from '../../model/teardown/scope.js';
import { parseRef } from '../../model/teardown/workflow.js';
import { UsageError, UserError } from '../../model/util/errors.js';
import { ourCommand } from '../../model/util/text.js';
import { Lifetime } from '../lifetime.js';
import type { Management } from '../management.js';
import { Contexts } from './contexts.js';
import { deletableIn, evidenceNotes, type ReviewedItem, type ReviewedPlan } from './plan-file.js';
import { OrphanSearch, type OrphanPlan, type SearchOptions } from './search.js';
import { askedIn, toDecisions, type Overrides } from '../decisions.js';
import { recordStart, Rescue } from '../rescue.js';

export interface RemoveRequest extends Overrides, Pick<SearchOptions, 'newDependencies'> {
  reviewed: ReviewedPlan;
  /** Another cloud of clouds.yaml than the plan's. */
  osCloud?: string;
  /** The clusters that the operator has called dead once more. */
  dead?: string[];
  /** Is given what would be removed in one project, and throws to refuse. True if it asked anything. */
  confirm: (cloud: string, due: Checked[]) => Promise<boolean>;
}

/** The part of a plan that is in one project. */
interface Part {
  cloud: string;
  project: string;
  items: ReviewedItem[];
}

export interface Checked extends OrphanPlan {
  item: ReviewedItem;
  draft: TeardownRecord;
  decisions: Decision[];
}

function partsOf({ reviewed, osCloud }: RemoveRequest): Part[] {
  const parts = new Map<string, Part>();
  for (const item of reviewed.items) {
    const [cloud, project] = [item.cloud ?? reviewed.cloud, item.project ?? reviewed.project];
    const part = parts.get(`${cloud}/${project}`) ?? { cloud, project, items: [] };
    parts.set(`${cloud}/${project}`, part);
    part.items.push(item);
  }
  if (osCloud !== undefined && uniq([...parts.values()].map((it) => it.cloud)).length > 1)
    throw new UsageError('The plan is for several clouds, so leave --os-cloud out.');
  return [...parts.values()].map((part) => ({ ...part, cloud: osCloud ?? part.cloud }));
}

/** The record for one cluster of the plan. The file as it is now counts, also when an earlier run is resumed. */
async function draftOf(
  { records }: Management,
  search: OrphanSearch,
  item: ReviewedItem,
  approved: string[] | undefined,
): Promise<TeardownRecord> {
  const record =
    (await records.get(item.uid))?.record ??
    search.newRecord(parseRef(item.cluster), item.uid, item.declaredDead ?? false);
  if (!isForOrphans(record) || record.cluster !== item.cluster)
    throw new UsageError(
      `The UID of ${item.cluster} in the plan is another teardown's. Make a new plan.`,
    );
  return { ...record, reviewed: deletableIn(item, approved) };
}

function refuseUnlisted(request: RemoveRequest): void {
  const { items } = request.reviewed;
  const listed = new Set(items.flatMap((item) => deletableIn(item, request.delete)));
  const stray = [...(request.delete ?? []), ...(request.leave ?? [])].find((id) => !listed.has(id));
  if (stray) throw new UsageError(`The plan does not list ${stray} among what may be deleted.`);
  const undeclared = request.dead?.find(
    (name) => !items.some(({ cluster, declaredDead }) => cluster === name && declaredDead),
  );
  if (undeclared !== undefined)
    throw new UsageError(
      `The plan does not call ${undeclared} dead. Make a new one with ${ourCommand('orphans', '--dead', undeclared)}.`,
    );
}

/** Lists the project and every context again. */
async function check(
  management: Management,
  request: RemoveRequest,
  { cloud, project, items }: Part,
): Promise<{ search: OrphanSearch; checked: Checked[] }> {
  const { reviewed, newDependencies } = request;
  const search = await OrphanSearch.begin(management, new Contexts(management, reviewed.contexts), {
    newDependencies,
    osCloud: cloud,
    project: reviewed.allProjects ? project : undefined,
    madeBefore: Date.parse(reviewed.madeBefore),
  });
  if (search.session.projectId !== project) {
    throw new UserError(
      `The plan is for the project ${project}, but these credentials are for ${search.session.projectId}. Choose others with --os-cloud.`,
    );
  }
  const overrides = await toDecisions(management, askedIn(request));
  const checked: Checked[] = [];
  for (const item of items) {
    const draft = await draftOf(management, search, item, request.delete);
    const own = overrides.filter(
      (it) => !isInForce(draft, it) && draft.reviewed?.includes(it.target ?? ''),
    );
    const isOver = draft.state === 'clean' && !own.some(({ action }) => action === 'delete');
    if (draft.reviewed?.length === 0 || isOver) continue;
    const withOwn = { ...draft, decisions: [...draft.decisions, ...own] };
    const planned = await search.plan(withOwn, item.declaredDead ?? false);
    checked.push({ item, draft, ...planned, decisions: [search.credentials, ...own] });
  }
  return { search, checked };
}

function followAllToEnd(
  management: Management,
  { dependencies }: OrphanSearch,
  due: Checked[],
): Promise<TeardownRecord[]> {
  return Lifetime.of(async (lifetime) => {
    const rescue = new Rescue(management, lifetime);
    const records = due.map(({ draft }) => draft);
    await rescue.startWorker(dependencies, records);
    for (const [index, { item, draft, decisions, evidence }] of due.entries()) {
      if (lifetime.signal.aborted) break;
      management.report.say(draft.cluster, 'bold');
      if (item.declaredDead) {
        const who = await management.kube.whoAmI();
        addNotes(draft, `${who} declared it dead.`, ...evidenceNotes(evidence));
      }
      records[index] = await rescue.follow(await recordStart(management, draft, decisions));
    }
    return records;
  });
}

/** Checks a reviewed plan of orphans again, and removes only what it lists. `spared` means that one may be alive. */
export async function removeOrphans(
  management: Management,
  request: RemoveRequest,
): Promise<{ records: TeardownRecord[]; spared: boolean }> {
  refuseUnlisted(request);
  const records: TeardownRecord[] = [];
  let spared = false;
  for (const part of partsOf(request)) {
    const first = await check(management, request, part);
    const shown = first.checked.filter(({ alive }) => !alive);
    // The operator may have answered hours later.
    const asked = shown.length > 0 && (await request.confirm(part.cloud, shown));
    const { search, checked } = asked ? await check(management, request, part) : first;
    for (const { draft, alive } of checked) {
      if (alive) management.report.warn(`${draft.cluster} is left alone, since ${alive}`);
      spared ||= alive !== undefined;
    }
    const due = checked.filter(({ alive, item }) => !alive && shown.some((it) => it.item === item));
    if (due.length > 0) records.push(...(await followAllToEnd(management, search, due)));
    if (!records.every(isEndedOrBlocked)) break;
  }
  return { records, spared };
}
