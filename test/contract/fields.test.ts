// A rule that reads a field which the cloud does not send can never fire. So each field gets a value
// here, and must come back through our own adapters, at the microversions that they ask for.
import { WHOLE_PROJECT } from '../../clients/openstack/adapters/adapter.js';
import { adapterFor } from '../../clients/openstack/adapters/index.js';
import type { Session } from '../../clients/openstack/session.js';
import type { Kind } from '../../model/teardown/steps.js';
import { cloudUnderTest, onRealCloud, type CloudUnderTest } from '../support/cloud-under-test.js';
import { fileWith, open, read } from '../support/log-in.js';
import { Project, type Network, type Resource } from '../support/world/index.js';
import { unique } from './contract-cloud.js';

const hasAddOns = !onRealCloud || process.env.LAB_RELEASE === '2025.1';
if (!hasAddOns)
  console.warn(
    'NOT RUN, since it needs LAB_RELEASE=2025.1: fields of Barbican, Designate and Manila',
  );
const addOnTest = hasAddOns ? test : test.skip;

const description = 'made for a test';
const metadata = { owner: 'a test' };
const TIME = expect.stringMatching(/^\d{4}-\d\d-\d\dT[\d:]+Z$/);

let cloud: CloudUnderTest;
let project: Project;
let session: Session;
let on: Required<Network>;

beforeAll(async () => {
  cloud = await cloudUnderTest({ manila: true, barbican: true, designate: true });
  project = await Project.open(cloud.clouds.demo);
  session = await open(read(fileWith(cloud.clouds.demo)));
  on = (await project.network(unique('fields'), { description })) as Required<Network>;
});
afterAll(() => project.cleanUp().finally(() => cloud.close()));

/** A listing and a call for one ID may show different fields, so `how` says which must have them. */
async function expectSeen(
  kind: Kind,
  { id }: { id: string },
  fields: object,
  how: string[] = ['list'],
  scope = {},
) {
  const adapter = adapterFor(kind);
  for (const way of how) {
    const found = await (way === 'list'
      ? adapter.list(session, { ...WHOLE_PROJECT, ...scope })
      : adapter.fetch!(session, [id]));
    expect({ way, ...found.find((it) => it.id === id) }).toMatchObject({ way, kind, ...fields });
  }
}
const BOTH = ['list', 'fetch'];
const usual = ({ name }: Resource) => ({ name, projectId: project.api.projectId, createdAt: TIME });
const described = (resource: Resource) => ({ ...usual(resource), description });
const recorded = (kind: Kind, id: string) => ({
  inventory: { ...WHOLE_PROJECT.inventory, recorded: [{ kind, id }] },
});

test('Nova and Cinder', async () => {
  const port = await project.port(unique('port'), on);
  const [server, volume, group] = await Promise.all([
    project.server(unique('server'), port),
    project.volume(unique('volume'), { description, metadata }),
    project.create('server-group', { name: unique('group'), policies: ['affinity'] }),
  ]);
  const snapshot = await project.snapshot(unique('snapshot'), volume, { description, metadata });
  const clone = await project.volume(unique('clone'), { source_volid: volume.id });
  const restored = await project.volume(unique('restored'), { snapshot_id: snapshot.id });
  await volume.act({ 'os-set_bootable': { bootable: true } });
  await project.attach(volume, server);
  await server.act({ lock: null });

  const deleteOnTermination = { [volume.id]: false };
  await expectSeen(
    'server',
    server,
    { ...usual(server), status: 'ACTIVE', locked: true, deleteOnTermination },
    BOTH,
  );
  await expectSeen(
    'port',
    port,
    { deviceId: server.id, deviceOwner: expect.stringMatching(/^compute:/) },
    ['fetch'],
  );
  await expectSeen(
    'server-group',
    group,
    { name: group.name, serverIds: [] },
    ['list'],
    recorded('server-group', group.id),
  );
  await expectSeen('volume', volume, {
    ...described(volume),
    metadata,
    sizeGiB: 1,
    status: 'in-use',
    bootable: true,
    serverIds: [server.id],
  });
  await expectSeen('snapshot', snapshot, { ...described(snapshot), metadata, volumeId: volume.id });
  await expectSeen('volume', clone, { copiedFrom: `the volume ${volume.id}` });
  await expectSeen('volume', restored, { copiedFrom: `the snapshot ${snapshot.id}` });
  await restored.remove();
});

test('Neutron', async () => {
  const { network, subnet, router } = on;
  // Rules are read only for a group that the cloud controller made.
  const group = await project.create('security-group', {
    name: `lb-sg-${crypto.randomUUID()}-default-web`,
    description: `Security Group for default/web Service LoadBalancer in cluster ${unique('cluster')}`,
  });
  const rule = {
    security_group_id: group.id,
    remote_group_id: group.id,
    direction: 'ingress',
    protocol: 'tcp',
    port_range_min: 80,
    port_range_max: 80,
    description,
  };
  await project.api.post('network', '/security-group-rules', { security_group_rule: rule });
  const rbac_policy = {
    object_type: 'security_group',
    object_id: group.id,
    action: 'access_as_shared',
    target_tenant: 'f'.repeat(32),
  };
  await project.api.post('network', '/rbac-policies', { rbac_policy });
  const port = await project.port(unique('parent'), on, { description, groups: [group] });
  const subPort = await project.port(unique('child'), on);
  const sub_ports = [{ port_id: subPort.id, segmentation_type: 'vlan', segmentation_id: 7 }];
  const trunk = await project.create('trunk', {
    name: unique('trunk'),
    description,
    port_id: port.id,
    sub_ports,
  });
  const address = await project.floatingIp(description, port.id);
  const route = { destination: '10.99.0.0/24', nexthop: port.address };
  await router.update({ routes: [route] });
  const [interfaceId] = await router.interfaces();

  const networkId = network.id;
  const subPortIds = [subPort.id];
  await expectSeen('network', network, usual(network), ['fetch']);
  await expectSeen('subnet', subnet, { ...described(subnet), networkId }, ['fetch']);
  await expectSeen('router', router, described(router), ['fetch']);
  await expectSeen('router-interface', { id: interfaceId! }, { routerId: router.id, networkId }, [
    'fetch',
  ]);
  await expectSeen(
    'port',
    port,
    { ...described(port), networkId, securityGroupIds: [group.id], subPortIds },
    ['fetch'],
  );
  await expectSeen('trunk', trunk, { ...described(trunk), portId: port.id, subPortIds });
  await expectSeen('floating-ip', address, {
    ...described(address),
    networkId: project.ids.externalNetwork,
    portId: port.id,
  });
  const seenRule = {
    groupId: group.id,
    remoteGroupId: group.id,
    isIngress: true,
    port: 80,
    description,
    createdAt: TIME,
  };
  await expectSeen('security-group', group, {
    ...usual(group),
    description: group.body.description,
    isShared: true,
    rules: expect.arrayContaining([expect.objectContaining(seenRule)]),
  });
  await expectSeen(
    'route',
    { id: `${router.id}/${route.destination}/${route.nexthop}` },
    {
      router: { revision: expect.any(Number), routes: [route] },
      nextHop: {
        subnet: { id: subnet.id, networkId },
        holders: [{ portId: port.id, portName: port.name }],
      },
    },
    ['list'],
    { networkIds: [networkId] },
  );
});

test('Octavia', async () => {
  const node = await project.port(`${unique('node')}-0`, on);
  const name = `kube_service_${unique('cluster')}_default_web`;
  const provider = onRealCloud && hasAddOns ? 'ovn' : undefined;
  const balancer = await project.loadBalancer({
    name,
    description,
    on,
    tags: [name],
    members: [node],
    provider,
  });
  const {
    vip_port_id,
    listeners: [listener],
    pools: [pool],
  } = await balancer.read();

  const part = {
    loadBalancerId: balancer.id,
    poolId: pool.id,
    status: 'ACTIVE',
    createdAt: TIME,
    projectId: project.api.projectId,
  };
  await expectSeen('load-balancer', balancer, {
    ...described(balancer),
    status: 'ACTIVE',
    tags: [name],
    vipPortId: vip_port_id,
    vipNetworkId: on.network.id,
    members: [
      {
        name: node.name.slice(0, -2),
        address: node.address,
        port: 6443,
        subnet: { id: on.subnet.id },
        holders: [{ portId: node.id }],
      },
    ],
    parts: [
      { id: listener.id, ...part },
      { id: pool.id, ...part },
    ],
  });
  await expectSeen('listener', listener, { ...part, name: `listener_0_${name}` }, ['fetch']);
  await expectSeen('pool', pool, { ...part, listenerIds: [listener.id], memberCount: 1 }, [
    'fetch',
  ]);
  // A value for these takes a real certificate, or another protocol.
  const keysOf = async (kind: string, id: string) =>
    Object.keys((await session.get<any>('load-balancer', `/${kind}s/${id}`))[kind]);
  expect(await keysOf('listener', listener.id)).toEqual(
    expect.arrayContaining([
      'tags',
      'l7policies',
      'default_tls_container_ref',
      'sni_container_refs',
      'client_ca_tls_container_ref',
    ]),
  );
  expect(await keysOf('pool', pool.id)).toEqual(
    expect.arrayContaining(['tags', 'tls_container_ref', 'ca_tls_container_ref']),
  );
});

test('Heat', async () => {
  const resources = { vip: { type: 'OS::Neutron::Port', properties: { network: on.network.id } } };
  const stack = await project.stack(unique('stack'), 'a-tag', {
    heat_template_version: '2018-08-31',
    resources,
  });

  const inventory = { ...WHOLE_PROJECT.inventory, heatStacks: [{ stackIds: [stack.id] }] };
  const held = {
    type: 'OS::Neutron::Port',
    name: 'vip',
    networkId: on.network.id,
    address: expect.any(String),
  };
  await expectSeen(
    'stack',
    stack,
    { name: stack.name, status: 'CREATE_COMPLETE', tags: ['a-tag'], resources: [held] },
    ['list'],
    { inventory },
  );
});

addOnTest('Barbican', async () => {
  const balancer = `kube_ingress_${unique('cluster')}_default_web`;
  const secret = await project.create('secret', { name: `${balancer}_tls` });
  const secret_refs = [{ name: 'key', secret_ref: secret.body.secret_ref }];
  const container = await project.create('container', { type: 'generic', secret_refs });
  const consumer = { service: 'image', resource_type: 'image', resource_id: crypto.randomUUID() };
  const version = { 'OpenStack-API-Version': 'key-manager 1.1' };
  await project.api.request('key-manager', 'POST', `${secret.path}/consumers`, consumer, version);

  const read = { 'project-access': false, users: ['f'.repeat(32)] };
  await project.api.put('key-manager', `${secret.path}/acl`, { read });

  const acl = { projectAccess: false, users: 1, updatedAt: TIME };
  const otherUsers = [`the container ${container.id}`, `the image ${consumer.resource_id}`];
  const findings = [{ kind: 'load-balancer', name: balancer }];
  await expectSeen('barbican-secret', secret, { ...usual(secret), otherUsers, acl }, BOTH, {
    findings,
  });
  expect(await secret.read()).not.toHaveProperty('consumers');
});

addOnTest('Designate', async () => {
  const zone = await project.create('zone', {
    name: `${unique('zone')}.example.com.`,
    email: 'dns@example.com',
  });
  const add = (name: string, type: string, value: string) =>
    project.create('recordset', { zone, name: `${name}.${zone.name}`, type, records: [value] });
  const record = await add('web', 'A', '192.0.2.73');
  await add(
    'a-web',
    'TXT',
    '"heritage=external-dns,external-dns/owner=shop,external-dns/resource=service/default/web"',
  );

  await expectSeen(
    'dns-record',
    record,
    {
      ...usual(record),
      name: `${record.name} A`,
      zoneId: zone.id,
      addresses: ['192.0.2.73'],
      externalDns: { owner: 'shop', resource: 'service/default/web' },
    },
    ['list'],
    { findings: [{ kind: 'floating-ip', name: '192.0.2.73' }] },
  );
});

addOnTest('Manila', async () => {
  const addShare = async (fields: object) =>
    (
      await project.create('share', {
        name: unique('share'),
        size: 1,
        share_proto: 'NFS',
        ...fields,
      })
    ).reaches('available');
  const share = await addShare({ description, metadata });
  const snapshot = await project.create('share-snapshot', {
    name: unique('snapshot'),
    description,
    share_id: share.id,
  });
  await snapshot.reaches('available');
  const version = { 'X-OpenStack-Manila-API-Version': '2.73' };
  await project.api.request('share', 'POST', `${snapshot.path}/metadata`, { metadata }, version);
  const allow_access = { access_type: 'ip', access_to: '192.0.2.0/24', access_level: 'rw' };
  await project.api.request('share', 'POST', `${share.path}/action`, { allow_access }, version);
  const restored = await addShare({ snapshot_id: snapshot.id });

  await expectSeen(
    'share',
    share,
    { ...described(share), metadata, sizeGiB: 1, isPublic: false, isInRecycleBin: false },
    BOTH,
  );
  await expectSeen('share', share, { accessRules: [{ createdAt: TIME }] });
  await expectSeen('share', restored, { copiedFrom: `the snapshot ${snapshot.id}` }, BOTH);
  await expectSeen(
    'share-snapshot',
    snapshot,
    { ...described(snapshot), metadata, volumeId: share.id },
    BOTH,
  );
  const workload = { storageWithId: () => [{}] };
  await expectSeen('share-snapshot', snapshot, { accessRules: [] }, ['list'], { workload });
  // A share group takes a group type, which only an admin can make.
  expect(await session.get('share', share.path)).toHaveProperty('share.share_group_id', null);
  expect(await share.read()).not.toHaveProperty('share_group_id');
  expect(await snapshot.read()).not.toHaveProperty('metadata');
  await restored.remove();
});
