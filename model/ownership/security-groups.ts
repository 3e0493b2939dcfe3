import { capo, markerKey, securityGroupMarker, type Marker } from '../markers.js';
import type { Claim } from '../record.js';
import type { Port, SecurityGroup } from '../resources.js';
import { hinted, hintedByMarker, proven, type Facts, type Rule } from './facts.js';
import { claimByName, keepInfrastructure } from './infrastructure.js';

const isNamed = ({ name }: SecurityGroup, facts: Facts): boolean =>
  capo.securityGroups(facts.subject.qualifiedName).includes(name);

const isSupplied = ({ id, name }: SecurityGroup, { subject }: Facts): boolean =>
  subject.supplied.includes(id) || subject.supplied.includes(name);

const isOurPort = (port: Port, facts: Facts): boolean =>
  facts.isOwned(port.deviceId) ||
  facts.balancerLinkedTo(port.id)?.verdict === 'owned' ||
  (port.deviceId === '' && facts.machineWith(port.id) !== undefined);

function claimServiceGroup(group: SecurityGroup, marker: Marker, facts: Facts): Claim | undefined {
  if (facts.portsLinkedTo(group.id).some((port) => isOurPort(port, facts))) {
    const evidence = "it has the cloud controller's marker and is on the cluster's ports";
    return facts.claimByLink(marker.cluster, evidence);
  }
  const forOurBalancer = facts.balancerLinkedTo(markerKey(marker))?.verdict === 'owned';
  if (forOurBalancer && facts.aloneGoesBy(marker.cluster)) {
    return proven("its marker names this cluster alone, and one of the cluster's load balancers", {
      byNameAlone: true,
    });
  }
  return facts.goesBy(marker.cluster) ? hintedByMarker(marker.cluster) : undefined;
}

export const securityGroup: Rule<SecurityGroup> = {
  claim(group, facts) {
    const marker = securityGroupMarker(group);
    if (marker) return claimServiceGroup(group, marker, facts);
    const described = group.description === capo.groupDescription;
    const named = isNamed(group, facts) && (described || facts.isRecorded(group.id));
    const inUse = facts.portsLinkedTo(group.id).some((port) => isOurPort(port, facts));
    const claim = claimByName(group, facts, { named, link: inUse && "is on the cluster's ports" });
    if (claim) return claim;
    return isNamed(group, facts) || isSupplied(group, facts)
      ? hinted("it has a name that the cluster uses, but not CAPO's description")
      : undefined;
  },
  keep(group, facts) {
    const named = isNamed(group, facts);
    const managed = named && facts.subject.infrastructure?.managedSecurityGroups === true;
    if (isSupplied(group, facts) && !managed) return "a machine's spec names it";
    if (securityGroupMarker(group)) return undefined;
    const inStatus = facts.subject.recorded.some(({ id, slot }) => id === group.id && slot);
    return named || inStatus ? keepInfrastructure(facts) : 'the cluster only used it';
  },
  veto(group, facts) {
    // A recorded group stays ours when a stranger borrows it; the stranger's port then blocks.
    if (facts.isRecorded(group.id) && !securityGroupMarker(group)) return undefined;
    const stranger = facts
      .portsLinkedTo(group.id)
      .find((port) => port.deviceOwner.startsWith('compute:') && !isOurPort(port, facts));
    return stranger && `it is on the server ${stranger.deviceId}, which is not the cluster's`;
  },
};
