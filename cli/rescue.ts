// Takes teardowns to their end from the command line, with a worker of its own where none is at work.
import type { Dependencies } from '../activities/dependencies.js';
import {
  configuredTemporal,
  connectClient,
  type TemporalAccess,
} from '../clients/temporal/connection.js';
import { isIgnored } from '../model/policy.js';
import { decide, isAtRest, isPastCredentials } from '../model/progress.js';
import type { Decision, TeardownRecord } from '../model/record.js';
import { isFinal } from '../model/runs.js';
import { Runs } from '../starter/runs.js';
import { SecretGuards } from '../starter/secret-guards.js';
import { DatabaseInUse } from '../worker/database-lock.js';
import { startEmbeddedTemporal } from '../worker/embedded.js';
import { databasePath } from './dependencies.js';
import { follow, progressPrinter } from './follow.js';
import type { Lifetime } from './lifetime.js';
import type { Management } from './management.js';
import { say } from './output/terminal.js';
import { refuseUnlessFitting } from './rulings.js';

/** Opens the record unless there is one, and sets it going. The decisions were checked against a plan. */
export async function recordStart(
  management: Management,
  draft: TeardownRecord,
  decisions: Decision[],
): Promise<TeardownRecord> {
  const start = await management.decision('start');
  const { records } = management;
  const started = await records.update(await records.open(draft), (record) => {
    record.reviewed = draft.reviewed;
    record.workload ??= draft.workload;
    record.ignoreOverridden = isIgnored(draft.subject.annotations);
    refuseUnlessFitting(record, [start]);
    // They were made when the operator said yes.
    for (const decision of [...decisions, start]) decide(record, { ...decision, at: start.at });
  });
  return started.record;
}

async function ownTemporal(
  { flags }: Management,
  uid: string,
  lifetime: Lifetime,
): Promise<TemporalAccess> {
  const database = databasePath(flags, `start-${uid}`);
  const { access, ui } = lifetime.own(await startEmbeddedTemporal(database, say));
  say(`Started an embedded Temporal server, with its UI at ${ui} and its history in ${database}.`);
  return access;
}

/** Undefined if another `start` on this machine is at it already. */
export async function bringWorker(
  management: Management,
  dependencies: Dependencies,
  records: TeardownRecord[],
  lifetime: Lifetime,
): Promise<Runs | undefined> {
  const onlyUids = records.map(({ uid }) => uid);
  try {
    const [temporal, { startWorker }] = await Promise.all([
      configuredTemporal() ?? ownTemporal(management, onlyUids[0] ?? '', lifetime),
      import('../worker/worker.js'),
    ]);
    const runs = new Runs(await connectClient(temporal), management.settings.taskQueue);
    lifetime.own(await startWorker({ ...dependencies, onlyUids }, temporal));
    return runs;
  } catch (error) {
    if (!(error instanceof DatabaseInUse)) throw error;
    say('Another `start` on this machine is at work on it, so that run is followed.');
    return undefined;
  }
}

/** Shows progress until the teardown ends or needs a person. With `runs`, it also plays the starter's part. */
export async function seeThrough(
  management: Management,
  first: TeardownRecord,
  runs: Runs | undefined,
  { signal }: Lifetime,
): Promise<TeardownRecord> {
  const show = progressPrinter();
  let heard = 0;
  let released = false;
  async function each(record: TeardownRecord): Promise<void> {
    show(record);
    if (runs && !released && isPastCredentials(record)) {
      released = true;
      await releaseSecrets(management, record);
    }
    if (!runs || heard === record.decisions.length) return;
    heard = record.decisions.length;
    if (!isFinal(record.state)) await runs.ensure(record);
    await runs.wake(record);
  }
  const last = await follow(management.records, first, { until: isAtRest, signal, each });
  if (runs && isFinal(last.state)) await runs.settled(last);
  return last;
}

/** With no starter at work, nobody else would take the guard off the cluster's Secrets. */
export async function releaseSecrets(
  { kube, records }: Management,
  { subject }: TeardownRecord,
): Promise<void> {
  const secrets = new SecretGuards(kube, records.namespace);
  for (const ref of await secrets.unneeded(subject.identities)) await secrets.release(ref);
}
