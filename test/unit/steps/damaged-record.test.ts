import { csiVolume } from './objects.js';
import { Teardown } from './teardown.js';

test.each([
  ['is cut off', '{"resources": [{"id": "ke', []],
  ['lacks a field, and lists one of them', '{"resources": [{"id": "kept"}]}', ['new']],
  ['is from a later release', '{"formatVersion": 2, "resources": []}', ['kept', 'new']],
])('an earlier record that %s holds back only what it may list', async (_, json, deleted) => {
  const teardown = new Teardown({
    resources: [csiVolume('kept'), csiVolume('new')],
    settings: { volumes: 'delete' },
  });
  const labels = { 'capo-teardown.io/record': 'cluster', 'capo-teardown.io/cluster-name': 'web' };
  teardown.worker.api.put({
    kind: 'ConfigMap',
    metadata: { namespace: 'capo-teardown', name: 'teardown-old', labels },
    data: { 'record.json': json },
  });

  await teardown.settle('volumes');

  expect(teardown.cloud.deleted).toEqual(deleted);
});
