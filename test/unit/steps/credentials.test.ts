// Revoking reads Secrets, so test/scenarios/credentials.test.ts covers it with a real API server.
import { reasonToKeep, secretFinding } from '../../../activities/credentials/own-secrets.js';
import { GUARD, INFRASTRUCTURE_FINALIZER, JANITOR } from '../../../model/kube/names.js';
import { annotated, object } from '../ownership/objects.js';
import { infrastructure, OTHER_FINALIZER } from './objects.js';
import { Teardown, waitingFor } from './teardown.js';

const revoking = (metadata = {}, spec = {}) =>
  new Teardown({
    objects: { infrastructure: infrastructure(metadata, spec) },
    settings: { credentials: 'delete' },
  });

test('no Secret is touched while a controller may still need to log in', async () => {
  const teardown = revoking({ finalizers: [GUARD, OTHER_FINALIZER] });

  expect(await teardown.round('credentials')).toMatchObject(
    waitingFor({ cause: 'finalizer', ends: 'never', kind: 'OpenStackCluster' }),
  );
  expect(teardown.calls).toEqual([]);
});

test("CAPO's and the janitor's finalizers are released, and the guard stays", async () => {
  const teardown = revoking({ finalizers: [GUARD, INFRASTRUCTURE_FINALIZER, JANITOR.finalizer] });

  expect(await teardown.round('credentials')).toMatchObject({ state: 'waiting' });
  expect(teardown.calls).toEqual([
    `release OpenStackCluster/web ${INFRASTRUCTURE_FINALIZER} ${JANITOR.finalizer}`,
  ]);
});

test("a ClusterIdentity's Secret is not touched", async () => {
  const teardown = revoking({}, { identityRef: { type: 'ClusterIdentity', name: 'shared' } });

  expect(await teardown.round('credentials')).toMatchObject({ state: 'done' });
  expect(teardown.calls).toEqual([]);
});

test('a Secret that an operator gave is not touched', async () => {
  const teardown = revoking();
  teardown.decide('credentials', 'team/cloud');

  expect(await teardown.round('credentials')).toMatchObject({ state: 'done' });
  expect(teardown.calls).toEqual([]);
});

test.each([
  ['owned', true],
  ['kept', false],
])('a Secret that was %s and is missing counts as deleted: %s', async (verdict, deleted) => {
  const teardown = revoking();
  await teardown.store.report(secretFinding({ namespace: 'team', name: 'cloud' }, verdict, ''));

  expect(await teardown.round('credentials')).toMatchObject({ state: 'done' });
  expect(teardown.store.finding('team/cloud')).toMatchObject({ verdict, deleted });
  expect(teardown.callsTo('delete')).toEqual([]);
});

// Without one of these reasons it would search for other users, which fails in this context.
test.each([
  ['the setting says keep', {}, ({ settings }) => (settings.credentials = 'keep')],
  ["the janitor's annotation says keep", annotated(JANITOR.credentialPolicy, 'keep'), () => {}],
  ['it has a finalizer', { finalizers: [OTHER_FINALIZER] }, () => {}],
  ['an operator chose to leave it', {}, (teardown) => teardown.decide('leave', 'team/cloud')],
  [
    'there are leftovers',
    {},
    ({ store }) => store.report({ kind: 'volume', id: 'data', verdict: 'unproven' }),
  ],
])('a Secret is kept if %s', async (_, metadata, arrange) => {
  const teardown = revoking();
  await arrange(teardown);
  const secret = object('Secret', 'cloud', metadata);

  expect(await reasonToKeep(teardown.context, secret, [])).toEqual(expect.any(String));
});
