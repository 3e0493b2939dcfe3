import { compact, indexBy } from './collections.js';
import { isPaused } from './intent.js';
import { targetOf } from './membership.js';
import { CLUSTER_NAME_LABEL, MOVE_ANNOTATION } from './names.js';
import {
  isAnnotated,
  isDeleting,
  namespaceOf,
  NO_MEMBERS,
  ownerUids,
  pathOf,
  type Cluster,
  type OpenStackCluster,
} from './objects.js';
import { policyOf } from './policy.js';
import type { CloudResource } from './resources.js';
import type { Settings } from './settings.js';
import { annotationsOf, emptySubject, observe, recordedIdsOf, type Subject } from './subject.js';

/** Another cluster, as far as it bears on what is ours. */
export interface Neighbour {
  uid: string;
  subject: Subject;
  living: boolean;
  /** Until then, CAPO adopts whatever has the right name. */
  provisioned: boolean;
  cloudClusterName: string;
  /** The ID of the network that its floating addresses come from. */
  externalNetwork?: string;
  /** Names by which its spec asks for a network, subnet or router. */
  wantedNames: string[];
}

function toNeighbour(
  settings: Settings,
  object: Cluster | OpenStackCluster,
  { cluster, infrastructure }: { cluster?: Cluster; infrastructure?: OpenStackCluster },
): Neighbour {
  const { spec = {}, status = {} } = infrastructure ?? {};
  const owner = object.metadata.ownerReferences?.find(({ kind }) => kind === 'Cluster');
  const name = owner?.name ?? object.metadata.labels?.[CLUSTER_NAME_LABEL] ?? object.metadata.name;
  const target = cluster
    ? targetOf(cluster)
    : { namespace: namespaceOf(object), name, uid: owner?.uid ?? object.metadata.uid };
  const subject = observe(emptySubject(target), { ...NO_MEMBERS, cluster, infrastructure });
  const params = status.network
    ? []
    : [spec.network, spec.subnet, spec.router, ...(spec.subnets ?? [])];
  return {
    uid: target.uid,
    subject,
    living: !isDeleting(object) || isPaused({ cluster }) || isAnnotated(object, MOVE_ANNOTATION),
    provisioned: Boolean(status.ready) || Boolean(status.initialization?.provisioned),
    cloudClusterName: policyOf(settings, annotationsOf(subject)).cloudClusterName ?? target.name,
    externalNetwork: status.externalNetwork?.id,
    wantedNames: compact(params.flatMap((param) => [param?.name, param?.filter?.name])),
  };
}

/** An OpenStackCluster without a Cluster counts too: its Cluster may be about to be applied. */
export function describeFleet(
  clusters: Cluster[],
  infrastructures: OpenStackCluster[],
  settings: Settings,
): Neighbour[] {
  const byPath = new Map(infrastructures.map((object) => [pathOf(object), object]));
  const clusterUids = new Set(clusters.map((cluster) => cluster.metadata.uid));
  const paired = new Set<OpenStackCluster | undefined>();
  const whole = clusters.map((cluster) => {
    const ref = cluster.spec?.infrastructureRef;
    const infrastructure =
      ref?.kind === 'OpenStackCluster'
        ? byPath.get(`${namespaceOf(cluster)}/${ref.name}`)
        : undefined;
    paired.add(infrastructure);
    return toNeighbour(settings, cluster, { cluster, infrastructure });
  });
  const alone = infrastructures
    .filter((object) => !paired.has(object) && !ownerUids(object).some((u) => clusterUids.has(u)))
    .map((infrastructure) => toNeighbour(settings, infrastructure, { infrastructure }));
  return [...whole, ...alone];
}

/** Separate clouds may hand out the same floating address, so its network is part of the key. */
function referencesOf({ subject, externalNetwork = '', wantedNames }: Neighbour): string[] {
  return [
    ...subject.recorded.map(({ id }) => id),
    ...recordedIdsOf(subject, 'server'),
    ...recordedIdsOf(subject, 'port'),
    ...[...subject.floatingAddresses, ...subject.supplied].map((a) => `${externalNetwork}/${a}`),
    ...wantedNames.map((name) => `name:${name}`),
  ];
}

function keysOf(resource: CloudResource): string[] {
  if (resource.kind === 'floating-ip') {
    return [`${resource.networkId}/${resource.address}`, `/${resource.address}`];
  }
  const byName = ['network', 'subnet', 'router'].includes(resource.kind);
  return byName ? [resource.id, `name:${resource.name}`] : [resource.id];
}

/** The clusters other than the one being judged. */
export class Neighbours {
  private readonly byReference: Map<string, Neighbour[]>;

  constructor(
    readonly all: Neighbour[],
    /** False when some namespaces could not be read: then no name is known to be unique. */
    readonly complete: boolean,
  ) {
    this.byReference = indexBy(all, referencesOf);
  }

  /** A living cluster that refers to the resource. */
  userOf(resource: CloudResource): Neighbour | undefined {
    return keysOf(resource)
      .flatMap((key) => this.referringTo(key))
      .find(({ living }) => living);
  }

  refers(neighbour: Neighbour, id: string, name: string): boolean {
    return [id, `name:${name}`].some((key) => this.referringTo(key).includes(neighbour));
  }

  /** Whether any of them refers to it, even one that is being deleted. */
  anyRefers(id: string, name: string): boolean {
    return [id, `name:${name}`].some((key) => this.referringTo(key).length > 0);
  }

  /** Whether CAPO made this network for one of them. */
  manages(networkId: string): boolean {
    return this.referringTo(networkId).some(
      ({ subject }) =>
        subject.infrastructure?.managedNetwork &&
        subject.recorded.some(({ id, slot }) => id === networkId && slot),
    );
  }

  private referringTo(id: string): Neighbour[] {
    return this.byReference.get(id) ?? [];
  }

  /** True only if it is certain that no neighbour passes the test. */
  noneThat(test: (neighbour: Neighbour) => boolean): boolean {
    return this.complete && !this.all.some(test);
  }
}
