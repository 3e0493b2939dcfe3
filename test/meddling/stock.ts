// What Cluster API, CAPO and heat-operator would delete without us. It shares no code with the product.
// What CAPO would try for ever to delete counts as deleted. test/managers/stock-model.test.ts compares
// it with the real managers.
import type { RegionalKind } from '../support/simulator/cloud.js';
import type { Cluster } from './cluster.js';

const A_DAY_MS = 86_400_000;
export const BALANCER_PARTS = ['listener', 'pool', 'member', 'healthMonitor', 'l7Policy'] as const;

/** One cluster's objects and its project at one moment, on the simulator or on a real cloud. */
export interface Snapshot {
  objects(kind: string): any[];
  /** As the API shows them. */
  all(kind: RegionalKind): any[];
  /** What a volume's own fields do not say: its attachment's `delete_on_termination`. */
  goesWithServer(volume: any): boolean;
  loadBalancerOf(part: any): string;
}

export const snapshotOf = ({ api, db }: Cluster['site']): Snapshot => ({
  objects: (kind) => api.all(kind),
  all: (kind) => db[kind].all(),
  goesWithServer: ({ hidden }) => hidden.deleteOnTermination,
  loadBalancerOf: ({ hidden }) => hidden.loadBalancer,
});

/** The IDs, with those of all that the cloud would take along. */
export function deletedByStock(snapshot: Snapshot) {
  const { objects, all } = snapshot;
  const doomed = new Set<string>();
  const take = (rows: any[]) => rows.map((row) => (doomed.add(row.id), row));
  const where = (kind: RegionalKind, field: string, value: string) =>
    all(kind).filter((it) => it[field] === value);
  const addressesOn = (portId: string) => where('floatingIp', 'port_id', portId);

  const [cluster] = objects('Cluster');
  const hasHung = Date.now() - Date.parse(cluster?.metadata.deletionTimestamp) > A_DAY_MS;
  if (!cluster || hasHung) return doomed;

  const { namespace, name } = cluster.metadata;
  const [infrastructure] = objects('OpenStackCluster');
  const { spec = {}, status = {} } = infrastructure ?? {};

  const isManaged = !infrastructure?.metadata.annotations?.['cluster.x-k8s.io/managed-by'];

  // An OpenStackServer goes with its owner: an OpenStackMachine, or the OpenStackCluster.
  for (const object of objects('OpenStackServer').filter((it) => it.metadata.ownerReferences)) {
    const isBastion = object.metadata.name === `${name}-bastion`;
    if (isBastion && !isManaged) continue;
    const { instanceID, resources } = object.status ?? {};
    const servers = instanceID
      ? where('server', 'id', instanceID)
      : where('server', 'name', object.metadata.name);
    for (const { id } of take(servers)) {
      const volumes = all('volume').filter(
        (it) => it.attachments[0]?.server_id === id && snapshot.goesWithServer(it),
      );
      take(volumes.filter((it) => where('snapshot', 'volume_id', it.id).length === 0));

      // Nova deletes the ports that it made itself, and those have no name.
      take(where('port', 'device_id', id).filter((port) => !port.name));

      const addresses = where('port', 'device_id', id).flatMap((port) => addressesOn(port.id));
      const isApi = object.metadata.name.includes('control-plane');
      if (isBastion) take(addresses);
      if (isApi && !spec.apiServerLoadBalancer?.enabled && !spec.apiServerFloatingIP)
        take(addresses);
    }
    for (const port of take(resources?.ports ?? []))
      for (const trunk of take(where('trunk', 'port_id', port.id)))
        take(trunk.sub_ports.map(({ port_id }) => ({ id: port_id })));
  }

  for (const object of objects('HeatStack').filter((it) => !it.spec.suspend)) {
    doomed.add(object.status?.stack.id);
    take(all('port').filter((it) => it.name.startsWith(`${name}-sylva-virtual-ip`)));
  }

  if (infrastructure && isManaged) {
    const prefix = `k8s-clusterapi-cluster-${namespace}-${name}`;
    for (const { id, vip_port_id } of take(where('loadBalancer', 'name', `${prefix}-kubeapi`))) {
      const addresses = addressesOn(vip_port_id);
      take(addresses.filter((it) => it.floating_ip_address !== spec.apiServerFloatingIP));
      take(
        BALANCER_PARTS.flatMap((kind) => all(kind)).filter(
          (it) => snapshot.loadBalancerOf(it) === id,
        ),
      );
    }

    take(where('floatingIp', 'floating_ip_address', status.bastion?.floatingIP));

    if (spec.managedSubnets) {
      take(where('router', 'id', status.router?.id));
      for (const { id } of take(where('network', 'name', prefix))) {
        take(where('subnet', 'network_id', id));
        const ports = where('port', 'network_id', id);
        take(ports.filter((it) => it.name.startsWith(name) || it.device_owner === 'network:dhcp'));
      }
    }

    for (const role of ['controlplane', 'worker', 'bastion']) {
      const group = `k8s-cluster-${namespace}-${name}-secgroup-${role}`;
      for (const { id } of take(where('securityGroup', 'name', group)))
        for (const field of ['security_group_id', 'remote_group_id'])
          take(where('securityGroupRule', field, id));
    }
  }

  take(all('rbacPolicy').filter((it) => doomed.has(it.object_id)));
  // Neutron has a port for each floating IP.
  take(
    where('port', 'device_owner', 'network:floatingip').filter((it) => doomed.has(it.device_id)),
  );
  return doomed;
}
