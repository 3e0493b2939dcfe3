// The starter finds its Secrets by a label. It keeps no list of them.
import { copyName } from '../../clients/kubernetes/secrets.js';
import { expectObjectsGone } from '../support/assertions.js';
import { expectGuard } from '../support/guards.js';
import { ref, type KubeObject } from '../support/kube.js';
import { GUARD, type Installation } from '../support/product.js';
import { unique, useScene } from '../support/scene.js';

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
