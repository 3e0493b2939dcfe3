// The guard on a credentials Secret, on a real API server.
import { jest } from '@jest/globals';
import { Kube } from '../../clients/kubernetes/kube.js';
import { createLogger } from '../../clients/telemetry/log.js';
import { SecretController } from '../../starter/secrets/controller.js';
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

  await Promise.all([guards.guard(path, unguarded), guards.guard(path, unguarded)]);

  expect((await admin.get(secret))!.metadata.finalizers).toEqual(['capo-teardown.io/guard']);
  expect(await guards.list.read()).toEqual([path]);
});

test('polling stops as soon as a watch covers the Secrets', async () => {
  const kube = Kube.connect({ kubeconfig: sharedServers().kube.access.kubeconfig });
  const guards = new SecretGuards(kube, unique('records'));
  const controller = new SecretController(guards, 0, createLogger('error'), async () => {});
  const refs = Array.from({ length: 20 }, () => ({ namespace: 'default', name: unique('absent') }));
  controller.require('default/shop', { refs, deleting: false, protected: false });
  const polled = jest.spyOn(controller, 'changed');
  const isWatched = jest.fn(() => polled.mock.calls.length > 0);

  const polling = controller.poll(isWatched);
  await eventually('a later round', () => isWatched.mock.calls.length > 3 * refs.length);
  controller.stop();
  await polling;

  expect(polled).toHaveBeenCalledTimes(1);
});
