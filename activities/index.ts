import type { Extent } from '../clients/kubernetes/cluster-objects.js';
import { decide, resultOf } from '../model/progress.js';
import { isFinal, type StepOutcome, type Target, type TeardownInput } from '../model/runs.js';
import type { StepName } from '../model/steps.js';
import { admit, recordFor, type Context } from './admission.js';
import type { Dependencies } from './dependencies.js';
import { runStep, type StepDefinition } from './run-step.js';
import { settleCredentials } from './steps/credentials.js';
import { awaitDeleteHooks } from './steps/hooks.js';
import {
  removeClusterHeatStacks,
  removeLoadBalancers,
  removeNetwork,
  removeSecurityGroups,
  removeVolumes,
} from './steps/infrastructure.js';
import { takeInventory } from './steps/inventory.js';
import { removeBastion, removeControlPlane, removeWorkers } from './steps/machine-groups.js';
import { releaseCluster } from './steps/release.js';
import { freeStuckMachine } from './steps/stuck-machine.js';
import { verifyNothingIsLeft } from './steps/verify.js';

type StepActivity = (target: Target) => Promise<StepOutcome>;

/** Histories hold these names. */
export interface Activities {
  takeInventory: StepActivity;
  awaitDeleteHooks: StepActivity;
  removeWorkers: StepActivity;
  removeControlPlane: StepActivity;
  removeBastion: StepActivity;
  removeLoadBalancers: StepActivity;
  removeVolumes: StepActivity;
  removeHeatStacks: StepActivity;
  removeSecurityGroups: StepActivity;
  removeNetwork: StepActivity;
  verifyNothingIsLeft: StepActivity;
  settleCredentials: StepActivity;
  releaseCluster: StepActivity;
  freeStuckMachine: StepActivity;
  /** Only reads the record, for a workflow that follows another. */
  readProgress: StepActivity;
  checkDeletion: (input: TeardownInput) => Promise<Target>;
  recordCancellation: (target: Target) => Promise<void>;
}

export function createActivities(dependencies: Dependencies): Activities {
  const context = (): Context => ({ dependencies, settings: dependencies.settings() });
  const step =
    (name: StepName, reads: Extent, work: StepDefinition['work']): StepActivity =>
    (target) =>
      runStep(dependencies, { name, reads, work }, target);

  return {
    takeInventory: step('inventory', 'everything', takeInventory),
    awaitDeleteHooks: step('hooks', 'cluster', awaitDeleteHooks),
    removeWorkers: step('workers', 'everything', removeWorkers),
    removeControlPlane: step('control-plane', 'everything', removeControlPlane),
    removeBastion: step('bastion', 'everything', removeBastion),
    removeLoadBalancers: step('load-balancers', 'everything', removeLoadBalancers),
    removeVolumes: step('volumes', 'cluster', removeVolumes),
    removeHeatStacks: step('heat-stacks', 'everything', removeClusterHeatStacks),
    removeSecurityGroups: step('security-groups', 'cluster', removeSecurityGroups),
    removeNetwork: step('network', 'everything', removeNetwork),
    verifyNothingIsLeft: step('verify', 'everything', verifyNothingIsLeft),
    settleCredentials: step('credentials', 'cluster', settleCredentials),
    releaseCluster: step('release', 'cluster', releaseCluster),
    freeStuckMachine: step('machine', 'everything', freeStuckMachine),

    checkDeletion: (input) => admit(context(), input),

    async readProgress(target) {
      const { record } = (await recordFor(context(), target)).stored;
      if (isFinal(record.state)) return { state: 'over', result: resultOf(record, record.state) };
      const problems = record.blockers.slice(0, 5);
      return problems.length > 0
        ? { state: 'blocked', problems, retryInMs: 60_000 }
        : { state: 'waiting', problems, retryInMs: 5000 };
    },

    async recordCancellation(target) {
      const { records, stored } = await recordFor(context(), target);
      await records.update(stored, (draft) => {
        if (!isFinal(draft.state))
          decide(draft, { action: 'cancel', by: 'a Temporal user', at: new Date().toISOString() });
      });
    },
  };
}
