// The workload cluster: its objects, and what it answers.
import { randomUUID } from 'node:crypto';
import * as schemas from '../../clients/workload/objects.js';
import { unheard } from '../../model/kube/workload.js';
import type { Resource } from '../support/world/resources.js';
import type { Cluster } from './cluster.js';

export const LOAD_BALANCER_ID = 'loadbalancer.openstack.org/load-balancer-id';

export const exposed = (kind: string, name: string, annotations: object, ip?: string) => ({
  kind,
  metadata: { namespace: 'default', name, uid: randomUUID(), annotations },
  spec: kind === 'Service' ? { type: 'LoadBalancer' } : { tls: [{ secretName: 'tls' }] },
  status: { loadBalancer: { ingress: [{ ip }] } },
});

export const volumeFor = ({ id, name }: Resource, driver = 'cinder.csi.openstack.org') => ({
  kind: 'PersistentVolume',
  metadata: { name, uid: id, annotations: { 'pv.kubernetes.io/provisioned-by': driver } },
  spec: { csi: { driver, volumeHandle: id }, persistentVolumeReclaimPolicy: 'Delete' },
});

export const contentFor = (
  { id, name }: Resource,
  of: Resource,
  driver = 'cinder.csi.openstack.org',
) => ({
  kind: 'VolumeSnapshotContent',
  metadata: { name: name.replace('snapshot', 'snapcontent'), uid: id },
  spec: { driver, deletionPolicy: 'Delete', source: { volumeHandle: of.id } },
  status: { snapshotHandle: id },
});

/** Its API needs a control plane server, and the address that leads there. */
export function isReachable({ site: { db }, roles, isDead }: Cluster) {
  const server = db.server.get(roles['control plane']!.id);
  const address = db.floatingIp.get(roles['API address']!.id);
  return !isDead && server !== undefined && !server.hidden.task && Boolean(address?.port_id);
}

export function answerOf(cluster: Cluster) {
  if (!isReachable(cluster)) return unheard('it does not answer');
  cluster.hasAnswered = true;
  const parsed = (kind: string, schema: any) =>
    [...cluster.workload.values()].flatMap((it) => (it.kind === kind ? schema.parse(it) : []));
  return {
    state: 'heard',
    createdAt: cluster.cluster.metadata.creationTimestamp,
    storage: [
      ...parsed('PersistentVolume', schemas.persistentVolume),
      ...parsed('VolumeSnapshotContent', schemas.volumeSnapshotContent),
    ],
    services: [...parsed('Service', schemas.service), ...parsed('Ingress', schemas.ingress)],
  };
}
