// A cluster's objects in the management cluster and in the workload cluster.
import { byCapo, qualifiedName } from './controllers.js';
import type { Cluster, Machine } from './world.js';

export const BACKUP_HOOK = 'pre-terminate.delete.hook.machine.cluster.x-k8s.io/backup';
export const EXTERNAL_NETWORK = 'public';
const CAPO = 'infrastructure.cluster.x-k8s.io';
const identityRef = { type: 'Secret', name: 'cloud', cloudName: 'openstack' };

export const holdsOn = ({ hold }: Cluster) => ({
  metadata: { annotations: { 'capo-teardown.io/ignore': hold === 'ignore' ? 'true' : null } },
  spec: { paused: hold === 'pause' },
});

export const isHooked = ({ hooked }: Cluster, { role }: Machine) =>
  hooked === 'all' || hooked === role;

/** Owners come first. Each UID stands for one object, for as long as that exists. */
export function objectsOf(cluster: Cluster): any[] {
  const { namespace, name, uid, network, group, apiAddress, stack } = cluster;
  const labels = { 'cluster.x-k8s.io/cluster-name': name };
  const object = (kind: string, itsName: string, finalizer: string, owner: any, body: object) => ({
    apiVersion: kind.startsWith('OpenStack') ? `${CAPO}/v1beta1` : 'cluster.x-k8s.io/v1beta2',
    kind,
    metadata: {
      namespace,
      name: itsName,
      uid: owner ? `${uid}/${kind}/${itsName}` : uid,
      creationTimestamp: cluster.objectsMadeAt,
      labels: owner ? { ...labels } : {},
      finalizers: [finalizer],
      ownerReferences: owner && [
        {
          apiVersion: owner.apiVersion,
          kind: owner.kind,
          name: owner.metadata.name,
          uid: owner.metadata.uid,
        },
      ],
    } as any,
    ...body,
  });

  const controlPlaneEndpoint = {
    host: apiAddress?.address ?? `${uid.slice(-6)}.example.com`,
    port: 6443,
  };
  const root = object('Cluster', name, 'cluster.cluster.x-k8s.io', undefined, {
    spec: {
      paused: cluster.hold === 'pause',
      controlPlaneEndpoint,
      infrastructureRef: { apiGroup: CAPO, kind: 'OpenStackCluster', name },
    },
  });
  if (cluster.hold === 'ignore') root.metadata.annotations = holdsOn(cluster).metadata.annotations;

  const managed = network.looks.name === `k8s-clusterapi-cluster-${qualifiedName(cluster)}`;
  const named = (id: string) => ({ id, name: network.looks.name });
  const infrastructure = object('OpenStackCluster', name, `openstackcluster.${CAPO}`, root, {
    spec: {
      identityRef,
      controlPlaneEndpoint,
      ...(managed
        ? { managedSubnets: [{ cidr: '10.6.0.0/24' }] }
        : { network: { id: network.id } }),
      ...(group && { managedSecurityGroups: { allowAllInClusterTraffic: false } }),
    },
    status: {
      ready: true,
      externalNetwork: { id: network.looks.externalId ?? EXTERNAL_NETWORK, name: 'public' },
      network: {
        ...named(network.id),
        subnets: [{ ...named(network.looks.subnetId), cidr: '10.6.0.0/24' }],
      },
      router: managed && network.looks.routerId ? named(network.looks.routerId) : undefined,
      workerSecurityGroup: group && { id: group.id, name: group.looks.name },
    },
  });

  const machines = cluster.machines.flatMap((it) => {
    const providerID = `openstack:///${it.server.id}`;
    const kind = it.remote ? 'RemoteMachine' : 'OpenStackMachine';
    const machine = object('Machine', it.name, 'machine.cluster.x-k8s.io', root, {
      spec: {
        clusterName: name,
        bootstrap: { dataSecretName: 'bootstrap' },
        providerID,
        infrastructureRef: { apiGroup: CAPO, kind, name: it.name },
      },
    });
    if (it.role === 'control-plane') machine.metadata.labels['cluster.x-k8s.io/control-plane'] = '';
    if (it.remote) {
      machine.metadata.finalizers = [];
      return [machine];
    }
    const port = {
      name: it.port.looks.name,
      description: byCapo(name),
      networkID: it.port.looks.networkId,
    };
    return [
      machine,
      object(kind, it.name, `openstackmachine.${CAPO}`, machine, {
        spec: { flavor: 'm1.tiny', image: { filter: { name: 'node' } }, providerID },
        status: {
          instanceID: it.server.id,
          addresses: [{ type: 'InternalIP', address: it.port.address }],
          resolved: { ports: [port] },
          resources: { ports: [{ id: it.port.id }] },
        },
      }),
    ];
  });

  const heatStack = stack && {
    ...object('HeatStack', `${name}-resources`, 'heatoperator.sylva/finalizer', root, {
      spec: {
        identityRef: 'cloud',
        cloudName: 'openstack',
        heatStack: { namePrefix: name, tag: 'sylva' },
      },
      status: { stack: { id: stack.id } },
    }),
    apiVersion: 'heatoperator.sylva/v1',
  };
  return [root, infrastructure, ...machines, ...(heatStack ? [heatStack] : [])];
}

export function workloadObjectsOf({ claims, services }: Cluster): any[] {
  const driver = 'cinder.csi.openstack.org';
  const storage = claims.map(({ thing, name, claimUid, retain, provisioned }) => {
    const policy = retain ? 'Retain' : 'Delete';
    if (thing.looks.kind === 'snapshot') {
      return {
        kind: 'VolumeSnapshotContent',
        metadata: { name, uid: claimUid },
        spec: { driver, deletionPolicy: policy, source: { volumeHandle: thing.looks.volumeId } },
        status: { snapshotHandle: thing.id },
      };
    }
    const annotations = provisioned ? { 'pv.kubernetes.io/provisioned-by': driver } : {};
    return {
      kind: 'PersistentVolume',
      metadata: { name, uid: claimUid, annotations },
      spec: {
        capacity: { storage: '1Gi' },
        accessModes: ['ReadWriteOnce'],
        csi: { driver, volumeHandle: thing.id },
        claimRef: { namespace: 'default', name: 'data', uid: claimUid },
        persistentVolumeReclaimPolicy: policy,
      },
    };
  });

  const exposed = services.map(({ kind, name, balancer, address, keep, requested }) => {
    const requestedAddress = requested ? address?.address : undefined;
    const annotations =
      kind === 'Service'
        ? {
            'loadbalancer.openstack.org/load-balancer-id': balancer.id,
            'loadbalancer.openstack.org/keep-floatingip': String(keep),
          }
        : {
            'kubernetes.io/ingress.class': 'openstack',
            'octavia.ingress.kubernetes.io/keep-floatingip': String(keep),
            ...(requested && { 'octavia.ingress.kubernetes.io/floatingip': requestedAddress }),
          };
    return {
      kind,
      metadata: { namespace: 'default', name, uid: balancer.id, annotations },
      spec:
        kind === 'Service'
          ? { type: 'LoadBalancer', ports: [{ port: 80 }], loadBalancerIP: requestedAddress }
          : { defaultBackend: { service: { name, port: { number: 80 } } } },
      status: { loadBalancer: { ingress: address ? [{ ip: address.address }] : [] } },
    };
  });
  return [...storage, ...exposed];
}
