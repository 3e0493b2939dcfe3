import { CLUSTER_FINALIZER, GUARD } from '../../../model/kube/names.js';
import { cluster, infrastructure, OTHER_FINALIZER } from './objects.js';
import { decisionsIn, Teardown, waitingFor } from './teardown.js';

const heldBy = (finalizers, settings = {}) =>
  new Teardown({
    objects: { cluster: cluster({ finalizers }), infrastructure: undefined },
    settings,
  });

test('the guards go last: on the OpenStackCluster, and after Cluster API on the Cluster', async () => {
  const teardown = heldBy([GUARD, CLUSTER_FINALIZER]);
  for (const objects of [
    { infrastructure: infrastructure({ finalizers: [GUARD] }) },
    { infrastructure: undefined },
    { cluster: cluster({ finalizers: [GUARD] }) },
  ]) {
    teardown.change(objects);
    expect(await teardown.round('release')).toMatchObject({ state: 'waiting' });
  }
  teardown.change({ cluster: undefined });

  expect(await teardown.round('release')).toMatchObject({ state: 'done' });
  expect(teardown.calls).toEqual([
    `release OpenStackCluster/web ${GUARD}`,
    `release Cluster/web ${CLUSTER_FINALIZER}`,
    `release Cluster/web ${GUARD}`,
  ]);
});

test('the Cluster is not touched while the OpenStackCluster exists', async () => {
  const teardown = heldBy([GUARD, CLUSTER_FINALIZER]);
  teardown.change({ infrastructure: infrastructure({ finalizers: [OTHER_FINALIZER] }) });

  expect(await teardown.round('release')).toMatchObject(waitingFor({ kind: 'OpenStackCluster' }));
  expect(teardown.calls).toEqual([]);
});

test('Cluster API gets its grace period', async () => {
  const teardown = heldBy([GUARD, CLUSTER_FINALIZER], { grace: '30s' });

  expect(await teardown.round('release')).toMatchObject(
    waitingFor({ cause: 'finalizer', ends: 'surely' }),
  );
  expect(teardown.calls).toEqual(['nudge Cluster/web']);
});

test('an unknown finalizer blocks until an operator releases it', async () => {
  const teardown = heldBy([OTHER_FINALIZER]);
  const result = await teardown.round('release');

  expect(result).toMatchObject(waitingFor({ cause: 'finalizer', ends: 'never', id: 'team/web' }));
  expect(decisionsIn(result)).toEqual([`release ${OTHER_FINALIZER}`]);
  expect(teardown.calls).toEqual([]);

  teardown.decide('release', OTHER_FINALIZER);
  await teardown.round('release');
  expect(teardown.calls).toEqual([`release Cluster/web ${OTHER_FINALIZER}`]);
});

test("Kubernetes' own finalizer is waited for, and never removed", async () => {
  const teardown = heldBy(['foregroundDeletion']);

  expect(await teardown.round('release')).toMatchObject(
    waitingFor({ kind: 'Cluster', ends: 'maybe' }),
  );
  expect(teardown.calls).toEqual([]);
});
