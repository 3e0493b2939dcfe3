// The record of one teardown, format version 1. Later releases must go on reading it.
import type { Grace } from './finalizers.js';
import type { Problem } from './obstacles.js';
import type { State } from './runs.js';
import type { StepName } from './steps.js';
import type { Subject } from './subject.js';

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
  claim?: Claim;
}

/** What ties a resource to the cluster. Links vanish during a teardown, so this is remembered. */
export interface Claim {
  evidence: string;
  /** Two independent facts agree. */
  proven: boolean;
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
  grace: Record<string, Grace | undefined>;
  /** How often `verify` has sent the steps round again. */
  rounds: number;
  clusterPaused?: boolean;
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

export const isLeftover = (finding: Finding): boolean =>
  !finding.deleted && (finding.verdict === 'unproven' || finding.left !== undefined);
