import type { Dependencies } from '../activities/dependencies.js';
import { hasStatus } from '../clients/kubernetes/errors.js';
import { awaitedBy, refusalOf, withIdForName } from '../model/teardown/decisions.js';
import type { Decision, TeardownRecord } from '../model/teardown/record.js';
import { UNDO_WINDOW } from '../model/teardown/undo-window.js';
import type { State } from '../model/teardown/workflow.js';
import { mergeBy } from '../model/util/collections.js';
import { messageOf, UserError } from '../model/util/errors.js';
import type { StoredRecord } from '../records/store.js';
import {
  describeDecision,
  recordDecisions,
  refuseLeaveWithDelete,
  toDecisions,
  type Asked,
} from './decisions.js';
import { installationAnswers } from './follow.js';
import type { Management } from './management.js';
import {
  clusterOf,
  inParallel,
  isBlockedBy,
  selectRecords,
  tryEach,
  UNDER_WAY,
  warnIfUnattended,
} from './selection.js';
import { checkSubstitute, SubstituteRefused } from './substitute.js';

/** A teardown, and the decisions that are meant for it. */
interface Proposal extends StoredRecord {
  decisions: Decision[];
}

export interface ResolveRequest {
  asked: Asked[];
  /** Only teardowns that one of these blocks. */
  causes?: string[];
  dependencies: Dependencies;
  /** For many teardowns: what each would get, and why it would not get the rest. */
  show: (proposals: (Proposal & { skips: (string | undefined)[] })[]) => void;
  /** For one teardown: nobody acts on its decisions. */
  onUnattended: (record: TeardownRecord) => void;
}

async function checkCredentials(
  { report }: Management,
  { dependencies }: ResolveRequest,
  record: TeardownRecord,
  decision: Decision,
): Promise<void> {
  await checkSubstitute(dependencies, record, decision).catch((error: unknown) => {
    // The operator may not read the Secret, or reach the cloud, where the worker can.
    const unreachable = error instanceof SubstituteRefused && error.wait.ends !== 'never';
    if (!unreachable && !hasStatus(error, 403)) throw error;
    report.warn(
      `the credentials cannot be checked from here, so the worker will check them: ${messageOf(error).replace(/^Refused: /, '')}`,
    );
  });
}

async function write(management: Management, proposal: Proposal): Promise<TeardownRecord> {
  const written = await recordDecisions(management, proposal, proposal.decisions);
  for (const it of proposal.decisions)
    management.report.say(`Recorded for ${written.cluster}: ${describeDecision(it)}, by ${it.by}.`);
  return written;
}

async function resolveOne(
  management: Management,
  request: ResolveRequest,
  all: Proposal[],
): Promise<void> {
  // Of several stuck machines, a decision may concern only one.
  const fitting = all.filter(({ record, decisions }) =>
    decisions.every((decision) => !refusalOf(record, decision)),
  );
  for (const proposal of fitting.length > 0 ? fitting : all) {
    const credentials = proposal.decisions.find(({ action }) => action === 'credentials');
    if (credentials) await checkCredentials(management, request, proposal.record, credentials);
    const written = await write(management, proposal);
    if (written.state === 'leftovers') continue;
    if (written.state === 'stopped' || !(await installationAnswers(management, written)))
      request.onUnattended(written);
  }
}

async function resolveMany(
  management: Management,
  request: ResolveRequest,
  found: Proposal[],
): Promise<void> {
  async function whySkip(record: TeardownRecord, decision: Decision): Promise<string | undefined> {
    const { action, target = '' } = decision;
    // One cluster may be given a release in advance. A whole fleet may not.
    if (action === 'release' && !awaitedBy(record).includes(target))
      return `It does not wait for ${target}.`;
    try {
      if (action === 'credentials') await checkCredentials(management, request, record, decision);
      return refusalOf(record, decision);
    } catch (error) {
      if (!(error instanceof SubstituteRefused)) throw error;
      return error.message;
    }
  }
  const all = await inParallel.map(found, async ({ decisions, ...stored }) => {
    const skips = await Promise.all(decisions.map((it) => whySkip(stored.record, it)));
    return { ...stored, decisions: decisions.filter((_, n) => !skips[n]), skips };
  });
  request.show(all);
  const unused = request.asked.find((_, n) => all.every(({ skips }) => skips[n]));
  if (unused)
    throw new UserError(
      `None of these teardowns can take "${describeDecision(unused)}", so nothing was changed.`,
    );

  const due = all.filter(({ decisions }) => decisions.length > 0);
  // A retry decides nothing, and scripts have always run it without --yes.
  if (request.asked.some(({ action }) => action !== 'retry'))
    await management.report.confirm('the number of teardowns', String(due.length));
  await tryEach(management, due, clusterOf, (proposal) => write(management, proposal));
  await warnIfUnattended(management, due);
}

/** Records decisions for the named teardowns, or with no names for those of the fleet that can take them. */
export async function resolve(
  management: Management,
  names: string[],
  request: ResolveRequest,
): Promise<void> {
  const deletes = request.asked.some(({ action }) => action === 'delete');
  const states: State[] = deletes ? [...UNDER_WAY, 'leftovers'] : UNDER_WAY;
  const candidates = await selectRecords(management, names, states, (name) =>
    management.requireRecordsOf(name),
  );
  const found = candidates.filter(({ record }) => isBlockedBy(record, request.causes));
  if (found.length === 0) {
    management.report.say('No teardown that is under way matches.');
    return;
  }

  // Whoever approves a window may not know that the Cluster, or one among many, is also protected.
  const isForWindow = found.some(({ record }) => record.undoWindow);
  const asked = request.asked.map((it) =>
    it.action === 'approve' && isForWindow ? { ...it, target: UNDO_WINDOW } : it,
  );
  const decisions = await toDecisions(management, asked);
  const proposals = mergeBy(found, ({ record }) => record.uid).map((stored) => ({
    ...stored,
    decisions: decisions.map((decision) => withIdForName(stored.record, decision)),
  }));
  for (const proposal of proposals) refuseLeaveWithDelete(proposal.decisions);
  await (names.length === 1 ? resolveOne : resolveMany)(management, request, proposals);
}
