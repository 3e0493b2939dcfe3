import {
  capo,
  DEFAULT_CLUSTER_NAME,
  loadBalancerMarker,
  markerInDescription,
  markerKey,
  sharerMarkers,
  type Marker,
} from '../../cloud/markers.js';
import type { LoadBalancer } from '../../cloud/resources.js';
import { describeService } from '../../kube/workload.js';
import { hasApiLoadBalancer } from '../../teardown/inventory.js';
import type { Claim } from '../../teardown/record.js';
import { compact } from '../../util/collections.js';
import {
  claimByMarkerAndLink,
  hintedByMarker,
  isNeighboursName,
  isOwnName,
  isUniqueName,
  nameCollisionOf,
} from '../cloud-name.js';
import type { Facts } from '../facts.js';
import {
  doubted,
  hinted,
  madeByOthers,
  NO,
  olderThanCluster,
  proven,
  used,
  type Answer,
  type Objection,
  type Rule,
  type Use,
} from '../rule.js';
import {
  changeToName,
  claimByName,
  keptByOpenStackCluster,
  usedByNewCluster,
} from './infrastructure.js';
import { changeToServiceBalancer } from './load-balancer-changes.js';
import { backendOf, type Backend } from './pool-members.js';

const SHARED = "another cluster's Service shares it";
const SERVES_OUR_NODES = "all its members are the cluster's nodes";

const hasCaposName = ({ name }: LoadBalancer, facts: Facts): boolean =>
  name === capo.loadBalancer(facts.inventory.qualifiedName);

const isApi = (balancer: LoadBalancer, facts: Facts): boolean =>
  facts.isRecorded(balancer.id) || hasCaposName(balancer, facts);

const backendsOf = ({ members }: LoadBalancer, facts: Facts): Backend[] =>
  members.map((member) => backendOf(member, facts));

const servesOurNodes = ({ members }: LoadBalancer, facts: Facts): boolean =>
  members.length > 0 &&
  members.every((member) => facts.whoHas(member) === 'us' && backendOf(member, facts) === 'us');

const isOnUnknownNetwork = ({ vipNetworkId }: LoadBalancer, facts: Facts): boolean =>
  facts.knowsAnyNetwork() && !facts.usesNetwork(vipNetworkId);

function claimApi(balancer: LoadBalancer, facts: Facts): Claim | undefined {
  const named = hasCaposName(balancer, facts);
  const secondProof = facts.usesAlone(balancer.vipNetworkId)
    ? "its VIP is on the cluster's own network"
    : servesOurNodes(balancer, facts) && SERVES_OUR_NODES;
  return claimByName(balancer, facts, { named, secondProof });
}

function claimByMembers(balancer: LoadBalancer, name: string, facts: Facts): Claim | undefined {
  const backends = backendsOf(balancer, facts);
  if (!backends.includes('us')) return undefined;
  const evidence =
    "the cloud controller's description names the cluster, and its members are the cluster's nodes";
  const claim = claimByMarkerAndLink(name, evidence, facts);
  const allOurs = backends.every((it) => it === 'us') && balancer.members.every((it) => it.subnet);
  // The Service that it was made for has left it to others, so its pools say nothing of its maker.
  const { tags } = balancer;
  const abandoned =
    balancer.name.startsWith('kube_service_') && tags.length > 0 && !tags.includes(balancer.name);
  if (allOurs && !abandoned) return claim;
  return isUniqueName(name, facts)
    ? { ...claim, byNameAlone: true }
    : hinted("some of its members are the cluster's nodes, which does not show who made it", {
        alwaysReported: true,
      });
}

function claimByMarkerAlone(
  { vipNetworkId }: LoadBalancer,
  marker: Marker,
  facts: Facts,
): Claim | undefined {
  const { cluster } = marker;
  const onOurNetwork = facts.usesNetwork(vipNetworkId);
  if (isUniqueName(cluster, facts) && (onOurNetwork || facts.policy.cloudClusterName)) {
    const second = onOurNetwork
      ? 'its VIP is on a network that the cluster uses'
      : 'cloudClusterName says so';
    return proven(`it has this cluster's unique name, and ${second}`, {
      byNameAlone: true,
    });
  }
  const { workload } = facts;
  const mayBeWanted =
    !workload.answered || workload.servicesNamedBy(marker).some((it) => !it.loadBalancerId);
  const lookAlike =
    facts.isOwned(vipNetworkId) ||
    (cluster === DEFAULT_CLUSTER_NAME ? onOurNetwork && mayBeWanted : facts.usesName(cluster));
  return lookAlike ? hintedByMarker(cluster, facts) : undefined;
}

/** A neighbour's cloud controller may pick our subnet for its VIP, so the pool members are checked too. */
function claimByOwnNetwork(balancer: LoadBalancer, name: string, facts: Facts): Claim | undefined {
  if (!facts.usesAlone(balancer.vipNetworkId)) return undefined;
  const evidence =
    "the cloud controller's description names the cluster, and its VIP is on the cluster's own network";
  const claim = claimByMarkerAndLink(name, evidence, facts);
  const nodeNames = compact(balancer.members.map((member) => member.name));
  if (nodeNames.length === 0 || backendsOf(balancer, facts).every((it) => it !== 'nobody'))
    return claim;
  // Nodes may have gone before we looked. Then only their names say whose they were.
  return nodeNames.every((node) => facts.hasClusterPrefix(node))
    ? { ...claim, byNameAlone: true }
    : hinted(`${evidence}, but its members are not named after the cluster`, {
        alwaysReported: true,
      });
}

function claimService(balancer: LoadBalancer, marker: Marker, facts: Facts): Claim | undefined {
  const { cluster } = marker;
  const service = facts.workload.serviceOf(balancer, marker);
  if (service) {
    const evidence = `the cloud controller's description names the cluster, and ${describeService(service)} has its ID`;
    return claimByMarkerAndLink(cluster, evidence, facts);
  }
  return (
    claimByOwnNetwork(balancer, cluster, facts) ??
    claimByMembers(balancer, cluster, facts) ??
    claimByMarkerAlone(balancer, marker, facts)
  );
}

function claimJoined(balancer: LoadBalancer, facts: Facts): Claim | undefined {
  const joined =
    facts.workload.servicesWith(balancer.id).length > 0 ||
    sharerMarkers(balancer).some((marker) => claimService(balancer, marker, facts));
  return joined
    ? hinted("one of the cluster's Services has joined it", { alwaysReported: true })
    : undefined;
}

function usersOfApi(balancer: LoadBalancer, facts: Facts): Answer<Use> {
  const foreign = backendsOf(balancer, facts).includes('others');
  if (sharerMarkers(balancer).some(({ cluster }) => foreign || isNeighboursName(cluster, facts)))
    return used(SHARED);
  if (facts.isRecorded(balancer.id)) return usedByNewCluster(facts);
  if (foreign) return used("one of its members is somebody else's");
  const isAnothers = isOnNeighboursNetwork(balancer, facts) || hasApiLoadBalancer(facts.inventory);
  return isAnothers && isOnUnknownNetwork(balancer, facts) && !servesOurNodes(balancer, facts)
    ? used("its VIP is on somebody else's network")
    : usedByNewCluster(facts);
}

/** A spec may give the load balancer's network by name. Then only the status has its ID, and a move takes that. */
function objectionToApi(balancer: LoadBalancer, facts: Facts, claim: Claim): Objection | undefined {
  // CAPO takes each machine off the load balancer, so the stored proof counts too.
  const isLinked =
    facts.isRecorded(balancer.id) ||
    servesOurNodes(balancer, facts) ||
    claim.evidence.endsWith(SERVES_OUR_NODES);
  return !isLinked && isOnUnknownNetwork(balancer, facts)
    ? doubted("it has CAPO's name, but nothing ties its network or its members to the cluster")
    : undefined;
}

function usersOfService(balancer: LoadBalancer, marker: Marker, facts: Facts): Answer<Use> {
  const sharers = sharerMarkers(balancer);
  const other = sharers.find(({ cluster }) => cluster !== marker.cluster);
  if (other)
    return used(`it is shared between the clusters ${marker.cluster} and ${other.cluster}`);

  const backends = backendsOf(balancer, facts);
  if (backends.includes('us')) {
    const shared = facts.workload.answered
      ? sharers.some((sharer) => !facts.workload.serviceOf(balancer, sharer))
      : sharers.length > 0 && backends.includes('others');
    return shared ? used(SHARED) : NO;
  }
  // If it has our own name, a member with somebody else's address is most likely stale.
  if (isOwnName(marker.cluster, facts) && !nameCollisionOf(facts)) return NO;
  if (backends.includes('others')) return used("its members are somebody else's");
  return isOnNeighboursNetwork(balancer, facts) && !facts.workload.serviceOf(balancer, marker)
    ? used("its VIP is on somebody else's network")
    : NO;
}

const isOnNeighboursNetwork = ({ vipNetworkId }: LoadBalancer, facts: Facts): boolean =>
  facts.neighbours.manages(vipNetworkId) && !facts.usesNetwork(vipNetworkId);

const loadBalancer: Rule<LoadBalancer> = {
  claim(balancer, facts) {
    const marker = loadBalancerMarker(balancer);
    // After a rename, its floating IP still has the cluster name that is in its description.
    const original = marker && markerInDescription(balancer.description);
    const markers = compact([marker, original, ...sharerMarkers(balancer)]);
    const links = compact([balancer.vipPortId, ...markers.map(markerKey)]);
    if (isApi(balancer, facts)) {
      const claim = claimApi(balancer, facts);
      return claim && { ...claim, links };
    }
    const claim = (marker && claimService(balancer, marker, facts)) ?? claimJoined(balancer, facts);
    return claim && { ...claim, links, cloudName: marker?.cluster };
  },

  objection(balancer, facts, claim) {
    if (isApi(balancer, facts)) return objectionToApi(balancer, facts, claim);
    const marker = loadBalancerMarker(balancer);
    if (!marker) return madeByOthers('it existed before, and the cloud controller only used it');
    const tooOld = olderThanCluster(balancer, facts);
    if (tooOld || !claim.proven) return tooOld;

    const backends = backendsOf(balancer, facts);
    const hasService = facts.workload.serviceOf(balancer, marker) !== undefined;
    const suspect: Backend[] = hasService ? ['others'] : ['others', 'former'];
    const foreign = balancer.members.find((_, index) => suspect.includes(backends[index] ?? 'us'));
    if (foreign) return doubted(`its member ${foreign.address} is not one of the cluster's nodes`);
    return isOnNeighboursNetwork(balancer, facts) && !hasService && !backends.includes('us')
      ? doubted("its VIP is on another cluster's network")
      : undefined;
  },

  usedBy(balancer, facts) {
    if (isApi(balancer, facts)) return usersOfApi(balancer, facts);
    const marker = loadBalancerMarker(balancer);
    return marker ? usersOfService(balancer, marker, facts) : NO;
  },

  keptBy: (balancer, facts) => (isApi(balancer, facts) ? keptByOpenStackCluster(facts) : NO),

  changed: (balancer, facts) =>
    isApi(balancer, facts)
      ? changeToName(hasCaposName(balancer, facts))
      : changeToServiceBalancer(balancer, facts),

  details: ({ secretIds }, earlier) => ({
    secretIds: secretIds?.length ? secretIds : earlier?.secretIds,
  }),
};

export const LOAD_BALANCER_RULES = { 'load-balancer': loadBalancer };
