import { byRelease, ContractCloud, idsOf, unique, type Made } from './contract-cloud.js';

const cloud = new ContractCloud();
const at = (version: string) => ({ 'OpenStack-API-Version': version });
const statusOf = async (...call: Parameters<typeof cloud.demo.request>) =>
  (await cloud.demo.request(...call)).status;

let shared: Awaited<ReturnType<typeof cloud.network>>;
let networks: object[];
beforeAll(async () => {
  shared = await cloud.network();
  networks = [{ uuid: shared.network.id }];
});

async function snapshotOf(volume: Made, fields = {}) {
  const snapshot = await cloud.create('snapshot', { volume_id: volume.id, force: true, ...fields });
  await cloud.reaches(snapshot, 'available');
  return snapshot;
}

test.concurrent(
  "a server takes Nova's ports with it, and frees those made beforehand",
  async () => {
    const { network, port, floatingIp } = await cloud.routedNetwork();
    const given = await port();
    const address = await floatingIp(given.id);
    const trunk = await cloud.create('trunk', { port_id: given.id });
    const server = await cloud.server({ networks: [{ port: given.id }, { uuid: network.id }] });
    const ports = await cloud.demo.list('network', `/ports?device_id=${server.id}`, 'ports');

    expect(ports.map(({ device_owner }) => device_owner)).toEqual(['compute:nova', 'compute:nova']);
    // OVN lets a running server lose its trunk.
    expect(await cloud.delete(trunk)).toBe(byRelease({ zed: '409 TrunkInUse', '2025.1': '204' }));
    expect(await cloud.delete(server)).toBe('204');
    await cloud.vanishes(server);

    expect(await cloud.delete(server)).toBe('404');
    const left = await cloud.demo.list(
      'network',
      `/ports?id=${ports[0].id}&id=${ports[1].id}`,
      'ports',
    );
    expect(left).toMatchObject([{ id: given.id, device_id: '', device_owner: '' }]);
    expect(await cloud.read(address)).toMatchObject({ port_id: given.id });
    expect(await cloud.delete(trunk)).toBe(
      byRelease({ zed: '204', '2025.1': '404 TrunkNotFound' }),
    );
    const changed = `/servers/detail?name=${server.name}&changes-since=2020-01-01T00:00:00Z`;
    expect(await cloud.demo.list('compute', changed, 'servers')).toMatchObject([
      { status: 'DELETED' },
    ]);
  },
);

test.concurrent('a running server holds neither its port nor its server group', async () => {
  const port = await shared.port();
  const group = await cloud.create('server_group', {
    name: unique('group'),
    policies: ['anti-affinity'],
  });
  const server = await cloud.server(
    { networks: [{ port: port.id }] },
    { 'os:scheduler_hints': { group: group.id } },
  );

  expect(await cloud.read(group)).toMatchObject({ members: [server.id] });
  expect([await cloud.delete(port), await cloud.delete(group)]).toEqual(['204', '204']);
  expect(await cloud.read(server)).toMatchObject({
    status: 'ACTIVE',
    tenant_id: cloud.demo.projectId,
  });
});

test.concurrent(
  'a locked server cannot be deleted, and says so from microversion 2.9',
  async () => {
    const server = await cloud.server({ networks });
    const act = (action: string) =>
      statusOf('compute', 'POST', `${server.path}/action`, { [action]: null });
    await act('lock');

    expect((await cloud.call('DELETE', server)).body).toEqual({
      conflictingRequest: { code: 409, message: `Instance ${server.id} is locked` },
    });
    expect(await act('forceDelete')).toBe(409);
    expect(await cloud.read(server)).not.toHaveProperty('locked');
    expect(
      (await cloud.call('GET', server, '', undefined, at('compute 2.9'))).body.server.locked,
    ).toBe(true);
    expect(await act('unlock')).toBe(202);
    await cloud.admin.post('compute', `${server.path}/action`, { lock: null });
    expect(await act('unlock')).toBe(403);
  },
);

test.concurrent('a server that was never scheduled binds no port, and goes at once', async () => {
  const port = await shared.port();
  const server = await cloud.server(
    { flavorRef: 'unschedulable', networks: [{ port: port.id }] },
    {},
    'ERROR',
  );

  expect(await cloud.read(port)).toMatchObject({ device_id: '' });
  expect([await cloud.delete(server), await cloud.delete(server)]).toEqual(['204', '404']);
});

test.concurrent(
  "Nova's name filter is an unanchored regex, and unknown filters are ignored",
  async () => {
    const name = unique('web');
    const named = (name: string) =>
      cloud.server({ name, flavorRef: 'unschedulable', networks }, {}, 'ERROR');
    const [one, ten] = await Promise.all([named(`${name}-1`), named(`my-${name}-10`)]);
    const list = async (query: string, api = cloud.demo) =>
      idsOf(await api.list('compute', `/servers/detail?${query}`, 'servers'));

    expect(await list(`name=${name.toUpperCase()}-1&colour=red&tags=none&limit=1`)).toEqual(
      idsOf([one, ten]),
    );
    expect(await list(`name=^${name}-1$`)).toEqual([one.id]);
    expect(await list(`name=${name}`, cloud.admin)).toEqual([]);
    expect(await list(`name=${name}&all_tenants=1`, cloud.admin)).toEqual(idsOf([one, ten]));
    expect((await cloud.neighbour.request('compute', 'DELETE', one.path)).status).toBe(404);
    expect(await statusOf('compute', 'GET', '/servers?name=')).toBe(400);
    expect(await statusOf('compute', 'GET', '/servers?name=(')).toBe(400);
    expect(await statusOf('compute', 'GET', '/servers?all_tenants=1')).toBe(403);
    expect(
      await statusOf('compute', 'GET', '/servers?colour=red', undefined, at('compute 2.75')),
    ).toBe(400);
    const tooNew = at(byRelease({ zed: 'compute 2.94', '2025.1': 'compute 2.101' }));
    expect(await statusOf('compute', 'GET', '/servers', undefined, tooNew)).toBe(406);

    const { servers_links } = await cloud.demo.get('compute', `/servers?name=${name}&limit=2`);
    expect(servers_links).toEqual([{ rel: 'next', href: expect.stringContaining(`name=${name}`) }]);
    await cloud.delete(one);
    expect(await statusOf('compute', 'GET', `/servers?marker=${one.id}`)).toBe(200);
    expect(await statusOf('compute', 'GET', `/servers?marker=${shared.network.id}`)).toBe(400);
  },
);

test.concurrent('an attached volume cannot be deleted until Nova detaches it', async () => {
  const [server, volume] = await Promise.all([cloud.server({ networks }), cloud.volume()]);
  await cloud.call('POST', server, '/os-volume_attachments', {
    volumeAttachment: { volumeId: volume.id },
  });

  expect(await cloud.reaches(volume, 'in-use')).toMatchObject({
    attachments: [{ server_id: server.id }],
  });
  expect([await cloud.delete(volume), await cloud.delete(volume, '?cascade=true')]).toEqual([
    '400',
    '400',
  ]);
  expect(
    (await cloud.call('DELETE', volume, '?force=true', undefined, at('volume 3.23'))).status,
  ).toBe(403);
  expect(await cloud.delete(server, `/os-volume_attachments/${volume.id}`)).toBe('202');
  await cloud.reaches(volume, 'available');
  expect(await cloud.delete(volume)).toBe('202');
  await cloud.vanishes(volume);
});

test.concurrent(
  'a server deletes the volumes that it was told to, unless a snapshot holds one',
  async () => {
    const [root, scratch, kept] = await Promise.all([
      cloud.volume({ imageRef: cloud.image }),
      cloud.volume(),
      cloud.volume(),
    ]);
    const block_device_mapping_v2 = [root, scratch, kept].map((volume) => ({
      uuid: volume.id,
      source_type: 'volume',
      destination_type: 'volume',
      boot_index: volume === root ? 0 : -1,
      delete_on_termination: volume !== kept,
    }));
    const server = await cloud.server({ imageRef: '', networks, block_device_mapping_v2 });
    const snapshot = await snapshotOf(root);

    expect(await cloud.delete(server, `/os-volume_attachments/${root.id}`)).toBe('400');
    await cloud.delete(server);
    await Promise.all([cloud.vanishes(server), cloud.vanishes(scratch)]);
    await Promise.all([cloud.reaches(root, 'available'), cloud.reaches(kept, 'available')]);

    expect((await cloud.call('DELETE', root)).body.badRequest.message).toMatch(
      /^Invalid volume: Volume status must be available or error/,
    );
    expect(await cloud.delete(root, '?cascade=true')).toBe('202');
    await Promise.all([cloud.vanishes(root), cloud.vanishes(snapshot)]);
  },
);

test.concurrent('a volume that is stuck cannot be deleted', async () => {
  const volume = await cloud.volume();
  const deleteIn = async (status: string) => {
    await cloud.admin.post('volume', `${volume.path}/action`, { 'os-reset_status': { status } });
    return cloud.delete(volume);
  };
  expect([
    await deleteIn('creating'),
    await deleteIn('error_deleting'),
    await deleteIn('error'),
  ]).toEqual(['400', '400', '202']);
});

test.concurrent(
  'Cinder filters by metadata, ignores unknown filters, and names the project',
  async () => {
    const metadata = { cluster: unique('cluster') };
    const [volume, other] = await Promise.all([
      cloud.volume({ metadata }),
      cloud.volume({ metadata }),
    ]);
    const snapshot = await snapshotOf(volume, { metadata });
    const marked = `/volumes/detail?metadata=${JSON.stringify(metadata)}`;
    const list = async (path: string, api = cloud.demo) =>
      idsOf(await api.list('volume', path, 'volumes'));
    const { projectId } = cloud.demo;

    expect(await list(`${marked}&description=nothing&limit=1`)).toEqual(idsOf([volume, other]));
    expect(await list(`/volumes?name=${volume.name.toUpperCase()}`)).toEqual([volume.id]);
    expect(await list(marked, cloud.admin)).toEqual([]);
    expect(await list(`${marked}&all_tenants=1`, cloud.admin)).toEqual(idsOf([volume, other]));
    expect(await list(`${marked}&all_tenants=1`, cloud.neighbour)).toEqual([]);
    expect(
      await statusOf('volume', 'GET', '/volumes?colour=red', undefined, at('volume 3.31')),
    ).toBe(400);
    expect(await cloud.read(volume)).toMatchObject({ 'os-vol-tenant-attr:tenant_id': projectId });
    expect(
      await cloud.demo.list('volume', `/snapshots/detail?volume_id=${volume.id}`, 'snapshots'),
    ).toMatchObject([
      { id: snapshot.id, metadata, 'os-extended-snapshot-attributes:project_id': projectId },
    ]);
    expect(await cloud.demo.get('volume', `/backups/detail?volume_id=${volume.id}`)).toEqual({
      backups: [],
    });

    await cloud.delete(other);
    await cloud.vanishes(other);
    expect(await statusOf('volume', 'GET', `/volumes?marker=${other.id}`)).toBe(404);
  },
);
