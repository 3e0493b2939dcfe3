// Builds a step's context: reads the cluster's objects, and records what they say.
import { readClusterObjects } from '../../clients/kubernetes/cluster-objects.js';
import { narrowToMachine } from '../../model/kube/machines.js';
import { ownMachines } from '../../model/kube/membership.js';
import { NO_MEMBERS, type ClusterObjects } from '../../model/kube/objects.js';
import { judgeHeatStacks, type JudgedHeatStack } from '../../model/ownership/heat-stack-objects.js';
import { policyOf } from '../../model/settings/policy.js';
import { isPaused } from '../../model/teardown/intent.js';
import {
  adoptHeatStacks,
  annotationsOf,
  knownUids,
  observe,
} from '../../model/teardown/inventory.js';
import { updateParallel } from '../../model/teardown/parallel.js';
import { vanishedWhilePaused, withoutSavedMachines } from '../../model/teardown/paused-objects.js';
import {
  addFindings,
  addNotes,
  lockInKept,
  targetOfRecord,
  updateInventory,
} from '../../model/teardown/progress.js';
import { asDeleted, overridesOf, type TeardownRecord } from '../../model/teardown/record.js';
import { clusterUidOf, isForCluster, isForOrphans } from '../../model/teardown/scope.js';
import type { StepDefinition } from '../../model/teardown/steps.js';
import type { Target } from '../../model/teardown/workflow.js';
import type { Environment } from '../step-context.js';
import type { RecordStore } from '../record-store.js';
import type { StepContext } from '../step-context.js';
import { CloudView } from './cloud-view.js';

export interface Round {
  env: Environment;
  store: RecordStore;
  needs: StepDefinition['needs'];
  startedAt: number;
  /** When the first round of this activity started. */
  firstStartedAt: number;
  cleared: ReadonlySet<string>;
}

export type OpenContext = StepContext & { cloud: CloudView };

const clusterOf = (record: TeardownRecord): Target => ({
  ...targetOfRecord(record),
  uid: clusterUidOf(record),
});

export async function readObjects({ env, store, needs }: Round): Promise<ClusterObjects> {
  const { record } = store;
  if (isForOrphans(record)) return NO_MEMBERS;
  const uids = knownUids(record.inventory);
  const objects = await readClusterObjects(env.objectSource, clusterOf(record), uids, {
    clusterOnly: !needs,
  });
  if (record.machine) return narrowToMachine(objects, uids);

  const vanished = vanishedWhilePaused(record, objects);
  if (vanished) await store.update((draft) => void (draft.vanishedWhilePaused = vanished));
  return withoutSavedMachines(store.record, objects);
}

function neighboursIn(round: Round, objects: ClusterObjects): StepContext['neighbours'] {
  const { env, store } = round;
  const target = clusterOf(store.record);
  return ({ fresh = false, mayBeStale, withMachines = false } = {}) =>
    env.fleet.neighboursOf({
      target,
      settings: env.settings,
      fresh: fresh || !mayBeStale,
      withMachines,
      // Nothing is written to a Cluster that lives, as a stuck machine's does, or that is paused.
      own: isForCluster(store.record) && !isPaused(objects) ? objects : NO_MEMBERS,
      isOurs: ownMachines(target, objects, knownUids(store.inventory)),
    });
}

async function ownHeatStacks(round: Round, objects: ClusterObjects): Promise<JudgedHeatStack[]> {
  if (objects.heatStacks.length === 0) return [];
  const { record } = round.store;
  const siblings = (await neighboursIn(round, objects)()).all
    .filter((other) => other.inventory.namespace === record.inventory.namespace)
    .map((other) => other.inventory.name);
  const judged = judgeHeatStacks(objects.heatStacks, {
    clusterUid: record.uid,
    inventory: observe(record.inventory, objects),
    siblings,
    holdsName: objects.cluster !== undefined,
    overrides: overridesOf(record),
  });
  return record.machine ? judged.filter(({ machine }) => machine) : judged;
}

/** The IDs in the objects go on record first, because a step may then delete those objects. */
export async function openContext(round: Round, objects: ClusterObjects): Promise<OpenContext> {
  const { env, store, needs, cleared } = round;
  const heatStacks = await ownHeatStacks(round, objects);
  const ours = heatStacks.filter(({ finding }) => finding.claim?.proven);
  const present = new Set(objects.heatStacks.map(({ metadata }) => metadata.uid));
  const gone = store.record.resources.filter(
    ({ kind, id, deleted }) => needs && kind === 'HeatStack' && !deleted && !present.has(id),
  );
  await store.update((draft) => {
    lockInKept(draft);
    updateInventory(draft, adoptHeatStacks(observe(draft.inventory, objects), ours));
    addFindings(draft, [...gone.map(asDeleted), ...heatStacks.map(({ finding }) => finding)]);
    if (needs) updateParallel(draft, objects);
    addNotes(draft, ...policyOf(env.settings, annotationsOf(draft.inventory)).warnings);
  });
  const context = { ...env, objects, heatStacks, store, cleared };
  const neighbours = neighboursIn(round, objects);
  return { ...context, neighbours, cloud: new CloudView({ ...context, neighbours }) };
}
