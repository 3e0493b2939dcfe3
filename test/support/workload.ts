// The workload cluster's side: the objects that tenants keep in it.
import { readFileSync } from 'node:fs';
import { stringify } from 'yaml';
import type { Kube } from './kube.js';
import { unique, type Stage } from './scene.js';
import { historiesOf, temporalClient, textOf, workflowIdOf } from './temporal-client.js';
import type { Resource, TestCluster } from './world/index.js';

const DRIVER = 'cinder.csi.openstack.org';
const driverOf = ({ service }: Resource) =>
  service === 'share' ? 'nfs.manila.csi.openstack.org' : DRIVER;
export const SNAPSHOTS = 'snapshot.storage.k8s.io';

const COLLECTIONS = {
  Node: '/api/v1/nodes',
  PersistentVolume: '/api/v1/persistentvolumes',
  Service: '/api/v1/namespaces/default/services',
  ServiceAccount: '/api/v1/namespaces/default/serviceaccounts',
  Ingress: '/apis/networking.k8s.io/v1/namespaces/default/ingresses',
  ClusterRoleBinding: '/apis/rbac.authorization.k8s.io/v1/clusterrolebindings',
  VolumeSnapshotContent: `/apis/${SNAPSHOTS}/v1/volumesnapshotcontents`,
};

export const base64 = (text: string) => Buffer.from(text).toString('base64');

export const kubeconfigFor = (cluster: object, user: object) =>
  stringify({
    apiVersion: 'v1',
    kind: 'Config',
    clusters: [{ name: 'workload', cluster }],
    users: [{ name: 'admin', user }],
    contexts: [{ name: 'admin@workload', context: { cluster: 'workload', user: 'admin' } }],
    'current-context': 'admin@workload',
  });

/** Puts a kubeconfig where the control plane provider does. */
export function writeKubeconfig({ kube, namespace, name }: TestCluster, value: string) {
  const labels = { 'cluster.x-k8s.io/cluster-name': name };
  return kube.create({
    kind: 'Secret',
    metadata: { namespace, name: `${name}-kubeconfig`, labels },
    type: 'cluster.x-k8s.io/secret',
    stringData: { value },
  });
}

type Policy = 'Retain' | 'Delete';
type Balanced = { loadBalancer: Resource; floatingIp?: Resource };
type Extras = { annotations?: Record<string, string>; spec?: object };

/** The drivers name a volume after its claim's UID, and a snapshot after its VolumeSnapshot's. */
const uidIn = (name: string) => name.replace(/^(pvc|snapshot)-/, '');
/** The Service or Ingress that a load balancer is named after. */
const servedBy = ({ name }: Resource) => name.split('_').at(-1)!;
const statusOf = ({ loadBalancer, floatingIp = loadBalancer }: Balanced) => ({
  loadBalancer: { ingress: [{ ip: floatingIp.address }] },
});

/** One scenario's objects in the workload cluster. */
export class Workload {
  private readonly paths: string[] = [];

  constructor(readonly kube: Kube) {}

  async create(kind: keyof typeof COLLECTIONS, { status, ...object }: any) {
    const collection = COLLECTIONS[kind];
    const [, apiVersion] = /^\/apis?\/(.*?v1)\//.exec(collection)!;
    const path = `${collection}/${object.metadata.name}`;
    const body = { apiVersion, kind, ...object };
    await this.kube.request('POST', `${collection}?fieldValidation=Strict`, body);
    this.paths.push(path);
    if (status) await this.kube.request('PATCH', `${path}/status`, { status });
    return {
      path,
      patch: (patch: object) => this.kube.request('PATCH', path, patch),
      remove: () => this.kube.request('DELETE', path),
    };
  }

  async clear() {
    for (const path of this.paths) await this.kube.request('DELETE', path, undefined, [404]);
  }

  node({ name, id }: Resource) {
    return this.create('Node', { metadata: { name }, spec: { providerID: `openstack:///${id}` } });
  }

  /** As the provisioner writes it, unless a person wrote it `byHand`. */
  persistentVolume(volume: Resource, policy: Policy, { byHand = false, name = volume.name } = {}) {
    const annotations = byHand ? {} : { 'pv.kubernetes.io/provisioned-by': DRIVER };
    return this.create('PersistentVolume', {
      metadata: { name, annotations },
      spec: {
        capacity: { storage: '1Gi' },
        accessModes: ['ReadWriteOnce'],
        persistentVolumeReclaimPolicy: policy,
        csi: { driver: driverOf(volume), volumeHandle: volume.id },
        claimRef: { namespace: 'default', name: unique('data'), uid: uidIn(name) },
      },
      status: { phase: 'Bound' },
    });
  }

  /** One that a person wrote `byHand` starts from the snapshot, and not from its volume. */
  snapshotContent(snapshot: Resource, deletionPolicy: Policy, { byHand = false } = {}) {
    const uid = uidIn(snapshot.name);
    return this.create('VolumeSnapshotContent', {
      metadata: { name: `snapcontent-${uid}` },
      spec: {
        driver: driverOf(snapshot),
        deletionPolicy,
        source: byHand
          ? { snapshotHandle: snapshot.id }
          : { volumeHandle: snapshot.body.volume_id ?? snapshot.body.share_id },
        volumeSnapshotRef: { namespace: 'default', name: unique('nightly'), uid },
      },
      status: { snapshotHandle: snapshot.id, readyToUse: true },
    });
  }

  service(balanced: Balanced, { annotations, spec }: Extras = {}) {
    const { loadBalancer } = balanced;
    const id = { 'loadbalancer.openstack.org/load-balancer-id': loadBalancer.id };
    return this.create('Service', {
      metadata: { name: servedBy(loadBalancer), annotations: { ...id, ...annotations } },
      spec: { type: 'LoadBalancer', ports: [{ port: 443 }], ...spec },
      status: statusOf(balanced),
    });
  }

  ingress(balanced: Balanced, { annotations, spec }: Extras = {}) {
    return this.create('Ingress', {
      metadata: {
        name: servedBy(balanced.loadBalancer),
        annotations: { 'kubernetes.io/ingress.class': 'openstack', ...annotations },
      },
      spec: { defaultBackend: { service: { name: 'backend', port: { number: 80 } } }, ...spec },
      status: statusOf(balanced),
    });
  }
}

/** Makes this API server the cluster's own: it gets the Nodes, and the cluster its kubeconfig. */
export async function joinWorkload(
  workload: Workload,
  cluster: TestCluster,
  user: object,
  servers?: Resource[],
) {
  const machines = [cluster.controlPlane, ...cluster.workers];
  for (const it of servers ?? machines.map(({ server }) => server)) await workload.node(it);
  const { server, caFile } = workload.kube.access;
  const authority = base64(readFileSync(caFile, 'utf8'));
  await writeKubeconfig(
    cluster,
    kubeconfigFor({ server, 'certificate-authority-data': authority }, user),
  );
}

/** Fails if the log, the records, the Events or the workflow's history hold any of these. */
export async function expectUnsaid(stage: Stage, cluster: TestCluster, secrets: string[]) {
  const { product, kube } = stage;
  const temporal = temporalClient();
  stage.atEnd(() => temporal.connection.close());
  const places = {
    log: product.daemons.map(({ stdout, stderr }) => stdout + stderr),
    history: await historiesOf(temporal, workflowIdOf(cluster)),
    record: await product.record(cluster),
    events: await kube.list('Event', cluster.namespace),
  };
  const spellings = secrets.flatMap((it) => [it, base64(it)]);
  for (const [where, content] of Object.entries(places)) {
    const text = textOf(content);
    expect([where, text.includes(cluster.name)]).toEqual([where, true]);
    expect([where, spellings.filter((it) => text.includes(it))]).toEqual([where, []]);
  }
}
