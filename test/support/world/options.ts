import type { CloudEntry } from '../cloud-api.js';
import type { Network, Project } from './project.js';
import type { Resource } from './resources.js';

export interface IdentityRef {
  type: 'Secret' | 'ClusterIdentity';
  name: string;
  cloudName: string;
  region?: string;
}

export interface MachineOptions {
  /** A root volume, and one more for etcd. */
  volumes?: boolean;
  trunk?: boolean;
  /** A HeatStack that its OpenStackMachine owns. */
  heatStack?: boolean;
  /** Other controllers' finalizers on its OpenStackMachine. */
  finalizers?: string[];
  /** On its Machine, where hooks are. */
  annotations?: Record<string, string>;
  /** `error` leaves the server in ERROR. `never` makes the port alone, and records no ID at all. */
  boot?: 'error' | 'never';
  /** An OpenStackMachine with the cluster's label, but no Machine. */
  unadopted?: boolean;
  /** In another project or region, which an `identityRef` of its own leads to. */
  elsewhere?: { project: Project; on: Network; identityRef: IdentityRef };
}

/** With no options: one control plane machine with a floating IP, on a network of its own. */
export interface ClusterOptions {
  namespace: string;
  name: string;
  /** On the Cluster. */
  labels?: Record<string, string>;
  annotations?: Record<string, string>;
  /** Other controllers' finalizers on the OpenStackCluster. */
  finalizers?: string[];

  controlPlane?: MachineOptions;
  controlPlaneKind?: `${'Kubeadm' | 'RKE2' | 'KThrees' | 'Talos' | 'K0s' | 'K0smotron' | 'Kamaji' | 'Example'}ControlPlane`;
  workers?: number | MachineOptions[];
  bastion?: boolean;
  apiLoadBalancer?: boolean;
  /** No external network, and so no router or floating IP: most of a cluster's cost in the lab. */
  isolated?: boolean;
  /** False for ports that no group protects, as with SR-IOV. */
  portSecurityGroups?: boolean;
  /** A HeatStack of the whole cluster, which holds a virtual IP on its network. */
  heatStack?: boolean;

  /** The user's own, named in the spec. */
  borrowedNetwork?: Network;
  apiFloatingIp?: Resource;
  bastionFloatingIp?: Resource;
  /** What an earlier cluster of this name left, and CAPO's look-up by name finds. */
  adopt?: Network & { groups: Record<string, Resource> };

  /** What the Secret holds. By default, the password that builds the cluster. */
  credentials?: CloudEntry;
  /** For a Secret that clusters share. */
  secretName?: string;
  /** In place of the one that leads to the cluster's Secret. */
  identityRef?: IdentityRef;
}
