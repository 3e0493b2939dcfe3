// The cluster that is meddled with: what CAPO and the workload cluster's controllers make.
import * as add from '../support/world/additions.js';
import { buildClusterCloud } from '../support/world/cluster-cloud.js';
import { buildClusterObjects } from '../support/world/cluster-objects.js';
import type { Project } from '../support/world/project.js';
import type { Resource } from '../support/world/resources.js';
import { manila } from './common-writes.js';
import { byHand, join, write } from './octavia.js';
import type { Site } from './site.js';
import { contentFor, exposed, isReachable, LOAD_BALANCER_ID, volumeFor } from './workload.js';

/** By feature, the resources that it brings: their roles and kinds. */
export const FEATURES = {
  machines: { worker: 'server', 'control plane': 'server', "worker's port": 'port' },
  network: { network: 'network', subnet: 'subnet', router: 'router' },
  groups: { "workers' group": 'security-group' },
  endpoint: { 'API address': 'floating-ip' },
  balancer: { 'API load balancer': 'load-balancer' },
  bastion: { "bastion's address": 'floating-ip' },
  disks: { 'root volume': 'volume', 'data volume': 'volume' },
  trunk: { trunk: 'trunk' },
  stack: { stack: 'stack' },
  routes: { 'router with pod routes': 'router' },
  service: {
    "Service's load balancer": 'load-balancer',
    "Service's address": 'floating-ip',
    "Service's group": 'security-group',
  },
  ingress: {
    "Ingress's load balancer": 'load-balancer',
    "Ingress's address": 'floating-ip',
    "Ingress's group": 'security-group',
    "Ingress's key": 'secret',
  },
  joined: { 'load balancer that a Service joined': 'joined' },
  dns: { 'DNS record': 'recordset' },
  claims: { 'attached claim': 'volume', 'detached claim': 'volume', snapshot: 'snapshot' },
  shares: { share: 'share', 'share snapshot': 'share-snapshot' },
} as const;

export type Feature = keyof typeof FEATURES;
export type Role = { [F in Feature]: keyof (typeof FEATURES)[F] }[Feature];

export interface Shape {
  features: Feature[];
  /** What its cloud controller and CSI drivers were told. */
  cloudName: 'shop' | 'kubernetes';
}

const KUBECONFIG = btoa(
  JSON.stringify({
    clusters: [{ name: 'it', cluster: { server: 'https://workload.invalid' } }],
    users: [{ name: 'it', user: { token: 'token' } }],
    contexts: [{ name: 'it', context: { cluster: 'it', user: 'it' } }],
    'current-context': 'it',
  }),
);

export type Cluster = Awaited<ReturnType<typeof buildCluster>>;

export async function buildCluster(site: Site, project: Project, { features, cloudName }: Shape) {
  const has = (feature: Feature) => features.includes(feature);
  const options = {
    namespace: 'team',
    name: 'shop',
    workers: [{ volumes: has('disks'), trunk: has('trunk') }],
    bastion: has('bastion'),
    apiLoadBalancer: has('balancer'),
    heatStack: has('stack'),
    borrowedNetwork: has('network') ? undefined : await project.network('office'),
  };
  const before = site.everything();
  const cloud = await buildClusterCloud(project, options);
  const objects = await buildClusterObjects(site.kube, project, cloud, options);
  const clusterNetwork = { pods: { cidrBlocks: ['192.168.0.0/16'] } };
  site.api.patch(objects.cluster, { spec: { clusterNetwork } });

  const [worker] = cloud.workers;
  const roles: Partial<Record<Role, Resource>> = {
    worker: worker.server,
    'control plane': cloud.controlPlane.server,
    "worker's port": worker.port,
    "workers' group": cloud.groups.worker,
    'API address': cloud.apiFloatingIp,
    'API load balancer': cloud.apiLoadBalancer,
    "bastion's address": cloud.bastionFloatingIp,
    'root volume': worker.volumes[0],
    'data volume': worker.volumes[1],
    trunk: worker.trunk,
    stack: cloud.stack,
    ...(has('network') && { network: cloud.network, subnet: cloud.subnet, router: cloud.router }),
  };
  /** The workload cluster's objects, by the ID of what each stands for. */
  const workload = new Map<string, any>();
  const cluster = {
    ...{ ...options, ...cloud, ...objects, project, site, cloudName, roles, workload },
    /** The IDs of what the cluster did not make, or somebody has a use for. */
    wanted: new Set(before.keys()),
    /** By ID, what a resource is of no use without. */
    needs: new Map<string, string[]>(),
    isDead: false,
    hasAnswered: false,
    isReachable: (): boolean => isReachable(cluster),
  };
  site.api.put({
    kind: 'Secret',
    metadata: { namespace: 'team', name: 'shop-kubeconfig' },
    data: { value: KUBECONFIG },
  });
  for (const feature of features) await ADDITIONS[feature]?.(cluster);
  return cluster;
}

async function allowNodePort({ project }: any, group: Resource) {
  const security_group_rule = {
    ...{ security_group_id: group.id, direction: 'ingress', protocol: 'tcp' },
    ...{ port_range_min: 30080, port_range_max: 30080, remote_ip_prefix: '10.6.0.0/24' },
  };
  await project.api.post('network', '/security-group-rules', { security_group_rule });
}

export const ADDITIONS: Partial<Record<Feature, (cluster: any) => Promise<void>>> = {
  async routes(cluster) {
    await add.addPodRoutes(cluster);
    cluster.roles['router with pod routes'] = cluster.router;
  },

  async service(cluster) {
    const options = { cloudClusterName: cluster.cloudName, securityGroup: true };
    const [balancer, address, group] = (await add.addServiceLoadBalancer(cluster, options)).all;
    await allowNodePort(cluster, group);
    const service = exposed('Service', 'web', { [LOAD_BALANCER_ID]: balancer.id }, address.address);
    service.metadata.uid = group.name.slice('lb-sg-'.length, -'-default-web'.length) as any;
    cluster.workload.set(address.id, service);
    cluster.needs.set(balancer.id, [address.id]);
    cluster.roles["Service's load balancer"] = balancer;
    cluster.roles["Service's address"] = address;
    cluster.roles["Service's group"] = group;
  },

  async ingress(cluster) {
    const { project, cloudName, roles, workload } = cluster;
    const made = await add.addIngressLoadBalancer(cluster, cloudName, { securityGroup: true });
    const [balancer, address, group] = made.all;
    await allowNodePort(cluster, group);
    const key = await project.create('secret', { name: `${balancer.name}_tls` });
    const [{ id }] = (await balancer.read()).listeners;
    const listener = { default_tls_container_ref: key.body.secret_ref };
    await write(balancer, cluster, 'put', `/listeners/${id}`, { listener });
    cluster.needs.set(balancer.id, [address.id, key.id]);
    const annotations = { 'kubernetes.io/ingress.class': 'openstack' };
    workload.set(address.id, exposed('Ingress', 'shop', annotations, address.address));
    roles["Ingress's load balancer"] = balancer;
    roles["Ingress's address"] = address;
    roles["Ingress's group"] = group;
    roles["Ingress's key"] = key;
  },

  async joined(cluster) {
    const before = cluster.site.everything();
    const on = cluster.borrowedNetwork ?? (await cluster.project.network('frontend'));
    const balancer = await byHand(cluster, on);
    for (const id of cluster.site.everything().keys()) if (!before.has(id)) cluster.wanted.add(id);
    const { listener, pool } = await join(balancer, cluster);
    cluster.needs.set(balancer.id, [listener, pool]);
    cluster.roles['load balancer that a Service joined'] = balancer;
  },

  /** As external-dns does, for a Service of its own. */
  async dns(cluster) {
    const { project, cloudName: cloudClusterName, roles, workload } = cluster;
    const made = await add.addServiceLoadBalancer(cluster, { cloudClusterName, service: 'www' });
    const [balancer, { id, address }] = made.all;
    workload.set(id, exposed('Service', 'www', { [LOAD_BALANCER_ID]: balancer.id }, address));
    const zone = await project.create('zone', {
      name: `${cluster.name}.example.`,
      email: 'a@shop.example',
    });
    const record = (name: string, type: string, value: string) =>
      project.create('recordset', { zone, name: `${name}.${zone.name}`, type, records: [value] });
    const owner = 'external-dns/owner=default,external-dns/resource=service/default/www';
    roles['DNS record'] = await record('www', 'A', address);
    const txt = await record('a-www', 'TXT', `"heritage=external-dns,${owner}"`);
    cluster.needs.set(roles['DNS record'].id, [txt.id]);
  },

  async claims(cluster) {
    const { cloudName: cloudClusterName, roles, workload } = cluster;
    const attached = await add.addCsiVolume(cluster, { cloudClusterName, attachTo: roles.worker });
    const detached = await add.addCsiVolume(cluster, { cloudClusterName });
    const snapshot = await add.addCsiSnapshot(cluster, detached, cloudClusterName);
    for (const volume of [attached, detached]) workload.set(volume.id, volumeFor(volume));
    workload.set(snapshot.id, contentFor(snapshot, detached));
    Object.assign(roles, { 'attached claim': attached, 'detached claim': detached, snapshot });
  },

  async shares(cluster) {
    const driver = 'nfs.manila.csi.openstack.org';
    const share = await add.addCsiShare(cluster, cluster.cloudName);
    await manila(cluster, 'POST', `${share.path}/action`, {
      allow_access: { access_type: 'ip', access_to: '0.0.0.0/0', access_level: 'rw' },
    });
    const snapshot = await add.addShareSnapshot(cluster, share);
    cluster.workload.set(share.id, volumeFor(share, driver));
    cluster.workload.set(snapshot.id, contentFor(snapshot, share, driver));
    Object.assign(cluster.roles, { share, 'share snapshot': snapshot });
  },
};
