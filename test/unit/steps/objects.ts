// The objects and resources of team/web while it is being deleted.
import { CloudError } from '../../../clients/openstack/errors.js';
import { CONTROL_PLANE_LABEL } from '../../../model/kube/names.js';
import { DELETING, object } from '../ownership/objects.js';
import { a, on, OURS } from '../ownership/situation.js';

export const MACHINE_FINALIZER = 'machine.cluster.x-k8s.io';
export const CAPO_MACHINE_FINALIZER = 'openstackmachine.infrastructure.cluster.x-k8s.io';
export const CAPO_SERVER_FINALIZER = 'openstackserver.infrastructure.cluster.x-k8s.io';
export const OTHER_FINALIZER = 'example.com/backup';

export const LIVING = { deletionTimestamp: undefined };
export const CONTROL_PLANE = { labels: { [CONTROL_PLANE_LABEL]: '' } };

export const cluster = (metadata = {}, body = {}) =>
  object('Cluster', 'web', { ...DELETING, ...metadata }, body);

export const infrastructure = (metadata = {}, spec = {}, status = {}) =>
  object(
    'OpenStackCluster',
    'web',
    { uid: 'infrastructure-uid', ...DELETING, ...metadata },
    {
      spec: {
        identityRef: { name: 'cloud' },
        managedSubnets: [{}],
        managedSecurityGroups: {},
        ...spec,
      },
      status: {
        network: { id: 'net', subnets: [{ id: 'subnet' }] },
        router: { id: 'router' },
        workerSecurityGroup: { id: 'group' },
        ...status,
      },
    },
  );

/** The three objects of each named machine, as CAPO leaves them once it has built the server. */
export function machines(names, metadata = {}) {
  const each = (kind, finalizer, bodyOf) =>
    names.map((name) => {
      const own = { uid: `${kind}-${name}`, finalizers: [finalizer], ...DELETING, ...metadata };
      return object(kind, name, own, bodyOf(name));
    });
  return {
    machines: each('Machine', MACHINE_FINALIZER, (name) => ({
      spec: { infrastructureRef: { kind: 'OpenStackMachine', name } },
    })),
    openStackMachines: each('OpenStackMachine', CAPO_MACHINE_FINALIZER, () => ({})),
    servers: each('OpenStackServer', CAPO_SERVER_FINALIZER, (name) => ({
      status: {
        instanceID: `${name}-vm`,
        resolved: { ports: [{ name: `${name}-0` }] },
        resources: { ports: [{ id: `${name}-nic` }] },
      },
    })),
  };
}

export const NO_MACHINES = machines([]);

export const serverAndPort = (name, server = {}) => [
  a('server', { id: `${name}-vm`, name, ...server }),
  a('port', { id: `${name}-nic`, name: `${name}-0`, ...on(`${name}-vm`) }),
];

export const NETWORKING = [
  OURS.network,
  OURS.subnet,
  OURS.router,
  a('router-interface', { id: 'interface', routerId: 'router', networkId: 'net' }),
];

export const strangersPort = (fields = {}) =>
  a('port', { id: 'their-nic', name: 'theirs', ...on('their-vm'), ...fields });

export const csiVolume = (id, clusterName = 'web', fields = {}) =>
  a('volume', {
    id,
    name: `pvc-${id}`,
    status: 'available',
    metadata: { 'cinder.csi.openstack.org/cluster': clusterName },
    ...fields,
  });

export const cloudError = (status, detail = '') =>
  new CloudError({ service: 'network', method: 'DELETE', path: '/', status, detail });
