// Keeps a simulated cloud in step with a history's world. Its clock is set back to the world's.
import type { Simulator } from '../support/simulator/index.js';
import { Project, type Network, type Resource } from '../support/world/index.js';
import type { Looks, Mirror, Thing } from './world.js';

const TABLES = {
  'floating-ip': 'floatingIp',
  'load-balancer': 'loadBalancer',
  'security-group': 'securityGroup',
};
const tableOf = (kind: string) => TABLES[kind] ?? kind;

export class CloudMirror implements Mirror {
  private readonly resources = new Map<string, Resource>();
  private readonly networks = new Map<string, Network>();

  constructor(
    private readonly simulator: Simulator,
    readonly project: Project,
  ) {}

  exists({ id, looks }: Thing) {
    const row = this.simulator.find(tableOf(looks.kind), id);
    return row !== undefined && row.status !== 'DELETED';
  }

  async create(looks: Looks, createdAt: string) {
    const made = await this.make(looks);
    this.resources.set(made.id, made);
    this.simulator.force(tableOf(looks.kind), made.id, {
      created_at: createdAt,
      created: createdAt,
    });
    return { id: made.id, address: looks.kind === 'floating-ip' ? made.address : undefined };
  }

  async update({ id, looks }: Thing, changes: any) {
    const resource = this.resources.get(id)!;
    const { portId, description, tags, members, serverIds } = changes;
    if (portId !== undefined) await resource.update({ port_id: portId || null, description });
    if (tags) await resource.update({ tags });
    if (tags ?? members) await resource.reaches('ACTIVE');
    if (members) await this.setMembers(resource, members);
    if (serverIds?.length) await this.project.attach(resource, this.resources.get(serverIds[0])!);
    else if (serverIds) {
      await this.project.api.delete(
        'compute',
        `/servers/${looks.serverIds[0]}/os-volume_attachments/${id}`,
      );
      await resource.reaches('available');
    }
  }

  remove({ id }: Thing) {
    return this.resources.get(id)!.remove();
  }

  private async make(looks: Looks): Promise<Resource> {
    const { project } = this;
    const { kind, name, description, metadata, tags } = looks;
    switch (kind) {
      case 'network': {
        const made = await project.network(name);
        this.networks.set(made.network.id, made);
        const externalId = project.ids.externalNetwork;
        Object.assign(looks, { subnetId: made.subnet.id, routerId: made.router!.id, externalId });
        return made.network;
      }
      case 'port': {
        const { network, subnet } = this.networks.get(looks.networkId)!;
        return project.create(kind, {
          ...{ name, description, network_id: network.id, security_groups: looks.securityGroupIds },
          fixed_ips: [{ subnet_id: subnet.id, ip_address: looks.address }],
        });
      }
      case 'server':
        return project.server(name, this.resources.get(looks.onPort)!);
      case 'floating-ip':
        return project.floatingIp(description, looks.portId || undefined);
      case 'load-balancer': {
        const on = this.networks.get(looks.vipNetworkId)!;
        const balancer = await project.loadBalancer({
          name,
          description,
          tags,
          on,
          members: looks.members,
        });
        looks.vipPortId = balancer.body.vip_port_id;
        return balancer;
      }
      case 'volume':
        return project.volume(name, {
          description,
          metadata,
          source_volid: /^the volume (.+)/.exec(looks.copiedFrom)?.[1],
        });
      case 'snapshot':
        return project.snapshot(name, this.resources.get(looks.volumeId)!, {
          description,
          metadata,
        });
      case 'stack': {
        const stack = await project.stack(name, tags[0], { heat_template_version: '2018-08-31' });
        this.simulator.find('stack', stack.id)!.hidden.resources = looks.holds.map(
          (id: string) => ({
            resource_name: 'address',
            resource_type: 'OS::Neutron::FloatingIP',
            resource_status: 'CREATE_COMPLETE',
            physical_resource_id: id,
          }),
        );
        return stack;
      }
      default:
        return project.create('security-group', { name, description });
    }
  }

  private async setMembers(balancer: Resource, members: { name: string; address: string }[]) {
    const { api } = this.project;
    const { pools, vip_subnet_id: subnet_id } = await balancer.read();
    const path = `/pools/${pools[0].id}/members`;
    for (const { id } of await api.list('load-balancer', path, 'members')) {
      await api.delete('load-balancer', `${path}/${id}`);
      await balancer.reaches('ACTIVE');
    }
    for (const [index, { name, address }] of members.entries()) {
      const member = { name, address, subnet_id, protocol_port: 30000 + index };
      await api.post('load-balancer', path, { member });
      await balancer.reaches('ACTIVE');
    }
  }
}
