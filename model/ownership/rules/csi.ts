// What the rules for the CSI drivers' volumes, snapshots and shares have in common.
import {
  CINDER_CLUSTER_KEY,
  CSI_DESCRIPTIONS,
  foreignMetadataKey,
  MANILA_CLUSTER_KEY,
  type CsiResource,
} from '../../cloud/markers.js';
import type { Share, Volume } from '../../cloud/resources.js';
import { JANITOR } from '../../kube/names.js';
import type { StorageObject } from '../../kube/workload.js';
import type { Claim } from '../../teardown/record.js';
import { olderThan } from '../age.js';
import { isNeighboursName, isOwnName, isUniqueName } from '../cloud-name.js';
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
  strongest,
  unknown,
  used,
  type Answer,
  type Doubt,
  type KeepRequest,
  type Objection,
  type Use,
} from '../rule.js';

/** The object for which the driver made this very volume or snapshot. */
export function provisionerOf(resource: CsiResource, facts: Facts): StorageObject | undefined {
  const fits = ({ name, sourceId }: StorageObject): boolean =>
    'volumeId' in resource
      ? sourceId === resource.volumeId
      : [resource.name, resource.metadata['csi.storage.k8s.io/pv/name']].includes(name);
  return facts.workload
    .storageWithId(resource.id)
    .find((object) => facts.workload.answered && object.provisioned && fits(object));
}

/**
 * Claims by the name in a marker. `link` says how the cluster uses the resource, which shows that it
 * is the cluster's only if the name is too: anybody's volume can be attached to our server.
 */
export function claimByMarker(name: string, link: string | false, facts: Facts): Claim | undefined {
  const ties = { cloudName: name, alwaysReported: true };
  if (isOwnName(name, facts)) {
    const byName = { ...ties, byNameAlone: true as const };
    if (link) return proven(`its CSI metadata names this cluster and ${link}`, byName);
    return isUniqueName(name, facts)
      ? proven("its CSI metadata has this cluster's name, which no other cluster uses", byName)
      : hinted(
          `its CSI metadata names the cluster ${name}, but other clusters may use that name too`,
          byName,
        );
  }
  if (link)
    return hinted(
      `${link}, but its CSI metadata names ${name}, which may be another cluster`,
      ties,
    );
  return facts.usesName(name)
    ? hinted(`its CSI metadata names the cluster ${name}, but other clusters may use that name too`)
    : undefined;
}

/** Nothing shows which name this cluster's driver writes, so it may be any that is no other Cluster's. */
const mayUseName = (name: string, facts: Facts): boolean =>
  !facts.workload.answered &&
  !facts.known.orphaned &&
  facts.policy.cloudClusterName === undefined &&
  !facts.hasProvenName(facts.expectedName) &&
  !isNeighboursName(name, facts);

/** Why a CSI marker does not show that this cluster's driver made the resource. */
export function objectionToMarker(
  resource: CsiResource,
  name: string,
  facts: Facts,
): Objection | undefined {
  if (isNeighboursName(name, facts))
    return madeByOthers(`its CSI metadata names the other cluster ${name}`);
  if (resource.description !== CSI_DESCRIPTIONS[resource.kind])
    return madeByOthers("it lacks the CSI driver's description, so another tool made it");
  const tooOld = olderThanCluster(resource, facts);
  if (tooOld) return tooOld;

  const key = foreignMetadataKey(resource);
  const copy = 'copiedFrom' in resource && resource.copiedFrom;
  const object = provisionerOf(resource, facts);
  if (object) {
    // The driver makes copies too, each under its PersistentVolume's name, and a billing tool may tag
    // them. But Cinder gives a restored backup the name of the original.
    const namedByDriver = resource.name === object.name && !resource.metadata.src_backup_id;
    const byAnotherTool =
      copy && ((key !== undefined && !namedByDriver) || facts.hasDuplicateName(resource));
    return byAnotherTool ? doubted(`another tool made it from ${copy}`) : undefined;
  }
  if (key) return doubted(`another tool has added the key ${key} to its CSI metadata`);
  return copy
    ? doubted(`it was made from ${copy}, and may have inherited its metadata`)
    : undefined;
}

export function keptByRetain(id: string, facts: Facts): KeepRequest | undefined {
  const object = facts.workload.storageWithId(id).find(({ retain }) => retain);
  return object && byOwner(`${object.kind} ${object.name} has the policy Retain`);
}

function keptByVolumesPolicy(
  resource: CsiResource,
  facts: Facts,
  claim: Claim,
): Answer<KeepRequest> {
  const { policy, workload } = facts;
  if (policy.volumes === 'keep') return byPolicy('the policy is volumes=keep');
  if (policy.volumes === 'reclaim' && !workload.isCurrent)
    return byPolicy('the policy is volumes=reclaim, and the workload cluster did not answer');
  if (!workload.answered) return NO;
  const kind = 'volumeId' in resource ? 'VolumeSnapshotContent' : 'PersistentVolume';
  // This is how a volume looks whose PersistentVolume had `Retain`, and was deleted.
  if (workload.storageWithId(resource.id).length === 0)
    return byPolicy(`no ${kind} of the workload cluster has it`);
  const asked = provisionerOf(resource, facts) !== undefined || policy.volumes === 'delete';
  if (!asked) return byPolicy(`the CSI driver did not make it for its ${kind}`);
  return claim.proven ? NO : byPolicy(claim.evidence);
}

/** Its marker may be the cluster's only because nothing shows which name the cluster uses. */
function isUnattributed(resource: CsiResource, facts: Facts): boolean {
  const name = resource.metadata[CINDER_CLUSTER_KEY] ?? resource.metadata[MANILA_CLUSTER_KEY];
  return (
    name !== undefined &&
    mayUseName(name, facts) &&
    !facts.usesName(name) &&
    (facts.birth?.mayBeEarlier ?? !olderThan(resource, facts.birth?.earliest))
  );
}

export const claimUnattributed = (resource: CsiResource, facts: Facts): Claim | undefined =>
  isUnattributed(resource, facts)
    ? hinted('it has CSI metadata, with a name that any cluster may use')
    : undefined;

/** Such a resource is reported, but is too likely a neighbour's to count as a leftover. */
export function keptAsClaim(
  resource: CsiResource,
  facts: Facts,
  claim: Claim,
): Answer<KeepRequest> {
  const unlinked = !claim.proven && !claim.alwaysReported && isUnattributed(resource, facts);
  return strongest(
    keptByVolumesPolicy(resource, facts, claim),
    unlinked ? byPolicy('only the workload cluster could tell whose it is') : NO,
  );
}

export function workloadLink(id: string, facts: Facts): string | false {
  const [object] = facts.workload.storageWithId(id);
  return object ? `${object.kind} ${object.name} has it` : false;
}

/** A volume or share cannot be deleted while it has a snapshot. */
export function usedByKeptSnapshot(resource: Share | Volume, facts: Facts): Answer<Use> {
  const snapshots = facts.snapshotsOf(resource);
  if (!snapshots) return notListed('its snapshots');
  const staying = snapshots.find((it) => facts.findings.get(it.id)?.verdict === 'kept');
  return staying ? used(`the snapshot ${staying.id} stays, and needs it`) : NO;
}

export function keptByMetadata({
  metadata,
}: Partial<Pick<CsiResource, 'metadata'>>): KeepRequest | undefined {
  const asked = metadata?.[JANITOR.keepVolume]?.trim().toLowerCase() === 'true';
  return asked ? byOwner(`it has the metadata ${JANITOR.keepVolume}`) : undefined;
}

const UUID_AT_END = /[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$/;

/** A driver names a volume or a share after its PersistentVolume, and a snapshot after a UID. */
export function changeToName(resource: CsiResource, facts: Facts): Doubt {
  const { name, metadata } = resource;
  const isRenamed =
    'volumeId' in resource
      ? UUID_AT_END.test(provisionerOf(resource, facts)?.name ?? '') && !UUID_AT_END.test(name)
      : name !== (metadata['csi.storage.k8s.io/pv/name'] ?? name);
  return isRenamed ? unknown('somebody has renamed it') : NO;
}
