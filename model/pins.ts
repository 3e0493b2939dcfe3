// The order of deletion comes from these links, never from the cloud refusing a call.
import { compact, indexBy } from './collections.js';
import { isServicePort } from './ownership/machines.js';
import { isDue, type Finding } from './record.js';
import type { CloudResource } from './resources.js';

/** The IDs that cannot go while this resource exists. `network:` stands for all of a network. */
function pinnedBy(resource: CloudResource): string[] {
  switch (resource.kind) {
    case 'port': {
      // Neutron removes its own ports with the network; router interfaces are a kind of their own.
      if (resource.deviceOwner.startsWith('network:')) return [];
      return [`network:${resource.networkId}`, ...resource.securityGroupIds];
    }
    // Deleting its load balancer first would detach it, and lose the proof that it is ours.
    case 'floating-ip':
      return [`vip:${resource.portId}`];
    case 'trunk':
      return [resource.portId, ...resource.subPortIds];
    case 'snapshot':
      return [resource.volumeId];
    case 'route':
      return [`network:${resource.nextHop.subnet?.networkId ?? ''}`];
    case 'router-interface':
      return [resource.routerId, `subnets:${resource.networkId}`, resource.networkId];
    case 'subnet':
      return [resource.networkId];
    default:
      return [];
  }
}

function keysOf(resource: CloudResource): string[] {
  switch (resource.kind) {
    case 'network':
      return [resource.id, `network:${resource.id}`];
    case 'subnet':
      return [`network:${resource.networkId}`, `subnets:${resource.networkId}`];
    // Taking the interface away would cut off whoever is still on the network.
    case 'router-interface':
      return [`network:${resource.networkId}`];
    case 'load-balancer':
      return resource.vipPortId ? [`vip:${resource.vipPortId}`] : [];
    default:
      return [resource.id];
  }
}

export interface Pin {
  kind: string;
  id: string;
  name: string;
  /** Its verdict, if anything ties it to the cluster. */
  finding?: Finding;
  /** The server that it is attached to. */
  serverId?: string;
  /** It belongs to a load balancer, and goes some time after that does. */
  goesByItself: boolean;
}

/** Finds what holds a resource in place, in one listing. */
export class Pins {
  private readonly pinning: Map<string, CloudResource[]>;
  private readonly listed: Map<string, CloudResource>;

  constructor(
    resources: CloudResource[],
    private readonly findingOf: (id: string) => Finding | undefined,
  ) {
    this.pinning = indexBy(resources, pinnedBy);
    this.listed = new Map(resources.map((resource) => [resource.id, resource]));
  }

  on(resource: CloudResource): Pin[] {
    const servers = this.serverIdsOf(resource)
      .map(this.findingOf)
      .filter((server) => server?.kind === 'server');
    // A network that stays is of no use without its subnets and its way out.
    const network =
      resource.kind === 'subnet' || resource.kind === 'router-interface'
        ? this.findingOf(resource.networkId)
        : undefined;
    const holders = compact([...servers, network?.left && network])
      .filter(({ deleted }) => !deleted)
      .map((finding) => ({
        kind: finding.kind,
        id: finding.id,
        name: finding.name,
        finding,
        goesByItself: false,
      }));
    const others = keysOf(resource).flatMap((key) => this.pinning.get(key) ?? []);
    const pins = others.map((other) => this.toPin(other));
    // An address that stays comes loose by itself.
    return [
      ...holders,
      ...pins.filter(({ kind, finding }) => kind !== 'floating-ip' || (finding && isDue(finding))),
    ];
  }

  /** Neutron lets a running server's port be deleted, so the server must count as a pin. */
  private serverIdsOf(resource: CloudResource): string[] {
    if (resource.kind === 'port') return [resource.deviceId];
    if (resource.kind === 'volume') return resource.serverIds;
    const parent = resource.kind === 'trunk' && this.listed.get(resource.portId);
    return parent ? this.serverIdsOf(parent) : [];
  }

  private toPin(resource: CloudResource): Pin {
    const { kind, id, name } = resource;
    const pin = { kind, id, name, finding: this.findingOf(id), goesByItself: false };
    if (resource.kind !== 'port') return pin;
    if (!isServicePort(resource)) {
      const onServer = resource.deviceOwner.startsWith('compute:');
      return onServer ? { ...pin, serverId: resource.deviceId } : pin;
    }
    const balancerId = /^(?:octavia-)?lb-((?!vrrp).+)$/.exec(
      resource.name || resource.deviceId,
    )?.[1];
    if (!balancerId) return { ...pin, goesByItself: true };
    const balancer = this.findingOf(balancerId);
    if (balancer?.deleted) return { ...pin, goesByItself: true };
    const named = { kind: 'load-balancer', id: balancerId, name: balancer?.name ?? '' };
    return { ...named, finding: balancer, goesByItself: false };
  }
}
