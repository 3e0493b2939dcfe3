// Cloud resources, cut down to what ownership and order depend on.
import type { Kind } from '../teardown/steps.js';

export interface Resource<K extends string> {
  kind: K;
  id: string;
  name: string;
  description: string;
  status: string;
  projectId: string;
  /** The `project/region` of the token that saw it. */
  place: string;
  /** By the cloud's clock, in UTC. */
  createdAt?: string;
}

/** An IP address that something points at, with the ports that hold it now. */
export interface Endpoint {
  address: string;
  /** Set when the address lies in the subnet that it was given for; otherwise it is routed. */
  subnet?: { id: string; networkId: string };
  holders: (Attachment & { portName: string })[];
  /** The holders are in other subnets, and were found by the node's name. */
  foundByName?: boolean;
}

/** A port, and the server or other device that it is on. Either may be empty. */
export interface Attachment {
  portId: string;
  deviceId: string;
}

export type Member = Endpoint & { name: string; poolId?: string; port?: number };

/** Something that Heat deletes with its stack. */
export interface StackResource {
  /** As in the template, such as `OS::Neutron::Port`. */
  type: string;
  kind?: Kind;
  id: string;
  name: string;
  /** Of a floating IP or a port. */
  address?: string;
  networkId?: string;
  /** Of a volume. */
  metadata?: Metadata;
  /** The ports and servers that depend on it. */
  users: Attachment[];
}

type Metadata = Record<string, string | undefined>;

export type Network = Resource<'network'>;
export type Subnet = Resource<'subnet'> & { networkId: string };
export type Router = Resource<'router'>;
export type RouterInterface = Resource<'router-interface'> & {
  routerId: string;
  networkId: string;
};
export type Route = Resource<'route'> & {
  routerId: string;
  router: { revision?: number; routes: { destination: string; nexthop: string }[] };
  destination: string;
  nextHop: Endpoint;
};
export type Server = Resource<'server'> & {
  locked: boolean;
  /** By the ID of each attached volume, its `delete_on_termination`. */
  deleteOnTermination?: Record<string, boolean>;
};
export type Port = Resource<'port'> & {
  networkId: string;
  deviceId: string;
  deviceOwner: string;
  securityGroupIds: string[];
  subPortIds: string[];
};
export type Trunk = Resource<'trunk'> & { portId: string; subPortIds: string[]; isDisabled?: true };
export type FloatingIp = Resource<'floating-ip'> & {
  address: string;
  networkId: string;
  portId: string;
  forwardsPorts?: boolean;
};
export type SecurityGroup = Resource<'security-group'> & {
  /** Its own, and those that refer to it. Read only if a Service or an Ingress made it. */
  rules?: SecurityGroupRule[];
  /** Whether an RBAC policy lets another project use it. Read with the rules, unless Neutron refuses. */
  isShared?: boolean;
};
export interface SecurityGroupRule {
  id: string;
  groupId: string;
  remoteGroupId?: string;
  description: string;
  isIngress: boolean;
  /** If it is for one port, and not for a range. */
  port?: number;
  createdAt?: string;
}
export type LoadBalancer = Resource<'load-balancer'> & {
  vipPortId: string;
  vipNetworkId: string;
  tags: string[];
  members: Member[];
  /** The Barbican secrets of its listeners. Read only for an Ingress. */
  secretIds?: string[];
  /** What else would go with it. Read only if a Service or an Ingress made it. */
  parts?: BalancerPart<'listener' | 'pool' | 'L7 policy'>[];
};
export type BalancerPart<K extends string> = Resource<K> & {
  loadBalancerId: string;
  tags: string[];
  /** A pool's own ID, or that of a listener's default pool. */
  poolId?: string;
};
export type Listener = BalancerPart<'listener'> & { policyIds: string[] };
export type Pool = BalancerPart<'pool'> & { listenerIds: string[]; memberCount: number };
export type Volume = Resource<'volume'> & {
  sizeGiB: number;
  bootable?: boolean;
  serverIds: string[];
  /** The snapshot, volume or backup that it was made from. */
  copiedFrom?: string;
  metadata: Metadata;
};
/** A snapshot or backup. `volumeId` is its volume or share. */
export type VolumeCopy<K extends string> = Resource<K> & {
  sizeGiB: number;
  volumeId: string;
  metadata: Metadata;
};
export type Share = Resource<'share'> & {
  sizeGiB: number;
  copiedFrom?: string;
  metadata: Metadata;
  isPublic?: boolean;
  isInRecycleBin?: boolean;
  groupId?: string;
  /** Read only if it may be the cluster's. */
  accessRules?: AccessRule[];
};
export type ShareSnapshot = VolumeCopy<'share-snapshot'> & {
  /** Read only if the workload cluster has it. */
  accessRules?: AccessRule[];
};
export interface AccessRule {
  id: string;
  createdAt?: string;
}
export type BarbicanSecret = Resource<'barbican-secret'> & {
  /** Those with a listener or a pool that refers to it. */
  loadBalancerIds: string[];
  /** The containers and registered consumers that refer to it. */
  otherUsers: string[];
  /** Who may read it: the members of its project or not, and how many users besides. */
  acl: { projectAccess: boolean; users: number; updatedAt?: string };
};
/** An A record set, or the TXT record set in which external-dns says that it manages one. */
export type DnsRecord = Resource<'dns-record'> & {
  zoneId: string;
  addresses: string[];
  externalDns?: { owner: string; resource: string };
};
export type ServerGroup = Resource<'server-group'> & { serverIds: string[] };
export type Stack = Resource<'stack'> & {
  tags: string[];
  statusReason: string;
  resources: StackResource[];
};

/** The kinds whose own fields are read outside their adapter and their rule. */
type Detailed =
  | Subnet
  | RouterInterface
  | Route
  | Server
  | Port
  | Trunk
  | FloatingIp
  | SecurityGroup
  | LoadBalancer
  | Listener
  | Pool
  | Volume
  | VolumeCopy<'snapshot'>
  | VolumeCopy<'backup'>
  | Share
  | ShareSnapshot
  | BarbicanSecret
  | DnsRecord
  | ServerGroup
  | Stack;

type Plain = Exclude<Kind, Detailed['kind']>;
export type CloudResource = Detailed | { [K in Plain]: Resource<K> }[Plain];
export type OfKind<K extends Kind> = Extract<CloudResource, { kind: K }>;

export const ofKind = <K extends Kind>(resources: CloudResource[], kind: K): OfKind<K>[] =>
  resources.filter((resource): resource is OfKind<K> => resource.kind === kind);

export const placeOf = (projectId: string, region: string): string => `${projectId}/${region}`;

export const isInTokensProject = ({ projectId, place }: CloudResource): boolean =>
  projectId !== '' && place.startsWith(placeOf(projectId, ''));

export const describe = ({ kind, id, name }: { kind: string; id: string; name: string }): string =>
  `${kind} ${name || id}`;
