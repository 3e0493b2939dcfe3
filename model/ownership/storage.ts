import { CINDER_CLUSTER_KEY, machineOfVolume, MANILA_CLUSTER_KEY } from '../markers.js';
import { JANITOR } from '../names.js';
import type { Claim } from '../record.js';
import type { Share, Volume, VolumeCopy } from '../resources.js';
import { hinted, proven, type Facts, type Rule } from './facts.js';

function claimByMarker(cloudName: string, link: string | false, facts: Facts): Claim | undefined {
  if (link) return facts.claimByLink(cloudName, `it has the CSI marker and ${link}`);
  if (facts.aloneGoesBy(cloudName))
    return proven('its CSI marker names this cluster alone', { cloudName, byNameAlone: true });
  if (facts.isContested(cloudName)) {
    return hinted("its CSI marker names this cluster, as does one on somebody else's server", {
      cloudName,
    });
  }
  return facts.goesBy(cloudName)
    ? hinted(`its CSI marker names the cluster ${cloudName}, which others may go by too`)
    : undefined;
}

function claimMachineVolume(volume: Volume, machine: string, facts: Facts): Claim | undefined {
  const servers = volume.serverIds.filter((id) => facts.isOwned(id));
  // Another machine's disk may be attached to ours, to rescue it.
  if (servers.some((id) => facts.findings.get(id)?.claim?.machine === machine)) {
    return proven("it has CAPO's name for the server that it is attached to", { machine });
  }
  const isOurMachine = facts.machineWith(`name:${machine}`) !== undefined;
  const onlyOurs = facts.onlyWeCouldName(machine);
  if (isOurMachine && onlyOurs && !facts.hasNamesake(volume)) {
    return proven("it alone has CAPO's name for one of the cluster's machines", { machine });
  }
  return isOurMachine || onlyOurs || servers.length > 0
    ? hinted(`CAPO made it for a machine named ${machine}, and nothing else ties it`)
    : undefined;
}

const byPolicy = ({ policy }: Facts): string | undefined =>
  policy.volumes === 'keep' ? 'the policy volumes is keep' : undefined;

export const volume: Rule<Volume> = {
  claim(volume, facts) {
    const attached = volume.serverIds.some((id) => facts.isOwned(id));
    const cloudName = volume.metadata[CINDER_CLUSTER_KEY];
    if (cloudName !== undefined) {
      return claimByMarker(cloudName, attached && "is attached to the cluster's server", facts);
    }
    const machine = machineOfVolume(volume);
    if (machine) return claimMachineVolume(volume, machine, facts);
    return attached ? hinted("it is attached to the cluster's server") : undefined;
  },
  keep(volume) {
    if (volume.metadata[JANITOR.keepVolume]?.trim().toLowerCase() === 'true') {
      return `it has the metadata ${JANITOR.keepVolume}`;
    }
    const made = CINDER_CLUSTER_KEY in volume.metadata || machineOfVolume(volume);
    return made ? undefined : 'it was made by somebody else, and only attached';
  },
  veto(volume, facts) {
    const stranger = volume.serverIds.find((id) => !facts.isOwned(id));
    return stranger === undefined
      ? undefined
      : `it is attached to ${stranger || 'a host'}, which is not the cluster's`;
  },
  retain: (volume, facts) => (CINDER_CLUSTER_KEY in volume.metadata ? byPolicy(facts) : undefined),
};

function claimCopy(copy: VolumeCopy<string>, facts: Facts): Claim | undefined {
  const source = facts.findings.get(copy.volumeId);
  const ofOurs = source?.claim?.proven === true && source.verdict !== 'foreign';
  const cloudName = copy.metadata[CINDER_CLUSTER_KEY];
  if (cloudName === undefined) return ofOurs ? hinted(`it was made of ${source.name}`) : undefined;
  const sameMarker = ofOurs && source.claim?.cloudName === cloudName;
  const claim = claimByMarker(cloudName, sameMarker && "was made of the cluster's volume", facts);
  if (claim && sameMarker) return { ...claim, byNameAlone: source.claim?.byNameAlone };
  return claim ?? (ofOurs ? hinted(`it was made of ${source.name}`) : undefined);
}

export const snapshot: Rule<VolumeCopy<'snapshot'>> = {
  claim: claimCopy,
  keep: ({ metadata }, _facts, { evidence }) =>
    CINDER_CLUSTER_KEY in metadata ? undefined : `${evidence}, but not by the cluster`,
  veto: ({ volumeId }, facts) =>
    facts.findings.get(volumeId)?.verdict === 'foreign'
      ? "its volume is somebody else's"
      : undefined,
  retain: (_snapshot, facts) => byPolicy(facts),
};

export const backup: Rule<VolumeCopy<'backup'>> = {
  claim: claimCopy,
  keep: () => 'backups are reported and never deleted',
};

export const share: Rule<Share> = {
  claim({ metadata }, facts) {
    const cloudName = metadata[MANILA_CLUSTER_KEY];
    return cloudName ? claimByMarker(cloudName, false, facts) : undefined;
  },
  keep: () => 'shares are reported and never deleted',
};
