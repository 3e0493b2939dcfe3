// What the cluster name in a marker can prove.
import { capo, CINDER_CLUSTER_KEY, DEFAULT_CLOUD_NAME } from '../cloud/markers.js';
import { isInTokensProject, ofKind } from '../cloud/resources.js';
import type { Claim, Finding } from '../teardown/record.js';
import { refOf } from '../teardown/workflow.js';
import type { Facts } from './facts.js';
import { hinted, proven } from './rule.js';

/** Release 0.1.0 noted a collision by leaving the name on a volume that it could not prove. */
const notesCollision = ({ kind, claim, answers }: Finding): boolean =>
  answers
    ? claim?.nameCollision === true
    : kind === 'volume' && claim?.proven === false && claim.cloudName !== undefined;

/** `cloudClusterName`, or else the Cluster's name. */
export const toldName = ({ policy, inventory }: Facts): string =>
  policy.cloudClusterName ?? inventory.name;

/** We were told that the cluster goes by this name. Any number of clusters go by `kubernetes`. */
export const isOwnName = (name: string, facts: Facts): boolean =>
  name === toldName(facts) && name !== DEFAULT_CLOUD_NAME;

/** The sign that another cluster goes by our name, be it in this management cluster or not. */
export function findNameCollision(facts: Facts): string | undefined {
  const name = toldName(facts);
  const neighbour = facts.neighbours.all.find(({ cloudClusterName }) => cloudClusterName === name);
  if (neighbour) return `the cluster ${refOf(neighbour.inventory)} goes by the name ${name} too`;

  const isStranger = (id: string): boolean =>
    id !== '' && !facts.isOwned(id) && !facts.machineWith(id);
  const volume = ofKind(facts.listed, 'volume').find(
    ({ metadata, serverIds }) =>
      metadata[CINDER_CLUSTER_KEY] === name && serverIds.some(isStranger),
  );
  if (volume) return `the volume ${volume.id} has the name ${name} too, on somebody else's server`;

  const port = ofKind(facts.listed, 'port').find(
    (each) =>
      each.description === capo.description(name) &&
      each.deviceOwner.startsWith('compute:') &&
      isStranger(each.deviceId) &&
      isInTokensProject(each) &&
      ![each.networkId, ...each.securityGroupIds].some((id) => facts.hasToItself(id)),
  );
  if (port) return `the server ${port.deviceId} belongs to another cluster named ${name}`;
  return facts.known.earlier.some(notesCollision)
    ? `another cluster was seen to go by the name ${name}`
    : undefined;
}

/** The name is ours, and we can see that it is no other cluster's. */
export function isUniqueName(name: string, facts: Facts): boolean {
  const { holdsName, orphaned, neighbours } = facts.known;
  return (
    isOwnName(name, facts) &&
    holdsName &&
    !orphaned &&
    neighbours.complete &&
    facts.nameCollision === undefined
  );
}

export function isNeighboursName(name: string, facts: Facts): boolean {
  return (
    name !== DEFAULT_CLOUD_NAME &&
    name !== toldName(facts) &&
    facts.neighbours.all.some(({ cloudClusterName, inventory }) =>
      [cloudClusterName, inventory.name].includes(name),
    )
  );
}

/** Pairs a marker with a link that only its maker could have. Another Cluster's name outweighs that. */
export function claimByLink(name: string, evidence: string, facts: Facts): Claim {
  return isNeighboursName(name, facts)
    ? hinted(`${evidence}, but the marker names the other cluster ${name}`, {
        alwaysReported: true,
      })
    : proven(evidence, { cloudName: name });
}

export function hintedByMarker(name: string, facts: Facts): Claim {
  return hinted(`its marker names the cluster ${name}, and nothing else ties it`, {
    alwaysReported: isOwnName(name, facts) || undefined,
  });
}
