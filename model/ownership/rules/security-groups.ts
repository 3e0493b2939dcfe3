// A security group is made by CAPO, or by the cloud controller for a Service. The cloud controller
// writes a marker: a description with the names of the cluster and the Service.
import {
  capo,
  DEFAULT_CLUSTER_NAME,
  markerKey,
  securityGroupMarker,
  type Marker,
} from '../../cloud/markers.js';
import type { Port, SecurityGroup, SecurityGroupRule } from '../../cloud/resources.js';
import {
  describeService,
  isInDefaultNodePortRange,
  type ServiceObject,
} from '../../kube/workload.js';
import type { Claim } from '../../teardown/record.js';
import { cameWith } from '../age.js';
import { claimByMarkerAndLink, hintedByMarker, isUniqueName } from '../cloud-name.js';
import type { Facts } from '../facts.js';
import {
  hinted,
  madeByOthers,
  NO,
  notListed,
  olderThanCluster,
  proven,
  strongest,
  unknown,
  used,
  type Doubt,
  type Rule,
} from '../rule.js';
import {
  changeToName,
  claimByName,
  keptByOpenStackCluster,
  usedByNewCluster,
} from './infrastructure.js';

const hasCapoName = ({ name }: SecurityGroup, facts: Facts): boolean =>
  capo.securityGroups(facts.inventory.qualifiedName).includes(name);

const isInMachineSpec = ({ id, name }: SecurityGroup, { inventory }: Facts): boolean =>
  inventory.supplied.includes(id) || inventory.supplied.includes(name);

const isOurPort = (port: Port, facts: Facts): boolean =>
  facts.isNode(port.deviceId) ||
  facts.balancerByPortOrMarker(port.id)?.verdict === 'owned' ||
  (port.deviceId === '' && facts.machineWith(port.id) !== undefined);

function claimServiceGroup(group: SecurityGroup, marker: Marker, facts: Facts): Claim | undefined {
  const { cluster } = marker;
  const service = facts.workload
    .servicesNamedBy(marker)
    .find(({ uid }) => group.name.startsWith(`lb-sg-${uid}-`));
  const onOurPorts = facts.portsOf(group.id).some((port) => isOurPort(port, facts));
  if (service || onOurPorts) {
    const secondProof = service
      ? `its name has the UID of ${describeService(service)}`
      : "it is on the cluster's ports";
    return claimByMarkerAndLink(
      cluster,
      `the cloud controller's description names the cluster, and ${secondProof}`,
      facts,
    );
  }
  const forOurBalancer = facts.balancerByPortOrMarker(markerKey(marker))?.verdict === 'owned';
  if (forOurBalancer && isUniqueName(cluster, facts)) {
    return proven("it has this cluster's unique name, and names one of its load balancers", {
      cloudName: cluster,
      byNameAlone: true,
    });
  }
  const hasOurIngressName =
    group.name.startsWith('kube_ingress_') &&
    facts.workload.servicesNamedBy(marker).some(({ kind }) => kind === 'Ingress');
  if (hasOurIngressName && forOurBalancer) {
    const evidence = "it is named after the load balancer of one of the cluster's Ingresses";
    return facts.hasDuplicateName(group)
      ? hinted(`${evidence}, and so is another group`)
      : claimByMarkerAndLink(cluster, evidence, facts);
  }
  // Many clusters use the default name. We have read our Services, and none of them has this group.
  if (facts.workload.answered && cluster === DEFAULT_CLUSTER_NAME && !hasOurIngressName)
    return undefined;
  return facts.usesName(cluster) ? hintedByMarker(cluster, facts) : undefined;
}

/** The cloud gives each new group some rules of its own choice. */
const DEFAULT_RULES_WITHIN_MS = 60_000;

/** Both controllers open single node ports to a range of addresses, and describe no rule. */
function opensNodePort(rule: SecurityGroupRule, services: ServiceObject[]): boolean {
  const { isIngress, port = 0, description, remoteGroupId } = rule;
  const isNodePort =
    isInDefaultNodePortRange(port) || services.some(({ nodePorts }) => nodePorts?.includes(port));
  return isIngress && isNodePort && description === '' && !remoteGroupId;
}

function changeToServiceGroup(group: SecurityGroup, services: ServiceObject[]): Doubt {
  const { id, description, rules, isShared } = group;
  if (!/^(Security Group for |Security group created for Ingress |$)/.test(description))
    return unknown('somebody has changed its description');
  if (!rules) return notListed('its rules');
  if (isShared) return unknown('somebody has shared it with another project');
  if (isShared === undefined)
    return unknown('we may not list the RBAC policies, which would show if it is shared');
  const referring = rules.find(({ groupId }) => groupId !== id);
  if (referring)
    return unknown(
      `Neutron would delete the rule ${referring.id} of the group ${referring.groupId} with it`,
    );
  const added = rules.find(
    (rule) => !opensNodePort(rule, services) && !cameWith(rule, group, DEFAULT_RULES_WITHIN_MS),
  );
  return added ? unknown(`somebody has added the rule ${added.id} to it`) : NO;
}

const securityGroup: Rule<SecurityGroup> = {
  claim(group, facts) {
    const marker = securityGroupMarker(group);
    if (marker) return claimServiceGroup(group, marker, facts);

    const hasGroupDescription = group.description === capo.groupDescription;
    const looksMadeByCapo =
      hasCapoName(group, facts) && (hasGroupDescription || facts.isRecorded(group.id));
    const isOnOurPorts = facts.portsOf(group.id).some((port) => isOurPort(port, facts));
    const secondProof = isOnOurPorts && "is on the cluster's ports";
    const claim = claimByName(group, facts, { named: looksMadeByCapo, secondProof });
    if (claim) return claim;

    const evidence = "it has a name that the cluster uses, but not CAPO's description";
    if (isInMachineSpec(group, facts)) return hinted(evidence, { alwaysReported: true });
    return hasCapoName(group, facts) ? hinted(evidence) : undefined;
  },

  objection(group, facts) {
    const capoMakesGroups = facts.inventory.infrastructure?.managedSecurityGroups;
    const isCapoGroup = hasCapoName(group, facts) && capoMakesGroups === true;
    // A spec may also name one of CAPO's groups. Any other group in a spec is the user's.
    if (isInMachineSpec(group, facts) && !isCapoGroup)
      return madeByOthers("a machine's spec names it");
    // The cloud controller made it, but perhaps for an earlier cluster with our name.
    if (securityGroupMarker(group)) return olderThanCluster(group, facts);
    if (facts.isInClusterStatus(group.id)) return undefined;
    if (!hasCapoName(group, facts)) return madeByOthers('the cluster only used it');
    return capoMakesGroups === false
      ? madeByOthers("it has CAPO's name, but the spec asks for no security groups")
      : undefined;
  },

  usedBy(group, facts) {
    // CAPO adopts any group with the right name, so a new cluster with our name will use this one.
    const newCluster = securityGroupMarker(group) ? NO : usedByNewCluster(facts);
    // A recorded group stays ours if somebody else uses it. Their port then blocks the teardown.
    if (facts.isRecorded(group.id) && !securityGroupMarker(group)) return newCluster;
    if (!facts.hasListed('port')) return strongest(newCluster, notListed('its ports'));
    const foreign = facts
      .portsOf(group.id)
      .find((port) => port.deviceOwner.startsWith('compute:') && !isOurPort(port, facts));
    return foreign
      ? used(`it is on the server ${foreign.deviceId}, which is not the cluster's`)
      : newCluster;
  },

  keptBy: (group, facts) => (securityGroupMarker(group) ? NO : keptByOpenStackCluster(facts)),

  changed(group, facts) {
    const marker = securityGroupMarker(group);
    return marker
      ? changeToServiceGroup(group, facts.workload.servicesNamedBy(marker))
      : changeToName(hasCapoName(group, facts));
  },
};

export const SECURITY_GROUP_RULES = { 'security-group': securityGroup };
