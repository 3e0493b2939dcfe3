import {
  capo,
  DEFAULT_CLUSTER_NAME,
  markerKey,
  securityGroupMarker,
  type Marker,
} from '../../cloud/markers.js';
import type { Port, SecurityGroup } from '../../cloud/resources.js';
import { describeService } from '../../kube/workload.js';
import type { Claim } from '../../teardown/record.js';
import { claimByLink, hintedByMarker, isUniqueName } from '../cloud-name.js';
import type { Facts } from '../facts.js';
import { ageObjection, borrowed, hinted, proven, used, type Rule } from '../rule.js';
import { claimByName, keptByOpenStackCluster, usedByNewCluster } from './infrastructure.js';

const hasCapoName = ({ name }: SecurityGroup, facts: Facts): boolean =>
  capo.securityGroups(facts.inventory.qualifiedName).includes(name);

const isInMachineSpec = ({ id, name }: SecurityGroup, { inventory }: Facts): boolean =>
  inventory.supplied.includes(id) || inventory.supplied.includes(name);

const isOurPort = (port: Port, facts: Facts): boolean =>
  facts.isNode(port.deviceId) ||
  facts.balancerLinkedTo(port.id)?.verdict === 'owned' ||
  (port.deviceId === '' && facts.machineWith(port.id) !== undefined);

function claimServiceGroup(group: SecurityGroup, marker: Marker, facts: Facts): Claim | undefined {
  const { cluster } = marker;
  const service = facts.workload
    .servicesNamedBy(marker)
    .find(({ uid }) => group.name.startsWith(`lb-sg-${uid}-`));
  const onOurPorts = facts.portsLinkedTo(group.id).some((port) => isOurPort(port, facts));
  if (service || onOurPorts) {
    const link = service ? `the UID of ${describeService(service)}` : "is on the cluster's ports";
    return claimByLink(cluster, `it has the cloud controller's marker and ${link}`, facts);
  }
  const forOurBalancer = facts.balancerLinkedTo(markerKey(marker))?.verdict === 'owned';
  if (forOurBalancer && isUniqueName(cluster, facts)) {
    return proven(
      "its marker has this cluster's unique name, and names one of its load balancers",
      {
        cloudName: cluster,
        byNameAlone: true,
      },
    );
  }
  // Many clusters use the default name. We have read our Services, and none of them has this group.
  if (facts.workload.heard && cluster === DEFAULT_CLUSTER_NAME) return undefined;
  return facts.usesName(cluster) ? hintedByMarker(cluster, facts) : undefined;
}

const securityGroup: Rule<SecurityGroup> = {
  claim(group, facts) {
    const marker = securityGroupMarker(group);
    if (marker) return claimServiceGroup(group, marker, facts);
    const described = group.description === capo.groupDescription;
    const looksLikeCapos = hasCapoName(group, facts) && (described || facts.isRecorded(group.id));
    const inUse = facts.portsLinkedTo(group.id).some((port) => isOurPort(port, facts));
    const claim = claimByName(group, facts, {
      named: looksLikeCapos,
      link: inUse && "is on the cluster's ports",
    });
    if (claim) return claim;
    return hasCapoName(group, facts) || isInMachineSpec(group, facts)
      ? hinted("it has a name that the cluster uses, but not CAPO's description", {
          alwaysReported: isInMachineSpec(group, facts) || undefined,
        })
      : undefined;
  },

  objection(group, facts) {
    const named = hasCapoName(group, facts);
    const managed = named && facts.inventory.infrastructure?.managedSecurityGroups === true;
    if (isInMachineSpec(group, facts) && !managed) return borrowed("a machine's spec names it");
    if (securityGroupMarker(group)) return ageObjection(group, facts.birth);
    const inStatus = facts.isInClusterStatus(group.id);
    if (named && !inStatus && facts.inventory.infrastructure?.managedSecurityGroups === false)
      return borrowed("it has CAPO's name, but the spec asks for no security groups");
    return named || inStatus ? undefined : borrowed('the cluster only used it');
  },

  usedBy(group, facts) {
    // CAPO adopts any group with the right name, so a new cluster with our name will use this one.
    const newCluster = securityGroupMarker(group) ? undefined : usedByNewCluster(facts);
    // A recorded group stays ours if somebody else uses it. Their port then blocks the teardown.
    if (facts.isRecorded(group.id) && !securityGroupMarker(group)) return newCluster;
    const foreign = facts
      .portsLinkedTo(group.id)
      .find((port) => port.deviceOwner.startsWith('compute:') && !isOurPort(port, facts));
    return foreign
      ? used(`it is on the server ${foreign.deviceId}, which is not the cluster's`)
      : newCluster;
  },

  keptBy: (group, facts) =>
    securityGroupMarker(group) ? undefined : keptByOpenStackCluster(facts),
};

export const SECURITY_GROUP_RULES = { 'security-group': securityGroup };
