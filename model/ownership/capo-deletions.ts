// What a running CAPO deletes by itself, without asking who made it or who uses it.
import { machineOfVolume } from '../cloud/markers.js';
import {
  ofKind,
  type CloudResource,
  type FloatingIp,
  type Port,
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

function reasonForAddress(
  address: FloatingIp,
  infrastructure: OpenStackCluster,
  listing: Listing,
): string | undefined {
  const { spec = {}, status } = infrastructure;
  const apiAddress = spec.apiServerFloatingIP ?? spec.apiServer?.floatingIP;
  const balancerId = apiLoadBalancerOf(infrastructure)?.id;
  const onBalancer = ofKind(listing.listed, 'load-balancer').some(
    ({ id, vipPortId }) => id === balancerId && vipPortId !== '' && vipPortId === address.portId,
  );
  if (onBalancer && address.address !== apiAddress)
    return 'it is on the API load balancer, and the spec does not name it as apiServerFloatingIP';

  const serverId = ofKind(listing.listed, 'port').find(({ id }) => id === address.portId)?.deviceId;
  const role = listing.machines.find(
    ({ serverIds, provider }) => provider !== 'other' && serverIds.includes(serverId ?? ''),
  )?.role;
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

function reasonForMachinesPort({ id }: Port, servers: Instance[]): string | undefined {
  const server = servers.find(({ status }) => status?.resources?.ports?.some((it) => it.id === id));
  return server && `the status of the OpenStackServer ${server.metadata.name} names it`;
}

function reasonForDetachedVolume(
  volume: Volume,
  servers: Instance[],
  { listed }: Listing,
): string | undefined {
  const name = machineOfVolume(volume);
  const object = servers.find(({ metadata }) => metadata.name === name);
  if (!object) return undefined;
  const id = object.status?.instanceID;
  return ofKind(listed, 'server').some((it) => (id ? it.id === id : it.name === name))
    ? undefined
    : `it is named after the OpenStackServer ${object.metadata.name}, which has no server`;
}

function reasonForAttachedVolume(
  { id }: Volume,
  { listed, machines }: Listing,
): string | undefined {
  const server = ofKind(listed, 'server').find((it) => it.deleteOnTermination?.[id]);
  const isCapos = machines.some(
    ({ serverIds, provider }) => provider !== 'other' && serverIds.includes(server?.id ?? ''),
  );
  return server && isCapos
    ? `it has delete_on_termination on the server ${server.name}`
    : undefined;
}

interface Listing {
  listed: CloudResource[];
  machines: MachineFacts[];
}

/** Why CAPO deletes this resource; undefined if it does not. */
export function whyCapoDeletes(
  resource: CloudResource,
  { infrastructure, servers }: Pick<ClusterObjects, 'infrastructure' | 'servers'>,
  listing: Listing,
): string | undefined {
  if (resource.kind === 'volume')
    return resource.serverIds.length > 0
      ? reasonForAttachedVolume(resource, listing)
      : reasonForDetachedVolume(resource, servers, listing);
  const ofMachine = resource.kind === 'port' && reasonForMachinesPort(resource, servers);
  if (ofMachine) return ofMachine;
  const isManaged =
    infrastructure &&
    finalizersOf(infrastructure).includes(INFRASTRUCTURE_FINALIZER) &&
    !isAnnotated(infrastructure, MANAGED_BY_ANNOTATION);
  if (!isManaged) return undefined;
  if (resource.kind === 'floating-ip') return reasonForAddress(resource, infrastructure, listing);
  if (resource.kind === 'port') return reasonForPort(resource, infrastructure);
  return resource.id === apiLoadBalancerOf(infrastructure)?.id
    ? 'it is the API load balancer'
    : undefined;
}
