/** The steps of a cluster's teardown, each with the steps that must be over before it starts. */
export const CLUSTER_STEPS = {
  inventory: [],
  hooks: ['inventory'],
  workers: ['hooks'],
  'control-plane': ['workers'],
  bastion: ['control-plane'],
  'load-balancers': ['bastion'],
  volumes: ['bastion'],
  'heat-stacks': ['bastion'],
  'security-groups': ['load-balancers', 'heat-stacks'],
  network: ['load-balancers', 'heat-stacks'],
  verify: ['volumes', 'security-groups', 'network'],
  credentials: ['verify'],
  release: ['credentials'],
} as const;

/** `machine` is the only step of a stuck machine's teardown. */
export type StepName = keyof typeof CLUSTER_STEPS | 'machine';

export const prerequisites = (step: StepName): readonly StepName[] =>
  step === 'machine' ? [] : CLUSTER_STEPS[step];

export const STEP_TITLES: Record<StepName, string> = {
  inventory: 'Record what the cluster has',
  hooks: 'Wait for BeforeClusterDelete hooks',
  workers: 'Remove the worker machines',
  'control-plane': 'Remove the control plane machines',
  bastion: 'Remove the bastion',
  'load-balancers': 'Remove load balancers and floating IPs',
  volumes: 'Remove or keep the volumes',
  'heat-stacks': 'Remove the HeatStacks',
  'security-groups': 'Remove the security groups',
  network: 'Remove routes, router and network',
  verify: 'Verify that nothing is left',
  credentials: 'Revoke or keep the credentials',
  release: 'Let the Cluster go',
  machine: 'Free the stuck machine',
};
