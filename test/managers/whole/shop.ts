// What runs in the clusters. Both use one namespace and one cloud name, so their markers look alike.
import { Tenant } from '../support/tenant.js';
import { selfSigned } from './certificate.js';
import type { WholeCluster } from './cluster.js';

const NAMESPACE = 'shop';
const MONITORED_ON_OVN = {
  'loadbalancer.openstack.org/enable-health-monitor': 'true',
  'loadbalancer.openstack.org/lb-method': 'SOURCE_IP_PORT',
};

async function open(cluster: WholeCluster) {
  const { network } = await cluster.infrastructure();
  cluster.workload.startIngressController(network.subnets[0].id);
  await cluster.workload.startStorage();
  return new Tenant(cluster.workload, NAMESPACE);
}

/** A Service on each Octavia provider, a TLS Ingress and three claims. Returns the Retain volume. */
export async function openShop(cluster: WholeCluster) {
  const tenant = await open(cluster);
  const [first, second] = await cluster.servers('worker');
  async function services() {
    await tenant.service('api');
    await cluster.workload.startCloudController('ovn');
    await tenant.service('cache', MONITORED_ON_OVN);
  }
  const [retained] = await Promise.all([
    tenant.claim('orders', 'Retain', first),
    tenant.claim('sessions', 'Delete', second),
    tenant.claim('scratch', 'Delete'),
    tenant.tlsIngress('web', await selfSigned('shop.example')),
    services(),
  ]);
  return retained;
}

/**
 * The controllers find load balancers and Barbican secrets by name, so with the very same names the
 * two clusters would take over each other's. These only begin with the other's.
 */
export async function openTwinShop(twin: WholeCluster) {
  await twin.workload.startCloudController('ovn');
  const tenant = await open(twin);
  await Promise.all([
    tenant.claim('scratch', 'Delete'),
    tenant.tlsIngress('web-2', await selfSigned('shop.example')),
    tenant.service('cache-2', MONITORED_ON_OVN),
  ]);
}
