// What the controllers inside a workload cluster make, of which CAPO knows nothing.
// None of it joins `cluster.owned`: whether it must go is for each test to say.
import { randomUUID } from 'node:crypto';
import { createdByCapo } from './cluster-cloud.js';
import type { TestCluster } from './index.js';
import type { Project } from './project.js';
import type { Resource } from './resources.js';

export interface ServiceOptions {
  service?: string;
  /** The name that the cloud controller was given. */
  cloudClusterName?: string;
  /** The ports behind it. By default, the workers'. */
  members?: Resource[];
  /** The `lb-sg-*` group that `manage-security-groups` puts on the nodes' ports. */
  securityGroup?: boolean;
  /** The load balancer name of another Service that has joined this one. */
  sharedWith?: string;
  /** False to return while it is still PENDING_CREATE. */
  wait?: boolean;
  /** An address to take over, in place of a new one. */
  takeOver?: Resource;
  provider?: 'ovn';
}

const nodePorts = ({ controlPlane, workers }: TestCluster) =>
  [controlPlane, ...workers].map((machine) => machine.port);

/** kubeadm excludes the control plane from load balancers. A cluster of one machine undoes that. */
const memberPorts = (cluster: TestCluster) =>
  nodePorts(cluster).slice(cluster.workers.length > 0 ? 1 : 0);

/** On an isolated network a load balancer is internal, and has none. */
async function addFloatingIp({ project, router }: TestCluster, { body }: Resource, old?: Resource) {
  await old?.update({ port_id: body.vip_port_id });
  const original = body.description.replace(/Ingress(.*), version: .*/, 'ingress$1');
  return old ?? (router && project.floatingIp(`Floating IP for ${original}`, body.vip_port_id));
}

async function addGroup(cluster: TestCluster, name: string, description: string) {
  const group = await cluster.project.create('security-group', { name, description });
  for (const port of memberPorts(cluster)) {
    await port.update({ security_groups: [...(await port.read()).security_groups, group.id] });
  }
  return group;
}

export async function addServiceLoadBalancer(cluster: TestCluster, options: ServiceOptions = {}) {
  const { service = 'web', cloudClusterName = cluster.name, sharedWith, wait, provider } = options;
  const name = `kube_service_${cloudClusterName}_default_${service}`;
  const description = `Kubernetes external service default/${service} from cluster ${cloudClusterName}`;
  const loadBalancer = await cluster.project.loadBalancer({
    name,
    description,
    on: cluster,
    tags: sharedWith ? [name, sharedWith] : [name],
    members: options.members ?? memberPorts(cluster),
    wait,
    provider,
  });
  const floatingIp = await addFloatingIp(cluster, loadBalancer, options.takeOver);
  const group = options.securityGroup
    ? await addGroup(
        cluster,
        `lb-sg-${randomUUID()}-default-${service}`,
        `Security Group for default/${service} Service LoadBalancer in cluster ${cloudClusterName}`,
      )
    : undefined;
  return {
    loadBalancer,
    floatingIp,
    group,
    all: [loadBalancer, floatingIp, group].filter((it) => it !== undefined),
  };
}

export async function addIngressLoadBalancer(
  cluster: TestCluster,
  cloudClusterName = cluster.name,
  {
    ingress = 'shop',
    takeOver,
    securityGroup,
  }: Pick<ServiceOptions, 'takeOver' | 'securityGroup'> & { ingress?: string } = {},
) {
  const name = `kube_ingress_${cloudClusterName}_default_${ingress}`;
  const description = `Kubernetes ingress ${ingress} in namespace default from cluster ${cloudClusterName}`;
  const members = memberPorts(cluster);
  const loadBalancer = await cluster.project.loadBalancer({
    name,
    description: `${description.replace('ingress', 'Ingress')}, version: 1234`,
    on: cluster,
    members,
  });
  // Unlike the cloud controller, the ingress controller describes what it takes over as its own.
  await takeOver?.update({ description: `Floating IP for ${description}` });
  const floatingIp = await addFloatingIp(cluster, loadBalancer, takeOver);
  const ofGroup = `Security group created for Ingress default/${ingress} from cluster ${cloudClusterName}`;
  const group = securityGroup ? await addGroup(cluster, name, ofGroup) : undefined;
  return {
    loadBalancer,
    floatingIp,
    all: [loadBalancer, floatingIp, group].filter((it) => it !== undefined),
  };
}

/** One route a node, beside those that the router has already. Returns the new ones. */
export async function addPodRoutes(cluster: TestCluster) {
  const existing = (await cluster.router!.read()).routes;
  const routes = nodePorts(cluster).map((port, index) => ({
    destination: `192.168.${existing.length + index}.0/24`,
    nexthop: port.address,
  }));
  await cluster.router!.update({ routes: [...existing, ...routes] });
  return routes;
}

/** As external-dns makes them: the A record, and its owner record in the new and in the old format. */
export async function addExternalDnsRecords(
  project: Project,
  zone: Resource,
  host: string,
  resource: string,
  ...addresses: string[]
) {
  const owner = `"heritage=external-dns,external-dns/owner=default,external-dns/resource=${resource}"`;
  const add = (name: string, type: string, records: string[]) =>
    project.create('recordset', { zone, name: `${name}.${zone.name}`, type, records });
  return [
    await add(host, 'A', addresses),
    await add(`a-${host}`, 'TXT', [owner]),
    await add(host, 'TXT', [owner]),
  ];
}

export const csiMarker = (cloudClusterName: string, metadata = {}) => ({
  description: 'Created by OpenStack Cinder CSI driver',
  metadata: { 'cinder.csi.openstack.org/cluster': cloudClusterName, ...metadata },
});

export async function addCsiVolume(
  cluster: TestCluster,
  options: { cloudClusterName?: string; attachTo?: Resource; metadata?: object } = {},
) {
  const name = `pvc-${randomUUID()}`;
  const marker = csiMarker(options.cloudClusterName ?? cluster.name, {
    'csi.storage.k8s.io/pv/name': name,
    'csi.storage.k8s.io/pvc/name': 'data',
    'csi.storage.k8s.io/pvc/namespace': 'default',
    ...options.metadata,
  });
  const volume = await cluster.project.volume(name, marker);
  if (options.attachTo) await cluster.project.attach(volume, options.attachTo);
  return volume;
}

export function addCsiSnapshot(
  cluster: TestCluster,
  volume: Resource,
  cloudClusterName = cluster.name,
) {
  const uid = randomUUID();
  const marker = csiMarker(cloudClusterName, {
    'csi.storage.k8s.io/volumesnapshot/name': 'nightly',
    'csi.storage.k8s.io/volumesnapshot/namespace': 'default',
    'csi.storage.k8s.io/volumesnapshotcontent/name': `snapcontent-${uid}`,
  });
  return cluster.project.snapshot(`snapshot-${uid}`, volume, marker);
}

export async function addCsiBackup({ project, name }: TestCluster, volume: Resource) {
  const fields = { name: `snapshot-${randomUUID()}`, volume_id: volume.id, force: true };
  return (await project.create('backup', { ...fields, ...csiMarker(name) })).reaches('available');
}

export async function addCsiShare(
  cluster: TestCluster,
  cloudClusterName = cluster.name,
  fields = {},
) {
  const share = await cluster.project.create('share', {
    name: `pvc-${randomUUID()}`,
    size: 1,
    share_proto: 'NFS',
    description: 'provisioned-by=manila.csi.openstack.org',
    metadata: { 'manila.csi.openstack.org/cluster': cloudClusterName },
    ...fields,
  });
  return share.reaches('available');
}

export async function addShareSnapshot({ project }: TestCluster, share: Resource, fields = {}) {
  const snapshot = await project.create('share-snapshot', {
    name: `snapshot-${randomUUID()}`,
    description: 'snapshotted-by=manila.csi.openstack.org',
    share_id: share.id,
    ...fields,
  });
  return snapshot.reaches('available');
}

/** Somebody else's unattached port, on the cluster's network. */
export function addStrayPort(cluster: TestCluster, name = 'stray') {
  return cluster.project.port(name, cluster);
}

/** What CAPO would make for a cluster whose name begins with this one's. */
export function addLookAlikes(
  cluster: Pick<TestCluster, 'project' | 'namespace' | 'name'>,
  { cheap = false } = {},
) {
  const { project, namespace, name } = cluster;
  const fullName = `${namespace}-${name}-2`;
  const group = project.create('security-group', {
    name: `k8s-cluster-${fullName}-secgroup-worker`,
    description: 'Cluster API managed group',
  });
  if (cheap) return Promise.all([group]);
  const network = project.create('network', { name: `k8s-clusterapi-cluster-${fullName}` });
  return Promise.all([group, network, project.floatingIp(createdByCapo(fullName))]);
}
