// Barbican, Designate and Manila. Of the two labs, only 2025.1 has them.
import { cloudUnderTest, onRealCloud, type CloudUnderTest } from '../support/cloud-under-test.js';
import { Project } from '../support/world/index.js';
import { unique } from './contract-cloud.js';

const available = !onRealCloud || process.env.LAB_RELEASE === '2025.1';
if (!available)
  console.warn('NOT RUN, since it needs LAB_RELEASE=2025.1: Barbican, Designate and Manila');

(available ? describe : describe.skip)('the services that add-ons use', () => {
  let cloud: CloudUnderTest;
  let project: Project;
  beforeAll(async () => {
    cloud = await cloudUnderTest({ manila: true, barbican: true, designate: true });
    project = await Project.open(cloud.clouds.demo);
  });
  afterAll(() => project.cleanUp().finally(() => cloud.close()));

  test('Barbican filters with LIKE, pages by offset, and deletes a secret that is in use', async () => {
    const { api } = project;
    const prefix = unique('secret');
    const [secret] = [
      await project.create('secret', { name: `${prefix}_a` }),
      await project.create('secret', { name: `${prefix}-b` }),
    ];
    const secret_refs = [{ name: 'key', secret_ref: secret.body.secret_ref }];
    const container = await project.create('container', { type: 'generic', secret_refs });
    const list = async (query = '') =>
      (await api.get('key-manager', `/secrets?name=${prefix}_%25&limit=1000${query}`)).secrets;

    expect((await list()).map(({ name }) => name).sort()).toEqual([`${prefix}-b`, `${prefix}_a`]);
    expect(await list('&offset=1')).toHaveLength(1);
    expect(await secret.read()).toMatchObject({ created: expect.stringMatching(/T[\d:]+$/) });
    expect(await secret.read()).not.toHaveProperty('id');
    expect(await container.read()).toMatchObject({ secret_refs });
    expect((await api.request('key-manager', 'DELETE', secret.path)).status).toBe(204);
    expect(await secret.read()).toBeUndefined();
  });

  test('Designate finds a whole record set by one of its addresses', async () => {
    const { api } = project;
    const zone = await project.create('zone', {
      name: `${unique('zone')}.example.com.`,
      email: 'dns@example.com',
    });
    const records = ['192.0.2.71', '192.0.2.72'];
    const set = await project.create('recordset', {
      zone,
      name: `web.${zone.name}`,
      type: 'A',
      records,
    });
    const find = async (query: string) =>
      (await api.get('dns', `/recordsets?${query}&limit=max`)).recordsets.filter(
        ({ zone_id }) => zone_id === zone.id,
      );

    for (const query of ['data=192.0.2.71', `name=${set.name}`])
      expect((await find(query)).map((it) => [it.id, it.records.sort()])).toEqual([
        [set.id, records],
      ]);
    expect(await find('data=192.0.2.7')).toEqual([]);
    expect((await api.request('dns', 'GET', '/recordsets?limit=1001')).status).toBe(200);
    expect((await api.request('dns', 'DELETE', set.path)).status).toBe(202);
  });

  test('Manila answers 403 for a share that has a snapshot', async () => {
    const { api } = project;
    const share = await project.create('share', {
      name: unique('share'),
      size: 1,
      share_proto: 'NFS',
    });
    await share.reaches('available');
    const snapshot = await project.create('share-snapshot', {
      name: unique('snapshot'),
      share_id: share.id,
    });
    await snapshot.reaches('available');

    const { snapshots } = await api.get('share', '/snapshots/detail');
    expect(snapshots.find(({ id }) => id === snapshot.id)).toMatchObject({ share_id: share.id });
    expect((await api.request('share', 'DELETE', share.path)).status).toBe(403);
    expect((await api.request('share', 'DELETE', snapshot.path)).status).toBe(202);
  });
});
