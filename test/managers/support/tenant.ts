// What a tenant asks of a workload cluster, and what its controllers make of that in the cloud.
import { randomUUID } from 'node:crypto';
import type { KubeObject } from '../../support/kube.js';
import { Resource } from '../../support/world/index.js';
import { KINDS, type ResourceKind } from '../../support/world/resources.js';
import type { WorkloadPrograms } from './workload-programs.js';

type ReclaimPolicy = 'Retain' | 'Delete';

const SNAPSHOT_GROUP = 'snapshot.storage.k8s.io';
const SNAPSHOTS = `/apis/${SNAPSHOT_GROUP}/v1`;
const LOAD_BALANCER_ID = 'loadbalancer.openstack.org/load-balancer-id';
const DRIVER = 'cinder.csi.openstack.org';

/** One namespace. The controllers write its name on all that they make, so it must be unique. */
export class Tenant {
  constructor(
    private readonly workload: WorkloadPrograms,
    readonly namespace: string,
  ) {}

  private get project() {
    return this.workload.project;
  }

  /** A Service of type LoadBalancer. */
  async service(name: string, annotations: Record<string, string> = {}) {
    const spec = { type: 'LoadBalancer', ports: [{ port: 80 }] };
    const read = await this.create('services', { metadata: { name, annotations }, spec });
    const { metadata, status } = await this.workload.wait(`${name} to get an address`, async () => {
      const service = await read();
      return service.status.loadBalancer.ingress && service;
    });
    const id = metadata.annotations[LOAD_BALANCER_ID];
    const [{ ip }] = status.loadBalancer.ingress;
    const [loadBalancer] = await this.find('load-balancer', (it) => it.id === id);
    const [address] = await this.find('floating-ip', (it) => it.floating_ip_address === ip);
    return { loadBalancer, address };
  }

  /** An Ingress with a public address, whose key the controller copies to Barbican. */
  async tlsIngress(name: string, { cert, key }: { cert: string; key: string }, host?: string) {
    const stringData = { 'tls.crt': cert, 'tls.key': key };
    const secret = { metadata: { name: 'tls' }, type: 'kubernetes.io/tls', stringData };
    await this.create('secrets', secret);
    const backend = { name: `${name}-backend`, port: { number: 80 } };
    await this.create('services', {
      metadata: { name: backend.name },
      spec: { type: 'NodePort', ports: [{ port: 80 }] },
    });
    const annotations = {
      'kubernetes.io/ingress.class': 'openstack',
      'octavia.ingress.kubernetes.io/internal': 'false',
    };
    const spec = {
      tls: [{ secretName: 'tls', hosts: host && [host] }],
      defaultBackend: { service: backend },
    };
    const ingress = { metadata: { name, annotations }, spec };
    const read = await this.create('ingresses', ingress, '/apis/networking.k8s.io/v1');

    // The controller's last act is to describe the load balancer anew. It never tries twice.
    const finished = (it: any) =>
      it.name.endsWith(`_${this.namespace}_${name}`) &&
      it.description.includes(', version: ') &&
      it.provisioning_status === 'ACTIVE';
    const events = `/api/v1/namespaces/${this.namespace}/events?fieldSelector=reason=Failed`;
    return this.workload.wait(`${name} to be served`, async () => {
      const [failure] = (await this.workload.kube.request('GET', events)).items;
      if (failure) throw new Error(failure.message);
      const { status } = await read();
      return status.loadBalancer.ingress && (await this.find('load-balancer', finished))[0];
    });
  }

  /** A bound claim's volume. With no attacher, the test asks Nova to attach it, as the driver would. */
  async claim(
    name: string,
    reclaimPolicy: ReclaimPolicy,
    attachTo?: Resource,
    fromSnapshot?: string,
  ) {
    const { kube } = this.workload;
    const storageClassName = reclaimPolicy.toLowerCase();
    await kube.request(
      'POST',
      '/apis/storage.k8s.io/v1/storageclasses',
      {
        metadata: { name: storageClassName },
        provisioner: DRIVER,
        reclaimPolicy,
      },
      [409],
    );
    const resources = { requests: { storage: '1Gi' } };
    const dataSource = fromSnapshot && {
      apiGroup: SNAPSHOT_GROUP,
      kind: 'VolumeSnapshot',
      name: fromSnapshot,
    };
    const spec = { storageClassName, accessModes: ['ReadWriteOnce'], resources, dataSource };
    const read = await this.create('persistentvolumeclaims', { metadata: { name }, spec });
    const volumeName = await this.workload.wait(`${name} to be bound`, async () => {
      const claim = await read();
      return claim.status.phase === 'Bound' && claim.spec.volumeName;
    });
    const { csi } = (await kube.request('GET', `/api/v1/persistentvolumes/${volumeName}`)).spec;
    const volume = new Resource(this.project.api, 'volume', csi.volumeHandle, volumeName);
    await volume.reaches('available');
    if (attachTo) await this.project.attach(volume, attachTo);
    return volume;
  }

  /** The Cinder snapshot of a VolumeSnapshot, which gets the claim's name. */
  async snapshot(claim: string, deletionPolicy: ReclaimPolicy) {
    const { kube } = this.workload;
    const apiVersion = `${SNAPSHOT_GROUP}/v1`;
    const volumeSnapshotClassName = deletionPolicy.toLowerCase();
    const snapshotClass = {
      apiVersion,
      kind: 'VolumeSnapshotClass',
      metadata: { name: volumeSnapshotClassName },
      driver: DRIVER,
      deletionPolicy,
      // Cinder otherwise refuses an attached volume.
      parameters: { 'force-create': 'true' },
    };
    await kube.request('POST', `${SNAPSHOTS}/volumesnapshotclasses`, snapshotClass, [409]);
    const spec = { volumeSnapshotClassName, source: { persistentVolumeClaimName: claim } };
    const object = { apiVersion, kind: 'VolumeSnapshot', metadata: { name: claim }, spec };
    const read = await this.create('volumesnapshots', object, SNAPSHOTS);
    const content = await this.workload.wait(`the snapshot of ${claim} to be ready`, async () => {
      const { status } = await read();
      return status?.readyToUse && status.boundVolumeSnapshotContentName;
    });
    const { status } = await kube.request('GET', `${SNAPSHOTS}/volumesnapshotcontents/${content}`);
    const [snapshot] = await this.find('snapshot', (it) => it.id === status.snapshotHandle);
    return snapshot;
  }

  /** Gives a Service other ports, and waits until its load balancer listens on just those. */
  async changePorts(name: string, ports: number[]) {
    const spec = { ports: ports.map((port) => ({ name: `port-${port}`, port })) };
    const { metadata } = await this.workload.kube.request('PATCH', this.servicePath(name), {
      spec,
    });
    const id = metadata.annotations[LOAD_BALANCER_ID];
    await this.workload.wait(`${name} to listen on ${ports}`, async () => {
      const path = `/listeners?loadbalancer_id=${id}`;
      const listeners = await this.project.api.list('load-balancer', path, 'listeners');
      return String(listeners.map((it) => it.protocol_port).sort()) === String(ports.toSorted());
    });
  }

  /** The cloud controller's finalizer holds the Service until its load balancer is gone. */
  async removeService(name: string) {
    const { kube } = this.workload;
    await kube.request('DELETE', this.servicePath(name));
    const gone = async () => !(await kube.request('GET', this.servicePath(name), undefined, [404]));
    await this.workload.wait(`${name} to go`, gone);
  }

  /** What the same claim would get in another cluster: only its name and ID differ. */
  async decoyOf(volume: Resource) {
    const { description, metadata } = await volume.read();
    const name = `pvc-${randomUUID()}`;
    const marker = { ...metadata, 'csi.storage.k8s.io/pv/name': name };
    return this.project.volume(name, { description, metadata: marker });
  }

  /** All that bears the namespace's name in the cloud now, so also whatever a controller rebuilt. */
  async inCloud() {
    const bearsName = ({ description, metadata }: any) =>
      JSON.stringify([description, metadata]).includes(this.namespace);
    const kinds = ['floating-ip', 'load-balancer', 'volume'] as const;
    return (await Promise.all(kinds.map((kind) => this.find(kind, bearsName)))).flat();
  }

  private servicePath(name: string) {
    return `/api/v1/namespaces/${this.namespace}/services/${name}`;
  }

  private async create(plural: string, object: Omit<KubeObject, 'kind'>, api = '/api/v1') {
    const { kube } = this.workload;
    const path = `${api}/namespaces/${this.namespace}/${plural}`;
    await kube.ensureNamespace(this.namespace);
    await kube.request('POST', path, object);
    return () => kube.request('GET', `${path}/${object.metadata.name}`);
  }

  private async find(kind: ResourceKind, test: (item: any) => boolean) {
    const { api } = this.project;
    const [service, path, key] = KINDS[kind];
    // Cinder's plain listing has no metadata.
    const items = await api.list(service, kind === 'volume' ? `${path}/detail` : path, `${key}s`);
    return items
      .filter(test)
      .map((item) => new Resource(api, kind, item.id, item.name ?? item.floating_ip_address, item));
  }
}
