// What a running CAPO deletes by itself, without asking who made it or who uses it.
import { machineOfVolume } from '../cloud/markers.js';
import {
  ofKind,
  type CloudResource,
  type FloatingIp,
  type Port,
  type Server,
  type Volume,
} from '../cloud/resources.js';
import type { MachineFacts } from '../kube/machines.js';
import { INFRASTRUCTURE_FINALIZER, MANAGED_BY_ANNOTATION } from '../kube/names.js';
import {
  apiLoadBalancerOf,
  finalizersOf,
  isAnnotated,
  namespaceOf,
  type ClusterObjects,
  type Instance,
  type OpenStackCluster,
} from '../kube/objects.js';
import { compact, indexBy } from '../util/collections.js';

/** What the reasons look up. A project may hold tens of thousands of resources, so it is built once. */
interface Index {
  byId: Map<string, CloudResource>;
  serversByName: Map<string, Server[]>;
  /** By the ID of a volume that has `delete_on_termination`. */
  serversTaking: Map<string, Server[]>;
  /** CAPO's machines, by server ID. */
  machines: Map<string, MachineFacts[]>;
  /** The OpenStackServers, by the ID of a port in their status. */
  portOwners: Map<string, Instance[]>;
  objectsByName: Map<string, Instance[]>;
}

function reasonForAddress(
  address: FloatingIp,
  infrastructure: OpenStackCluster,
  { byId, machines }: Index,
): string | undefined {
  const { spec = {}, status } = infrastructure;
  const apiAddress = spec.apiServerFloatingIP ?? spec.apiServer?.floatingIP;
  const balancerId = apiLoadBalancerOf(infrastructure)?.id;
  const balancer = byId.get(balancerId ?? '');
  const onBalancer =
    balancer?.kind === 'load-balancer' &&
    address.portId !== '' &&
    address.portId === balancer.vipPortId;
  if (onBalancer && address.address !== apiAddress)
    return 'it is on the API load balancer, and the spec does not name it as apiServerFloatingIP';

  const port = byId.get(address.portId);
  const role = port?.kind === 'port' ? machines.get(port.deviceId)?.[0]?.role : undefined;
  if (role === 'control-plane' && !balancerId && !apiAddress)
    return 'it is on a control plane server, and the spec names no apiServerFloatingIP';
  const bastionAddress = spec.bastion?.floatingIP ?? spec.bastion?.instance?.floatingIP;
  if (address.address === bastionAddress) return undefined;
  if (role === 'bastion')
    return "it is on the bastion, and the spec does not name it as the bastion's floatingIP";
  return address.address === status?.bastion?.floatingIP
    ? "the OpenStackCluster's status names it as the bastion's, and the spec does not"
    : undefined;
}

function reasonForPort(port: Port, infrastructure: OpenStackCluster): string | undefined {
  const { spec, status, metadata } = infrastructure;
  if (!spec?.managedSubnets?.length || port.networkId !== status?.network?.id) return undefined;
  const prefix = [metadata.name, `${namespaceOf(infrastructure)}-${metadata.name}`].find((each) =>
    port.name.startsWith(each),
  );
  return prefix && `it is on the cluster's network, and its name begins with ${prefix}`;
}

function reasonForMachinesPort({ id }: Port, { portOwners }: Index): string | undefined {
  const server = portOwners.get(id)?.[0];
  return server && `the status of the OpenStackServer ${server.metadata.name} names it`;
}

function reasonForDetachedVolume(volume: Volume, index: Index): string | undefined {
  const object = index.objectsByName.get(machineOfVolume(volume) ?? '')?.[0];
  if (!object) return undefined;
  const { name } = object.metadata;
  const id = object.status?.instanceID;
  const hasServer = id ? index.byId.has(id) : index.serversByName.has(name);
  return hasServer
    ? undefined
    : `it is named after the OpenStackServer ${name}, which has no server`;
}

function reasonForAttachedVolume({ id }: Volume, index: Index): string | undefined {
  const server = index.serversTaking.get(id)?.[0];
  return server && index.machines.has(server.id)
    ? `it has delete_on_termination on the server ${server.name}`
    : undefined;
}

function reasonFor(
  resource: CloudResource,
  infrastructure: OpenStackCluster | undefined,
  index: Index,
): string | undefined {
  if (resource.kind === 'volume')
    return resource.serverIds.length > 0
      ? reasonForAttachedVolume(resource, index)
      : reasonForDetachedVolume(resource, index);
  const ofMachine = resource.kind === 'port' && reasonForMachinesPort(resource, index);
  if (ofMachine) return ofMachine;
  const isManaged =
    infrastructure &&
    finalizersOf(infrastructure).includes(INFRASTRUCTURE_FINALIZER) &&
    !isAnnotated(infrastructure, MANAGED_BY_ANNOTATION);
  if (!isManaged) return undefined;
  if (resource.kind === 'floating-ip') return reasonForAddress(resource, infrastructure, index);
  if (resource.kind === 'port') return reasonForPort(resource, infrastructure);
  return resource.id === apiLoadBalancerOf(infrastructure)?.id
    ? 'it is the API load balancer'
    : undefined;
}

/** Returns a function that says why CAPO deletes one of the listed resources, if it does. */
export function capoDeletions(
  { infrastructure, servers: objects }: Pick<ClusterObjects, 'infrastructure' | 'servers'>,
  listed: CloudResource[],
  machines: MachineFacts[],
): (resource: CloudResource) => string | undefined {
  const servers = ofKind(listed, 'server');
  const index: Index = {
    byId: new Map(listed.map((it) => [it.id, it])),
    serversByName: indexBy(servers, ({ name }) => [name]),
    serversTaking: indexBy(servers, ({ deleteOnTermination = {} }) =>
      Object.keys(deleteOnTermination).filter((id) => deleteOnTermination[id]),
    ),
    machines: indexBy(machines, ({ provider, serverIds }) =>
      provider === 'other' ? [] : serverIds,
    ),
    portOwners: indexBy(objects, ({ status }) =>
      compact(status?.resources?.ports?.map(({ id }) => id) ?? []),
    ),
    objectsByName: indexBy(objects, ({ metadata }) => [metadata.name]),
  };
  return (resource) => reasonFor(resource, infrastructure, index);
}
