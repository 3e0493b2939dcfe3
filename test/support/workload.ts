// The workload cluster's side: a second real kube-apiserver, and the objects that tenants keep in it.
import { X509Certificate } from 'node:crypto';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { stringify } from 'yaml';
import { startControlPlane, type ControlPlane } from './control-plane.js';
import type { Kube } from './kube.js';
import { scratchFolder } from './processes.js';
import { unique, type Stage } from './scene.js';
import { generateCertificates } from './simulator/certificates.js';
import { historiesOf, temporalClient, textOf, workflowIdOf } from './temporal-client.js';
import type { Resource, TestCluster } from './world/index.js';

const DRIVER = 'cinder.csi.openstack.org';
const driverOf = ({ service }: Resource) =>
  service === 'share' ? 'nfs.manila.csi.openstack.org' : DRIVER;
const SNAPSHOTS = 'snapshot.storage.k8s.io';

export const SNAPSHOT_CONTENT_CRD = {
  kind: 'CustomResourceDefinition',
  metadata: {
    name: `volumesnapshotcontents.${SNAPSHOTS}`,
    annotations: { 'api-approved.kubernetes.io': 'unapproved, a stand-in for tests' },
  },
  spec: {
    group: SNAPSHOTS,
    scope: 'Cluster',
    names: { kind: 'VolumeSnapshotContent', plural: 'volumesnapshotcontents' },
    versions: [
      {
        name: 'v1',
        served: true,
        storage: true,
        subresources: { status: {} },
        schema: {
          openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true },
        },
      },
    ],
  },
};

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

  constructor(private readonly kube: Kube) {}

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

  ingress(balanced: Balanced, { annotations }: Extras = {}) {
    return this.create('Ingress', {
      metadata: {
        name: servedBy(balanced.loadBalancer),
        annotations: { 'kubernetes.io/ingress.class': 'openstack', ...annotations },
      },
      spec: { defaultBackend: { service: { name: 'backend', port: { number: 80 } } } },
      status: statusOf(balanced),
    });
  }
}

interface Joining {
  /** By default, those of the cluster's machines. */
  servers?: Resource[];
  /** A client certificate is what kubeadm gives. Only a token tells one scenario's requests apart. */
  login?: 'certificate' | 'token';
}

/**
 * Call once, at the top of a test file. Returns the function that makes the file's one server a
 * cluster's own. Lists span a whole server, so scenarios take turns, and each begins with it empty.
 */
export function useWorkloadCluster({ snapshots = false } = {}) {
  const folder = scratchFolder('workload');
  const file = (name: string) => join(folder, name);
  const client = generateCertificates();
  let plane: ControlPlane;
  let turn: Promise<unknown> = Promise.resolve();

  beforeAll(async () => {
    const rules = [{ level: 'Metadata', userGroups: ['system:serviceaccounts:default'] }];
    const policy = { apiVersion: 'audit.k8s.io/v1', kind: 'Policy', rules };
    writeFileSync(file('audit.yaml'), stringify(policy));
    writeFileSync(file('clients.crt'), client.ca);
    plane = await startControlPlane({
      crds: snapshots && [SNAPSHOT_CONTENT_CRD],
      apiServerArgs: [
        `--client-ca-file=${file('clients.crt')}`,
        `--audit-policy-file=${file('audit.yaml')}`,
        `--audit-log-path=${file('audit.log')}`,
        // No controller runs that would take its finalizer off a PersistentVolume.
        '--disable-admission-plugins=StorageObjectInUseProtection',
      ],
    });
  });
  afterAll(() => plane.stop());

  async function logIn(workload: Workload, name: string, login: Joining['login']) {
    const account = await workload.create('ServiceAccount', { metadata: { name } });
    await workload.create('ClusterRoleBinding', {
      metadata: { name },
      roleRef: { kind: 'ClusterRole', name: 'cluster-admin' },
      subjects: [
        { kind: 'ServiceAccount', namespace: 'default', name },
        { kind: 'User', name: new X509Certificate(client.cert).subject.replace('CN=', '') },
      ],
    });
    if (login === 'token') {
      const { status } = await plane.kube.request('POST', `${account.path}/token`, { spec: {} });
      return { token: status.token as string };
    }
    return {
      'client-certificate-data': base64(client.cert),
      'client-key-data': base64(client.key),
    };
  }

  return async (stage: Stage, cluster: TestCluster, options: Joining = {}) => {
    const { login = 'certificate' } = options;
    const machines = [cluster.controlPlane, ...cluster.workers];
    const workload = new Workload(plane.kube);
    const earlier = turn;
    turn = new Promise<void>((done) => stage.atEnd(() => workload.clear().finally(done)));
    await earlier;

    const account = unique('admin');
    const user = await logIn(workload, account, login);
    for (const it of options.servers ?? machines.map(({ server }) => server))
      await workload.node(it);
    const { server, caFile } = plane.kube.access;
    const authority = base64(readFileSync(caFile, 'utf8'));
    await writeKubeconfig(
      cluster,
      kubeconfigFor({ server, 'certificate-authority-data': authority }, user),
    );

    /** What has reached the server with this scenario's token, as `VERB PATH`. */
    const requests = () =>
      readFileSync(file('audit.log'), 'utf8')
        .split('\n')
        .slice(0, -1)
        .map((line) => JSON.parse(line))
        .filter((it) => it.stage === 'RequestReceived' && it.user.username.endsWith(`:${account}`))
        .map((it) => `${it.verb} ${it.requestURI.split('?')[0]}`);
    return Object.assign(workload, { requests, secrets: Object.values(user) as string[] });
  };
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
