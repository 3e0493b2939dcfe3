import type { StepName } from '../../model/teardown/steps.js';
import { removeMachineObjects } from '../deletion/machine-objects.js';
import type { Step } from '../context.js';
import { startRemovingApiLoadBalancer } from './api-load-balancer.js';
import { settleCredentials } from './credentials.js';
import { awaitDeleteHooks } from './hooks.js';
import {
  removeHeatStacks,
  removeLoadBalancers,
  removeNetwork,
  removeSecurityGroups,
  removeTlsAndDns,
  removeVolumes,
} from './infrastructure.js';
import { takeInventory } from './inventory.js';
import { removeBastion, removeControlPlane, removeWorkers } from './machines.js';
import { releaseCluster } from './release.js';
import { freeStuckMachine } from './stuck-machine.js';
import { verifyNothingIsLeft } from './verify.js';

/** The function behind each row of the step table. */
export const STEP_FUNCTIONS: Record<StepName, Step> = {
  inventory: takeInventory,
  hooks: awaitDeleteHooks,
  workers: removeWorkers,
  'api-load-balancer': startRemovingApiLoadBalancer,
  'control-plane': removeControlPlane,
  bastion: removeBastion,
  'machine-objects': removeMachineObjects,
  'load-balancers': removeLoadBalancers,
  volumes: removeVolumes,
  'tls-and-dns': removeTlsAndDns,
  'heat-stacks': removeHeatStacks,
  'security-groups': removeSecurityGroups,
  network: removeNetwork,
  verify: verifyNothingIsLeft,
  credentials: settleCredentials,
  release: releaseCluster,
  machine: freeStuckMachine,
};
