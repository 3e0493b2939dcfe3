// What runs in the clusters. Both use one namespace, one cloud name and one DNS zone, so their markers look alike.
import type { Resource } from '../../support/world/index.js';
import { Tenant } from '../support/tenant.js';
import { selfSigned } from './certificate.js';
import type { WholeCluster } from './cluster.js';

const NAMESPACE = 'shop';
const MONITORED_ON_OVN = {
  'loadbalancer.openstack.org/enable-health-monitor': 'true',
  'loadbalancer.openstack.org/lb-method': 'SOURCE_IP_PORT',
};

export type Shop = Awaited<ReturnType<typeof openShop>>;

async function open(cluster: WholeCluster, zone: Resource) {
  const { workload, project } = cluster;
  const { network } = await cluster.infrastructure();
  workload.startIngressController(network.subnets[0].id);
  const stopExternalDns = workload.startExternalDns(cluster.namespace);
  await workload.startStorage();
  await workload.startSnapshotter();
  const tenant = new Tenant(workload, NAMESPACE);
  const hostOf = (name: string) => `${name}.${zone.name.slice(0, -1)}`;

  return {
    tenant,
    stopExternalDns,
    /** The annotation that asks external-dns for this name in the zone. */
    hostname: (name: string) => ({ 'external-dns.alpha.kubernetes.io/hostname': hostOf(name) }),
    ingress: async (name: string) =>
      tenant.tlsIngress(name, await selfSigned('shop.example'), hostOf(name)),
    /** Waits until external-dns has just these names, each with an owner record in both formats. */
    async published(...names: string[]) {
      const wanted = names.map(hostOf).flatMap((it) => [`${it}. A`, `${it}. TXT`, `a-${it}. TXT`]);
      await workload.wait(`external-dns to publish ${names}`, async () => {
        const all = await project.api.list(
          'dns',
          `${zone.path}/recordsets?limit=max`,
          'recordsets',
        );
        const owned = all.filter(({ records }) => records[0].includes(`=${cluster.namespace},`));
        const found = all.filter(({ name }) => owned.some((it) => it.name === name));
        return (
          found.every(({ status }) => status === 'ACTIVE') &&
          String(found.map(({ name, type }) => `${name} ${type}`).sort()) === String(wanted.sort())
        );
      });
    },
  };
}

/** A Service on each Octavia provider, a TLS Ingress, two DNS names, five claims and two snapshots. */
export async function openShop(cluster: WholeCluster, zone: Resource) {
  const shop = await open(cluster, zone);
  const { tenant } = shop;
  const [first, second] = await cluster.servers('worker');
  async function services() {
    await tenant.service('api', shop.hostname('api'));
    await cluster.workload.startCloudController('ovn');
    await tenant.service('cache', MONITORED_ON_OVN);
  }
  async function restoredClaim() {
    const volume = await tenant.claim('sessions', 'Delete', second);
    await tenant.snapshot('sessions', 'Delete');
    await tenant.claim('sessions-copy', 'Delete', undefined, 'sessions');
    return volume;
  }
  /** Its policy is Delete, but its snapshot needs it. */
  async function archivedClaim() {
    return [await tenant.claim('ledger', 'Delete'), await tenant.snapshot('ledger', 'Retain')];
  }
  const [orders, sessions, scratch, archived] = await Promise.all([
    tenant.claim('orders', 'Retain', first),
    restoredClaim(),
    tenant.claim('scratch', 'Delete'),
    archivedClaim(),
    shop.ingress('web'),
    services(),
  ]);
  await shop.published('api', 'web');
  return {
    ...shop,
    volumes: { orders, sessions, scratch },
    /** What stays under every setting. */
    retained: [orders, ...archived],
    addOvnService: (name: string) =>
      tenant.service(name, { ...MONITORED_ON_OVN, ...shop.hostname(name) }),
  };
}

/**
 * The controllers find load balancers and Barbican secrets by name, so with the very same names the
 * two clusters would take over each other's. These only begin with the other's.
 */
export async function openTwinShop(twin: WholeCluster, zone: Resource) {
  await twin.workload.startCloudController('ovn');
  const shop = await open(twin, zone);
  const { tenant } = shop;
  await Promise.all([
    tenant.claim('sessions', 'Delete').then(() => tenant.snapshot('sessions', 'Delete')),
    shop.ingress('web-2'),
    tenant.service('cache-2', MONITORED_ON_OVN),
  ]);
  await shop.published('web-2');
  // It overlooks a zone that is pending, and may then write its records again.
  await shop.stopExternalDns();
}
