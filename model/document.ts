// What `-o json` and `-o yaml` show of a record. Fields may be added, never changed or removed.
import { DELETION_ORDER, stepFor } from './order.js';
import type { Finding, TeardownRecord } from './record.js';
import type { Kind } from './resources.js';
import type { StepName } from './steps.js';
import type { Workload } from './workload.js';

export type ResourceEntry = Omit<
  Finding,
  'claim' | 'place' | 'createdAt' | 'keptForGood' | 'keptByOwner' | 'attachedTo'
> & { step: StepName };

export interface TeardownDocument extends Pick<
  TeardownRecord,
  | 'cluster'
  | 'uid'
  | 'scope'
  | 'project'
  | 'state'
  | 'startedAt'
  | 'finishedAt'
  | 'steps'
  | 'blockers'
  | 'decisions'
  | 'notes'
> {
  /** With scope `machine`, its name. */
  machine?: string;
  /** Absent until the workload cluster has been asked. */
  workload?: Pick<Workload, 'state' | 'reason'>;
  /** In the order of deletion. */
  resources: ResourceEntry[];
}

export function documentOf(record: TeardownRecord): TeardownDocument {
  const {
    cluster,
    uid,
    scope,
    project,
    state,
    startedAt,
    finishedAt,
    steps,
    blockers,
    decisions,
    notes,
  } = record;
  const stepNames = steps.map(({ name }) => name);
  const resources = record.resources
    .map((finding): ResourceEntry => {
      const { kind, id, name, verdict, deleted, reason, deletedAt, left, sizeGiB } = finding;
      const step = record.machine ? 'machine' : stepFor(finding, record.subject);
      const { answers, holds } = finding;
      return {
        kind,
        id,
        name,
        verdict,
        deleted,
        reason,
        step,
        deletedAt,
        left,
        sizeGiB,
        answers,
        holds,
      };
    })
    .sort(
      (a, b) =>
        stepNames.indexOf(a.step) - stepNames.indexOf(b.step) ||
        DELETION_ORDER.indexOf(a.kind as Kind) - DELETION_ORDER.indexOf(b.kind as Kind) ||
        Number(a.name > b.name) - Number(a.name < b.name),
    );
  return {
    cluster,
    uid,
    scope,
    machine: record.machine?.name,
    project,
    state,
    startedAt,
    finishedAt,
    workload: record.workload && { state: record.workload.state, reason: record.workload.reason },
    steps,
    resources,
    blockers,
    decisions,
    notes,
  };
}
