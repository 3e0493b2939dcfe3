// Secrets stay for as long as anything needs them, and credentials are revoked only by policy.
import { expectGone, expectObjectsGone } from '../support/assertions.js';
import { expectCopies, expectGuard } from '../support/guards.js';
import { entryFor, GUARD } from '../support/product.js';
import { unique, useScene, type Product, type Stage } from '../support/scene.js';
import {
  addClusterIdentity,
  addCsiVolume,
  holdControlPlane,
  writeSecret,
  type TestCluster,
} from '../support/world/index.js';

const scenario = useScene({ settings: { credentials: 'delete' } });

const newCredential = ({ project }: Stage, fields = {}) =>
  project.applicationCredential(unique('credential'), { unrestricted: true, ...fields });

const small = (stage: Stage, name: string, options: Parameters<Stage['cluster']>[1] = {}) =>
  stage.cluster(name, { isolated: true, ...options });

scenario.simulated(
  'a shared Secret stays guarded, and goes with its last cluster',
  {},
  async (stage) => {
    const { product, kube } = stage;
    const { credential, entry } = await newCredential(stage);
    const first = await small(stage, 'first', { credentials: entry, secretName: 'shared' });
    const second = await small(stage, 'second', { credentials: entry, secretName: 'shared' });

    await first.delete();

    const record = await product.ended(first, 'clean');
    await expectGone(first);
    expect(entryFor(record, { id: `${first.namespace}/shared` })).toMatchObject({
      verdict: 'kept',
      reason: expect.stringContaining(second.name),
    });
    await expectGuard(product, second.secret, true);

    await second.delete();

    await product.ended(second, 'clean');
    await expectGone(second, credential);
    await expectObjectsGone(kube, second.secret);
  },
);

scenario.simulated(
  "a credential in another's Secret stays, however it is spelt",
  {},
  async (stage) => {
    // YAML has to escape this.
    const { credential, entry } = await newCredential(stage, {
      secret: `"it's" \\ ${unique('a')}`,
    });
    const cluster = await small(stage, 'copied', { credentials: entry });
    const other = await small(stage, 'copier', { credentials: entry, namespace: unique('team') });
    await stage.mustSurvive(credential, other);

    await cluster.delete();

    await stage.product.ended(cluster, 'clean');
    await expectGone(cluster);
    await expectGuard(stage.product, cluster.secret, false);
  },
);

for (const kept of ['first', 'second'])
  scenario.simulated(
    `a credential in two of a cluster's Secrets stays with the ${kept}`,
    {},
    async (stage) => {
      const { kube, namespace } = stage;
      const { credential, entry } = await newCredential(stage);
      const cluster = await small(stage, 'twice', { credentials: entry });
      const second = await writeSecret(kube, namespace, 'second', entry);
      const server = cluster.object('OpenStackServer', cluster.controlPlane.name);
      await kube.patch(server, { spec: { identityRef: { name: 'second' } } });
      await expectGuard(stage.product, second, true);
      await kube.patch(kept === 'first' ? cluster.secret : second, {
        metadata: { finalizers: [GUARD, 'example.com/in-use'] },
      });
      await stage.mustSurvive(credential);

      await cluster.delete();

      await stage.product.ended(cluster, 'clean');
      await expectGone(cluster);
    },
  );

interface Doubt {
  /** Part of the reason on record. */
  because: string;
  install?: (stage: Stage) => Product;
  arrange?: (cluster: TestCluster, product: Product) => Promise<unknown>;
}

const DOUBTS: Record<string, Doubt> = {
  'the Cluster asks for that': {
    because: 'the policy is credentials=keep',
    arrange: ({ kube, cluster }) =>
      kube.patch(cluster, {
        metadata: { annotations: { 'capo-teardown.io/credentials': 'keep' } },
      }),
  },
  'something is left in the cloud': {
    because: 'needed to remove the leftovers',
    arrange: (cluster) => addCsiVolume(cluster, { cloudClusterName: 'kubernetes' }),
    install: (stage) =>
      stage.install({
        settings: { credentials: 'delete', volumes: 'delete', cloudClusterName: 'kubernetes' },
      }),
  },
  "the Secret has another's finalizer": {
    because: 'example.com/in-use',
    arrange: ({ kube, secret }) =>
      kube.patch(secret, { metadata: { finalizers: [GUARD, 'example.com/in-use'] } }),
  },
  'other namespaces cannot be read': {
    because: 'may not read enough',
    install(stage) {
      const settings = { namespaces: [stage.namespace], credentials: 'delete' };
      return stage.install({ settings, chart: { settings, rbac: { readAllClusters: false } } });
    },
  },
  "another teardown's record cannot be read": {
    because: 'may not read enough',
    install: (stage) => stage.install({ settings: { credentials: 'delete' } }),
    arrange: ({ kube }, { settings }) =>
      kube.create({
        kind: 'ConfigMap',
        metadata: {
          namespace: settings.recordNamespace,
          name: 'teardown-damaged',
          labels: { 'capo-teardown.io/record': 'cluster' },
        },
        data: { 'record.json': '{' },
      }),
  },
};

for (const [doubt, { because, install, arrange }] of Object.entries(DOUBTS)) {
  scenario.simulated(`a credential and its Secret stay when ${doubt}`, {}, async (stage) => {
    const product = install?.(stage) ?? stage.product;
    if (install) await product.start();
    const { credential, entry } = await newCredential(stage);
    const cluster = await small(stage, 'doubted', { credentials: entry, guardedBy: product });
    await arrange?.(cluster, product);
    await stage.mustSurvive(credential);

    await cluster.delete();

    const record = await product.ended(cluster, 'clean', 'leftovers');
    await expectGone(cluster);
    const { namespace, name } = cluster.secret.metadata;
    expect(entryFor(record, { id: `${namespace}/${name}` })?.reason).toContain(because);
    expect((await stage.kube.get(cluster.secret))!.metadata.deletionTimestamp).toBeUndefined();
  });
}

scenario.simulated(
  'one credential in two Secrets of a cluster goes with both',
  {},
  async (stage) => {
    const { product, kube, namespace } = stage;
    const { credential, entry } = await newCredential(stage);
    const cluster = await small(stage, 'doubled', { credentials: entry, heatStack: true });
    const second = await writeSecret(kube, namespace, 'heat', entry);
    const heatStack = cluster.objects.find(({ kind }) => kind === 'HeatStack')!;
    await kube.patch(heatStack, { spec: { identityRef: 'heat' } });
    await expectGuard(product, second, true);
    // No token outlives the revocation, so the second Secret meets a refused login.
    stage.simulator.intercept(
      async (_, proceed) => {
        const reply = await proceed();
        const { token } = reply.body;
        return token && { ...reply, body: { token: { ...token, expires_at: token.issued_at } } };
      },
      { service: 'identity', method: 'POST' },
    );

    await cluster.delete();

    await product.ended(cluster, 'clean');
    await expectGone(cluster, credential);
    await expectObjectsGone(kube, cluster.secret, second);
  },
);

scenario.simulated(
  'a restricted credential is reported, and keeps its Secret',
  {},
  async (stage) => {
    const { credential, entry } = await newCredential(stage, { unrestricted: false });
    const cluster = await small(stage, 'restricted', { credentials: entry });
    await stage.mustSurvive(credential);

    await cluster.delete();

    const record = await stage.product.ended(cluster, 'leftovers');
    await expectGone(cluster);
    expect(entryFor(record, credential)?.left).toContain('restricted');
    await expectGuard(stage.product, cluster.secret, false);
  },
);

scenario.simulated(
  "a living cluster's Secret can be replaced, and the copy then goes",
  {},
  async (stage) => {
    const { product, kube, namespace } = stage;
    const [old, next] = [await newCredential(stage), await newCredential(stage)];
    const cluster = await small(stage, 'rotated', { credentials: old.entry });
    const { secret } = cluster;

    await kube.delete(secret);

    await expectObjectsGone(kube, secret);
    const [copy] = await expectCopies(product, secret, 1);
    expect(copy.data).toMatchObject(secret.data);
    await writeSecret(kube, namespace, secret.metadata.name, next.entry);
    await expectGuard(product, secret, true);
    await expectCopies(product, secret, 0);
    await stage.mustSurvive(old.credential);

    await cluster.delete();

    await product.ended(cluster, 'clean');
    await expectGone(cluster, next.credential);
  },
);

scenario.simulated(
  'a Secret that went in an early wave serves through its copy',
  {},
  async (stage) => {
    const { product, kube } = stage;
    const { credential, entry } = await newCredential(stage);
    const cluster = await small(stage, 'waves', { credentials: entry });
    await kube.delete(cluster.secret);
    await expectObjectsGone(kube, cluster.secret);

    await cluster.delete();

    await product.ended(cluster, 'clean');
    await expectGone(cluster, credential);
    await expectCopies(product, cluster.secret, 0);
  },
);

scenario.simulated(
  "a ClusterIdentity's Secret is guarded wherever it moves, and never revoked",
  {},
  async (stage) => {
    const { product, kube } = stage;
    const { credential, entry } = await newCredential(stage);
    const { secret, identity, identityRef } = await addClusterIdentity(
      kube,
      unique('platform'),
      entry,
    );
    const cluster = await small(stage, 'tenant', {
      identityRef,
      guardedBy: false,
      labels: product.labels,
    });
    await stage.mustSurvive(credential);
    await expectGuard(product, secret, true);

    const next = await writeSecret(kube, identity.metadata.name, 'next', entry);
    await kube.patch(identity, { spec: { secretRef: { name: 'next' } } });
    await expectGuard(product, next, true);
    await expectGuard(product, secret, false);
    await expectGuard(product, cluster.cluster, true);
    await cluster.delete();

    await product.ended(cluster, 'clean');
    await expectGone(cluster);
    await expectGuard(product, next, false);
  },
);

scenario.simulated(
  "a tenant's copy of a ClusterIdentity's credential is not revoked",
  {},
  async (stage) => {
    const { credential, entry } = await newCredential(stage);
    await addClusterIdentity(stage.kube, unique('platform'), entry);
    const cluster = await small(stage, 'borrower', { credentials: entry });
    await stage.mustSurvive(credential);

    await cluster.delete();

    await stage.product.ended(cluster, 'clean');
    await expectGone(cluster);
  },
);

scenario.simulated(
  'a substitute is revoked neither by its teardown nor by its owner',
  {},
  async (stage) => {
    const { product, kube } = stage;
    const [lost, lent] = [await newCredential(stage), await newCredential(stage)];
    const needy = await small(stage, 'needy', { credentials: lost.entry });
    const lender = await small(stage, 'lender', { credentials: lent.entry });
    const { release, hook } = await holdControlPlane(needy);
    await lost.credential.remove();
    await stage.mustSurvive(lent.credential);
    await needy.delete();
    await product.blocked(needy, 'login');
    await product.resolve(
      needy,
      '--credentials',
      `${lender.namespace}/${lender.secret.metadata.name}`,
    );
    await product.blocked(needy, hook);

    await lender.delete();
    await product.ended(lender, 'clean');
    await release();

    await product.ended(needy, 'clean', 'leftovers');
    await expectGone(needy, lender);
    expect((await kube.get(lender.secret))!.metadata.deletionTimestamp).toBeUndefined();
  },
);
