import { proxyActivities } from '@temporalio/workflow';
import type { Activities } from '../activities/index.js';
import type { StepName } from '../model/steps.js';

// Waiting is a result, so a failure here means a dead worker or an unreachable Kubernetes.
export const activities = proxyActivities<Activities>({
  startToCloseTimeout: '15m',
  heartbeatTimeout: '10s',
  retry: { initialInterval: '1s', maximumInterval: '8s' },
});

export const ACTIVITY_OF_STEP = {
  inventory: 'takeInventory',
  hooks: 'awaitDeleteHooks',
  workers: 'removeWorkers',
  'control-plane': 'removeControlPlane',
  bastion: 'removeBastion',
  'load-balancers': 'removeLoadBalancers',
  volumes: 'removeVolumes',
  'heat-stacks': 'removeHeatStacks',
  'security-groups': 'removeSecurityGroups',
  network: 'removeNetwork',
  verify: 'verifyNothingIsLeft',
  credentials: 'settleCredentials',
  release: 'releaseCluster',
  machine: 'freeStuckMachine',
} as const satisfies Record<StepName, keyof Activities>;
