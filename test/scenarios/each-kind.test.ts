// One teardown with each kind of resource that the healthy cluster of stuck-clusters.test.ts lacks.
// The variants of their rules are in test/variants.
import { expectGone, expectObjectsGone } from '../support/assertions.js';
import { unique, useScene } from '../support/scene.js';
import {
  addCsiShare,
  addCsiSnapshot,
  addCsiVolume,
  addExternalDnsRecords,
  addIngressLoadBalancer,
  addServiceLoadBalancer,
  addShareSnapshot,
  holdControlPlane,
  type Project,
  type TestCluster,
} from '../support/world/index.js';

const scenario = useScene({
  settings: {
    volumes: 'delete',
    includeShares: true,
    serviceFloatingIps: 'delete',
    dnsRecords: 'delete',
    credentials: 'delete',
  },
});

async function addDnsRecords(project: Project, address: string) {
  const name = `${unique('zone')}.example.com.`;
  const zone = await project.create('zone', { name, email: 'dns@example.com' });
  return addExternalDnsRecords(project, zone, 'web', 'service/default/web', address);
}

/** What the controllers inside a workload cluster make. */
async function addWorkloads(cluster: TestCluster) {
  const { project } = cluster;
  const [volume, share, service, ingress] = await Promise.all([
    addCsiVolume(cluster),
    addCsiShare(cluster),
    addServiceLoadBalancer(cluster, { provider: 'ovn' }),
    addIngressLoadBalancer(cluster),
  ]);
  const [shareSnapshot, ...dependents] = await Promise.all([
    addShareSnapshot(cluster, share),
    addCsiSnapshot(cluster, volume),
    addDnsRecords(project, service.floatingIp!.address),
    project.create('secret', { name: `${ingress.loadBalancer.name}_tls`, secret_type: 'opaque' }),
  ]);
  return {
    shareSnapshot,
    all: [volume, share, service.all, ingress.all, shareSnapshot, dependents],
  };
}

scenario.simulated(
  "storage, load balancers, certificates, DNS records and the credential go, and another cluster's stay",
  { manila: true, barbican: true, designate: true },
  async (stage) => {
    const { credential, entry } = await stage.project.applicationCredential(unique('own'), {
      unrestricted: true,
    });
    const cluster = await stage.cluster('busy', { credentials: entry });
    const workloads = await addWorkloads(cluster);
    await stage.mustSurvive((await addWorkloads(stage.neighbour)).all);
    const { hook, release } = await holdControlPlane(cluster);

    await cluster.delete();
    await stage.product.blocked(cluster, hook);
    // With no workload cluster to ask, only a person can say whose it is.
    await stage.product.resolve(cluster, '--delete', workloads.shareSnapshot.id);
    await release();

    await stage.product.ended(cluster, 'clean');
    await expectGone(cluster, workloads.all, credential);
    await expectObjectsGone(stage.kube, cluster.secret);
  },
);
