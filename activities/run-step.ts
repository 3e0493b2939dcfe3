import { ApplicationFailure, Context } from '@temporalio/activity';
import type { Extent } from '../clients/kubernetes/cluster-objects.js';
import { ignoreKubeError } from '../clients/kubernetes/errors.js';
import { intentOf } from '../model/intent.js';
import type { Obstacle, Problem } from '../model/obstacles.js';
import { handsOff, isOver, mayStart, resultOf, stepOf } from '../model/progress.js';
import type { TeardownRecord } from '../model/record.js';
import { describe } from '../model/resources.js';
import { isFinal, refOf, type StepOutcome, type Target } from '../model/runs.js';
import type { StepName } from '../model/steps.js';
import { recordFor } from './admission.js';
import type { Dependencies } from './dependencies.js';
import { StoredLedger, Superseded } from './ledger.js';
import { conclude, obstacleFrom, tellCluster } from './outcome.js';
import { Pass, type Attempt } from './pass.js';
import { hearWorkload, releaseWorkloadHook } from './workload.js';

export interface StepDefinition {
  name: StepName;
  reads: Extent;
  /** One round of work. No obstacles means that the step is over. */
  work: (pass: Pass) => Promise<Obstacle[]>;
}

/** An activity polls this long, then hands back to the workflow, which shows what it waits for. */
const POLL_FOR_MS = 45_000;
const HEARTBEAT_MS = 2000;
const FIRST_PAUSE_MS = 30;
const LONGEST_PAUSE_MS = 1000;
const MOST_NAMES = 25;

/** Controllers are quicker than clouds, and a look at their objects costs the cloud nothing. */
function longer(pause: number, waits: Problem[]): number {
  const growth = waits.every(({ cause }) => cause === 'finalizer') ? 1.5 : 3;
  return Math.min(pause * growth, LONGEST_PAUSE_MS);
}

/** The outcome that the record already dictates, whatever Temporal asked for. */
function foregone(record: TeardownRecord, name: StepName): StepOutcome | undefined {
  if (isFinal(record.state)) return { state: 'over', result: resultOf(record, record.state) };
  const step = stepOf(record, name);
  if (!step) {
    const message = `The teardown of ${record.cluster} has no step ${name}.`;
    throw ApplicationFailure.nonRetryable(message, 'Refused');
  }
  if (isOver(step)) return { state: step.state === 'done' ? 'done' : 'skipped', note: step.note };
  return mayStart(record, name) ? undefined : { state: 'again' };
}

async function work(pass: Pass, step: StepDefinition): Promise<Obstacle[]> {
  const intent = intentOf(pass.record, pass.objects);
  if (intent.act === 'stop') {
    await pass.ledger.update((draft) => handsOff(draft, intent.reason, new Date().toISOString()));
    return [];
  }
  const paused = (intent.act === 'pause' && pass.objects.cluster !== undefined) || undefined;
  if (paused !== pass.record.clusterPaused)
    await pass.ledger.update((draft) => void (draft.clusterPaused = paused));
  await pass.observe();
  // What it saw may have sent the steps round again.
  if (!mayStart(pass.record, step.name)) return [];
  if (intent.act === 'pause') return [intent.obstacle];
  // This is the inventory's first act, and comes late only to a record of release 0.1.0.
  await hearWorkload(pass);
  await releaseWorkloadHook(pass);
  return step.work(pass);
}

async function onePass(
  attempt: Attempt,
  step: StepDefinition,
  target: Target,
): Promise<{ outcome: StepOutcome; acted: boolean }> {
  const { records, stored } = await recordFor(attempt, target);
  const known = foregone(stored.record, step.name);
  if (known) return { outcome: known, acted: false };

  const ledger = new StoredLedger(records, stored);
  let pass: Pass | undefined;
  let obstacles: Obstacle[];
  try {
    pass = await Pass.begin(attempt, ledger, step.reads);
    obstacles = await work(pass, step);
  } catch (error) {
    if (error instanceof Superseded || attempt.signal.aborted) throw error;
    // Half a pass says nothing about what a controller has left undone.
    pass?.expected.clear();
    obstacles = [obstacleFrom(error, attempt.dependencies.log)];
  }

  const outcome =
    foregone(ledger.record, step.name) ??
    (await conclude(attempt, ledger, step.name, obstacles, pass));
  if (pass) {
    // The story on the Cluster is a courtesy; the record is what counts.
    await tellCluster(pass, step.name, outcome).catch(ignoreKubeError);
  }
  return { outcome, acted: pass?.acted ?? false };
}

/** Repeats a step's pass until it is over, blocked, or has polled for long enough. */
export async function runStep(
  shared: Dependencies,
  step: StepDefinition,
  target: Target,
): Promise<StepOutcome> {
  const context = Context.current();
  const log = shared.log.child({
    cluster: refOf(target),
    workflow: context.info.workflowExecution?.workflowId,
    step: step.name,
  });
  const memory = {
    dependencies: { ...shared, log },
    signal: context.cancellationSignal,
    startedAt: Date.now(),
    cleared: new Set<string>(),
    removed: [],
  };
  const heartbeat = setInterval(() => context.heartbeat(), HEARTBEAT_MS);
  try {
    for (let pause = FIRST_PAUSE_MS; ;) {
      const began = Date.now();
      const attempt: Attempt = { ...memory, settings: shared.settings() };
      const result = await onePass(attempt, step, target).catch((error: unknown) => {
        if (!(error instanceof Superseded)) throw error;
        memory.cleared.clear();
      });
      if (!result) continue;

      const { outcome, acted } = result;
      if (outcome.state !== 'waiting' || Date.now() - attempt.startedAt > POLL_FOR_MS) {
        const names = attempt.removed.map(describe);
        const more = names.length > MOST_NAMES ? [`and ${names.length - MOST_NAMES} more`] : [];
        return names.length > 0
          ? { ...outcome, removed: [...names.slice(0, MOST_NAMES), ...more] }
          : outcome;
      }
      pause = acted ? FIRST_PAUSE_MS : longer(pause, outcome.problems);
      // The pass counts as part of the pause, but a slow one never follows hard on the last.
      await context.sleep(Math.max(pause - (Date.now() - began), pause / 2));
    }
  } finally {
    clearInterval(heartbeat);
  }
}
