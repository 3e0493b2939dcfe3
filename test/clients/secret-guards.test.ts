// The guard on a credentials Secret, on a real API server.
import { Kube } from '../../clients/kubernetes/kube.js';
import { SecretGuards } from '../../starter/secrets/guards.js';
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

  await Promise.all([guards.guard(path, unguarded), guards.guard(path, unguarded)]);

  expect((await admin.get(secret))!.metadata.finalizers).toEqual(['capo-teardown.io/guard']);
  expect(await guards.list.read()).toEqual([path]);
});
