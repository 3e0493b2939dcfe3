import {
  capo,
  DEFAULT_CLOUD_NAME,
  floatingIpMarker,
  loadBalancerMarker,
  markerKey,
  poolOf,
  sharerMarkers,
  type Marker,
} from '../markers.js';
import type { Claim, Finding } from '../record.js';
import type { FloatingIp, LoadBalancer } from '../resources.js';
import { hinted, hintedByMarker, proven, type Facts, type Rule } from './facts.js';
import { claimByName, keepInfrastructure } from './infrastructure.js';

const isApi = ({ id, name }: LoadBalancer, facts: Facts): boolean =>
  facts.isRecorded(id) || name === capo.loadBalancer(facts.subject.qualifiedName);

function claimApi(balancer: LoadBalancer, facts: Facts): Claim | undefined {
  const named = balancer.name === capo.loadBalancer(facts.subject.qualifiedName);
  const link =
    facts.hasToItself(balancer.vipNetworkId) && "its VIP is on the cluster's own network";
  return claimByName(balancer, facts, { named, link });
}

function claimService(
  balancer: LoadBalancer,
  { cluster }: Marker,
  facts: Facts,
): Claim | undefined {
  const marked = "it has the cloud controller's marker";
  if (facts.hasToItself(balancer.vipNetworkId)) {
    return facts.claimByLink(cluster, `${marked} and its VIP is on the cluster's own network`);
  }
  // Addresses are reused, and many networks have the same range: one match may be chance.
  const nodes = balancer.members.filter((member) => facts.whoHas(member) === 'us');
  if (nodes.length > 0) {
    const claim = facts.claimByLink(cluster, `${marked} and its members are the cluster's nodes`);
    if (nodes.length === balancer.members.length && nodes.every(({ subnet }) => subnet))
      return claim;
    return facts.aloneGoesBy(cluster)
      ? { ...claim, byNameAlone: true }
      : hinted("a member has the address of one of the cluster's nodes, which may be chance");
  }
  const onOurNetwork = facts.usesNetwork(balancer.vipNetworkId);
  if (facts.aloneGoesBy(cluster) && (onOurNetwork || facts.policy.cloudClusterName)) {
    const second = onOurNetwork
      ? 'its VIP is on a network that the cluster uses'
      : 'cloudClusterName says so';
    return proven(`its marker names this cluster alone, and ${second}`, { byNameAlone: true });
  }
  const lookAlike =
    facts.isOwned(balancer.vipNetworkId) ||
    (cluster === DEFAULT_CLOUD_NAME ? onOurNetwork : facts.goesBy(cluster));
  return lookAlike ? hintedByMarker(cluster) : undefined;
}

export const loadBalancer: Rule<LoadBalancer> = {
  claim(balancer, facts) {
    const marker = loadBalancerMarker(balancer);
    const markers = [...(marker ? [marker] : []), ...sharerMarkers(balancer)];
    const claim = isApi(balancer, facts)
      ? claimApi(balancer, facts)
      : markers.map((each) => claimService(balancer, each, facts)).find(Boolean);
    const links = [balancer.vipPortId, ...markers.map(markerKey)].filter(Boolean);
    const cloudName = markers.every(({ cluster }) => cluster === marker?.cluster)
      ? marker?.cluster
      : undefined;
    return claim && { ...claim, links, cloudName };
  },
  keep(balancer, facts) {
    const marker = loadBalancerMarker(balancer);
    const sharers = sharerMarkers(balancer);
    if (isApi(balancer, facts)) {
      const shared = balancer.members.some((member) => facts.whoHas(member) === 'others');
      const borrowed = sharers.some(({ cluster }) => shared || facts.isNeighboursName(cluster));
      return borrowed ? "another cluster's Service shares it" : keepInfrastructure(facts);
    }
    if (!marker) return 'the cloud controller only borrowed it';
    const other = sharers.find(({ cluster }) => cluster !== marker.cluster);
    if (other) return `it is shared between the clusters ${marker.cluster} and ${other.cluster}`;
    const holders = balancer.members.map((member) => facts.whoHas(member));
    const shared = sharers.length > 0 && holders.includes('us') && holders.includes('others');
    return shared ? "another cluster's Service shares it" : undefined;
  },
  veto(balancer, facts) {
    if (facts.isRecorded(balancer.id)) return undefined;
    const member = balancer.members.find((each) => facts.whoHas(each) === 'others');
    if (member) return `its member ${member.address} is somebody else's`;
    const { vipNetworkId } = balancer;
    const elsewhere = isApi(balancer, facts)
      ? facts.knowsAnyNetwork()
      : facts.neighbours.manages(vipNetworkId);
    return elsewhere && !facts.usesNetwork(vipNetworkId)
      ? "its VIP is on somebody else's network"
      : undefined;
  },
};

/** The load balancer or port that the address points at, if it has anything to do with us. */
const attachedTo = ({ portId }: FloatingIp, facts: Facts): Finding | undefined =>
  facts.balancerLinkedTo(portId) ?? facts.findings.get(portId);

const isCapos = ({ description }: FloatingIp, facts: Facts): boolean =>
  description === capo.description(facts.subject.qualifiedName);

function claimServiceAddress(address: FloatingIp, marker: Marker, facts: Facts): Claim | undefined {
  const target = attachedTo(address, facts);
  const ties = { cloudName: marker.cluster, byNameAlone: target?.claim?.byNameAlone };
  if (target?.verdict === 'owned' && target.claim?.links?.includes(markerKey(marker))) {
    return proven(
      "the cloud controller made it for the cluster's load balancer, which it is on",
      ties,
    );
  }
  if (target) return hinted(`it is on ${target.kind} ${target.name}`);
  return facts.goesBy(marker.cluster) ? hintedByMarker(marker.cluster) : undefined;
}

export const floatingIp: Rule<FloatingIp> = {
  claim(address, facts) {
    const marker = floatingIpMarker(address);
    if (marker) return claimServiceAddress(address, marker, facts);

    const { floatingAddresses, supplied } = facts.subject;
    const recorded = [...floatingAddresses, ...supplied].includes(address.address);
    const attached = attachedTo(address, facts)?.verdict === 'owned';
    const tie = recorded ? 'its address is recorded' : attached && "it is on the cluster's port";
    if (!isCapos(address, facts)) return tie ? hinted(tie) : undefined;
    return tie
      ? proven(`${tie} and it has CAPO's description`)
      : hinted("it has CAPO's description, but its address is not recorded");
  },
  keep(address, facts, claim) {
    if (facts.subject.supplied.includes(address.address)) return 'the spec names it';
    const pool = poolOf(address);
    if (pool) return `it belongs to the OpenStackFloatingIPPool ${pool}`;
    const target = attachedTo(address, facts);
    if (target && (target.verdict === 'kept' || target.left)) return `its ${target.kind} stays`;
    if (isCapos(address, facts)) return keepInfrastructure(facts);
    const marker = floatingIpMarker(address);
    const adopted = !claim.proven && target?.verdict === 'owned';
    return !marker || adopted ? 'it was allocated by somebody else, and only used' : undefined;
  },
  veto(address, facts) {
    const verdict = attachedTo(address, facts)?.verdict;
    const ours = address.portId === '' || verdict === 'owned' || verdict === 'unproven';
    return ours ? undefined : `it is on the port ${address.portId}, which is not the cluster's`;
  },
  retain: (address, facts) =>
    floatingIpMarker(address) && facts.policy.serviceFloatingIps === 'keep'
      ? 'the policy serviceFloatingIps is keep'
      : undefined,
};
