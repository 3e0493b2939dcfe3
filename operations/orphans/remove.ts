import { uniq } from 'es-toolkit/array';
import { pick } from 'es-toolkit/object';
import pLimit from 'p-limit';
import { wasStartedByHand } from '../../model/teardown/cancellation.js';
import { isInForce } from '../../model/teardown/decisions.js';
import { addCleanUp, isInFollowUp } from '../../model/teardown/follow-ups.js';
import { withOutcome } from '../../model/teardown/outcomes.js';
import { addNotes, isEndedOrBlocked } from '../../model/teardown/progress.js';
import {
  isToDelete,
  type Decision,
  type Finding,
  type TeardownRecord,
} from '../../model/teardown/record.js';
import { isForOrphans } from '../../model/teardown/scope.js';
import { isFinal, parseRef } from '../../model/teardown/workflow.js';
import { compact, indexBy } from '../../model/util/collections.js';
import { UsageError, UserError } from '../../model/util/errors.js';
import { ourCommand } from '../../model/util/text.js';
import { publishOutcome, reportNameOf } from '../../records/tenant-reports.js';
import { askedIn, refuseLeaveWithDelete, type Overrides } from '../decisions.js';
import { Lifetime } from '../lifetime.js';
import type { Management } from '../management.js';
import { recordStart, Rescue } from '../rescue.js';
import { Contexts } from './contexts.js';
import { deletableIn, evidenceNotes, type ReviewedItem, type ReviewedPlan } from './plan-file.js';
import { refusalToDelete } from './rows.js';
import { OrphanSearch, type OrphanPlan, type SearchOptions } from './search.js';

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
  refused: Finding[];
}

export interface Staying {
  cluster: string;
  finding: Finding;
}

export interface Removal {
  records: TeardownRecord[];
  /** What the plan lists, and is still there. */
  staying: Staying[];
  /** A cluster was skipped, since it may be alive. */
  spared: boolean;
}

/** Each cluster lists the whole project, so more at once would only load the cloud. */
const inParallel = pLimit(4);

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
  named: Set<string>,
): Promise<TeardownRecord> {
  const reviewed = deletableIn(item, named);
  const record =
    (await records.get(item.uid))?.record ??
    (await search.newRecord(
      parseRef(item.cluster),
      item.uid,
      item.declaredDead ?? false,
      reviewed,
    ));
  if (!isForOrphans(record) || record.cluster !== item.cluster)
    throw new UsageError(
      `The UID of ${item.cluster} in the plan is another teardown's. Make a new plan.`,
    );
  return { ...record, reviewed };
}

const idsNamedIn = (request: Overrides): Set<string> =>
  new Set([...(request.delete ?? []), ...(request.leave ?? [])]);

function refuseUnlisted(request: RemoveRequest): void {
  const { items } = request.reviewed;
  const named = idsNamedIn(request);
  const listed = new Set(items.flatMap((item) => deletableIn(item, named)));
  const stray = [...named].find((id) => !listed.has(id));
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
  search.requireProject(project);
  const signature = pick(search.credentials, ['by', 'at', 'reason']);
  const overrides = askedIn(request).map((asked) => ({ ...asked, ...signature }));
  const byTarget = indexBy(overrides, ({ target = '' }) => [target]);
  const named = idsNamedIn(request);
  const checked = await inParallel.map(items, async (item): Promise<Checked[]> => {
    const draft = await draftOf(management, search, item, named);
    const own = (draft.reviewed ?? [])
      .flatMap((id) => byTarget.get(id) ?? [])
      .filter((it) => !isInForce(draft, it));
    const isOver = draft.state === 'clean' && !own.some(({ action }) => action === 'delete');
    if (isOver) await addToTeardown(management, search, draft);
    if (draft.reviewed?.length === 0 || isOver) return [];
    const refused: Finding[] = [];
    const planWithout = (findings: Finding[]): Promise<OrphanPlan> => {
      refused.push(...findings);
      draft.reviewed = draft.reviewed?.filter((it) => !findings.some(({ id }) => id === it));
      const withOwn = { ...draft, decisions: [...draft.decisions, ...own] };
      return search.plan(withOwn, item.declaredDead ?? false);
    };
    const first = await planWithout(refusedIn(search, draft));
    const unapproved = unapprovedIn(item, first.plan, named);
    const planned = unapproved.length > 0 ? await planWithout(unapproved) : first;
    return [{ item, draft, refused, ...planned, decisions: [search.credentials, ...own] }];
  });
  return { search, checked: checked.flat() };
}

/** What the teardown's own record would refuse to `resolve --delete`. */
function refusedIn(search: OrphanSearch, { reviewed = [] }: TeardownRecord): Finding[] {
  return reviewed.flatMap((id) => {
    const all = search.teardownThatLeft(id)?.resources ?? [];
    const finding = all.find((it) => it.id === id);
    const reason = finding && refusalToDelete(finding, all);
    return finding && reason ? { ...finding, reason, left: undefined } : [];
  });
}

/** The reviewer saw these as unproven, and so left them in the file. Their doubt has gone since. */
function unapprovedIn(item: ReviewedItem, plan: TeardownRecord, named: Set<string>): Finding[] {
  const ids = new Set(item.resources.filter((it) => it.verdict === 'unproven').map(({ id }) => id));
  return plan.resources
    .filter((finding) => isToDelete(finding) && ids.has(finding.id) && !named.has(finding.id))
    .map((it) => ({ ...it, reason: `the file calls it unproven, so it needs --delete ${it.id}` }));
}

/** A cluster has one account. So a clean-up that has ended goes into its teardown's record, and gives up its own. */
async function addToTeardown(
  { records, report }: Management,
  { contexts }: OrphanSearch,
  cleanUp: TeardownRecord,
): Promise<void> {
  const { partOf, state, uid, cluster } = cleanUp;
  if (!partOf || (state !== 'clean' && state !== 'leftovers')) return;
  try {
    const theirs = contexts.recordsIn(partOf.context);
    const [earlier, own] = await Promise.all([theirs.get(partOf.uid), records.get(uid)]);
    if (!earlier || !own) return;
    const { record } = await theirs.update(earlier, (draft) => {
      if (!isFinal(draft.state) || isInFollowUp(draft))
        throw new UserError('It is under way again.');
      addCleanUp(draft, cleanUp);
      draft.reports = compact([...(draft.reports ?? []), reportNameOf(draft)]);
    });
    await publishOutcome(contexts.kubeOf(partOf.context), record);
    await records.deleteOwn(own.object);
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    report.warn(
      `the clean-up of ${cluster} keeps a record of its own, with the UID ${uid}: ${error.message}`,
    );
  }
}

function followAllToEnd(
  management: Management,
  search: OrphanSearch,
  due: Checked[],
): Promise<TeardownRecord[]> {
  const { report, kube } = management;
  return Lifetime.of(async (lifetime) => {
    const rescue = new Rescue(management, lifetime);
    await rescue.startWorker(
      search.dependencies,
      due.map(({ draft }) => draft),
    );
    return inParallel.map(due, async ({ item, draft, decisions, evidence }) => {
      if (lifetime.signal.aborted) return draft;
      if (item.declaredDead)
        addNotes(draft, `${await kube.whoAmI()} declared it dead.`, ...evidenceNotes(evidence));
      const started = await recordStart(management, draft, decisions);
      // Only a dead cluster's steps take long enough to be worth watching.
      const record = await rescue.follow(started, item.declaredDead ? undefined : () => undefined);
      await addToTeardown(management, search, record);
      const deleted = withOutcome(record.resources, 'deleted').length;
      if (isEndedOrBlocked(record))
        report.say(
          `${record.cluster}: ${deleted} deleted${isFinal(record.state) ? '' : `, and ${record.state}`}`,
        );
      return record;
    });
  });
}

/** A record that has begun must also end. */
const hasWork = ({ draft, plan }: Checked): boolean =>
  plan.resources.some(isToDelete) || (!isFinal(draft.state) && wasStartedByHand(draft));

/** A blocked record speaks for itself. */
function stayingIn(
  { cluster, state, resources, reviewed }: TeardownRecord,
  refused: Finding[],
): Staying[] {
  const ids = new Set(isFinal(state) || state === 'planned' ? reviewed : []);
  const staying = resources.filter(({ id, deleted }) => ids.has(id) && !deleted);
  return [...refused, ...staying].map((finding) => ({ cluster, finding }));
}

/** Checks a reviewed plan of orphans again, and removes only what it lists. */
export async function removeOrphans(
  management: Management,
  request: RemoveRequest,
): Promise<Removal> {
  refuseLeaveWithDelete(askedIn(request));
  refuseUnlisted(request);
  const removal: Removal = { records: [], staying: [], spared: false };
  for (const part of partsOf(request)) {
    const first = await check(management, request, part);
    const shown = first.checked.filter((it) => !it.alive && hasWork(it));
    // The operator may have answered hours later.
    const asked = shown.length > 0 && (await request.confirm(part.cloud, shown));
    const { search, checked } = asked ? await check(management, request, part) : first;
    const confirmed = new Set(shown.map(({ item }) => item));
    const due = checked.filter((it) => !it.alive && confirmed.has(it.item));
    for (const { draft, alive } of checked) {
      if (alive) management.report.warn(`${draft.cluster} is left alone, since ${alive}`);
      removal.spared ||= alive !== undefined;
    }
    const records = due.length > 0 ? await followAllToEnd(management, search, due) : [];
    const byUid = new Map(records.map((record) => [record.uid, record]));
    removal.records.push(...records);
    for (const { plan, refused } of checked.filter(({ alive }) => !alive))
      removal.staying.push(...stayingIn(byUid.get(plan.uid) ?? plan, refused));
    if (!records.every(isEndedOrBlocked)) break;
  }
  return removal;
}
