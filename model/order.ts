import type { Role } from './machines.js';
import type { Finding } from './record.js';
import type { Kind } from './resources.js';
import type { StepName } from './steps.js';
import type { Subject } from './subject.js';

/** These go with their machine, or else with whatever they hold. */
const MACHINE_KINDS: Kind[] = ['server', 'stack', 'trunk', 'port'];

/** What each step sweeps. Each kind goes before the kinds after it. */
export const KINDS_OF_STEP = {
  'load-balancers': ['floating-ip', 'load-balancer'],
  volumes: ['snapshot', 'volume'],
  'security-groups': ['security-group'],
  network: ['route', 'router-interface', 'router', 'subnet', 'network'],
} satisfies Partial<Record<StepName, Kind[]>>;

export const DELETION_ORDER: Kind[] = [...MACHINE_KINDS, ...Object.values(KINDS_OF_STEP).flat()];

/** What a step settles or reports without a sweep. */
const UNSWEPT = {
  volumes: ['backup', 'share'],
  'heat-stacks': ['HeatStack', 'stack'],
  credentials: ['application-credential', 'Secret'],
};

const STEP_OF_KIND = new Map(
  [...Object.entries(KINDS_OF_STEP), ...Object.entries(UNSWEPT)].flatMap(([step, kinds]) =>
    kinds.map((kind) => [kind, step as StepName]),
  ),
);

export const stepOfRole = (role: Role): StepName => (role === 'worker' ? 'workers' : role);

/** The step in which a resource goes. */
export function stepFor({ kind, claim }: Finding, { machines }: Subject): StepName {
  const role = claim?.machine && machines.find(({ name }) => name === claim.machine)?.role;
  return role ? stepOfRole(role) : (STEP_OF_KIND.get(kind) ?? 'network');
}
