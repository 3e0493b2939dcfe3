// Barbican secrets of Ingresses, and Designate records that point at released addresses.
import { expectGone } from '../support/assertions.js';
import { entryFor } from '../support/product.js';
import { expectReported, KEPT } from '../support/reported.js';
import { unique, useScene, type Stage } from '../support/scene.js';
import { useWorkloadCluster } from '../support/workload-cluster.js';
import {
  addExternalDnsRecords,
  addIngressLoadBalancer,
  addServiceLoadBalancer,
  type Project,
  type Resource,
} from '../support/world/index.js';

const scenario = useScene({ settings: { serviceFloatingIps: 'delete' } });
const workloadOf = useWorkloadCluster();

const addSecret = (project: Project, name: string) =>
  project.create('secret', {
    name,
    secret_type: 'opaque',
    payload: 'eA==',
    payload_content_type: 'application/octet-stream',
    payload_content_encoding: 'base64',
  });

async function addTlsListener({ project }: Stage, balancer: Resource, secret: Resource) {
  const listener = {
    name: balancer.name,
    loadbalancer_id: balancer.id,
    protocol: 'TERMINATED_HTTPS',
    protocol_port: 443,
    default_tls_container_ref: secret.body.secret_ref,
  };
  await project.api.post('load-balancer', '/listeners', { listener });
  await balancer.reaches('ACTIVE');
}

scenario.withAllServices("an Ingress's secrets go, and their look-alikes stay", async (stage) => {
  const { product, project } = stage;
  const cluster = await stage.cluster('tls', { isolated: true });
  const { loadBalancer } = await addIngressLoadBalancer(cluster);
  const secret = await addSecret(project, `${loadBalancer.name}_old-certificate`);
  const inContainer = await addSecret(project, `${loadBalancer.name}_borrowed`);
  const secret_refs = [{ name: 'key', secret_ref: inContainer.body.secret_ref }];
  await stage.mustSurvive(
    inContainer,
    await project.create('container', { name: 'mail', type: 'generic', secret_refs }),
    await addSecret(project, `${loadBalancer.name}-2_tls`),
    await addSecret(project, `${loadBalancer.name}_of_another_cluster`),
  );

  await cluster.delete();

  const record = await product.ended(cluster, 'clean');
  await expectGone(cluster, loadBalancer, secret);
  expectReported(record, KEPT, inContainer);
});

scenario.simulated(
  'a secret goes after its listener, unless another uses it or it was there before',
  { barbican: true },
  async (stage) => {
    const { product, project, simulator } = stage;
    const cluster = await stage.cluster('tls', { isolated: true });
    const { loadBalancer } = await addIngressLoadBalancer(cluster, 'kubernetes');
    const [own, lent, uploaded] = await Promise.all(
      ['own', 'lent', 'uploaded'].map((name) => addSecret(project, `${loadBalancer.name}_${name}`)),
    );
    simulator.force('secret', uploaded.id, { created: '2020-01-01T00:00:00' });
    const theirs = (await addServiceLoadBalancer(stage.neighbour)).loadBalancer;
    await addTlsListener(stage, loadBalancer, own);
    await addTlsListener(stage, loadBalancer, uploaded);
    await addTlsListener(stage, theirs, lent);
    await stage.mustSurvive(lent, uploaded, theirs);

    await cluster.delete();

    expectReported(await product.ended(cluster, 'clean'), KEPT, lent, uploaded);
    await expectGone(cluster, own);
    const order = [loadBalancer.id, own.id];
    expect(simulator.vanished.map(({ id }) => id).filter((id) => order.includes(id))).toEqual(
      order,
    );
  },
);

scenario.simulated(
  'a secret that no listener uses stays with its changed load balancer',
  { barbican: true },
  async (stage) => {
    const cluster = await stage.cluster('tls', { isolated: true });
    const { loadBalancer } = await addIngressLoadBalancer(cluster);
    const secret = await addSecret(stage.project, `${loadBalancer.name}_tls`);
    await loadBalancer.update({ description: 'The database team needs this' });
    await stage.mustSurvive(secret);

    await cluster.delete();

    const record = await stage.product.recordWhere(
      cluster,
      'to stop',
      (it) => it.state !== 'running',
    );
    expectReported(record, ['unproven'], loadBalancer, secret);
  },
);

scenario.simulated(
  'Barbican is not called for a cluster with no Ingress, and DNS may be forbidden',
  { barbican: true, designate: true },
  async (stage) => {
    const { product, simulator } = stage;
    const cluster = await stage.cluster('plain');
    simulator.intercept(simulator.faults.status(403), { when: ({ service }) => service === 'dns' });

    await cluster.delete();

    expect((await product.ended(cluster, 'clean')).notes.join()).toContain(
      'dns service could not be listed',
    );
    await expectGone(cluster);
    expect(simulator.calls.filter(({ service }) => service === 'key-manager')).toEqual([]);
  },
);

scenario.simulated(
  "without Barbican's role, only a cluster with a TLS Ingress is blocked",
  { barbican: true },
  async (stage) => {
    const { product, project, simulator } = stage;
    const [plain, tls] = [
      await stage.cluster('plain', { isolated: true }),
      await stage.cluster('tls', { isolated: true }),
    ];
    const ingress = await addIngressLoadBalancer(plain);
    const { loadBalancer } = await addIngressLoadBalancer(tls);
    const secret = await addSecret(project, `${loadBalancer.name}_tls`);
    await addTlsListener(stage, loadBalancer, secret);
    const grant = simulator.intercept(simulator.faults.status(403), {
      when: ({ service }) => service === 'key-manager',
    });

    await Promise.all([plain.delete(), tls.delete()]);

    await product.ended(plain, 'clean');
    await product.blocked(tls, 'forbidden', 'key-manager');
    grant();
    await product.ended(tls, 'clean');
    await expectGone(plain, ingress.all, tls, secret);
  },
);

scenario.simulated(
  "without Barbican's role, a TLS Ingress blocks even if its listener is gone",
  { barbican: true },
  async (stage) => {
    const { product, project, simulator } = stage;
    const cluster = await stage.cluster('no-listener', { isolated: true });
    const ingress = await addIngressLoadBalancer(cluster);
    const secret = await addSecret(project, `${ingress.loadBalancer.name}_tls`);
    const workload = await workloadOf(stage, cluster);
    await workload.ingress(ingress, { spec: { tls: [{ secretName: 'tls' }] } });
    const grant = simulator.intercept(simulator.faults.status(403), {
      when: ({ service }) => service === 'key-manager',
    });

    await cluster.delete();

    await product.blocked(cluster, 'forbidden', 'key-manager');
    grant();
    await product.ended(cluster, 'clean');
    await expectGone(cluster, ingress.all, secret);
  },
);

/** Records of every kind. Only `ours` point at a Service's address, since any other would keep that. */
async function withRecords(stage: Stage, annotations: Record<string, string>) {
  const { project } = stage;
  const cluster = await stage.cluster('dns', { annotations });
  const api = cluster.apiFloatingIp!.address;
  const { floatingIp } = await addServiceLoadBalancer(cluster, { provider: 'ovn' });
  const zone = await project.create('zone', {
    name: `${unique('zone')}.example.com.`,
    email: 'dns@example.com',
  });
  const add = (name: string, type: string, ...records: string[]) =>
    project.create('recordset', { zone, name: `${name}.${zone.name}`, type, records });
  const managed = (name: string, resource: string, ...addresses: string[]) =>
    addExternalDnsRecords(project, zone, name, resource, ...addresses);
  const records = {
    ours: await managed('web', 'service/default/web', floatingIp!.address),
    shared: await managed('both', 'service/default/web', api, '192.0.2.1'),
    unclear: [
      await add('by-hand', 'A', api),
      ...(await managed('proxy', 'service/edge/proxy', api)),
    ],
    elsewhere: await add('mail', 'A', '192.0.2.2'),
  };
  for (const record of Object.values(records).flat()) await record.reaches('ACTIVE');
  await stage.mustSurvive(records.shared, records.unclear, records.elsewhere);
  return { cluster, ...records };
}

scenario.withAllServices(
  'by default, records that point at a released address are only reported',
  async (stage) => {
    const { cluster, ours, shared, unclear, elsewhere } = await withRecords(stage, {});
    await stage.mustSurvive(ours);

    await cluster.delete();

    const record = await stage.product.ended(cluster, 'clean');
    await expectGone(cluster);
    expectReported(record, KEPT, ...ours, ...shared, ...unclear);
    expect(entryFor(record, elsewhere)).toBeUndefined();
  },
);

scenario.withAllServices(
  'dnsRecords: delete removes only what the owner record proves',
  async (stage) => {
    const { cluster, ours, shared, unclear } = await withRecords(stage, {
      'capo-teardown.io/dns-records': 'delete',
    });

    await cluster.delete();

    const record = await stage.product.ended(cluster, 'leftovers');
    await expectGone(cluster, ours);
    expectReported(record, KEPT, ...shared);
    expectReported(record, ['unproven'], ...unclear);
  },
);

scenario.simulated(
  'the names and the lent key of an unproven address and load balancer are reported',
  { barbican: true, designate: true },
  async (stage) => {
    const { product, project } = stage;
    const annotations = { 'capo-teardown.io/dns-records': 'delete' };
    const cluster = await stage.cluster('unproven', { annotations });
    const { loadBalancer } = await addIngressLoadBalancer(cluster);
    const member = { address: '192.0.2.10', protocol_port: 80 };
    const [pool] = (await loadBalancer.read()).pools;
    await project.api.post('load-balancer', `/pools/${pool.id}/members`, { member });
    const key = await addSecret(project, `${loadBalancer.name}_tls`);
    const theirs = (await addServiceLoadBalancer(stage.neighbour, { service: 'tls' })).loadBalancer;
    await addTlsListener(stage, theirs, key);
    const address = (await addServiceLoadBalancer(cluster)).floatingIp!;
    await address.update({ port_id: null });
    const name = `${unique('zone')}.example.com.`;
    const zone = await project.create('zone', { name, email: 'dns@example.com' });
    const names = await addExternalDnsRecords(
      project,
      zone,
      'web',
      'service/default/web',
      address.address,
    );
    await stage.mustSurvive(key, names);

    await cluster.delete();

    const record = await product.recordWhere(
      cluster,
      'to stop',
      ({ state }) => state !== 'running',
    );
    expectReported(record, ['unproven'], loadBalancer, address);
    expectReported(record, KEPT, key, ...names);
  },
);
