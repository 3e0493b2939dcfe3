// The record of one teardown, format version 1. Later releases must go on reading it.
import type { Grace } from './finalizers.js';
import type { Problem } from './obstacles.js';
import type { State } from './runs.js';
import type { StepName } from './steps.js';
import type { Subject } from './subject.js';
import type { Workload } from './workload.js';

export const FORMAT_VERSION = 1;

export type Verdict = 'owned' | 'kept' | 'unproven' | 'foreign';

export interface Finding {
  kind: string;
  id: string;
  name: string;
  verdict: Verdict;
  reason: string;
  /** Confirmed gone, whoever removed it. */
  deleted: boolean;
  deletedAt?: string;
  /** Why it stays although it is, or may be, the cluster's. */
  left?: string;
  sizeGiB?: number;
  /** Where it was seen. Only a listing of that place can show that it is gone. */
  place?: string;
  /** By the cloud's clock. */
  createdAt?: string;
  claim?: Claim;
  /** Absent from what is not a cloud resource, and from what release 0.1.0 judged. */
  answers?: Answers;
  /** Why it stays kept, whatever the settings become. Only `resolve --delete` lifts that. */
  keptForGood?: string;
  /** Its owner asked to keep this very resource, as with `Retain`. No decision lifts that. */
  keptByOwner?: boolean;
  /** The last port that a floating IP was seen on. */
  attachedTo?: string;
  /** What would go with a Heat stack. */
  holds?: { type: string; id: string; name: string }[];
}

/** The answers to the three questions of docs/ownership.md. */
export interface Answers {
  made: { answer: 'yes' | 'no' | 'unknown'; evidence: string };
  usedBy?: string;
  keptBy?: string;
}

/** What ties a resource to the cluster. Links vanish during a teardown, so this is remembered. */
export interface Claim {
  evidence: string;
  /** The cluster made it. */
  proven: boolean;
  /** Somebody else made it. */
  borrowed?: boolean;
  /** It is more than a look-alike, so it is reported even if somebody else uses it. */
  alwaysReported?: boolean;
  /** Another cluster was seen to go by the name in its marker. */
  nameCollision?: boolean;
  machine?: string;
  heatStack?: string;
  /** The cluster name in the marker of the cloud controller or a CSI driver. */
  cloudName?: string;
  /** The proof rests on no other cluster going by that name, and falls if one turns out to. */
  byNameAlone?: true;
  /** A load balancer's VIP port, and the Services that it was made for. */
  links?: string[];
}

export interface Step {
  name: StepName;
  state: 'pending' | 'running' | 'blocked' | 'done' | 'skipped';
  startedAt?: string;
  finishedAt?: string;
  note?: string;
  /** What it waits for that can still end by itself. */
  waitingFor?: string;
}

export interface Blocker extends Problem {
  step: StepName;
}

export interface Decision {
  action: 'start' | 'retry' | 'release' | 'leave' | 'delete' | 'credentials' | 'cancel';
  /** The finalizer, resource ID or credentials that it is about. */
  target?: string;
  confirmProject?: string;
  by: string;
  at: string;
  reason?: string;
}

export interface TeardownRecord {
  formatVersion: typeof FORMAT_VERSION;
  /** A deleted cluster, one stuck machine of a living cluster, or a reviewed list of orphans. */
  scope: 'cluster' | 'machine' | 'orphans';
  cluster: string;
  uid: string;
  /** With scope `machine`, `uid` is the Machine's. */
  machine?: { name: string; clusterUid: string };
  /** With scope `orphans`, the only IDs that may be deleted. */
  reviewed?: string[];
  project: string | null;
  state: State;
  startedAt: string;
  finishedAt: string | null;
  steps: Step[];
  resources: Finding[];
  blockers: Blocker[];
  decisions: Decision[];
  notes: string[];

  subject: Subject;
  /** For each identity, the `project/region` that it led to at first. */
  places: Record<string, string | undefined>;
  /** Those places are known to be the cluster's. Release 0.1.0 took any place on trust. */
  placesChecked?: boolean;
  workload?: Workload;
  grace: Record<string, Grace | undefined>;
  /** How often `verify` has sent the steps round again. */
  rounds: number;
  /** A pause or `ignore` held the teardown at the last look, while the Cluster existed. */
  clusterPaused?: boolean;
  /** The UIDs of objects that somebody forced away during a pause. What they stood for is kept. */
  vanishedWhilePaused?: string[];
  /** False if the Cluster had no `ignore` when an operator started it, so that a later one counts. */
  ignoreOverridden?: boolean;
  /** Why this teardown must never be started again. */
  handsOff?: string;
  /** When an installation's starter last vouched for the run. */
  watchedAt?: string;
}

export const decided = (record: TeardownRecord, action: Decision['action']): Set<string> =>
  new Set(
    record.decisions
      .filter((decision) => decision.action === action)
      .map((decision) => decision.target ?? ''),
  );

/** Of `--leave` and `--delete` for one ID, the later one counts. */
export function rulingsOf(record: TeardownRecord): Map<string, Decision> {
  return new Map(
    record.decisions
      .filter(({ action }) => action === 'leave' || action === 'delete')
      .map((decision) => [decision.target ?? '', decision]),
  );
}

export const isDue = (finding: Finding): boolean =>
  finding.verdict === 'owned' && !finding.deleted && finding.left === undefined;

export const isKept = ({ verdict, deleted }: Finding): boolean => verdict === 'kept' && !deleted;

/** Only a policy or an earlier teardown keeps it, which `resolve --delete` can lift. */
export const isKeptByPolicy = ({ answers, keptByOwner }: Finding): boolean =>
  answers?.keptBy !== undefined && !keptByOwner && !answers.usedBy && answers.made.answer !== 'no';

export const isLeftover = (finding: Finding): boolean =>
  !finding.deleted && (finding.verdict === 'unproven' || finding.left !== undefined);
