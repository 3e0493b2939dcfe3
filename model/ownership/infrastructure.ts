// What the rules for CAPO's cluster-wide resources have in common.
import type { Claim } from '../record.js';
import type { CloudResource } from '../resources.js';
import { refOf } from '../runs.js';
import { hinted, proven, type Facts } from './facts.js';

/** Pairs CAPO's name with a recorded ID, a link to something owned, or being the only match. */
export function claimByName(
  resource: CloudResource,
  facts: Facts,
  { named, link }: { named: boolean; link?: string | false },
): Claim | undefined {
  const recorded = facts.isRecorded(resource.id);
  if (!named) return recorded ? hinted("its ID is recorded, but it lacks CAPO's name") : undefined;
  if (recorded) return proven("its ID is recorded and it has CAPO's name");
  if (link) return proven(`it has CAPO's name and ${link}`);
  if (facts.isOnlyMatch(resource)) return proven("it alone has CAPO's name for this cluster");
  return hinted("it has CAPO's name, which another cluster could have too");
}

/** Why CAPO's cluster-wide resources are not ours to delete, whatever their kind. */
export function keepInfrastructure({ subject, heir }: Facts): string | undefined {
  if (subject.infrastructure?.externallyManaged) {
    return 'the OpenStackCluster is externally managed';
  }
  return heir && `the new cluster ${refOf(heir.subject)} will adopt it by name`;
}
