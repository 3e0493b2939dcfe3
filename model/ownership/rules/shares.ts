// Manila shares and their snapshots. The driver writes a cluster name only if it was given one,
// and never on a snapshot.
import { MANILA_CLUSTER_KEY } from '../../cloud/markers.js';
import type { Share, ShareSnapshot } from '../../cloud/resources.js';
import type { Claim } from '../../teardown/record.js';
import { cameWith } from '../age.js';
import type { Facts } from '../facts.js';
import {
  byPolicy,
  hinted,
  never,
  NO,
  notListed,
  proven,
  unknown,
  type Answer,
  type Doubt,
  type KeepRequest,
  type Rule,
} from '../rule.js';
import {
  changeToName,
  claimByMarker,
  claimUnattributed,
  keptAsClaim,
  keptByMetadata,
  keptByRetain,
  objectionToMarker,
  provisionerOf,
  usedByKeptSnapshot,
  workloadLink,
} from './csi.js';

function claimByWorkload(resource: Share | ShareSnapshot, facts: Facts): Claim | undefined {
  const object = provisionerOf(resource, facts);
  return object && proven(`the CSI driver made it for ${object.kind} ${object.name}`);
}

function keptAsShare(
  resource: Share | ShareSnapshot,
  facts: Facts,
  claim: Claim,
): Answer<KeepRequest> {
  const asked = keptByMetadata(resource) ?? keptByRetain(resource.id, facts);
  if (asked) return asked;
  return facts.policy.includeShares
    ? keptAsClaim(resource, facts, claim)
    : byPolicy('the setting includeShares is off');
}

/** The driver grants access once, as soon as the share is available. */
const GRANTS_WITHIN_MS = 15 * 60_000;

function changeToShare(share: Share, facts: Facts): Doubt {
  if (share.isPublic) return unknown('somebody has made it public');
  if (share.isInRecycleBin) return unknown('somebody has moved it to the recycle bin');
  if (!share.accessRules) return notListed('its access rules');
  const added = share.accessRules.find((rule) => !cameWith(rule, share, GRANTS_WITHIN_MS));
  return added
    ? unknown(`somebody has added the access rule ${added.id}`)
    : changeToName(share, facts);
}

function changeToSnapshot(snapshot: ShareSnapshot, facts: Facts): Doubt {
  if (!snapshot.accessRules) return notListed('its access rules');
  const [added] = snapshot.accessRules;
  return added
    ? unknown(`somebody has added the access rule ${added.id}`)
    : changeToName(snapshot, facts);
}

const share: Rule<Share> = {
  claim(share, facts) {
    const name = share.metadata[MANILA_CLUSTER_KEY];
    const link = workloadLink(share.id, facts);
    const byMarker = name ? claimByMarker(name, link, facts) : undefined;
    const byLink = link ? hinted(link, { alwaysReported: true }) : undefined;
    return claimByWorkload(share, facts) ?? byMarker ?? byLink ?? claimUnattributed(share, facts);
  },
  objection: (share, facts) =>
    objectionToMarker(share, share.metadata[MANILA_CLUSTER_KEY] ?? '', facts),
  usedBy: (share, facts, claim) => (claim.proven ? usedByKeptSnapshot(share, facts) : NO),
  keptBy: keptAsShare,
  changed: changeToShare,
};

const shareSnapshot: Rule<ShareSnapshot> = {
  claim(snapshot, facts) {
    const source = facts.findings.get(snapshot.volumeId);
    const ofOurs = source?.verdict !== 'foreign' && !source?.claim?.borrowed ? source : undefined;
    const link = ofOurs ? `it was made of ${ofOurs.name}` : workloadLink(snapshot.id, facts);
    // Another cluster's driver can take a snapshot of our share, and it would look the same.
    return (
      claimByWorkload(snapshot, facts) ??
      (link ? hinted(link, { alwaysReported: true }) : undefined)
    );
  },
  objection: (snapshot, facts) => objectionToMarker(snapshot, '', facts),
  usedBy: never,
  keptBy: keptAsShare,
  changed: changeToSnapshot,
};

export const SHARE_RULES = { share, 'share-snapshot': shareSnapshot };
