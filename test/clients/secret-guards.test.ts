// The guard on a credentials Secret, on a real API server.
import { jest } from '@jest/globals';
import { KINDS } from '../../clients/kubernetes/discovery.js';
import { KubeError } from '../../clients/kubernetes/errors.js';
import { Informer } from '../../clients/kubernetes/informer.js';
import { Kube } from '../../clients/kubernetes/kube.js';
import { Records } from '../../records/store.js';
import { DeletedSecrets } from '../../starter/secrets/deleted.js';
import { SecretGuards } from '../../starter/secrets/guards.js';
import { eventually } from '../support/eventually.js';
import { ref } from '../support/kube.js';
import { GUARD } from '../support/product.js';
import { unique } from '../support/scene.js';
import { sharedServers } from '../support/shared-servers.js';

test('two callers that guard one Secret at once do not conflict', async () => {
  const { kube: admin } = sharedServers();
  const kube = Kube.connect({ kubeconfig: admin.access.kubeconfig });
  const guards = new SecretGuards(kube, unique('records'));
  const path = { namespace: 'default', name: unique('credentials') };
  const secret = await admin.create(ref('Secret', path.namespace, path.name));
  const unguarded = (await guards.look(path))!;

  await Promise.all([guards.guard(unguarded), guards.guard(unguarded)]);

  expect((await admin.get(secret))!.metadata.finalizers).toEqual(['capo-teardown.io/guard']);
  expect(await guards.findGuarded(['default'], 'guard.capo-teardown.io/guarded')).toEqual([path]);
});

test("neither the listing nor the watch is sent a Secret's content", async () => {
  const { kube: admin } = sharedServers();
  const namespace = unique('secrets');
  await admin.ensureNamespace(namespace);
  const create = (name: string) =>
    admin.create({ ...ref('Secret', namespace, name), stringData: { password: 'x' } });
  await create('listed');
  const onChange = jest.fn<(secret: object) => void>();
  const informer = new Informer(Kube.connect({ kubeconfig: admin.access.kubeconfig }), {
    kind: KINDS.secret,
    namespace,
    onlyMetadata: true,
    slim: (secret) => secret,
    onChange,
    onDelete() {},
    onError() {},
  });

  await informer.start();
  await create('watched');
  await eventually('both Secrets', () => onChange.mock.calls.length === 2);
  informer.stop();

  for (const [secret] of onChange.mock.calls)
    expect(Object.keys(secret).sort()).toEqual(['apiVersion', 'kind', 'metadata']);
});

test('the starter can delete nothing outside the record namespace', async () => {
  const { kube: admin } = sharedServers();
  const kube = Kube.connect({ kubeconfig: admin.access.kubeconfig });
  const secret = await admin.create(ref('Secret', 'default', unique('tenants')));

  await expect(new Records(kube, 'records').deleteOwn(secret as any)).rejects.toThrow(
    'is not in the record namespace',
  );

  expect(await admin.get(secret)).toEqual(secret);
});

describe('a guarded Secret whose own cluster has left', () => {
  async function guardedSecret() {
    const { kube: admin } = sharedServers();
    const kube = Kube.connect(admin.access);
    const guards = new SecretGuards(kube, unique('records'));
    const path = { namespace: unique('team'), name: 'cloud' };
    await admin.ensureNamespace(path.namespace);
    await admin.create(ref('Secret', path.namespace, path.name));
    await guards.guard((await guards.look(path))!);
    async function addUser(namespace: string, identityRef: object) {
      await admin.ensureNamespace(namespace);
      await admin.create({
        kind: 'OpenStackCluster',
        metadata: { namespace, name: 'user', finalizers: [GUARD] },
        spec: { identityRef: { ...identityRef, cloudName: 'openstack' } },
      });
    }
    async function addUserOfClusterIdentity() {
      const name = unique('identity');
      const identity = { kind: 'OpenStackClusterIdentity', metadata: { name } };
      await admin.create({ ...identity, spec: { secretRef: path } });
      await addUser(unique('other'), { type: 'ClusterIdentity', name });
    }
    const unneeded = () => guards.unneeded([{ type: 'Secret', ...path, cloudName: 'openstack' }]);
    return { kube, path, addUser, addUserOfClusterIdentity, unneeded };
  }

  test('is not needed by a cluster that uses its name in another namespace', async () => {
    const { path, addUser, unneeded } = await guardedSecret();
    await addUser(unique('other'), { name: path.name });

    expect(await unneeded()).toEqual([path]);
  });

  test('is needed by a cluster in its namespace', async () => {
    const { path, addUser, unneeded } = await guardedSecret();
    await addUser(path.namespace, { name: path.name });

    expect(await unneeded()).toEqual([]);
  });

  test('is needed by a cluster in another namespace, through a ClusterIdentity', async () => {
    const { addUserOfClusterIdentity, unneeded } = await guardedSecret();
    await addUserOfClusterIdentity();

    expect(await unneeded()).toEqual([]);
  });

  test('is needed by that cluster also if we may not list the ClusterIdentities', async () => {
    const { kube, addUserOfClusterIdentity, unneeded } = await guardedSecret();
    await addUserOfClusterIdentity();
    const list = kube.list.bind(kube);
    jest
      .spyOn(kube, 'list')
      .mockImplementation((kind, ...rest) =>
        kind === KINDS.clusterIdentity
          ? Promise.reject(new KubeError(403, 'forbidden'))
          : list(kind, ...rest),
      );

    expect(await unneeded()).toEqual([]);
  });
});

describe('a deleted Secret that was applied again while a teardown held it', () => {
  async function appliedAgain() {
    const { kube: admin } = sharedServers();
    const kube = Kube.connect(admin.access);
    const path = { namespace: unique('team'), name: 'cloud' };
    const guards = new SecretGuards(kube, path.namespace);
    await admin.ensureNamespace(path.namespace);
    const secret = await admin.create(ref('Secret', path.namespace, path.name));
    await guards.guard((await guards.look(path))!);
    await admin.delete(secret);
    const { deletionTimestamp } = (await admin.get(secret))!.metadata;
    await eventually('the next second', () => Date.now() > Date.parse(deletionTimestamp) + 1000);
    const { data } = await admin.patch(secret, { stringData: { note: 'for the next cluster' } });
    const release = () => new DeletedSecrets(kube, guards, 0).release(path);
    return { kube, guards, data, release, read: () => admin.get(secret) };
  }

  test('comes back although the first attempt to create it fails', async () => {
    const { guards, data, release, read } = await appliedAgain();
    jest.spyOn(guards.copies, 'restore').mockRejectedValueOnce(new KubeError(500, 'failed'));

    await expect(release()).rejects.toThrow('failed');
    await release();

    expect(await read()).toMatchObject({ data });
    expect(await guards.copies.list()).toEqual([]);
  });

  test('stays held if we may not create it', async () => {
    const { kube, data, release, read } = await appliedAgain();
    jest.spyOn(kube, 'may').mockResolvedValue(false);

    await release();

    expect(await read()).toMatchObject({ data, metadata: { finalizers: [GUARD] } });
  });
});
