// The order of deletion comes from these links, never from the cloud refusing a call.
import { isServicePort } from '../ownership/rules/ports.js';
import { isToDelete, type Finding } from '../teardown/record.js';
import { compact, indexBy } from '../util/collections.js';
import type { CloudResource } from './resources.js';

/** The IDs that cannot go while this resource exists. `network:` stands for all of a network. */
function keysHeldBy(resource: CloudResource): string[] {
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

export interface Dependent {
  kind: string;
  id: string;
  name: string;
  /** Its verdict, if anything ties it to the cluster. */
  finding?: Finding;
  /** The server that it is attached to. */
  serverId?: string;
  /** It is a port of a load balancer. Octavia removes it some time after the load balancer. */
  removedByOctavia: boolean;
}

/** Finds what must go before a resource can, in one listing. */
export class Dependents {
  private readonly dependentsByKey: Map<string, CloudResource[]>;
  private readonly listed: Map<string, CloudResource>;

  constructor(
    resources: CloudResource[],
    private readonly findingOf: (id: string) => Finding | undefined,
  ) {
    this.dependentsByKey = indexBy(resources, keysHeldBy);
    this.listed = new Map(resources.map((resource) => [resource.id, resource]));
  }

  of(resource: CloudResource): Dependent[] {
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
        removedByOctavia: false,
      }));
    const others = keysOf(resource).flatMap((key) => this.dependentsByKey.get(key) ?? []);
    const dependents = others.map((other) => this.toDependent(other));
    // Octavia detaches an address that stays, so that is no dependent.
    return [
      ...holders,
      ...dependents.filter(
        ({ kind, finding }) => kind !== 'floating-ip' || (finding && isToDelete(finding)),
      ),
    ];
  }

  /** Neutron lets a running server's port be deleted, so the server must count as a dependent. */
  private serverIdsOf(resource: CloudResource): string[] {
    if (resource.kind === 'port') return [resource.deviceId];
    if (resource.kind === 'volume') return resource.serverIds;
    const parent = resource.kind === 'trunk' && this.listed.get(resource.portId);
    return parent ? this.serverIdsOf(parent) : [];
  }

  private toDependent(resource: CloudResource): Dependent {
    const { kind, id, name } = resource;
    const dependent = { kind, id, name, finding: this.findingOf(id), removedByOctavia: false };
    if (resource.kind !== 'port') return dependent;
    if (!isServicePort(resource)) {
      const onServer = resource.deviceOwner.startsWith('compute:');
      return onServer ? { ...dependent, serverId: resource.deviceId } : dependent;
    }
    const balancerId = /^(?:octavia-)?lb-((?!vrrp).+)$/.exec(
      resource.name || resource.deviceId,
    )?.[1];
    if (!balancerId) return { ...dependent, removedByOctavia: true };
    const balancer = this.findingOf(balancerId);
    if (balancer?.deleted) return { ...dependent, removedByOctavia: true };
    const named = { kind: 'load-balancer', id: balancerId, name: balancer?.name ?? '' };
    return { ...named, finding: balancer, removedByOctavia: false };
  }
}
