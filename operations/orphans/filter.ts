// -n and --cluster. Without a record, a cluster may be known only as `namespace-name`, or by its name alone.
import type { ClusterRef } from '../../model/teardown/workflow.js';

export function isWanted({ namespace, name }: ClusterRef, only: Partial<ClusterRef> = {}): boolean {
  if (namespace) return namespace === (only.namespace ?? namespace) && name === (only.name ?? name);
  if (only.namespace === undefined) return name === (only.name ?? name);
  return only.name
    ? name === `${only.namespace}-${only.name}`
    : name.startsWith(`${only.namespace}-`);
}

/** The name fits the wanted cluster, but it fits others too. */
export function mayBeWanted(
  { namespace, name }: ClusterRef,
  only: Partial<ClusterRef> = {},
): boolean {
  if (namespace || only.name === undefined) return false;
  return only.namespace === undefined ? name.endsWith(`-${only.name}`) : name === only.name;
}
