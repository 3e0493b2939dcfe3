// The fields of Kubernetes objects that we read, across all the API versions that we support.
import type { Labels, Selector } from './selector.js';

export interface KubeObject<Spec = unknown, Status = unknown> {
  apiVersion: string;
  kind: string;
  metadata: {
    name: string;
    namespace?: string;
    uid: string;
    resourceVersion: string;
    generation?: number;
    creationTimestamp?: string;
    deletionTimestamp?: string;
    labels?: Labels;
    annotations?: Labels;
    finalizers?: string[];
    managedFields?: {
      manager?: string;
      operation?: string;
      time?: string;
      fieldsV1?: Record<string, unknown>;
    }[];
    ownerReferences?: (ObjectRef & {
      uid: string;
      controller?: boolean;
      blockOwnerDeletion?: boolean;
    })[];
  };
  spec?: Spec;
  status?: Status;
}

export interface ObjectRef {
  apiGroup?: string;
  apiVersion?: string;
  kind: string;
  name: string;
}

interface Condition {
  type: string;
  reason?: string;
}

export interface Credentialed {
  identityRef?: { type?: string; name: string; cloudName?: string; region?: string };
  cloudName?: string;
}

/** A cloud resource that the user named, by ID or by a filter. */
export interface Param {
  id?: string;
  name?: string;
  filter?: { name?: string };
}

interface PortsStatus {
  resolved?: {
    serverGroupID?: string;
    ports?: { name?: string; networkID?: string; securityGroups?: string[] }[];
  };
  resources?: { ports?: { id?: string }[] };
}

export type BastionStatus = PortsStatus & {
  id?: string;
  name?: string;
  ip?: string;
  floatingIP?: string;
};

interface NetworkStatus {
  id?: string;
  subnets?: { id?: string }[];
}

interface LoadBalancerStatus {
  id?: string;
  ip?: string;
  loadBalancerNetwork?: NetworkStatus;
}

export type Cluster = KubeObject<
  {
    paused?: boolean;
    topology?: unknown;
    clusterNetwork?: { pods?: { cidrBlocks?: string[] } };
    controlPlaneEndpoint?: { host?: string; port?: number };
    infrastructureRef?: ObjectRef;
    controlPlaneRef?: ObjectRef;
  },
  { conditions?: Condition[]; v1beta2?: { conditions?: Condition[] } }
>;

export type Machine = KubeObject<{
  clusterName?: string;
  providerID?: string;
  infrastructureRef?: ObjectRef;
}>;

export type OpenStackCluster = KubeObject<
  Credentialed & {
    nodeCidr?: string;
    managedSubnets?: unknown[];
    managedSecurityGroups?: unknown;
    network?: Param;
    subnet?: Param;
    subnets?: Param[];
    router?: Param;
    controlPlaneEndpoint?: { host?: string };
    apiServerFloatingIP?: string;
    apiServer?: { floatingIP?: string };
    bastion?: { floatingIP?: string; instance?: { floatingIP?: string } };
  },
  {
    ready?: boolean;
    initialization?: { provisioned?: boolean };
    network?: NetworkStatus;
    externalNetwork?: { id?: string };
    router?: { id?: string };
    controlPlaneSecurityGroup?: { id?: string };
    workerSecurityGroup?: { id?: string };
    bastionSecurityGroup?: { id?: string };
    apiServerLoadBalancer?: LoadBalancerStatus;
    apiServerManagedLoadBalancer?: LoadBalancerStatus;
    bastion?: BastionStatus;
  }
>;

/** An OpenStackMachine or an OpenStackServer: they say the same things in the same places. */
export type Instance = KubeObject<
  Credentialed & {
    instanceID?: string;
    providerID?: string;
    floatingIP?: string;
    sshKeyName?: string;
    securityGroups?: Param[];
    ports?: { network?: Param; securityGroups?: Param[] }[];
  },
  PortsStatus & { instanceID?: string; addresses?: { type: string; address: string }[] }
>;

export type HeatStack = KubeObject<{
  identityRef?: string;
  cloudName?: string;
  suspend?: boolean;
  heatStack?: { namePrefix?: string; tag?: string };
}>;

export type FloatingIpPool = KubeObject<
  Credentialed & { preAllocatedFloatingIPs?: string[] },
  { claimedIPs?: string[]; availableIPs?: string[] }
>;

/** An IPAddressClaim, or the IPAddress that answers it. */
export type FromPool = KubeObject<{ poolRef?: ObjectRef; address?: string }>;

export type ClusterIdentity = KubeObject<{
  secretRef?: { namespace: string; name: string };
  namespaceSelector?: Selector;
}>;

export type Secret = KubeObject & { data?: Labels; type?: string; immutable?: boolean };

/** A cluster's Kubernetes objects. Any of them may be gone already. */
export interface ClusterObjects {
  cluster?: Cluster;
  infrastructure?: OpenStackCluster;
  controlPlane?: KubeObject;
  /** MachineDeployments, MachineSets and MachinePools. */
  workerOwners: KubeObject[];
  machines: Machine[];
  openStackMachines: Instance[];
  servers: Instance[];
  claims: KubeObject[];
  /** All of the namespace: which are the cluster's is a question of ownership. */
  heatStacks: HeatStack[];
  /** The UIDs of objects that were met on the way, and are not the cluster's. */
  otherUids?: string[];
}

export const NO_MEMBERS: ClusterObjects = {
  workerOwners: [],
  machines: [],
  openStackMachines: [],
  servers: [],
  claims: [],
  heatStacks: [],
};

export const membersOf = (objects: ClusterObjects): KubeObject[] =>
  [
    objects.infrastructure,
    objects.controlPlane,
    ...objects.workerOwners,
    ...objects.machines,
    ...objects.openStackMachines,
    ...objects.servers,
    ...objects.claims,
  ].filter((object) => object !== undefined);

export const isDeleting = (object: KubeObject): boolean =>
  object.metadata.deletionTimestamp !== undefined;

export const finalizersOf = (object: KubeObject | undefined): string[] =>
  object?.metadata.finalizers ?? [];

export const isAnnotated = (object: KubeObject | undefined, key: string): boolean =>
  object?.metadata.annotations?.[key] !== undefined;

export const ownerUids = (object: KubeObject): string[] =>
  (object.metadata.ownerReferences ?? []).map((owner) => owner.uid);

export const namespaceOf = (object: KubeObject): string => object.metadata.namespace ?? '';

export const pathOf = (object: KubeObject): string =>
  `${namespaceOf(object)}/${object.metadata.name}`;

export const labelOf = (object: KubeObject): string => `${object.kind} ${object.metadata.name}`;

/** The words with which kubectl names an object. */
export const kubectlArgs = (object: KubeObject): string[] => [
  `${object.kind.toLowerCase()}.${object.apiVersion.split('/')[0] ?? ''}`.replace(/\.v1$/, ''),
  object.metadata.name,
  '-n',
  namespaceOf(object),
];

export const isOpenStack = (cluster: Cluster): boolean =>
  cluster.spec?.infrastructureRef?.kind === 'OpenStackCluster';

export const apiLoadBalancerOf = (
  object: OpenStackCluster | undefined,
): LoadBalancerStatus | undefined =>
  object?.status?.apiServerManagedLoadBalancer ?? object?.status?.apiServerLoadBalancer;
