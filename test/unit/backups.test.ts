import { KubeError } from '../../clients/kubernetes/errors.js';
import { Kube } from '../../clients/kubernetes/kube.js';
import { NO_MEMBERS } from '../../model/kube/objects.js';
import { settingsSchema } from '../../model/settings/settings.js';
import { BackupController } from '../../starter/backups.js';
import { MemoryApiServer } from '../in-memory/api-server.js';
import { Calls } from '../in-memory/calls.js';

const settings = settingsSchema.parse({ allNamespaces: true, undoMinAge: '0s', grace: '0s' });
const HOLD = 'guard.capo-teardown.io/hold';

/** A cluster whose control plane refers to a ConfigMap. Reading the given kind is refused. */
function shop(refused: string, status: number) {
  const api = new MemoryApiServer(new Calls());
  const metadata = { namespace: 'team', name: 'shop', creationTimestamp: '2020-01-01T00:00:00Z' };
  const controlPlane = api.put({
    kind: 'RKE2ControlPlane',
    metadata,
    spec: { files: [{ contentFrom: { configMap: { name: 'registries' } } }] },
  });
  const { apiVersion, kind } = controlPlane;
  const controlPlaneRef = { apiVersion, kind, name: 'shop' };
  const cluster = api.put({ kind: 'Cluster', metadata, spec: { controlPlaneRef } });
  const send = (path, request) =>
    path.includes(refused)
      ? Promise.reject(new KubeError(status, 'refused', true))
      : api.send(path, request);
  const warnings = [];
  const backups = new BackupController(new Kube({ send }), settings, async (...warning) => {
    warnings.push(warning);
  });
  return {
    api,
    backups,
    controlPlane,
    warnings,
    refresh: () => backups.refresh(cluster, NO_MEMBERS),
  };
}

test('what the starter may not read is named on the Cluster, and the rest is saved', async () => {
  const { api, warnings, refresh } = shop('/configmaps/', 403);

  await refresh();

  expect(warnings).toEqual([
    [
      { namespace: 'team', name: 'shop' },
      'BackupIncomplete',
      expect.stringContaining('may not read the ConfigMap registries'),
    ],
  ]);
  expect(api.all('Secret')).toHaveLength(1);
});

test('the control plane is held even if the backup fails', async () => {
  const { api, controlPlane, refresh } = shop('/machinesets', 500);

  await expect(refresh()).rejects.toThrow('refused');

  expect(api.find(controlPlane).metadata.labels).toEqual({ [HOLD]: 'shop' });
});

test('a health check that a prune took before the Cluster stays in the backup', async () => {
  const { api, backups, refresh } = shop('nothing', 403);
  const labels = { 'cluster.x-k8s.io/cluster-name': 'shop' };
  const check = api.put({
    kind: 'MachineHealthCheck',
    metadata: { namespace: 'team', name: 'nodes', labels },
  });
  await refresh();
  api.remove(check);

  backups.invalidate({ namespace: 'team', name: 'shop' });
  await refresh();

  const [stored] = api.all('Secret');
  expect(stored.metadata.annotations['capo-teardown.io/summary']).toContain('keepsRemovedUntil');
});
