// A record is for one of three things. Most code treats them alike; the differences are named here.
import type { Finding, TeardownRecord } from './record.js';
import { CLUSTER_STEPS, stepThatRemoves, type StepName } from './steps.js';

/** A Cluster that somebody deleted: the usual case. */
export const isForCluster = ({ scope }: Pick<TeardownRecord, 'scope'>): boolean =>
  scope === 'cluster';

/** A reviewed list of cloud resources whose cluster has no Kubernetes object left. */
export const isForOrphans = ({ scope }: Pick<TeardownRecord, 'scope'>): boolean =>
  scope === 'orphans';

/** The record of a stuck machine has the Machine's UID, and the Cluster's beside it. */
export const clusterUidOf = ({ uid, machine }: TeardownRecord): string =>
  machine?.clusterUid ?? uid;

export const stepsOf = ({ scope }: Pick<TeardownRecord, 'scope'>): StepName[] =>
  scope === 'machine' ? ['machine'] : CLUSTER_STEPS;

/** The step that removes this resource. */
export function stepFor({ kind, claim }: Finding, record: TeardownRecord): StepName {
  if (record.machine) return 'machine';
  const machine = claim?.machine;
  const role = machine
    ? record.inventory.machines.find((it) => it.name === machine)?.role
    : undefined;
  return stepThatRemoves(kind, role);
}
