// What we read of a workload cluster's objects. Each schema gives undefined for one that is of no interest.
import { z } from 'zod';
import { serverIdIn } from '../../model/kube/machines.js';
import {
  isInDefaultNodePortRange,
  type ServiceObject,
  type StorageObject,
} from '../../model/kube/workload.js';
import { compact } from '../../model/util/collections.js';

const word = z.string().max(512);
const OPENSTACK_DRIVER = /(^cinder|(^|\.)manila)\.csi\.openstack\.org$/;
const UUID_AT_END = /[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$/;

const isManila = (driver = ''): true | undefined => driver.includes('manila') || undefined;

const metadata = z.object({
  name: word,
  namespace: word.default(''),
  uid: word,
  creationTimestamp: z.iso.datetime().optional(),
  annotations: z.record(z.string(), z.string()).default({}),
});

export const persistentVolume = z
  .object({
    metadata,
    spec: z.object({
      csi: z.object({ driver: z.string(), volumeHandle: z.string() }).optional(),
      cinder: z.object({ volumeID: z.string() }).optional(),
      claimRef: z.object({ uid: word, namespace: word, name: word }).partial().optional(),
      persistentVolumeReclaimPolicy: word.optional(),
    }),
  })
  .transform(({ metadata: { name, annotations }, spec }): StorageObject | undefined => {
    const { csi, cinder, claimRef } = spec;
    const id = csi && OPENSTACK_DRIVER.test(csi.driver) ? csi.volumeHandle : cinder?.volumeID;
    if (!id || !word.safeParse(id).success) return undefined;
    // The provisioner names it after its claim's UID. One that was copied here has another claim.
    const madeFor = UUID_AT_END.exec(name)?.[0];
    const rebound = madeFor !== undefined && (claimRef?.uid ?? madeFor) !== madeFor;
    return {
      kind: 'PersistentVolume',
      name,
      id: id.trim().toLowerCase(),
      manila: isManila(csi?.driver),
      provisioned: 'pv.kubernetes.io/provisioned-by' in annotations && !rebound,
      retain: spec.persistentVolumeReclaimPolicy !== 'Delete',
      pvc: claimRef?.namespace && claimRef.name && `${claimRef.namespace}/${claimRef.name}`,
    };
  });

export const volumeSnapshotContent = z
  .object({
    metadata,
    spec: z.object({
      driver: z.string(),
      deletionPolicy: word.optional(),
      source: z
        .object({ volumeHandle: word.optional(), snapshotHandle: word.optional() })
        .default({}),
    }),
    status: z.object({ snapshotHandle: word.optional() }).optional(),
  })
  .transform(({ metadata: { name }, spec, status }): StorageObject | undefined => {
    const id = status?.snapshotHandle ?? spec.source.snapshotHandle;
    if (!id || !OPENSTACK_DRIVER.test(spec.driver)) return undefined;
    return {
      kind: 'VolumeSnapshotContent',
      name,
      id,
      manila: isManila(spec.driver),
      provisioned: spec.source.volumeHandle !== undefined,
      retain: spec.deletionPolicy !== 'Delete',
      sourceId: spec.source.volumeHandle,
    };
  });

const exposed = z.object({
  metadata,
  spec: z
    .object({
      type: word.optional(),
      loadBalancerIP: word.optional(),
      ports: z.array(z.object({ nodePort: z.number().optional() })).optional(),
      healthCheckNodePort: z.number().optional(),
      tls: z.array(z.unknown()).optional(),
    })
    .default({}),
  status: z
    .object({
      loadBalancer: z
        .object({ ingress: z.array(z.object({ ip: word.optional() })).optional() })
        .optional(),
    })
    .optional(),
});

/** A spelling such as `True` must not cost an address, so anything but a clear "false" keeps it. */
const asksToKeep = (value: string | undefined): boolean =>
  value !== undefined && !/^(false|f|0)$/i.test(value.trim());

const short = (value: string | undefined): string | undefined => value?.trim().slice(0, 64);

const hostnamesIn = (annotation: string): string[] =>
  compact(annotation.split(',', 8).map((name) => name.trim().slice(0, 253))).map((name) =>
    name.toLowerCase().replace(/\.?$/, '.'),
  );

function describe({
  metadata,
  status,
}: z.output<typeof exposed>): Pick<
  ServiceObject,
  'namespace' | 'name' | 'uid' | 'addresses' | 'hostnames'
> {
  const { namespace, name, uid, annotations } = metadata;
  const hostnames = hostnamesIn(annotations['external-dns.alpha.kubernetes.io/hostname'] ?? '');
  const addresses = compact(status?.loadBalancer?.ingress?.slice(0, 8).map(({ ip }) => ip) ?? []);
  return { namespace, name, uid, addresses, ...(hostnames.length > 0 && { hostnames }) };
}

/** The API server makes this Service when it first starts. */
export const apiServerStart = exposed.transform(({ metadata }) =>
  metadata.namespace === 'default' && metadata.name === 'kubernetes'
    ? metadata.creationTimestamp
    : undefined,
);

export const service = exposed.transform((object): ServiceObject | undefined => {
  if (object.spec.type !== 'LoadBalancer') return undefined;
  const annotation = (key: string): string | undefined =>
    short(object.metadata.annotations[`loadbalancer.openstack.org/${key}`]);
  const described = describe(object);
  const { ports = [], healthCheckNodePort } = object.spec;
  const nodePorts = compact([healthCheckNodePort, ...ports.map(({ nodePort }) => nodePort)])
    .filter((port) => !isInDefaultNodePortRange(port))
    .slice(0, 100);
  return {
    ...(nodePorts.length > 0 && { nodePorts }),
    kind: 'Service',
    ...described,
    addresses: compact([...described.addresses, annotation('load-balancer-address')]),
    loadBalancerId: annotation('load-balancer-id'),
    requestedAddress: short(object.spec.loadBalancerIP),
    keepAddress: asksToKeep(annotation('keep-floatingip')),
  };
});

export const ingress = exposed.transform((object): ServiceObject | undefined => {
  const { annotations } = object.metadata;
  const annotation = (key: string): string | undefined =>
    short(annotations[`octavia.ingress.kubernetes.io/${key}`]);
  const described: ServiceObject = {
    kind: 'Ingress',
    ...describe(object),
    requestedAddress: annotation('floatingip'),
    keepAddress: asksToKeep(annotation('keep-floatingip')),
  };
  // Other controllers' Ingresses may be thousands, and have no load balancer of their own.
  if (annotations['kubernetes.io/ingress.class'] !== 'openstack')
    return described.keepAddress || described.requestedAddress ? described : undefined;
  return object.spec.tls?.length ? { ...described, hasTls: true } : described;
});

export const nodeServerId = z
  .object({ spec: z.object({ providerID: z.string().optional() }).default({}) })
  .transform(({ spec }) => serverIdIn(spec.providerID));
