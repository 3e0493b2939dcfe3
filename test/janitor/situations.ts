// Ten deletions. The right end is the owner's wish: what `arrange` returns stays, and all else goes.
import type { Blueprint } from '../managers/support/manifests.js';
import { freePort } from '../support/processes.js';
import { unique } from '../support/scene.js';
import { kubeconfigFor, writeKubeconfig, type Workload } from '../support/workload.js';
import {
  addCsiSnapshot,
  addCsiVolume,
  addServiceLoadBalancer,
  annotate,
  type Resource,
  type TestCluster,
} from '../support/world/index.js';
import { CREDENTIAL_POLICY } from './janitor.js';

/** How an end differs from the right one, by kind of resource. */
export interface Faults {
  hangs?: true;
  left?: string[];
  wronglyDeleted?: string[];
}

export interface Situation {
  title: string;
  blueprint: Partial<Blueprint>;
  /** By default an application credential, which must stay. */
  login?: 'password' | 'credential to revoke';
  /** `inside` gives the cluster a living API, with the objects that its argument creates. */
  arrange?: (
    cluster: TestCluster,
    inside: (create: (workload: Workload) => Promise<unknown>) => Promise<void>,
  ) => Promise<Resource[] | void>;
  secretGoesFirst?: true;
  /** What docs/janitor.md says of each tool. */
  janitor: Faults;
  teardown: Faults;
}

const OVN = { provider: 'ovn' } as const;
/** The janitor deletes Services' load balancers only if the API has one too. */
const PUBLIC = { apiLoadBalancer: true, ...OVN };
const PRIVATE = { ...PUBLIC, isolated: true };
const SMALLEST = { isolated: true };
const KEEP_ADDRESS = { 'loadbalancer.openstack.org/keep-floatingip': 'true' };

export const SITUATIONS: Situation[] = [
  {
    title: 'a healthy cluster with a public Service',
    blueprint: PUBLIC,
    async arrange(cluster, inside) {
      const service = await addServiceLoadBalancer(cluster, { ...OVN, securityGroup: true });
      await inside((workload) => workload.service(service));
    },
    janitor: {},
    teardown: {},
  },
  {
    title: 'a dead workload cluster with a public Service',
    blueprint: PUBLIC,
    async arrange(cluster) {
      await addServiceLoadBalancer(cluster, OVN);
      const server = `https://127.0.0.1:${await freePort()}`;
      await writeKubeconfig(cluster, kubeconfigFor({ server }, { token: 'unused' }));
    },
    janitor: {},
    teardown: { left: ['floating-ip'] },
  },
  {
    title: 'volumes and a snapshot that the owner wants gone',
    blueprint: SMALLEST,
    async arrange(cluster, inside) {
      const attached = await addCsiVolume(cluster, { attachTo: cluster.controlPlane.server });
      const detached = await addCsiVolume(cluster);
      const snapshot = await addCsiSnapshot(cluster, detached);
      await inside(async (workload) => {
        for (const volume of [attached, detached])
          await workload.persistentVolume(volume, 'Delete');
        await workload.snapshotContent(snapshot, 'Delete');
      });
    },
    janitor: {},
    teardown: { left: ['snapshot', 'volume'] },
  },
  {
    title: "a credential with the janitor's credential-policy",
    blueprint: SMALLEST,
    login: 'credential to revoke',
    async arrange({ kube, secret }) {
      await annotate(kube, secret, { [CREDENTIAL_POLICY]: 'delete' });
    },
    janitor: {},
    teardown: { left: ['Secret'] },
  },
  {
    title: 'a Retain volume, and an address with keep-floatingip',
    blueprint: PUBLIC,
    async arrange(cluster, inside) {
      const [service, volume] = await Promise.all([
        addServiceLoadBalancer(cluster, OVN),
        addCsiVolume(cluster),
      ]);
      await inside(async (workload) => {
        await workload.service(service, { annotations: KEEP_ADDRESS });
        await workload.persistentVolume(volume, 'Retain');
      });
      return [service.floatingIp!, volume];
    },
    janitor: { wronglyDeleted: ['floating-ip', 'volume'] },
    teardown: {},
  },
  {
    title: 'a namesake from another management cluster, in the same project',
    blueprint: PRIVATE,
    async arrange(cluster, inside) {
      const name = `k8s-clusterapi-cluster-${unique('elsewhere')}-${cluster.name}`;
      const theirs = await cluster.project.network(name, { isolated: true });
      const namesake = { ...cluster, ...theirs };
      const [{ loadBalancer }, volume] = await Promise.all([
        addServiceLoadBalancer(namesake, { ...OVN, members: [] }),
        addCsiVolume(namesake),
      ]);
      await inside(async () => {});
      return [theirs.network, loadBalancer, volume];
    },
    janitor: { wronglyDeleted: ['load-balancer', 'volume'] },
    teardown: {},
  },
  {
    title: 'a Service, and no API load balancer',
    blueprint: SMALLEST,
    async arrange(cluster, inside) {
      const service = await addServiceLoadBalancer(cluster, OVN);
      await inside((workload) => workload.service(service));
    },
    janitor: { hangs: true, left: ['load-balancer', 'network', 'security-group'] },
    teardown: {},
  },
  {
    title: 'a cloud controller with its default name, kubernetes',
    blueprint: PRIVATE,
    async arrange(cluster, inside) {
      const options = { ...OVN, cloudClusterName: 'kubernetes' };
      const service = await addServiceLoadBalancer(cluster, options);
      await inside((workload) => workload.service(service));
    },
    janitor: { hangs: true, left: ['load-balancer', 'network', 'security-group'] },
    teardown: {},
  },
  {
    title: 'the Secret is deleted just before the Cluster',
    blueprint: SMALLEST,
    secretGoesFirst: true,
    janitor: { hangs: true, left: ['network', 'security-group', 'server'] },
    teardown: {},
  },
  {
    title: 'the Secret holds a password',
    blueprint: SMALLEST,
    login: 'password',
    janitor: { hangs: true },
    teardown: {},
  },
];
