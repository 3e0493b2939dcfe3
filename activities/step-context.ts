// A step is a function from a read-only context to a result. It is called again for as long as the
// result is `waiting`. Each call is a round. A round that deletes or writes always has a new context.
import type { Session } from '../clients/openstack/session.js';
import type { CloudResource } from '../model/cloud/resources.js';
import type { ClusterObjects } from '../model/kube/objects.js';
import type { JudgedHeatStack } from '../model/ownership/heat-stack-objects.js';
import type { Neighbours } from '../model/ownership/neighbours.js';
import type { Kind } from '../model/teardown/steps.js';
import type { Wait } from '../model/teardown/waits.js';
import type { Settings } from '../model/settings/settings.js';
import type { Dependencies } from './dependencies.js';
import type { RecordStore } from './record-store.js';

export type Step = (context: StepContext) => Promise<StepResult>;

export type StepResult =
  | { state: 'done' | 'skipped'; note?: string }
  | { state: 'waiting'; waits: Wait[]; cleared?: string[] };

export interface Environment extends Dependencies {
  settings: Settings;
  signal: AbortSignal;
}
export const environmentOf = (
  dependencies: Dependencies,
  signal: AbortSignal = new AbortController().signal,
): Environment => ({ ...dependencies, settings: dependencies.currentSettings(), signal });

export interface StepContext extends Readonly<Environment> {
  /** The cluster's Kubernetes objects, as read for this context. */
  readonly objects: ClusterObjects;
  /** The HeatStack objects that are tied to the cluster, with their verdicts. */
  readonly heatStacks: JudgedHeatStack[];
  readonly store: RecordStore;
  readonly cloud: Cloud;
  /** What earlier rounds of this activity returned as `cleared`, and so need not list again. */
  readonly cleared: ReadonlySet<string>;
  /** The other clusters, as they were at most a few seconds ago. */
  readonly neighbours: (query?: {
    /** As they are in this round. Every delete in the cloud rests on this. */
    fresh?: boolean;
    /** As far as a watch knows, which costs no request. */
    mayBeStale?: boolean;
    withMachines?: boolean;
  }) => Promise<Neighbours>;
}

/** The OpenStack projects that the cluster's credentials lead to. */
export interface Cloud {
  /** None of the cluster's objects names credentials or an ID, so there is nowhere to look. */
  readonly hasNothingToList: boolean;
  sessions(): Promise<Session[]>;
  /** Lists these kinds and judges each resource. The verdicts are in the record when it returns. */
  list(kinds: Kind[]): Promise<CloudResource[]>;
  delete(resource: CloudResource): Promise<void>;
}

export const mustWait = (waits: Wait[]): boolean => waits.some(({ optional }) => !optional);

export const doneUnless = (waits: Wait[]): StepResult =>
  mustWait(waits) ? { state: 'waiting', waits } : { state: 'done' };

export const skipped = (note: string): StepResult => ({ state: 'skipped', note });
