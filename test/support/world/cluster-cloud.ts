// The cloud half of a cluster: what CAPO and the Heat operator make, under the names they give it.
import { randomBytes } from 'node:crypto';
import type { ClusterOptions, MachineOptions } from './options.js';
import type { Network, Project } from './project.js';
import { Resource } from './resources.js';

export const STACK_TAG = 'sylva-demo';
export const createdByCapo = (cluster: string) =>
  `Created by cluster-api-provider-openstack cluster ${cluster}`;

export type Role = 'controlplane' | 'worker' | 'bastion';

export interface CloudMachine {
  name: string;
  options: MachineOptions;
  port: Resource;
  /** Absent only with `boot: 'never'`. */
  server: Resource;
  trunk?: Resource;
  volumes: Resource[];
  stack?: Resource;
}

export type ClusterCloud = Awaited<ReturnType<typeof buildClusterCloud>>;

export async function buildClusterCloud(project: Project, options: ClusterOptions) {
  const { name, namespace, workers = 0, adopt, borrowedNetwork } = options;
  const fullName = `${namespace}-${name}`;
  const description = createdByCapo(fullName);
  const roles: Role[] = [
    'controlplane',
    'worker',
    ...(options.bastion ? ['bastion' as const] : []),
  ];

  const [{ network, subnet, router }, groups] = await Promise.all([
    borrowedNetwork ??
      adopt ??
      project.network(`k8s-clusterapi-cluster-${fullName}`, {
        description,
        isolated: options.isolated,
      }),
    adopt?.groups ?? buildGroups(project, fullName, roles),
  ]);
  const on = { network, subnet, router };

  async function machine(machineName: string, role: Role, machineOptions: MachineOptions = {}) {
    const { elsewhere } = machineOptions;
    const home = elsewhere?.project ?? project;
    const port = await home.port(`${machineName}-0`, elsewhere?.on ?? on, {
      description: createdByCapo(name),
      groups: elsewhere || options.portSecurityGroups === false ? [] : [groups[role]],
    });
    return buildMachine(home, machineName, port, machineOptions);
  }

  async function floatingIp(portId: string, usersOwn?: Resource) {
    if (!router) return undefined;
    await usersOwn?.update({ port_id: portId });
    return usersOwn ?? project.floatingIp(description, portId);
  }

  async function buildControlPlane() {
    const node = await machine(`${name}-control-plane-0`, 'controlplane', options.controlPlane);
    const balancer = options.apiLoadBalancer
      ? await project.loadBalancer({
          name: `k8s-clusterapi-cluster-${fullName}-kubeapi`,
          description,
          on,
          members: [node.port],
          memberPrefix: `k8s-clusterapi-cluster-${fullName}-kubeapi-6443-`,
        })
      : undefined;
    const apiPort = balancer?.body.vip_port_id ?? node.port.id;
    return [node, balancer, await floatingIp(apiPort, options.apiFloatingIp)] as const;
  }

  const workerOptions = typeof workers === 'number' ? Array(workers).fill({}) : workers;
  const [[controlPlane, apiLoadBalancer, apiFloatingIp], workerMachines, bastion, stack] =
    await Promise.all([
      buildControlPlane(),
      Promise.all(workerOptions.map((it, n) => machine(`${name}-md-0-9t8rd-w${n}`, 'worker', it))),
      options.bastion ? machine(`${name}-bastion`, 'bastion') : undefined,
      options.heatStack ? buildClusterStack(project, name, on) : undefined,
    ]);
  const bastionFloatingIp =
    bastion && (await floatingIp(bastion.port.id, options.bastionFloatingIp));

  const machines = [controlPlane, ...workerMachines, ...(bastion ? [bastion] : [])];
  const usersOwn = [options.apiFloatingIp, options.bastionFloatingIp];
  /** All that is the cluster's own, and so all that a teardown must remove. */
  const owned = [
    ...(borrowedNetwork ? [] : [network, subnet, router]),
    ...Object.values(groups),
    ...machines.flatMap(resourcesOf),
    ...[apiLoadBalancer, apiFloatingIp, bastionFloatingIp, stack],
  ].filter((it): it is Resource => it !== undefined && !usersOwn.includes(it));

  return {
    ...on,
    groups,
    controlPlane,
    workers: workerMachines,
    bastion,
    apiLoadBalancer,
    apiFloatingIp,
    bastionFloatingIp,
    stack,
    owned,
  };
}

export function resourcesOf({ server, port, trunk, volumes, stack }: CloudMachine) {
  return [server, port, trunk, ...volumes, stack].filter((it) => it instanceof Resource);
}

async function buildGroups(project: Project, fullName: string, roles: Role[]) {
  const groups: Record<string, Resource> = {};
  for (const role of roles) {
    groups[role] = await project.create('security-group', {
      name: `k8s-cluster-${fullName}-secgroup-${role}`,
      description: 'Cluster API managed group',
    });
  }
  return groups;
}

async function buildMachine(
  project: Project,
  name: string,
  port: Resource,
  options: MachineOptions,
): Promise<CloudMachine> {
  const trunk = options.trunk ? await project.trunk(port) : undefined;
  const volumes = options.volumes
    ? await Promise.all([
        project.volume(`${name}-root`, {
          description: `Root volume for ${name}`,
          imageRef: project.ids.image,
        }),
        project.volume(`${name}-etcd`, { description: `Additional block device for ${name}` }),
      ])
    : [];
  const [server, stack] = await Promise.all([
    options.boot === 'never'
      ? undefined
      : project.server(name, port, { volumes, fails: options.boot === 'error' }),
    options.heatStack ? buildMachineStack(project, name) : undefined,
  ]);
  return { name, options, port, trunk, volumes, server: server!, stack };
}

function buildStack(project: Project, prefix: string, resources: object) {
  const name = `${prefix}-${randomBytes(3).toString('hex')}`;
  return project.stack(name, STACK_TAG, { heat_template_version: '2018-08-31', resources });
}

export function buildMachineStack(project: Project, machine: string) {
  return buildStack(project, machine, { peering: { type: 'OS::Heat::None' } });
}

function buildClusterStack(project: Project, cluster: string, on: Network) {
  const name = `${cluster}-sylva-virtual-ip-port-DO-NOT-DELETE-even-if-DOWN`;
  return buildStack(project, `${cluster}-${STACK_TAG}`, {
    vip: { type: 'OS::Neutron::Port', properties: { name, network: on.network.id } },
  });
}
