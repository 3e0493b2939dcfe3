import { uniq } from 'es-toolkit/array';
import type { Invocation } from '../../model/teardown/blockers.js';
import { documentWithCommands } from '../../model/teardown/document.js';
import { addNotes, isEndedOrBlocked } from '../../model/teardown/progress.js';
import type { Decision, TeardownRecord } from '../../model/teardown/record.js';
import { isForOrphans } from '../../model/teardown/scope.js';
import { parseRef } from '../../model/teardown/workflow.js';
import { compact } from '../../model/util/collections.js';
import { UsageError, UserError } from '../../model/util/errors.js';
import { commandLine, ourCommand } from '../../model/util/text.js';
import { confirm } from '../confirm.js';
import { EXIT, EXIT_OF_STATE } from '../exit-codes.js';
import { startInvocation } from '../flags.js';
import { Lifetime } from '../lifetime.js';
import { Management } from '../management.js';
import { Contexts } from '../orphans/contexts.js';
import {
  deletableIn,
  evidenceNotes,
  readPlan,
  type ReviewedItem,
  type ReviewedPlan,
} from '../orphans/plan-file.js';
import { OrphanSearch, type OrphanPlan } from '../orphans/search.js';
import { print, report, showPlan } from '../output/print.js';
import { say, warn } from '../output/terminal.js';
import { askedIn, newTo, toDecisions, type OverrideFlags } from '../overrides.js';
import { followToEnd, holdRecord, recordStart, startOwnWorker } from '../../operations/rescue.js';
import type { SubstituteFlags } from '../substitute.js';

export interface StartFlags extends SubstituteFlags, OverrideFlags {
  yes?: boolean;
  detach?: boolean;
  takeOver?: boolean;
  from?: string;
  dead?: string[];
}

/** The part of a plan that is in one project. */
interface Part {
  cloud: string;
  project: string;
  items: ReviewedItem[];
}

interface Checked extends OrphanPlan {
  item: ReviewedItem;
  draft: TeardownRecord;
  decisions: Decision[];
}

function partsOf(reviewed: ReviewedPlan, otherCloud: string | undefined): Part[] {
  const parts = new Map<string, Part>();
  for (const item of reviewed.items) {
    const [cloud, project] = [item.cloud ?? reviewed.cloud, item.project ?? reviewed.project];
    const part = parts.get(`${cloud}/${project}`) ?? { cloud, project, items: [] };
    parts.set(`${cloud}/${project}`, part);
    part.items.push(item);
  }
  if (otherCloud !== undefined && uniq([...parts.values()].map((it) => it.cloud)).length > 1)
    throw new UsageError('The plan is for several clouds, so leave --os-cloud out.');
  return [...parts.values()].map((part) => ({ ...part, cloud: otherCloud ?? part.cloud }));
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

function refuseUnlisted({ items }: ReviewedPlan, flags: StartFlags): void {
  const listed = new Set(items.flatMap((item) => deletableIn(item, flags.delete)));
  const stray = [...(flags.delete ?? []), ...(flags.leave ?? [])].find((id) => !listed.has(id));
  if (stray) throw new UsageError(`The plan does not list ${stray} among what may be deleted.`);
  const undeclared = flags.dead?.find(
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
  flags: StartFlags,
  reviewed: ReviewedPlan,
  { cloud, project, items }: Part,
): Promise<{ search: OrphanSearch; checked: Checked[] }> {
  const search = await OrphanSearch.begin(management, new Contexts(management, reviewed.contexts), {
    osCloud: cloud,
    project: reviewed.allProjects ? project : undefined,
    madeBefore: Date.parse(reviewed.madeBefore),
  });
  if (search.session.projectId !== project) {
    throw new UserError(
      `The plan is for the project ${project}, but these credentials are for ${search.session.projectId}. Choose others with --os-cloud.`,
    );
  }
  const overrides = await toDecisions(management, askedIn(flags));
  const checked: Checked[] = [];
  for (const item of items) {
    const draft = await draftOf(management, search, item, flags.delete);
    const own = newTo(draft, overrides).filter((it) => draft.reviewed?.includes(it.target ?? ''));
    const isOver = draft.state === 'clean' && !own.some(({ action }) => action === 'delete');
    if (draft.reviewed?.length === 0 || isOver) continue;
    const withOwn = { ...draft, decisions: [...draft.decisions, ...own] };
    const planned = await search.plan(withOwn, item.declaredDead ?? false);
    checked.push({ item, draft, ...planned, decisions: [search.credentials, ...own] });
  }
  return { search, checked };
}

/** Returns true if it asked anything. */
async function showAndConfirm(
  flags: StartFlags,
  invocation: Invocation,
  cloud: string,
  due: Checked[],
): Promise<boolean> {
  let asked = false;
  for (const { item, plan, evidence } of due) {
    const notes = [...plan.notes, ...evidenceNotes(evidence)];
    showPlan(flags.output, documentWithCommands({ ...plan, notes }, invocation));
    // Not even --yes deletes the servers of a cluster whose name nobody typed.
    if (!item.declaredDead || flags.dead?.includes(item.cluster)) continue;
    await confirm(
      'the name of the dead cluster',
      item.cluster,
      commandLine('--dead', item.cluster),
    );
    asked = true;
  }
  if (due.length === 0 || flags.yes) return asked;
  await confirm("the cloud's name", cloud);
  return true;
}

function followAllToEnd(
  management: Management,
  { dependencies }: OrphanSearch,
  due: Checked[],
): Promise<TeardownRecord[]> {
  const drafts = due.map(({ draft }) => draft);
  return Lifetime.of(async (lifetime) => {
    const workflows = await startOwnWorker(management, dependencies, drafts, lifetime);
    const records: TeardownRecord[] = [];
    for (const { item, draft, decisions, evidence } of due) {
      if (lifetime.signal.aborted) {
        records.push(draft);
        continue;
      }
      say(draft.cluster, 'bold');
      if (item.declaredDead)
        addNotes(
          draft,
          `${await management.kube.whoAmI()} declared it dead.`,
          ...evidenceNotes(evidence),
        );
      const started = await recordStart(management, draft, decisions);
      if (workflows) await holdRecord(management, started, lifetime);
      records.push(await followToEnd(management, started, workflows, lifetime));
    }
    return records;
  });
}

/** Checks a reviewed plan of orphans again, and removes only what it lists. */
export async function startFrom(flags: StartFlags, path: string): Promise<number> {
  const reviewed = readPlan(path);
  refuseUnlisted(reviewed, flags);
  const management = new Management({ ...flags, context: flags.context ?? reviewed.contexts });
  const invocation = startInvocation(flags, '--from', path);
  const ended: TeardownRecord[] = [];
  let spared = false;

  for (const part of partsOf(reviewed, flags.osCloud)) {
    const first = await check(management, flags, reviewed, part);
    const shown = first.checked.filter(({ alive }) => !alive);
    // The operator may have answered hours later.
    const { search, checked } = (await showAndConfirm(flags, invocation, part.cloud, shown))
      ? await check(management, flags, reviewed, part)
      : first;
    for (const { draft, alive } of checked) {
      if (alive) warn(`${draft.cluster} is left alone, since ${alive}`);
      spared ||= alive !== undefined;
    }
    const due = checked.filter(({ alive, item }) => !alive && shown.some((it) => it.item === item));
    if (due.length > 0) ended.push(...(await followAllToEnd(management, search, due)));
    if (!ended.every(isEndedOrBlocked)) {
      say('Interrupted, and nothing is lost. Run the same command again to continue.');
      return EXIT.interrupted;
    }
  }

  if (ended.length === 0) say('The plan lists nothing more that may be deleted.');
  const documents = ended.map((record) => documentWithCommands(record, invocation));
  print(flags.output, { items: documents }, () =>
    documents.flatMap((item, index) => [...(index > 0 ? [''] : []), ...report(flags.output, item)]),
  );
  // Blocked comes before leftovers: it is the one that asks for action.
  const statuses = [...ended.map(({ state }) => EXIT_OF_STATE[state]), spared && EXIT.leftovers];
  return compact(statuses).sort()[0] ?? EXIT.success;
}
