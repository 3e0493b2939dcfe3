// The spec and status of CAPO's objects, as each of its API versions spells them.
import type { Apis } from '../crds.js';
import type { CloudMachine, ClusterCloud } from './cluster-cloud.js';
import type { ClusterOptions } from './options.js';
import { CIDR, FLAVOR, IMAGE, type Project } from './project.js';
import type { Resource } from './resources.js';

export const CLOUD_NAME = 'openstack';

const named = (resource?: Resource) => resource && { id: resource.id, name: resource.name };

export function capoShapes(
  version: Apis['capo'],
  project: Project,
  cloud: ClusterCloud,
  options: ClusterOptions,
  secretName: string,
) {
  const identityRef = options.identityRef ?? {
    type: 'Secret',
    name: secretName,
    cloudName: CLOUD_NAME,
  };
  const image = { filter: { name: IMAGE } };
  const external = cloud.router && { id: project.ids.externalNetwork };
  const noExternalNetwork =
    version === 'v1beta2' ? { enableExternalNetwork: false } : { disableExternalNetwork: true };
  const template = {
    v1alpha7: { flavor: FLAVOR, image: IMAGE },
    v1beta1: { flavor: FLAVOR, image },
    v1beta2: { flavor: { filter: { name: FLAVOR } }, image },
  }[version];
  const provisioned = {
    v1alpha7: { ready: true },
    v1beta1: { ready: true, initialization: { provisioned: true } },
    v1beta2: { initialization: { provisioned: true } },
  }[version];

  function clusterSpec() {
    const { borrowedNetwork: borrowed, apiLoadBalancer: enabled = false } = options;
    const apiAddress = options.apiFloatingIp?.address;
    const floatingIP = options.bastionFloatingIp?.address;
    const endpoint = cloud.apiFloatingIp ?? cloud.apiLoadBalancer ?? cloud.controlPlane.port;
    const common = {
      controlPlaneEndpoint: { host: endpoint.address, port: 6443 },
      network: borrowed && { id: cloud.network.id },
      router: borrowed?.router && { id: borrowed.router.id },
    };
    const apiServer =
      version === 'v1beta2'
        ? {
            apiServer: {
              managedLoadBalancer: { enabled },
              floatingIP: apiAddress,
              enableFloatingIP: external ? undefined : false,
            },
          }
        : {
            apiServerLoadBalancer: { enabled },
            apiServerFloatingIP: apiAddress,
            disableAPIServerFloatingIP: external ? undefined : true,
          };
    if (version === 'v1alpha7') {
      return {
        ...common,
        ...apiServer,
        ...(borrowed ? { subnet: { id: cloud.subnet.id } } : { nodeCidr: CIDR }),
        cloudName: CLOUD_NAME,
        identityRef: { kind: 'Secret', name: secretName },
        externalNetworkId: external?.id,
        managedSecurityGroups: true,
        bastion: cloud.bastion && { enabled: true, instance: { ...template, floatingIP } },
      };
    }
    return {
      ...common,
      ...apiServer,
      ...(borrowed ? { subnets: [{ id: cloud.subnet.id }] } : { managedSubnets: [{ cidr: CIDR }] }),
      identityRef,
      ...(external ? { externalNetwork: external } : noExternalNetwork),
      managedSecurityGroups: { allowAllInClusterTraffic: false },
      bastion: cloud.bastion && { enabled: true, spec: template, floatingIP },
    };
  }

  function clusterStatus() {
    const { apiLoadBalancer: balancer, bastion, groups } = cloud;
    const network = { ...named(cloud.network), subnets: [{ ...named(cloud.subnet), cidr: CIDR }] };
    const balancerField =
      version === 'v1beta2' ? 'apiServerManagedLoadBalancer' : 'apiServerLoadBalancer';
    return {
      ...provisioned,
      network,
      router: named(cloud.router),
      externalNetwork: external && { ...external, name: 'public' },
      controlPlaneSecurityGroup: named(groups.controlplane),
      workerSecurityGroup: named(groups.worker),
      bastionSecurityGroup: named(groups.bastion),
      [balancerField]: balancer && {
        ...named(balancer),
        ip: cloud.apiFloatingIp?.address ?? '',
        internalIP: balancer.address,
        loadBalancerNetwork: network,
      },
      bastion: bastion && {
        ...named(bastion.server),
        ip: bastion.port.address,
        floatingIP: cloud.bastionFloatingIp?.address,
        state: 'ACTIVE',
      },
    };
  }

  const hardware = ({ options: { volumes, trunk } }: CloudMachine) => ({
    trunk,
    ...(volumes && {
      rootVolume: version === 'v1alpha7' ? { diskSize: 1 } : { sizeGiB: 1 },
      additionalBlockDevices: [{ name: 'etcd', sizeGiB: 1, storage: { type: 'Volume' } }],
    }),
  });

  function machine(it: CloudMachine) {
    const instanceID = it.server?.id;
    const running = !it.options.boot;
    const spec = {
      ...template,
      ...hardware(it),
      providerID: providerId(it),
      identityRef: it.options.elsewhere?.identityRef,
    };
    const status = running ? { ...provisioned, addresses: addressesOf(it) } : {};
    return version === 'v1alpha7'
      ? { spec: { ...spec, instanceID }, status }
      : { spec, status: { ...status, instanceID } };
  }

  function server(it: CloudMachine) {
    const { name, description, network_id, security_groups } = it.port.body;
    const securityGroups = security_groups.map((id: string) => ({ id }));
    const { trunk, boot } = it.options;
    return {
      spec: {
        flavor: FLAVOR,
        image,
        ...hardware(it),
        identityRef: it.options.elsewhere?.identityRef ?? identityRef,
        ports: [{ network: { id: network_id }, securityGroups }],
        sshKeyName: '',
      },
      status: {
        ready: !boot,
        resolved: {
          flavorID: project.ids.flavors[FLAVOR],
          imageID: project.ids.image,
          ports: [
            { name, description, networkID: network_id, securityGroups: security_groups, trunk },
          ],
        },
        ...(it.server && {
          instanceID: it.server.id,
          instanceState: boot ? 'ERROR' : 'ACTIVE',
          resources: { ports: [{ id: it.port.id }] },
        }),
      },
    };
  }

  return { cluster: { spec: clusterSpec(), status: clusterStatus() }, machine, server };
}

export function providerId({ server, options }: CloudMachine) {
  return options.boot ? undefined : `openstack:///${server.id}`;
}

export function addressesOf({ name, port }: CloudMachine) {
  return [
    { type: 'InternalIP', address: port.address },
    { type: 'InternalDNS', address: name },
  ];
}
