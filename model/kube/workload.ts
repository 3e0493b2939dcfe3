// What the workload cluster said about its volumes and load balancers. It is stored in the record.
import type { Marker } from '../cloud/markers.js';
import { compact, indexBy, mergeBy } from '../util/collections.js';

/** A PersistentVolume or a VolumeSnapshotContent. */
export interface StorageObject {
  kind: 'PersistentVolume' | 'VolumeSnapshotContent';
  name: string;
  /** The ID of its volume, share or snapshot. */
  id: string;
  /** It is of the Manila driver, and not of Cinder's. */
  manila?: true;
  /** The CSI driver made it in this cluster: no person wrote it, and no tool restored it. */
  provisioned: boolean;
  retain: boolean;
  /** The claim that it is or was bound to, as `namespace/name`. */
  pvc?: string;
  /** The volume that a snapshot was asked of. */
  sourceId?: string;
}

/** A Service of type LoadBalancer, or an Ingress. */
export interface ServiceObject {
  kind: 'Service' | 'Ingress';
  namespace: string;
  name: string;
  uid: string;
  loadBalancerId?: string;
  addresses: string[];
  /** From `spec.loadBalancerIP`, or an Ingress's annotation `floatingip`. */
  requestedAddress?: string;
  keepAddress: boolean;
  /** The names that it asks external-dns for, each with its final dot. */
  hostnames?: string[];
  /** Only those outside Kubernetes' default range. */
  nodePorts?: number[];
  /** The ingress controller has copied a key to Barbican for it. */
  hasTls?: true;
}

export const isInDefaultNodePortRange = (port: number): boolean => port >= 30000 && port <= 32767;

export interface Workload {
  state: 'heard' | 'unheard';
  /** Why it is unheard or outdated. What it had already returned can still keep a resource. */
  reason?: string;
  answeredAt?: string;
  /** It has stopped answering since, so we would have missed a late request to keep something. */
  outdated?: true;
  /** When its API server first started. A move to another management cluster does not change that. */
  createdAt?: string;
  /** It has been asked for the last time. */
  final?: true;
  storage: StorageObject[];
  services: ServiceObject[];
}

export const unheard = (reason: string): Workload => ({
  state: 'unheard',
  reason,
  storage: [],
  services: [],
});

/** Adds a later answer. A request to keep something stays, even if its object has been deleted. */
export function mergeWorkload(
  earlier: Workload | undefined,
  later: Workload,
  isLast = true,
): Workload {
  if (!earlier) return later;
  const isWhole = later.state === 'heard';
  const retained = [...earlier.storage, ...later.storage].filter(({ retain }) => retain);
  // A PersistentVolume that has gone since may have been set to `Retain` first.
  const storage = [...(isWhole ? [] : earlier.storage), ...later.storage, ...retained];
  const services = [...earlier.services, ...later.services];
  return {
    ...earlier,
    ...(isWhole && {
      state: later.state,
      answeredAt: later.answeredAt,
      createdAt: earlier.createdAt ?? later.createdAt,
      outdated: undefined,
      reason: undefined,
    }),
    final: isLast || undefined,
    storage: mergeBy(storage, ({ name, id }) => `${name}/${id}`),
    services: mergeBy(services, (service) => JSON.stringify(service)),
  };
}

export const describeService = ({ kind, namespace, name }: ServiceObject): string =>
  `${kind} ${namespace}/${name}`;

/** Finds the workload cluster's objects by what they refer to in the cloud. */
export class WorkloadIndex {
  /** Its API answered, so we know all of its volumes and Services. */
  readonly answered: boolean;
  /** And nobody can have set `Retain` or `keep-floatingip` since then without our knowledge. */
  readonly isCurrent: boolean;
  readonly hasShares: boolean;
  readonly ingresses: ServiceObject[];
  private readonly storage: Map<string, StorageObject[]>;
  private readonly services: Map<string, ServiceObject[]>;

  constructor(workload: Workload | undefined) {
    this.answered = workload?.state === 'heard';
    this.isCurrent = this.answered && !workload?.outdated;
    this.hasShares = workload?.storage.some(({ manila }) => manila) ?? false;
    this.ingresses = workload?.services.filter(({ kind }) => kind === 'Ingress') ?? [];
    this.storage = indexBy(workload?.storage ?? [], ({ id }) => [id]);
    this.services = indexBy(workload?.services ?? [], (service) =>
      compact([
        `${service.namespace}/${service.name}`,
        service.loadBalancerId,
        service.requestedAddress,
        ...service.addresses,
      ]),
    );
  }

  storageWithId(id: string): StorageObject[] {
    return this.storage.get(id) ?? [];
  }

  /** By the ID of a load balancer, or by an address. */
  servicesWith(idOrAddress: string): ServiceObject[] {
    return this.services.get(idOrAddress) ?? [];
  }

  servicesNamedBy({ namespace, service }: Marker): ServiceObject[] {
    return this.services.get(`${namespace}/${service}`) ?? [];
  }

  /** The Service that the marker names, if that Service has this load balancer. */
  serviceOf(balancer: { id: string }, marker: Marker): ServiceObject | undefined {
    return this.servicesNamedBy(marker).find(
      ({ loadBalancerId }) => loadBalancerId === balancer.id,
    );
  }
}
