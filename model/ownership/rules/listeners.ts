// The listeners and pools that a Service of the cluster put on a load balancer that was not made for it.
import { isServicePart, loadBalancerMarker, markerKey, partMarker } from '../../cloud/markers.js';
import { describe, type Listener, type Member, type Pool } from '../../cloud/resources.js';
import type { Claim } from '../../teardown/record.js';
import { compact } from '../../util/collections.js';
import { claimByMarkerAndLink, isUniqueName } from '../cloud-name.js';
import type { Facts } from '../facts.js';
import {
  hinted,
  never,
  NO,
  notListed,
  olderThanCluster,
  proven,
  unknown,
  type Doubt,
  type Rule,
} from '../rule.js';
import { changeToDescriptions } from './load-balancer-changes.js';
import { backendOf, changeToMembers } from './pool-members.js';

function membersOf({ loadBalancerId, poolId }: Listener | Pool, facts: Facts): Member[] {
  const balancer = facts.listedWithId(loadBalancerId);
  const members = balancer?.kind === 'load-balancer' ? balancer.members : [];
  return members.filter((member) => member.poolId === poolId);
}

function claimJoinedPart(part: Listener | Pool, facts: Facts): Claim | undefined {
  const balancer = facts.listedWithId(part.loadBalancerId);
  const marker = partMarker(part);
  if (balancer?.kind !== 'load-balancer' || !marker) return undefined;
  const maker = loadBalancerMarker(balancer);
  const isOurBalancer = facts.findings.get(balancer.id)?.claim?.proven;
  if (maker && (markerKey(maker) === markerKey(marker) || isOurBalancer)) return undefined;

  const { cluster, namespace, service } = marker;
  const added = `Service ${namespace}/${service} added it to the ${describe(balancer)}`;
  const backends = membersOf(part, facts).map((member) => backendOf(member, facts));
  if (backends.includes('us')) return claimByMarkerAndLink(cluster, added, facts);
  if (backends.includes('others')) return undefined;
  if (isUniqueName(cluster, facts)) return proven(added, { cloudName: cluster, byNameAlone: true });
  // Another cluster's Service of the same name may have joined it too.
  return facts.workload.serviceOf(balancer, marker)
    ? hinted(`${added}, but it serves none of the cluster's nodes`)
    : undefined;
}

const listenersOf = ({ listenerIds }: Pool, facts: Facts): Listener[] =>
  listenerIds.map((id) => facts.listedWithId(id)).filter((it) => it?.kind === 'listener');

/** The cloud controller gives each port of a Service one listener with one pool. The two go or stay together. */
function changeTo(listeners: Listener[], pool: Pool | undefined, facts: Facts): Doubt {
  const [policy] = listeners.flatMap(({ policyIds }) => policyIds);
  if (policy) return unknown(`somebody has added the L7 policy ${policy}`);
  const described = changeToDescriptions(compact([...listeners, pool]));
  if (described !== NO || !pool) return described;
  if (!isServicePart(pool)) return unknown(`somebody has added the ${describe(pool)}`);
  const other = pool.listenerIds.find((id) => !facts.findings.get(id)?.claim?.proven);
  if (other) return unknown(`the listener ${other} uses the ${describe(pool)} too`);
  const members = membersOf(pool, facts);
  return members.length < pool.memberCount
    ? notListed('its members')
    : changeToMembers(members, facts);
}

const listener: Rule<Listener> = {
  claim: claimJoinedPart,
  objection: olderThanCluster,
  usedBy: never,
  keptBy: never,
  changed(listener, facts) {
    const pool = facts.listedWithId(listener.poolId ?? '');
    if (pool?.kind === 'pool') return changeTo([listener], pool, facts);
    return listener.poolId
      ? notListed('its pool and members')
      : changeTo([listener], undefined, facts);
  },
};

const pool: Rule<Pool> = {
  // The cloud controller names some pools after the load balancer, and not after their Service.
  claim(pool, facts) {
    const [ofListener] = compact(
      listenersOf(pool, facts).map(({ id }) => facts.findings.get(id)?.claim),
    );
    return isServicePart(pool) ? (ofListener ?? claimJoinedPart(pool, facts)) : undefined;
  },
  objection: olderThanCluster,
  usedBy: never,
  keptBy: never,
  changed: (pool, facts) => changeTo(listenersOf(pool, facts), pool, facts),
};

export const JOINED_RULES = { listener, pool };
