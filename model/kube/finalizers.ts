import type { Settings } from '../settings/settings.js';
import { controlPlaneProviderOf } from './control-planes.js';
import {
  CLUSTER_FINALIZER,
  GUARD,
  INFRASTRUCTURE_FINALIZER,
  JANITOR,
  KUBERNETES_OWN,
  PRE_TERMINATE_HOOK,
  WORKLOAD_HOOK,
} from './names.js';
import { finalizersOf, isDeleting, type KubeObject } from './objects.js';

const CAPI = 'Cluster API';
export const CAPO = 'CAPO';
export const HEAT_OPERATOR = 'heat-operator';

/** By kind, the finalizers whose purpose we know, with their controllers. Control planes have their own table. */
const STOCK: Record<string, Record<string, string | undefined> | undefined> = {
  Cluster: { [CLUSTER_FINALIZER]: CAPI },
  MachineDeployment: {
    'cluster.x-k8s.io/machinedeployment': CAPI,
    'machinedeployment.topology.cluster.x-k8s.io': CAPI,
  },
  MachineSet: { 'cluster.x-k8s.io/machineset': CAPI, 'machineset.topology.cluster.x-k8s.io': CAPI },
  Machine: { 'machine.cluster.x-k8s.io': CAPI },
  OpenStackCluster: { [INFRASTRUCTURE_FINALIZER]: CAPO, [JANITOR.finalizer]: 'the janitor' },
  OpenStackMachine: { 'openstackmachine.infrastructure.cluster.x-k8s.io': CAPO },
  OpenStackServer: { 'openstackserver.infrastructure.cluster.x-k8s.io': CAPO },
  OpenStackFloatingIPPool: { 'openstackfloatingippool.infrastructure.cluster.x-k8s.io': CAPO },
  IPAddress: { 'openstackfloatingippool.infrastructure.cluster.x-k8s.io/delete-floating-ip': CAPO },
  IPAddressClaim: { 'openstackmachine.infrastructure.cluster.x-k8s.io/ip-claim': CAPO },
};

/** A finalizer or a pre-terminate hook that keeps an object from going. */
export interface FinalizerOrHook {
  object: KubeObject;
  type: 'finalizer' | 'hook';
  name: string;
}

export const otherFinalizersOn = (object: KubeObject): FinalizerOrHook[] =>
  finalizersOf(object)
    .filter((name) => name !== GUARD && !KUBERNETES_OWN.includes(name))
    .map((name) => ({ object, type: 'finalizer', name }));

export const otherHooksOn = (object: KubeObject): FinalizerOrHook[] =>
  Object.keys(object.metadata.annotations ?? {})
    .filter((name) => name.startsWith(PRE_TERMINATE_HOOK) && name !== WORKLOAD_HOOK)
    .map((name) => ({ object, type: 'hook', name }));

export function stockController({ object, name }: FinalizerOrHook): string | undefined {
  if (object.kind === 'HeatStack' && name.includes('heatoperator')) return HEAT_OPERATOR;
  const provider = controlPlaneProviderOf(object, name);
  if (provider) return provider.hosted ? undefined : provider.controller;
  const known = STOCK[object.kind] ?? {};
  return Object.hasOwn(known, name) ? known[name] : undefined;
}

/** Once the OpenStackCluster is deleted, a missing finalizer may only mean that the janitor has finished. */
export const hasJanitor = (infrastructure: KubeObject | undefined, hadIt = false): boolean =>
  finalizersOf(infrastructure).includes(JANITOR.finalizer) ||
  (hadIt && infrastructure !== undefined && isDeleting(infrastructure));

export const hasOnlyStockFinalizers = (object: KubeObject): boolean =>
  [...otherHooksOn(object), ...otherFinalizersOn(object)].every(stockController);

export const controllerOf = (hold: FinalizerOrHook): string =>
  stockController(hold) ?? `the controller of ${hold.name}`;

export const isReleasable = (
  hold: FinalizerOrHook,
  rules: Settings['releaseFinalizers'],
): boolean =>
  stockController(hold) !== undefined ||
  rules.some(
    ({ kind, name }) => kind.toLowerCase() === hold.object.kind.toLowerCase() && name === hold.name,
  );

/** A controller's grace period. It has one for all its objects, so a dead controller costs one wait. */
export interface Grace {
  since: string;
  /** Some of the items that it could finish, and their number. If one goes, the period starts again. */
  witnesses: string[];
  due: number;
  lapsed: boolean;
}

const SAMPLE_SIZE = 20;

/** `due` holds the items that the controller could finish now. */
export function advanceGrace(
  grace: Grace | undefined,
  due: string[],
  now: number,
  graceMs: number,
): Grace {
  if (
    grace &&
    due.length >= grace.due &&
    grace.witnesses.every((witness) => due.includes(witness))
  ) {
    return { ...grace, lapsed: now - Date.parse(grace.since) >= graceMs };
  }
  const witnesses = due.slice(0, SAMPLE_SIZE);
  return { since: new Date(now).toISOString(), witnesses, due: due.length, lapsed: graceMs === 0 };
}
