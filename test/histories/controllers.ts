// What CAPO, the cloud controller and the CSI driver do to a project.
import type { Cluster, Machine, Service, Thing, World } from './world.js';

export const byCapo = (name: string) => `Created by cluster-api-provider-openstack cluster ${name}`;
export const qualifiedName = ({ namespace, name }: Pick<Cluster, 'namespace' | 'name'>) =>
  `${namespace}-${name}`;

export const csiLooks = (cloudName: string) => ({
  description: 'Created by OpenStack Cinder CSI driver',
  metadata: { 'cinder.csi.openstack.org/cluster': cloudName },
});

export async function boot(world: World, maker: Thing['maker'], name: string, portLooks: object) {
  const port = await world.make(maker, {
    kind: 'port',
    name: `${name}-0`,
    deviceId: '',
    deviceOwner: '',
    securityGroupIds: [],
    subPortIds: [],
    ...portLooks,
  });
  const server = await world.make(maker, { kind: 'server', name, onPort: port.id });
  Object.assign(port.looks, { deviceId: server.id, deviceOwner: 'compute:nova' });
  return { server, port };
}

export async function addMachine(world: World, cluster: Cluster, role: Machine['role']) {
  const name = `${cluster.name}-${role}-${world.suffix()}`;
  const made = await boot(world, cluster, name, {
    networkId: cluster.network.id,
    description: byCapo(cluster.name),
    securityGroupIds: cluster.group ? [cluster.group.id] : [],
  });
  cluster.machines.push({ name, role, ...made });
}

export const membersOf = (machines: Machine[], network: Thing) =>
  machines.map(({ name, port }) => ({ name, address: port.address, networkId: network.id }));

/** The cloud controller keeps each Service's pool in step with the nodes. */
export async function syncPools(world: World, cluster: Cluster) {
  for (const { balancer } of cluster.services.filter((it) => world.has(it.balancer))) {
    const theirs = balancer.looks.members.filter((it: any) => it.of !== cluster);
    const network = world.things.get(balancer.looks.vipNetworkId)!;
    const ours = membersOf(cluster.machines, network).map((it) => ({ ...it, of: cluster }));
    await world.change(balancer, { members: [...theirs, ...ours] });
  }
}

export const balancerName = (
  { cloudName }: Cluster,
  { kind, name }: Pick<Service, 'kind' | 'name'>,
) => `kube_${kind.toLowerCase()}_${cloudName}_default_${name}`;

export async function addService(
  world: World,
  cluster: Cluster,
  wanted: Pick<Service, 'kind' | 'name' | 'keep'>,
  { on = cluster.network, takeOver }: { on?: Thing; takeOver?: Thing } = {},
) {
  const { kind, name } = wanted;
  const description =
    kind === 'Service'
      ? `Kubernetes external service default/${name} from cluster ${cluster.cloudName}`
      : `Kubernetes ingress ${name} in namespace default from cluster ${cluster.cloudName}`;
  const balancer = await world.make(cluster, {
    kind: 'load-balancer',
    name: balancerName(cluster, wanted),
    description,
    tags: kind === 'Service' ? [balancerName(cluster, wanted)] : [],
    vipNetworkId: on.id,
    members: membersOf(cluster.machines, on).map((it) => ({ ...it, of: cluster })),
  });
  const attached = { portId: balancer.looks.vipPortId };
  const described = { ...attached, description: `Floating IP for ${description}` };
  // Only the ingress controller writes its description on an address that it takes over.
  if (takeOver) await world.change(takeOver, kind === 'Ingress' ? described : attached);
  const address =
    takeOver ?? (await world.make(cluster, { kind: 'floating-ip', name: '', ...described }));
  cluster.services.push({ ...wanted, balancer, address, requested: takeOver !== undefined });
  return balancer;
}

export async function provision(
  world: World,
  cluster: Cluster,
  retain: boolean,
  looks: { kind: string; [field: string]: unknown },
) {
  const claimUid = world.uuid();
  const name = `${looks.kind === 'volume' ? 'pvc' : 'snapshot'}-${claimUid}`;
  const thing = await world.make(cluster, { name, ...csiLooks(cluster.cloudName), ...looks });
  cluster.claims.push({ thing, name, claimUid, retain, provisioned: true });
  return thing;
}
