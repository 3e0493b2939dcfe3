// What somebody has done to a load balancer that the cloud controller or the ingress controller made.
import {
  isControllersPart,
  loadBalancerMarker,
  markerInDescription,
  partMarker,
  sharerMarkers,
  type Marker,
} from '../../cloud/markers.js';
import { describe, type BalancerPart, type LoadBalancer } from '../../cloud/resources.js';
import { compact } from '../../util/collections.js';
import type { Facts } from '../facts.js';
import { NO, notListed, strongest, unknown, type Doubt } from '../rule.js';
import { changeToMembers } from './pool-members.js';

const MAX_NAME_LENGTH = 255;

/** Neither controller describes a listener or a pool. */
export function changeToDescriptions(parts: BalancerPart<string>[]): Doubt {
  const part = parts.find(({ kind, description }) => kind !== 'L7 policy' && description !== '');
  return part ? unknown(`somebody has described the ${describe(part)}`) : NO;
}

/** A Service that shares a load balancer tags it. But anybody can overwrite the tags. */
function changeToSharers(balancer: LoadBalancer, facts: Facts): Doubt {
  const makers = compact([loadBalancerMarker(balancer), markerInDescription(balancer.description)]);
  const known = [...makers, ...sharerMarkers(balancer)];
  const isKnown = (it: Marker): boolean =>
    makers.some(({ cluster }) => cluster === it.cluster) &&
    (facts.workload.serviceOf(balancer, it) !== undefined ||
      known.some(({ namespace, service }) => namespace === it.namespace && service === it.service));
  const isCutFromKnownName = ({ name }: BalancerPart<string>): boolean =>
    name.length >= MAX_NAME_LENGTH &&
    [balancer.name, ...balancer.tags].some((it) =>
      it.startsWith(name.replace(/^listener_\d+_/, '')),
    );
  const listener = balancer.parts?.find((part) => {
    const marker = part.kind === 'listener' && !isCutFromKnownName(part) && partMarker(part);
    return marker && !isKnown(marker);
  });
  return listener ? unknown(`another Service has added the ${describe(listener)} to it`) : NO;
}

export function changeToServiceBalancer(balancer: LoadBalancer, facts: Facts): Doubt {
  if (balancer.status === 'PENDING_DELETE') return NO;
  if (!/^(Kubernetes |$)/.test(balancer.description))
    return unknown('somebody has changed its description');
  if (!balancer.parts) return notListed('its listeners and pools');
  const part = balancer.parts.find((it) => !isControllersPart(it, balancer));
  if (part) return unknown(`somebody has added the ${describe(part)} to it`);
  return strongest<never>(
    changeToSharers(balancer, facts),
    changeToDescriptions(balancer.parts),
    changeToMembers(balancer.members, facts),
  );
}
