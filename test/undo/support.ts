// A cluster with an undo window, beside the chart's admission policies. No stock controller runs.
import { createPolicies, untilRefused } from '../support/chart.js';
import { eventually } from '../support/eventually.js';
import { expectGuard } from '../support/guards.js';
import { ref, type KubeObject } from '../support/kube.js';
import type { Product, Stage } from '../support/scene.js';
import { ownedBy, type ClusterOptions, type TestCluster } from '../support/world/index.js';

export const WHOLE = {
  isolated: true,
  workers: 1,
  controlPlaneKind: 'KubeadmControlPlane',
} as const;
export const HOLD = 'guard.capo-teardown.io/hold';

/** Its policies are for the scenario's namespace alone, since other tests share the API server. */
export async function startWithPolicies(stage: Stage, more = {}) {
  const settings = { namespaces: [stage.namespace], undoMinAge: '0s', undoWindow: '1h', ...more };
  const product = stage.install({ settings });
  await stage.kube.ensureNamespace(stage.namespace);
  stage.atEnd(await createPolicies(stage.kube, product.settings.recordNamespace, { settings }));
  await product.start();
  return product;
}

export const backupOf = (product: Product, { uid }: { uid: string }) =>
  product.kube.get(ref('Secret', product.settings.recordNamespace, `backup-${uid}`));

/** With all that a real cluster has besides its machines, once the starter has prepared for an undo. */
export async function oldCluster(
  stage: Stage,
  product: Product,
  options: Partial<ClusterOptions> = {},
) {
  const { kube, namespace } = stage;
  const cluster = await stage.cluster('shop', { ...WHOLE, guardedBy: false, ...options });
  const { name } = cluster;
  const labels = { 'cluster.x-k8s.io/cluster-name': name };
  const owner = ownedBy(cluster.cluster);
  const spec = { template: { spec: { flavor: 'small', image: { filter: { name: 'ubuntu' } } } } };
  const secret = (suffix: string, metadata = {}) =>
    kube.create({
      kind: 'Secret',
      metadata: { namespace, name: `${name}-${suffix}`, ...metadata },
      stringData: { value: `secret ${suffix}` },
    });
  const controlPlane = cluster.object('KubeadmControlPlane', `${name}-control-plane`);
  const extras = await Promise.all([
    ...['md-0', 'control-plane'].map((suffix) =>
      kube.create({
        kind: 'OpenStackMachineTemplate',
        metadata: { namespace, name: `${name}-${suffix}`, ownerReferences: owner },
        spec,
      }),
    ),
    secret('ca', {
      labels,
      ownerReferences: ownedBy(controlPlane, { controller: true, blockOwnerDeletion: true }),
    }),
    secret('bootstrap'),
  ]);
  await kube.patch(cluster.cluster, { metadata: { labels: product.labels } });
  await product.guarded(cluster);
  for (const it of extras.filter(({ kind }) => kind === 'Secret'))
    await expectGuard(product, it, true);
  return { ...cluster, controlPlaneObject: controlPlane, extras };
}

export const workerOf = (cluster: TestCluster, kind = 'Machine') =>
  cluster.object(kind, cluster.workers[0].name);

export const untilHeld = (cluster: TestCluster) =>
  untilRefused(cluster.kube, workerOf(cluster), 'was deleted');

export const untilWaiting = (product: Product, cluster: TestCluster) =>
  product.recordWhere(cluster, 'in its window', ({ steps }) => steps[1].state === 'running');

/** What must be the same after an undo. An owner counts only if it exists. */
export async function shapeOf({ kube }: TestCluster, objects: KubeObject[]) {
  const current = await Promise.all(objects.map((it) => kube.get(it)));
  const uids = current.map((it) => it?.metadata.uid);
  return current.map((it, n) => ({
    object: `${objects[n].kind} ${objects[n].metadata.name}`,
    ...(it && {
      deleted: it.metadata.deletionTimestamp,
      finalizers:
        it.metadata.finalizers?.filter((name: string) => !name.startsWith('capo-teardown.io/')) ??
        [],
      owners: (it.metadata.ownerReferences ?? []).map(({ uid, ...rest }: any) => [
        rest,
        uids.includes(uid),
      ]),
      hooks: Object.keys(it.metadata.annotations ?? {}).filter((key) =>
        /hook|delete-for-move/.test(key),
      ),
      spec: it.spec,
      data: it.data,
      status: /^(OpenStack|Heat)/.test(it.kind) ? it.status : undefined,
    }),
  }));
}

export const untilNoCopyIsLeft = (product: Product) =>
  eventually('the copies to go', async () => {
    const secrets = await product.kube.list('Secret', product.settings.recordNamespace);
    return secrets.length === 0;
  });
