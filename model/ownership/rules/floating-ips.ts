import { capo, floatingIpMarker, markerKey, poolOf, type Marker } from '../../cloud/markers.js';
import type { CloudResource, FloatingIp } from '../../cloud/resources.js';
import { describeService } from '../../kube/workload.js';
import { recordedIdsOf } from '../../teardown/inventory.js';
import { NO_WORD, type Claim, type Finding } from '../../teardown/record.js';
import { olderThan } from '../age.js';
import { hintedByMarker } from '../cloud-name.js';
import type { Facts } from '../facts.js';
import {
  byOwner,
  byPolicy,
  doubted,
  hinted,
  madeByOthers,
  NO,
  notListed,
  olderThanCluster,
  proven,
  takenOver,
  unknown,
  used,
  type Answer,
  type Doubt,
  type KeepRequest,
  type Objection,
  type Rule,
} from '../rule.js';
import { namesThatStay } from './dns.js';
import { keptByOpenStackCluster, usedByNewCluster } from './infrastructure.js';

/** The ingress controller allocates an address as soon as the load balancer and its pools are up. */
const INGRESS_ALLOCATES_WITHIN_MS = 15 * 60_000;

const ONLY_USED = 'it was allocated by somebody else, and only used';

/** The load balancer or port with this port ID, if it has anything to do with us. */
function targetOf(portId: string | undefined, facts: Facts): Finding | undefined {
  const target = facts.balancerByPortOrMarker(portId ?? '') ?? facts.findings.get(portId ?? '');
  return target?.verdict === 'foreign' ? undefined : target;
}

const isUp = (resource: CloudResource | undefined): boolean =>
  ['ACTIVE', 'SHUTOFF'].includes(resource?.status ?? '');

const isCapos = ({ description }: FloatingIp, facts: Facts): boolean =>
  description === capo.description(facts.inventory.qualifiedName);

function claimServiceAddress(address: FloatingIp, marker: Marker, facts: Facts): Claim | undefined {
  const target = targetOf(address.portId, facts);
  const ours = target?.verdict === 'owned' || target?.claim?.proven;
  if (ours && target.claim?.links?.includes(markerKey(marker))) {
    const isIngress = target.name.startsWith('kube_ingress_');
    return proven(
      "the cloud controller made it for the cluster's load balancer, and it is still attached there",
      {
        cloudName: marker.cluster,
        byNameAlone: target.claim.byNameAlone,
        madeFor: `${isIngress ? 'ingress' : 'service'}/${marker.namespace}/${marker.service}`,
      },
    );
  }
  if (target) return hinted(`it is on ${target.kind} ${target.name}`, { alwaysReported: true });
  // The port may be that of a load balancer that we have not seen yet.
  if (address.portId !== '' && !facts.hasListed('load-balancer')) return undefined;
  const [service] = facts.workload.servicesWith(address.address);
  if (service)
    return hinted(`${describeService(service)} has this address`, { alwaysReported: true });
  return facts.usesName(marker.cluster) ? hintedByMarker(marker.cluster, facts) : undefined;
}

function objectionToServiceAddress(
  address: FloatingIp,
  facts: Facts,
  claim: Claim,
): Objection | undefined {
  const target = targetOf(address.portId, facts);
  if (!claim.proven && target?.verdict === 'owned') return madeByOthers(ONLY_USED);
  const balancerMadeAt = Date.parse(target?.createdAt ?? '');
  if (target?.kind === 'load-balancer' && olderThan(address, balancerMadeAt))
    return madeByOthers('it is older than its load balancer, so it was taken over');

  // The ingress controller writes its description on any address that it is given.
  const forIngress = target?.name.startsWith('kube_ingress_') && !facts.workload.answered;
  const late = Date.parse(address.createdAt ?? '') - balancerMadeAt > INGRESS_ALLOCATES_WITHIN_MS;
  return forIngress && late
    ? doubted("it is much newer than its Ingress's load balancer, so it may have been taken over")
    : olderThanCluster(address, facts);
}

/** Whether a Service or Ingress with this address, or with its load balancer, asks to keep it. */
export function keptByService(
  address: string,
  facts: Facts,
  on?: Finding,
): KeepRequest | undefined {
  const { workload } = facts;
  const services = [address, on?.id ?? ''].flatMap((key) => workload.servicesWith(key));
  const keeping = services.find(({ keepAddress }) => keepAddress);
  if (keeping) return byOwner(`${describeService(keeping)} has the annotation keep-floatingip`);
  const asking = services.find(({ requestedAddress }) => requestedAddress === address);
  return asking && byOwner(`${describeService(asking)} asks for this address`);
}

/** `keep-floatingip` leaves no trace in the cloud, so only the Service itself can show that it is not set. */
function doubtAboutServiceAddress(address: FloatingIp, marker: Marker, facts: Facts): Doubt {
  const target = targetOf(address.portId, facts);
  if (target?.verdict === 'unproven')
    return unknown(`its ${target.kind} may stay: ${target.reason}`);
  const { workload, policy } = facts;
  const services = [...workload.servicesNamedBy(marker), ...workload.servicesWith(address.address)];
  const hasWord = workload.isCurrent && services.length > 0;
  return policy.serviceFloatingIps === 'reclaim' && !hasWord ? unknown(NO_WORD) : NO;
}

const DETACHED = 'it is detached, although what CAPO allocated it for is still there';
const WAS_MOVED = "it was last on a port that is not the cluster's";

/** CAPO keeps its address on the bastion, the API load balancer or a control plane server. Only there does it find it again. */
function changeToCaposAddress(address: FloatingIp, facts: Facts): Doubt {
  const earlier = facts.earlier(address);
  if (address.portId !== '') return NO;
  if (earlier?.attachedTo) return targetOf(earlier.attachedTo, facts) ? NO : unknown(WAS_MOVED);
  const doubt = earlier?.answers?.doubt;
  if (doubt === DETACHED || doubt === WAS_MOVED) return unknown(doubt);

  const { inventory } = facts;
  const role = address.address === inventory.bastionAddress ? 'bastion' : 'control-plane';
  const balancerIds = role === 'bastion' ? [] : recordedIdsOf(inventory, 'load-balancer');
  const serverIds = inventory.machines.flatMap((it) => (it.role === role ? it.serverIds : []));
  const [kind, ids] =
    balancerIds.length > 0
      ? (['load-balancer', balancerIds] as const)
      : (['server', serverIds] as const);
  if (ids.length === 0) return NO;
  if (!facts.hasListed(kind)) return notListed(`the ${kind}s`);
  return ids.every((id) => isUp(facts.listedWithId(id))) ? unknown(DETACHED) : NO;
}

/** CAPO releases its own addresses whatever points at them. A Service's would stay, and its names with it. */
function namedBy(address: FloatingIp, facts: Facts, claim: Claim): string[] | undefined {
  const marker = floatingIpMarker(address);
  if (!claim.proven || !marker) return undefined;
  const inDoubt = doubtAboutServiceAddress(address, marker, facts) !== NO;
  const names = namesThatStay(address, claim, facts, inDoubt);
  return names.length > 0 ? names : undefined;
}

function keptAsServiceAddress(
  address: FloatingIp,
  marker: Marker,
  facts: Facts,
  claim: Claim,
): Answer<KeepRequest> {
  // A Service or an Ingress whose status shows a host name does not give its address.
  const named = claim.proven ? facts.workload.servicesNamedBy(marker) : [];
  const keeping = named.find(({ keepAddress }) => keepAddress);
  if (keeping) return byOwner(`${describeService(keeping)} has the annotation keep-floatingip`);
  if (facts.policy.serviceFloatingIps === 'keep')
    return byPolicy('the policy is serviceFloatingIps=keep');
  const [name] = namedBy(address, facts, claim) ?? [];
  if (name) return byPolicy(`the DNS record ${name} stays, and points at it`);
  return facts.workload.answered && !claim.proven && address.portId === ''
    ? byPolicy('it is on no load balancer, as after a Service with keep-floatingip was deleted')
    : NO;
}

/** Whether what the address was on is still in the cloud, so that only a person can have detached it. */
function outlivesAttachment(target: Finding, facts: Facts): boolean {
  const serverIds = facts.machineWith(target.id)?.serverIds ?? [];
  return (target.kind === 'port' ? serverIds : [target.id]).some((id) =>
    isUp(facts.listedWithId(id)),
  );
}

/** We delete a Service's address before its load balancer, so we never detach one. */
function wasDetached(address: FloatingIp, facts: Facts): boolean {
  const earlier = facts.earlier(address);
  const before = targetOf(earlier?.attachedTo, facts);
  if (address.portId !== '' || !before || earlier?.left) return false;
  const wasDue = earlier?.verdict === 'owned' && floatingIpMarker(address) !== undefined;
  return wasDue || outlivesAttachment(before, facts);
}

const floatingIp: Rule<FloatingIp> = {
  claim(address, facts) {
    const marker = floatingIpMarker(address);
    if (marker) return claimServiceAddress(address, marker, facts);

    const { floatingAddresses, supplied } = facts.inventory;
    const recorded = [...floatingAddresses, ...supplied].includes(address.address);
    const attached = targetOf(address.portId, facts)?.verdict === 'owned';
    const tie = recorded ? 'CAPO stored its address' : attached && "it is on the cluster's port";
    if (!isCapos(address, facts)) return tie ? hinted(tie, { alwaysReported: true }) : undefined;
    return tie
      ? proven(`${tie} and it has CAPO's description`)
      : hinted("it has CAPO's description, but its address is not recorded");
  },

  objection(address, facts, claim) {
    const pool = poolOf(address);
    if (pool) return madeByOthers(`it belongs to the OpenStackFloatingIPPool ${pool}`);
    if (floatingIpMarker(address)) return objectionToServiceAddress(address, facts, claim);
    if (!isCapos(address, facts)) return madeByOthers(ONLY_USED);
    return olderThan(address, facts.birth?.earliest) ? olderThanCluster(address, facts) : undefined;
  },

  usedBy(address, facts) {
    const { portId } = address;
    const target = targetOf(portId, facts);
    if (portId !== '' && !target) {
      const earlier = facts.earlier(address);
      const moved = earlier?.answers !== undefined && earlier.attachedTo !== portId;
      return {
        ...used(`it is on the port ${portId}, which is not the cluster's`),
        takenOver: moved,
      };
    }
    if (target && (target.verdict === 'kept' || target.left))
      return { ...used(`its ${target.kind} stays`), byLeftover: target.left !== undefined };
    if (address.forwardsPorts) return takenOver('somebody forwards ports from it');
    if (wasDetached(address, facts)) return takenOver('somebody detached it during the teardown');
    if (isCapos(address, facts)) return usedByNewCluster(facts);
    return facts.hasListed('load-balancer') ? NO : notListed('the load balancers');
  },

  keptBy(address, facts, claim) {
    if (facts.inventory.supplied.includes(address.address)) return byOwner('the spec names it');
    const keepRequest = keptByService(address.address, facts, targetOf(address.portId, facts));
    const marker = floatingIpMarker(address);
    if (marker) return keepRequest ?? keptAsServiceAddress(address, marker, facts, claim);
    return keepRequest ?? (isCapos(address, facts) ? keptByOpenStackCluster(facts) : NO);
  },

  changed(address, facts) {
    const marker = floatingIpMarker(address);
    return marker
      ? doubtAboutServiceAddress(address, marker, facts)
      : changeToCaposAddress(address, facts);
  },

  details(address, earlier, facts, claim) {
    // We let the load balancer of a leftover go, so finding that one detached says nothing about a person.
    const before = earlier?.verdict === 'unproven' ? undefined : earlier?.attachedTo;
    return { attachedTo: address.portId || before, namedBy: namedBy(address, facts, claim) };
  },
};

export const FLOATING_IP_RULES = { 'floating-ip': floatingIp };
