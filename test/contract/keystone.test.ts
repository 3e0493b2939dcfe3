import { connect, type CloudEntry } from '../support/cloud-api.js';
import { byRelease, ContractCloud, outcome, unique } from './contract-cloud.js';

const cloud = new ContractCloud();
const withAuth = (auth: Record<string, string>): CloudEntry => ({
  ...cloud.clouds.demo,
  auth: { auth_url: cloud.clouds.demo.auth.auth_url, ...auth },
});

type Credential = { id: string; name: string; secret: string; path: string; entry: CloudEntry };

async function withCredential(
  unrestricted: boolean,
  use: (credential: Credential) => Promise<void>,
) {
  const collection = `/users/${cloud.demo.userId}/application_credentials`;
  const body = { application_credential: { name: unique('credential'), unrestricted } };
  const { id, name, secret } = (await cloud.demo.post('identity', collection, body))
    .application_credential;
  const path = `${collection}/${id}`;
  const entry = withAuth({ application_credential_id: id, application_credential_secret: secret });
  await use({ id, name, secret, path, entry }).finally(() =>
    cloud.demo.request('identity', 'DELETE', path),
  );
}

test('a wrong password is 401', async () => {
  const entry = withAuth({ ...cloud.clouds.demo.auth, password: 'wrong' });
  await expect(connect(entry)).rejects.toMatchObject({
    status: 401,
    body: { error: { code: 401 } },
  });
});

test('a restricted credential logs in by ID or name, and cannot delete itself', () =>
  withCredential(false, async ({ id, name, secret, path }) => {
    const api = await connect(
      withAuth({
        application_credential_name: name,
        application_credential_secret: secret,
        user_id: cloud.demo.userId,
      }),
    );
    const identity = {
      methods: ['application_credential'],
      application_credential: { id, secret },
    };
    const logIn = (scope?: object) =>
      api.request('identity', 'POST', '/auth/tokens', { auth: { identity, scope } });

    expect(api.projectId).toBe(cloud.demo.projectId);
    expect((await logIn()).body.token.application_credential).toEqual({
      id,
      name,
      restricted: true,
    });
    expect((await logIn({ project: { id: api.projectId } })).status).toBe(401);
    expect((await api.request('identity', 'GET', path)).status).toBe(200);
    expect((await api.request('identity', 'DELETE', path)).status).toBe(403);
    expect((await cloud.neighbour.request('identity', 'DELETE', path)).status).toBe(403);
  }));

test('a deleted credential is 404 at login, and its token lives on in the cache', () =>
  withCredential(true, async ({ id, path, entry }) => {
    const [used, unused] = [await connect(entry), await connect(entry)];
    await used.get('network', '/networks?name=public');

    expect((await used.request('identity', 'DELETE', path)).status).toBe(204);
    expect((await used.request('identity', 'DELETE', path)).status).toBe(404);
    await expect(connect(entry)).rejects.toMatchObject({
      status: 404,
      body: { error: { message: `Could not find Application Credential: ${id}.` } },
    });
    expect((await used.request('network', 'GET', '/networks?name=public')).status).toBe(200);
    expect((await unused.request('network', 'GET', '/networks?name=public')).status).toBe(401);
  }));

test('a new project has roles, a default group and a catalog of its own', async () => {
  const { admin, demo } = cloud;
  const { project } = await admin.post('identity', '/projects', {
    project: { name: unique('project') },
  });
  const entry = withAuth({ ...cloud.clouds.demo.auth, project_name: project.name });
  const logInAs = async (role: string) => {
    const { roles } = await admin.get('identity', `/roles?name=${role}`);
    await admin.put(
      'identity',
      `/projects/${project.id}/users/${demo.userId}/roles/${roles[0].id}`,
    );
    return connect(entry);
  };
  const listLoadBalancers = async (role: string) =>
    (await (await logInAs(role)).request('load-balancer', 'GET', '/loadbalancers')).status;

  try {
    await expect(connect(entry)).rejects.toMatchObject({ status: 401 });
    expect(await listLoadBalancers('member')).toBe(byRelease({ zed: 403, '2025.1': 200 }));
    expect(await listLoadBalancers('load-balancer_member')).toBe(200);

    const member = await connect(entry);
    const groups = await member.list('network', '/security-groups', 'security_groups');
    const refusal = await member.request('network', 'DELETE', `/security-groups/${groups[0].id}`);
    await admin.delete('network', `/security-groups/${groups[0].id}`);
    expect(groups).toMatchObject([{ name: 'default', project_id: project.id }]);
    expect(outcome(refusal)).toBe('409 SecurityGroupCannotRemoveDefault');

    const { endpoints } = await admin.get('identity', '/endpoints');
    const { services } = await admin.get('identity', '/services');
    const neutron = services.find(({ type }) => type === 'network');
    const endpoint = endpoints.find(
      (one) => one.service_id === neutron.id && one.interface === 'public',
    );
    await admin.put('identity', `/OS-EP-FILTER/projects/${project.id}/endpoints/${endpoint.id}`);
    const filtered = await connect(entry);
    expect([filtered.has('network'), filtered.has('load-balancer')]).toEqual([true, false]);
  } finally {
    await admin.delete('identity', `/projects/${project.id}`);
  }
});

test('a disabled project takes no login until it is enabled again', async () => {
  const { admin, demo } = cloud;
  const { project } = await admin.post('identity', '/projects', {
    project: { name: unique('project') },
  });
  const path = `/projects/${project.id}`;
  const entry = withAuth({ ...cloud.clouds.demo.auth, project_name: project.name });
  const setEnabled = async (enabled: boolean, api = admin) =>
    (await api.request('identity', 'PATCH', path, { project: { enabled } })).status;

  try {
    const { roles } = await admin.get('identity', '/roles?name=member');
    await admin.put('identity', `${path}/users/${demo.userId}/roles/${roles[0].id}`);
    expect([await setEnabled(false, demo), await setEnabled(false)]).toEqual([403, 200]);
    await expect(connect(entry)).rejects.toMatchObject({ status: 401 });
    expect(await setEnabled(true)).toBe(200);
    expect((await connect(entry)).projectId).toBe(project.id);
  } finally {
    await admin.delete('identity', path);
  }
});
