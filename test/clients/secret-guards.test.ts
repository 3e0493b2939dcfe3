// The guard on a credentials Secret, on a real API server.
import { jest } from '@jest/globals';
import { KINDS } from '../../clients/kubernetes/discovery.js';
import { Informer } from '../../clients/kubernetes/informer.js';
import { Kube } from '../../clients/kubernetes/kube.js';
import { Records } from '../../records/store.js';
import { SecretGuards } from '../../starter/secrets/guards.js';
import { eventually } from '../support/eventually.js';
import { ref } from '../support/kube.js';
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
