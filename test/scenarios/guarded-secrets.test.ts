// The starter finds its Secrets by a label. It keeps no list of them.
import { copyName } from '../../clients/kubernetes/secrets.js';
import { expectObjectsGone } from '../support/assertions.js';
import { expectCopies, expectGuard } from '../support/guards.js';
import { eventually } from '../support/eventually.js';
import { ref, type KubeObject } from '../support/kube.js';
import { entryFor, GUARD, type Installation } from '../support/product.js';
import { unique, useScene, type Stage } from '../support/scene.js';
import { kubeconfigFor, writeKubeconfig } from '../support/workload.js';

const LABEL = 'guard.capo-teardown.io/guarded';
const INSTALLATION = 'guard.capo-teardown.io/installation';

const scenario = useScene();

const labelOf = async ({ kube }: Installation, secret: KubeObject) =>
  (await kube.get(secret))!.metadata.labels?.[LABEL];

scenario('a Secret that is replaced without the label gets it again', async (stage) => {
  const { product, kube } = stage;
  const { secret } = await stage.cluster('replaced', { isolated: true });
  expect(await labelOf(product, secret)).toBe('true');

  await kube.patch(secret, { metadata: { labels: null, annotations: null, finalizers: null } });

  await expectGuard(product, secret, true);
  expect(await labelOf(product, secret)).toBe('true');
});

scenario('a copy loses the guard, but one with only the label is not written to', async (stage) => {
  const { product, kube } = stage;
  const { secret } = await stage.cluster('copied', { isolated: true });
  const { labels, annotations, finalizers } = (await kube.get(secret))!.metadata;
  const namespace = unique('replicas');
  await kube.ensureNamespace(namespace);
  const copy = (name: string, metadata: object) =>
    kube.create({ kind: 'Secret', metadata: { namespace, name, labels, ...metadata } });
  const untouched = [
    await copy('labelled', { annotations }),
    await copy('anothers', { finalizers, annotations: { [INSTALLATION]: 'elsewhere' } }),
  ];

  const whole = await copy('whole', { annotations, finalizers });

  await expectGuard(product, whole, false);
  expect(await labelOf(product, whole)).toBeUndefined();
  for (const each of untouched) expect(await kube.get(each)).toEqual(each);
  await expectGuard(product, secret, true);
});

scenario("an earlier release's list is taken over and deleted, even when full", async (stage) => {
  const { kube, namespace } = stage;
  const product = stage.install();
  const { recordNamespace } = product.settings;
  await kube.ensureNamespace(recordNamespace);
  const guarded = { finalizers: [GUARD], annotations: { [INSTALLATION]: recordNamespace } };
  const living = await stage.cluster('old', {
    guardedBy: false,
    labels: product.labels,
    isolated: true,
  });
  await kube.patch(living.secret, { metadata: guarded });
  const unused = await kube.create({
    kind: 'Secret',
    metadata: { namespace, name: 'unused', ...guarded },
  });
  const unusedCopy = await kube.create({
    kind: 'Secret',
    metadata: {
      namespace: recordNamespace,
      name: copyName({ namespace, name: 'gone' }),
      annotations: { 'capo-teardown.io/copy-of': `${namespace}/gone` },
    },
  });
  const paths = [living.secret.metadata.name, 'unused', 'gone'].map((it) => `${namespace}/${it}`);
  const filler = `${namespace}/`.padEnd(1024 * 1024 - paths.join('').length - 4, '%');
  const list = await kube.create({
    ...ref('ConfigMap', recordNamespace, 'guarded-secrets'),
    data: { ...[...paths, filler] },
  });

  await product.start('starter');

  await stage.cluster('new', { guardedBy: product, isolated: true, secretName: 'new' });
  await expectObjectsGone(kube, list, unusedCopy);
  await expectGuard(product, unused, false);
  await product.guarded(living);
  expect(await labelOf(product, living.secret)).toBe('true');
});

scenario('46: a copy without the label holds up no namespace', async (stage) => {
  const { product, kube } = stage;
  const namespace = ref('Namespace', undefined, unique('copies'));
  await kube.ensureNamespace(namespace.metadata.name);
  const annotations = { [INSTALLATION]: product.settings.recordNamespace };
  const metadata = {
    namespace: namespace.metadata.name,
    name: 'copy',
    annotations,
    finalizers: [GUARD],
  };
  await kube.create({ kind: 'Secret', metadata });

  await kube.delete(namespace);

  await expectObjectsGone(kube, namespace);
});

/** Gives a function that applies the Secret again, with the data that it has now. */
async function applierOf({ kube }: Stage, secret: KubeObject, ...flags: string[]) {
  const { namespace, name } = secret.metadata;
  const { data } = (await kube.get(secret))!;
  const manifest = { apiVersion: 'v1', kind: 'Secret', metadata: { namespace, name }, data };
  return () =>
    eventually('the apply to succeed', async () => {
      const { code, stderr } = await kube.kubectl(
        ['apply', '-f=-', ...flags],
        JSON.stringify(manifest),
      );
      // kubectl reads and then writes. It fails if the Secret goes or comes back between the two.
      if (code !== 0) expect(stderr).toMatch(/NotFound|AlreadyExists|Conflict/);
      return code === 0;
    });
}

for (const flag of ['--server-side=false', '--server-side']) {
  scenario(
    `57: a Secret that is deleted and applied unchanged stays, with ${flag}`,
    async (stage) => {
      const { kube } = stage;
      const product = stage.install();
      const starter = await product.start('starter');
      const { secret } = await stage.cluster('applied', { guardedBy: product, isolated: true });
      const { data } = (await kube.get(secret))!;
      const apply = await applierOf(stage, secret, flag);
      await apply();

      await kube.delete(secret);
      await apply();
      await expectGuard(product, secret, true);

      // To the starter, an apply that comes at once looks the same as none.
      await kube.delete(secret);
      await expectGuard(product, secret, true);

      await starter.stop();
      await kube.delete(secret);
      await apply();
      await product.start('starter');
      await expectGuard(product, secret, true);
      expect((await kube.get(secret))!.data).toEqual(data);

      await kube.patch(secret, {
        metadata: { annotations: { 'capo-teardown.io/protect': 'false' } },
      });
      await kube.delete(secret);
      const [copy] = await expectCopies(product, secret, 1);
      await expectObjectsGone(kube, secret);
      expect(copy.metadata.annotations['capo-teardown.io/restore']).toBeUndefined();
    },
  );
}

scenario('a Secret that a prune deletes before its Cluster is there for CAPO', async (stage) => {
  const { kube } = stage;
  const product = stage.install({ settings: { grace: '10m' } });
  await product.start('starter');
  const cluster = await stage.cluster('pruned', { guardedBy: product, isolated: true });
  const { secret } = cluster;
  const { data } = (await kube.get(secret))!;
  await kube.delete(secret);
  await expectObjectsGone(kube, secret);

  await cluster.delete();

  const held = await product.wait('the Secret to be held', cluster.name, async () => {
    const now = await kube.get(secret);
    return now?.metadata.deletionTimestamp && !now.metadata.ownerReferences && now;
  });
  expect(held).toMatchObject({ data, metadata: { finalizers: [GUARD] } });
  expect(await product.run('unguard', cluster.path, '--force')).toMatchObject({ code: 0 });
  await expectObjectsGone(kube, secret);
});

scenario(
  '54 and 62: a deleted namespace takes no kubeconfig from us, and no pool holds it',
  async (stage) => {
    const { kube, namespace, project } = stage;
    const product = stage.install();
    const starter = await product.start('starter');
    const cluster = await stage.cluster('doomed', { guardedBy: false, isolated: true });
    // Only this kubeconfig can give that reason.
    const kubeconfig = await writeKubeconfig(
      cluster,
      kubeconfigFor({ server: 'https://127.0.0.1' }, { exec: {} }),
    );
    const pooled = await project.floatingIp(
      'Created by cluster-api-provider-openstack OpenStackFloatingIPPool edge',
    );
    const finalizer = 'openstackfloatingippool.infrastructure.cluster.x-k8s.io';
    const { kind } = await kube.create({
      kind: 'OpenStackFloatingIPPool',
      metadata: { namespace, name: 'edge', finalizers: [finalizer] },
      spec: { identityRef: cluster.openStackCluster.spec.identityRef, reclaimPolicy: 'Delete' },
    });
    await kube.create({
      kind: 'IPAddress',
      metadata: { namespace, name: 'worker', finalizers: [`${finalizer}/delete-floating-ip`] },
      spec: {
        address: pooled.address,
        prefix: 32,
        claimRef: { name: 'worker' },
        poolRef: { apiGroup: 'infrastructure.cluster.x-k8s.io', kind, name: 'edge' },
      },
    });
    await kube.patch(cluster.cluster, { metadata: { labels: product.labels } });
    await expectGuard(product, kubeconfig, true);
    await starter.stop();

    await kube.delete(ref('Namespace', undefined, namespace));
    await product.start('starter');
    await expectObjectsGone(kube, kubeconfig);
    await product.start('worker');

    const record = await product.ended(cluster, 'leftovers');
    expect(record.workload.reason).toContain('exec');
    expect(entryFor(record, pooled)?.left).toContain(`floating ip delete ${pooled.address}`);
    await expectObjectsGone(kube, ref('Namespace', undefined, namespace));
    await expectCopies(product, kubeconfig, 0);
  },
);

scenario('57: a Secret that is deleted and applied again at once stays', async (stage) => {
  const { kube } = stage;
  const product = stage.install();
  await product.start();
  const cluster = await stage.cluster('rotated', { guardedBy: product, isolated: true });
  const { secret } = cluster;
  await stage.mustSurvive(cluster.owned);

  // So the apply comes while the guard holds the deleted Secret.
  await product.stop();
  await kube.delete(secret);
  const applied = await kube.patch(secret, { stringData: { note: 'rotated' } });
  await product.start();

  const now = await product.wait('the Secret to be back', cluster.name, async () => {
    const current = await kube.get(secret);
    return current && !current.metadata.deletionTimestamp && current;
  });
  expect(now.data).toEqual(applied.data);
  expect(now.metadata.labels).toMatchObject(secret.metadata.labels);
  await product.guarded(cluster);
});

scenario(
  'a Secret that is applied again during the undo window outlives the teardown',
  async (stage) => {
    const { kube } = stage;
    const product = stage.install({ settings: { undoMinAge: '0s' } });
    await product.start();
    const cluster = await stage.cluster('pruned', { guardedBy: product, isolated: true });
    await cluster.delete();
    await product.recordWhere(cluster, 'in its window', (it) => it.undoWindow);
    await kube.delete(cluster.secret);
    const { deletionTimestamp } = (await kube.get(cluster.secret))!.metadata;
    await product.wait(
      'the next second',
      cluster.name,
      async () => Date.now() > Date.parse(deletionTimestamp) + 1000,
    );
    const applied = await kube.patch(cluster.secret, {
      stringData: { note: 'for the next cluster' },
    });

    await product.resolve(cluster, '--approve');

    await product.ended(cluster, 'clean');
    const now = await product.wait('the Secret to be back', cluster.name, async () => {
      const current = await kube.get(cluster.secret);
      return current && !current.metadata.deletionTimestamp && current;
    });
    expect(now.data).toEqual(applied.data);
  },
);
