// What a user would write to get a cluster. Nodes never boot, so there is no bootstrap provider.
import { CLOUD_NAME } from '../../support/world/capo-shapes.js';
import type { ClusterOptions } from '../../support/world/index.js';
import { CIDR, FLAVOR, IMAGE, type Project } from '../../support/world/project.js';

type Shared = 'namespace' | 'name' | 'annotations' | 'bastion' | 'apiLoadBalancer' | 'isolated';

/** With no options: one control plane machine with a floating IP, on a network of its own. */
export interface Blueprint extends Pick<
  ClusterOptions,
  Shared | 'portSecurityGroups' | 'borrowedNetwork' | 'apiFloatingIp' | 'credentials'
> {
  controlPlanes?: number;
  workers?: number;
  /** Of the API load balancer. */
  provider?: 'ovn';
  /** Only with the kubeadm providers. */
  clusterClass?: boolean;
  /** A root volume and one more for the control plane, and trunks for the workers. */
  volumesAndTrunks?: boolean;
}

export const [CAPI, CAPO] = ['cluster.x-k8s.io', 'infrastructure.cluster.x-k8s.io'];
export const TEMPLATE = { flavor: FLAVOR, image: { filter: { name: IMAGE } } };
const VOLUMES = {
  rootVolume: { sizeGiB: 1 },
  additionalBlockDevices: [{ name: 'etcd', sizeGiB: 1, storage: { type: 'Volume' } }],
};

export const secretNameOf = ({ name }: Blueprint) => `${name}-cloud-config`;

export function infrastructureSpec(blueprint: Blueprint, project: Project) {
  const { borrowedNetwork: borrowed, isolated, bastion, apiLoadBalancer, provider } = blueprint;
  return {
    identityRef: { name: secretNameOf(blueprint), cloudName: CLOUD_NAME },
    managedSecurityGroups: { allowAllInClusterTraffic: true },
    apiServerLoadBalancer: apiLoadBalancer ? { enabled: true, provider } : undefined,
    apiServerFloatingIP: blueprint.apiFloatingIp?.address,
    bastion: bastion ? { enabled: true, spec: TEMPLATE } : undefined,
    ...(borrowed
      ? {
          network: { id: borrowed.network.id },
          subnets: [{ id: borrowed.subnet.id }],
          router: borrowed.router && { id: borrowed.router.id },
        }
      : { managedSubnets: [{ cidr: CIDR }] }),
    ...(isolated
      ? {
          disableExternalNetwork: true,
          disableAPIServerFloatingIP: true,
          // CAPO wants an endpoint. Nothing dials it, since the cluster has no kubeconfig.
          apiServerFixedIP: apiLoadBalancer ? undefined : CIDR.replace('0/24', '250'),
        }
      : { externalNetwork: { id: project.ids.externalNetwork } }),
  };
}

/** Everything but the credentials. */
export function manifestsOf(blueprint: Blueprint, project: Project) {
  const { namespace, name, annotations, controlPlanes = 1, workers = 0 } = blueprint;
  const labels = { [`${CAPI}/cluster-name`]: name };
  const ports =
    blueprint.portSecurityGroups === false ? [{ disablePortSecurity: true }] : undefined;
  const object = (kind: string, objectName: string, spec: object, metadata = {}) => ({
    apiVersion: kind.startsWith('OpenStack') ? `${CAPO}/v1beta1` : `${CAPI}/v1beta2`,
    kind,
    metadata: { namespace, name: objectName, ...metadata },
    spec,
  });
  const machineSpec = (kind: string, target: string) => ({
    clusterName: name,
    bootstrap: { dataSecretName: `${name}-bootstrap` },
    infrastructureRef: { apiGroup: CAPO, kind, name: target },
  });

  function controlPlane(machine: string) {
    const metadata = { labels: { ...labels, [`${CAPI}/control-plane`]: '' } };
    const spec = { ...TEMPLATE, ports, ...(blueprint.volumesAndTrunks && VOLUMES) };
    return [
      object('OpenStackMachine', machine, spec, metadata),
      object('Machine', machine, machineSpec('OpenStackMachine', machine), metadata),
    ];
  }

  function deployment(pool: string) {
    const spec = { ...TEMPLATE, ports, trunk: blueprint.volumesAndTrunks };
    return [
      object('OpenStackMachineTemplate', pool, { template: { spec } }),
      object('MachineDeployment', pool, {
        clusterName: name,
        replicas: workers,
        selector: {},
        template: { spec: machineSpec('OpenStackMachineTemplate', pool) },
      }),
    ];
  }

  const infrastructureRef = { apiGroup: CAPO, kind: 'OpenStackCluster', name };
  return [
    {
      apiVersion: 'v1',
      kind: 'Secret',
      metadata: { namespace, name: `${name}-bootstrap` },
      stringData: { value: '#cloud-config\n' },
    },
    object('Cluster', name, { infrastructureRef }, { annotations }),
    object('OpenStackCluster', name, infrastructureSpec(blueprint, project)),
    ...Array.from({ length: controlPlanes }, (_, n) => `${name}-control-plane-${n}`).flatMap(
      controlPlane,
    ),
    ...(workers > 0 ? deployment(`${name}-md-0`) : []),
  ];
}
