// What starters, workflows and activities say to each other. Histories hold these shapes.
import type { Blocker } from './blockers.js';

export const CLUSTER_WORKFLOW = 'teardownCluster';
export const MACHINE_WORKFLOW = 'teardownMachine';

/** Ends a back-off early. It carries nothing: decisions are read from the record. */
export const WAKE_SIGNAL = 'wake';
export const CLUSTER_ATTRIBUTE = 'CapoCluster';
export const STATE_ATTRIBUTE = 'CapoState';

const FINAL_STATES = ['clean', 'leftovers', 'stopped'] as const;
export const STATES = ['planned', 'running', 'blocked', 'paused', ...FINAL_STATES] as const;
export type State = (typeof STATES)[number];
export type FinalState = (typeof FINAL_STATES)[number];

export const isFinal = (state: State): state is FinalState =>
  (FINAL_STATES as readonly State[]).includes(state);

export interface ClusterRef {
  namespace: string;
  name: string;
}

export interface Target extends ClusterRef {
  /** Names are reused, so a teardown belongs to a UID. */
  uid: string;
}

export interface TeardownInput extends ClusterRef {
  uid?: string;
}

export interface TeardownResult {
  cluster: string;
  state: FinalState;
  summary: string;
}

export type StepOutcome = { removed?: string[]; note?: string } &
  /** Only `hooks` sets `parallel`, from the record. */
  (
    | { state: 'done' | 'skipped'; parallel?: true }
    /** An earlier step has work to do again. */
    | { state: 'again' }
    | { state: 'waiting' | 'blocked' | 'paused'; problems: Blocker[]; retryInMs: number }
    | { state: 'over'; result: TeardownResult }
  );

export interface StepOptions {
  /** From `blockersKey`. While it stays the same, the activity fails, and Temporal tries it again. */
  retryWhileBlockedBy?: string;
}

/** The same for as long as the same things are in the way. Their reasons hold changing request IDs. */
export const blockersKey = (blockers: Blocker[]): string =>
  blockers.map(({ cause, id }) => `${cause} ${id}`).join();

export const refOf = ({ namespace, name }: ClusterRef): string =>
  namespace ? `${namespace}/${name}` : name;

export const workflowIdOf = (target: Target): string => `teardown/${refOf(target)}/${target.uid}`;

export function parseRef(ref: string): ClusterRef {
  const slash = ref.indexOf('/');
  return { namespace: ref.slice(0, Math.max(slash, 0)), name: ref.slice(slash + 1) };
}

export type Waiting = Extract<StepOutcome, { problems: unknown }>;

export const isWaiting = (outcome: StepOutcome): outcome is Waiting => 'problems' in outcome;

export const isBlocked = (outcome: StepOutcome): outcome is Waiting =>
  outcome.state === 'blocked' || outcome.state === 'paused';
