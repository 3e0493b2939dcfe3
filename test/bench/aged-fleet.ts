// A management cluster and a project after years of use.
import { randomUUID } from 'node:crypto';
import { range } from 'es-toolkit/math';
import { LEFT_LABEL } from '../../records/labels.js';
import { labelFor } from '../../records/resource-index.js';
import { ref } from '../support/kube.js';
import type { Installation } from '../support/product.js';
import type { Simulator } from '../support/simulator/index.js';
import { addCsiVolume, buildCluster, type Project } from '../support/world/index.js';
import type { Bed } from './bed.js';
import { copyInEtcd, numbered, originalIn } from './etcd.js';
import { addLivingFleet } from './living-fleet.js';

export const AGED = { living: 1000, records: 10_000, blocked: 200, foreign: 10_000 };
export const SMALL = { living: 10, records: 10, blocked: 2, foreign: 10 };
export const FINALIZER = 'example.com/never-dropped';
export const OLDEST_DAYS = 399;

export interface Site {
  bed: Bed;
  cloud: Simulator;
  product: Installation;
  /** It has the foreign resources, and the volumes that the teardowns on record kept. */
  crowded: Project;
  /** It has next to nothing. */
  quiet: Project;
  size: typeof AGED;
}

/** The record of six machines and a kept volume, as the starter leaves it after a while. */
async function endedTeardown({ bed: { kube }, product, crowded }: Site) {
  const options = { namespace: numbered('ended', 0), name: 'shop', apiLoadBalancer: true };
  const cluster = await buildCluster(kube, crowded, { ...options, workers: 5 });
  const volume = await addCsiVolume(cluster, { attachTo: cluster.workers[0].server });
  await product.guarded(cluster);
  await cluster.delete();
  await product.ended(cluster, 'clean');
  const record = ref('ConfigMap', product.settings.recordNamespace, `teardown-${cluster.uid}`);
  return { cluster, volume, record };
}

async function blockedTeardown({ bed: { kube }, product, quiet }: Site) {
  const cluster = await buildCluster(kube, quiet, {
    namespace: numbered('blocked', 0),
    name: 'shop',
    controlPlane: { finalizers: [FINALIZER] },
  });
  // A copy would see its own go, and would then retry as often as a teardown that has just blocked.
  await cluster.apiFloatingIp!.remove();
  await product.guarded(cluster);
  await cluster.delete();
  await product.blocked(cluster, FINALIZER);
}

/** Servers with their ports, addresses, security groups, and load balancers that people made. */
async function addForeignResources({ cloud, crowded, size }: Site) {
  const on = await crowded.network('others', { cidr: '10.7.0.0/16' });
  const group = await crowded.create('security-group', { name: 'other' });
  const port = await crowded.port('other', on, { groups: [group] });
  const server = await crowded.server('other', port);
  const address = await crowded.floatingIp('', port.id);
  const balancer = await crowded.loadBalancer({
    name: 'other',
    description: '',
    on,
    members: [port],
  });
  const [pool] = (await balancer.read()).pools;

  for (const index of range(1, size.foreign)) {
    const name = `other-${index}`;
    const lastBytes = `${100 + (index >> 8)}.${index & 255}`;
    const [serverId, portId, balancerId] = range(3).map(() => randomUUID());
    const fixed_ips = [{ subnet_id: on.subnet.id, ip_address: `10.7.${lastBytes}` }];
    cloud.copy('securityGroup', group.id, { name });
    cloud.copy('server', server.id, { id: serverId, name });
    cloud.copy('port', port.id, { id: portId, name, device_id: serverId, fixed_ips });
    cloud.copy('floatingIp', address.id, {
      port_id: portId,
      floating_ip_address: `198.18.${lastBytes}`,
    });
    cloud.copy('loadBalancer', balancer.id, { id: balancerId, name, vip_port_id: randomUUID() });
    cloud.copy('pool', pool.id, { hidden: { loadBalancer: balancerId } });
  }
}

/** It leaves the installation stopped, and the living clusters without guards. */
export async function age(site: Site) {
  const { bed, cloud, product, quiet, size } = site;
  await product.start();
  const [{ cluster, volume, record }] = await Promise.all([
    endedTeardown(site),
    blockedTeardown(site),
  ]);
  await product.stop();

  const labels = { [LEFT_LABEL]: 'indexed', [labelFor(volume.id)]: '' };
  await bed.kube.patch(record, { metadata: { labels } });
  await bed.kube.delete(cluster.secret);
  const [ended, blocked] = [await originalIn(bed, 'ended'), await originalIn(bed, 'blocked')];
  await addLivingFleet(bed, quiet, size.living);
  const daysOld = (index: number) => Math.ceil((index / size.records) * OLDEST_DAYS);
  for (const newId of await copyInEtcd(bed, ended, size.records, daysOld))
    cloud.copy('volume', volume.id, { id: newId(volume.id), name: `pvc-${randomUUID()}` });
  await copyInEtcd(bed, blocked, size.blocked, () => 1);
  await addForeignResources(site);
}
