import { readFileSync } from 'node:fs';
import { parse } from 'yaml';
import { z } from 'zod';
import { decodeText } from '../../clients/yaml.js';
import { documentOf, withStartRemedies } from '../../model/teardown/document.js';
import { isEndedOrBlocked } from '../../model/teardown/progress.js';
import type { Decision, TeardownRecord } from '../../model/teardown/record.js';
import { isForOrphans } from '../../model/teardown/scope.js';
import { parseRef } from '../../model/teardown/workflow.js';
import { UsageError, UserError } from '../../model/util/errors.js';
import { confirm } from '../confirm.js';
import { EXIT, EXIT_OF_STATE } from '../exit-codes.js';
import { Lifetime } from '../lifetime.js';
import { Management } from '../management.js';
import { orphanRecord, OrphanSearch } from '../orphan-search.js';
import { print, report, showPlan } from '../output/print.js';
import { say, warn } from '../output/terminal.js';
import { askedIn, newTo, toDecisions, type OverrideFlags } from '../overrides.js';
import { followToEnd, recordStart, startOwnWorker } from '../rescue.js';
import { loadSettings } from '../settings.js';
import type { SubstituteFlags } from '../substitute.js';

export interface StartFlags extends SubstituteFlags, OverrideFlags {
  yes?: boolean;
  detach?: boolean;
  from?: string;
}

const planSchema = z.object({
  cloud: z.string(),
  project: z.string(),
  contexts: z.array(z.string()).min(1),
  madeBefore: z.iso.datetime(),
  items: z.array(
    z.object({
      scope: z.literal('orphans'),
      cluster: z.string().min(1),
      uid: z.uuid(),
      resources: z.array(z.object({ id: z.string(), verdict: z.string() })),
    }),
  ),
});

type Reviewed = z.infer<typeof planSchema>;

function readPlan(path: string): Reviewed {
  try {
    return planSchema.parse(parse(decodeText(readFileSync(path)), { logLevel: 'error' }));
  } catch (error) {
    const [issue] = error instanceof z.ZodError ? error.issues : [];
    const fault = issue
      ? `${issue.path.join('.') || 'its content'} is wrong`
      : ((error as NodeJS.ErrnoException).code ?? 'unreadable');
    throw new UsageError(
      `Cannot use the plan ${path} (${fault}). Make one with \`capo-teardown orphans --os-cloud NAME -o json\`.`,
    );
  }
}

const deletableIn = ({ resources }: Reviewed['items'][number]): string[] =>
  resources
    .filter(({ verdict }) => verdict === 'owned' || verdict === 'unproven')
    .map(({ id }) => id);

/** The record for one cluster of the plan. The file as it is now counts, also when an earlier run is resumed. */
async function draftOf(
  { records }: Management,
  item: Reviewed['items'][number],
): Promise<TeardownRecord> {
  const record =
    (await records.get(item.uid))?.record ?? orphanRecord(parseRef(item.cluster), item.uid);
  if (!isForOrphans(record) || record.cluster !== item.cluster)
    throw new UsageError(
      `The UID of ${item.cluster} in the plan is another teardown's. Make a new plan.`,
    );
  return { ...record, reviewed: deletableIn(item) };
}

interface Checked {
  draft: TeardownRecord;
  plan: TeardownRecord;
  decisions: Decision[];
  alive?: string;
}

/** Lists the project and every context again. */
async function check(
  management: Management,
  reviewed: Reviewed,
  overrides: Decision[],
): Promise<{ search: OrphanSearch; items: Checked[] }> {
  const search = await OrphanSearch.begin(management, {
    osCloud: reviewed.cloud,
    madeBefore: Date.parse(reviewed.madeBefore),
    moreContexts: reviewed.contexts,
  });
  if (search.project !== reviewed.project) {
    throw new UserError(
      `The plan is for the project ${reviewed.project}, but these credentials are for ${search.project}. Choose others with --os-cloud.`,
    );
  }
  const items: Checked[] = [];
  for (const item of reviewed.items) {
    const draft = await draftOf(management, item);
    if (draft.reviewed?.length === 0 || draft.state === 'clean') continue;
    const own = newTo(draft, overrides).filter(({ target }) =>
      draft.reviewed?.includes(target ?? ''),
    );
    const planned = await search.plan({ ...draft, decisions: [...draft.decisions, ...own] });
    items.push({ draft, ...planned, decisions: [search.credentials, ...own] });
  }
  return { search, items };
}

function refuseUnlistedOverrides({ items }: Reviewed, overrides: Decision[]): void {
  const listed = new Set(items.flatMap(deletableIn));
  const stray = overrides.find(({ target = '' }) => !listed.has(target));
  if (stray)
    throw new UsageError(`The plan does not list ${stray.target ?? ''} as owned or unproven.`);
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
    for (const { draft, decisions } of due) {
      if (lifetime.signal.aborted) records.push(draft);
      else {
        say(draft.cluster, 'bold');
        const started = await recordStart(management, draft, decisions);
        records.push(await followToEnd(management, started, workflows, lifetime));
      }
    }
    return records;
  });
}

/** Checks a reviewed plan of orphans again, and removes only what it lists. */
export async function startFrom(flags: StartFlags, path: string): Promise<number> {
  const read = readPlan(path);
  const reviewed = { ...read, cloud: flags.osCloud ?? read.cloud };
  const management = new Management({
    ...flags,
    context: flags.context ?? reviewed.contexts,
    // An installation's workers cannot see the operator's clouds.yaml, so they must get no task.
    taskQueue: `${loadSettings(flags).taskQueue}-orphans`,
  });
  const overrides = await toDecisions(management, askedIn(flags));
  refuseUnlistedOverrides(reviewed, overrides);

  let { search, items } = await check(management, reviewed, overrides);
  const shown = items.filter(({ alive }) => !alive).map(({ plan }) => plan);
  for (const plan of shown) showPlan(withStartRemedies(plan, '--from', path));
  if (shown.length > 0 && !flags.yes) {
    await confirm("the cloud's name", reviewed.cloud);
    // The operator may have answered hours later.
    ({ search, items } = await check(management, reviewed, overrides));
  }
  const spared = items.filter(({ alive }) => alive);
  for (const { draft, alive = '' } of spared)
    warn(`${draft.cluster} is left alone, since ${alive}`);
  const due = items.filter(
    ({ alive, draft }) => !alive && shown.some(({ uid }) => uid === draft.uid),
  );
  if (due.length === 0) say('The plan lists nothing more that may be deleted.');

  const ended = due.length > 0 ? await followAllToEnd(management, search, due) : [];
  if (!ended.every(isEndedOrBlocked)) {
    say('Interrupted, and nothing is lost. Run the same command again to continue.');
    return EXIT.interrupted;
  }
  const documents = ended.map((record) => documentOf(withStartRemedies(record, '--from', path)));
  print(flags.output, { items: documents }, () =>
    documents.flatMap((item) => [...report(flags.output, item), '']),
  );
  // Blocked comes before leftovers: it is the one that asks for action.
  const statuses = [
    ...ended.map(({ state }) => EXIT_OF_STATE[state]),
    ...(spared.length > 0 ? [EXIT.leftovers] : []),
  ];
  return statuses.filter(Boolean).sort()[0] ?? EXIT.success;
}
