// One round of a step: read, judge, call the step, pass its deletes through the gate, and save.
import { ApplicationFailure } from '@temporalio/common';
import { hasStatus, ignoreKubeError } from '../clients/kubernetes/errors.js';
import { NUDGE_ANNOTATION } from '../model/kube/names.js';
import { wasPaused } from '../model/teardown/paused-objects.js';
import { isFinished, mayStart, outcomeOf, resultOf, stepOf } from '../model/teardown/progress.js';
import { isHeldByStart, type TeardownRecord } from '../model/teardown/record.js';
import { clusterUidOf } from '../model/teardown/scope.js';
import { DELETION_ORDER, STEPS, type Kind, type StepName } from '../model/teardown/steps.js';
import type { Wait } from '../model/teardown/waits.js';
import { isFinal, type StepOutcome, type Target } from '../model/teardown/workflow.js';
import { compact } from '../model/util/collections.js';
import { timestamp } from '../model/util/time.js';
import { Draft, RecordChanged } from '../records/draft.js';
import type { Records } from '../records/store.js';
import { showOnCluster } from '../records/tenant-reports.js';
import { recordFor, recordsOf } from './admission.js';
import { conclude, type Conclusion } from './conclusion.js';
import { waiting, waitsOf, type StepContext, type StepResult } from './context.js';
import type { Dependencies } from './dependencies.js';
import { waitFromError } from './errors.js';
import { deletesIn, type Gate } from './gate.js';
import { withPreconditions } from './preconditions.js';
import { readContext } from './read-context.js';
import { Replies } from './replies.js';

const START_IS_RUNNING: Conclusion = {
  outcome: { state: 'waiting', problems: [], retryInMs: 10_000 },
};

/** The record may show that the step has finished, or must not run now, whatever Temporal asked for. */
function outcomeOnRecord(record: TeardownRecord, name: StepName): StepOutcome | undefined {
  if (isFinal(record.state)) return { state: 'over', result: resultOf(record, record.state) };
  const step = stepOf(record, name);
  if (!step) {
    const message = `The teardown of ${record.cluster} has no step ${name}.`;
    throw ApplicationFailure.nonRetryable(message, 'Refused');
  }
  if (isFinished(step)) return outcomeOf(record, step);
  return mayStart(record, name) ? undefined : { state: 'again' };
}

const isForCloud = ({ cause, ends, kind }: Wait): boolean =>
  cause === 'stuck' && ends === 'maybe' && DELETION_ORDER.includes(kind as Kind);

/** The rounds of one step, for as long as one activity runs. */
export class Rounds {
  private readonly startedAt = timestamp();
  private readonly cleared = new Set<string>();
  /** The record as the last round left it. */
  record?: TeardownRecord;

  private readonly records: Records;

  constructor(
    private readonly dependencies: Dependencies,
    private readonly gate: Gate,
    private readonly name: StepName,
    private readonly target: Target,
  ) {
    this.records = recordsOf(dependencies, target.uid);
  }

  async next(): Promise<Conclusion> {
    const { record, object } = await recordFor(this.dependencies, this.target);
    const draft = new Draft(record, object);
    if (isHeldByStart(draft.record) && !this.dependencies.onlyUids) return START_IS_RUNNING;
    try {
      const known = outcomeOnRecord(draft.record, this.name);
      const conclusion = known ? { outcome: known } : await this.run(draft);
      this.record = draft.record;
      return conclusion;
    } catch (error) {
      if (!(error instanceof RecordChanged)) throw error;
      this.cleared.clear();
      return this.next();
    }
  }

  private async run(draft: Draft): Promise<Conclusion> {
    const { dependencies, records, name, cleared } = this;
    // After a pause, we must see which machines' objects vanished meanwhile.
    const clusterOnly = !STEPS[name].needs && !wasPaused(draft.record);
    // These two say what is the cluster's, and that nothing is left.
    const mustBeFresh = name === 'inventory' || name === 'verify' || wasPaused(draft.record);
    let context: StepContext | undefined;
    let conclusion: Conclusion;
    try {
      context = await readContext(
        { ...dependencies, draft, replies: new Replies(), cleared },
        { clusterOnly, since: mustBeFresh ? performance.now() : undefined },
      );
      // The objects' IDs go on record first, because other controllers are deleting those objects.
      await draft.save(records);
      const result = await this.gate.run(withPreconditions(name), context, clusterOnly);
      await this.nudge(result);
      conclusion = await this.save(draft, result, context);
      if (result.state === 'waiting') for (const key of result.cleared ?? []) cleared.add(key);
    } catch (error) {
      if (error instanceof RecordChanged || dependencies.signal?.aborted) throw error;
      const namespaceIsGone =
        name === 'release' && draft.record.removingLastGuard && !context && hasStatus(error, 403);
      const result: StepResult = namespaceIsGone
        ? { state: 'done' }
        : waiting([waitFromError(error, dependencies.log)]);
      conclusion = await this.save(draft, result, context);
    }
    if (context) await this.showProgress(context, conclusion.outcome);
    return conclusion;
  }

  private async save(draft: Draft, result: StepResult, context?: StepContext): Promise<Conclusion> {
    const { dependencies, name, startedAt } = this;
    // Only while the step waits for nothing but the cloud may its next round do without a new read.
    if (!waitsOf(result).every(isForCloud))
      dependencies.objectReader.forget(clusterUidOf(draft.record));
    const known = outcomeOnRecord(draft.record, name);
    const hasCluster = context?.objects.cluster !== undefined;
    const conclusion = known
      ? { outcome: known }
      : await conclude(dependencies, draft, { name, startedAt, hasCluster }, result);
    await draft.save(this.records);
    return { ...conclusion, hasUnsentDeletes: deletesIn(result).length > 0 };
  }

  /** Changes an annotation, so that a controller reconciles the object now and not in some minutes. */
  private async nudge(result: StepResult): Promise<void> {
    const objects = compact(waitsOf(result).map(({ nudge }) => nudge));
    const { kube } = this.dependencies;
    await Promise.all(objects.map((it) => kube.annotate(it, { [NUDGE_ANNOTATION]: timestamp() })));
  }

  private async showProgress(
    { kube, draft, objects }: StepContext,
    outcome: StepOutcome,
  ): Promise<void> {
    const { record } = draft;
    const object = record.machine ? objects.machines[0] : objects.cluster;
    // Of steps that run side by side only the first speaks, or they would take turns.
    const speaks = record.steps.find(({ state }) => state === 'running')?.name === this.name;
    const isNews = record.state !== 'running' || (outcome.state === 'waiting' && speaks);
    // The teardown can do without the Event and the annotation.
    if (object && isNews) await showOnCluster(kube, object, record).catch(ignoreKubeError);
  }
}
