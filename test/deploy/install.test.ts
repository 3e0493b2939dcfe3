// The chart goes onto a real API server, and the product runs as its pod templates say.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expectGone } from '../support/assertions.js';
import { eventually } from '../support/eventually.js';
import { ALL_GUARDED, guardsOn } from '../support/guards.js';
import { Release } from '../support/release.js';
import { useScene, type Stage } from '../support/scene.js';
import { sharedServers } from '../support/shared-servers.js';
import { startTemporalGateway } from '../support/temporal-gateway.js';
import { holdControlPlane } from '../support/world/index.js';
import { HOLD, WHOLE } from '../undo/support.js';

const scenario = useScene({ daemon: false });
const WITH_WINDOW = { 'capo-teardown.io/undo-window': '1h' };

function newRelease(stage: Stage) {
  const product = stage.install({ chart: false });
  const release = new Release(product);
  stage.atEnd(() => release.stopPods());
  return { product, release };
}

async function rolesLeft({ kube }: Stage, { namespace }: Release) {
  const lists = await Promise.all(
    ['roles', 'rolebindings', 'clusterroles', 'clusterrolebindings'].map((kind) =>
      kube.request('GET', `/apis/rbac.authorization.k8s.io/v1/${kind}`),
    ),
  );
  const names = lists.flatMap(({ items }) => items.map(({ metadata }: any) => metadata.name));
  return names.filter((name) => name.includes(namespace));
}

scenario(
  'one pod with Roles alone tears a cluster down, and uninstalls only when that is over',
  async (stage) => {
    const { product, release } = newRelease(stage);
    await stage.kube.ensureNamespace(stage.namespace);
    const notes = await release.apply({
      settings: { namespaces: [stage.namespace] },
      rbac: { readAllClusters: false },
    });
    expect(notes).toContain('not for production');
    expect(await release.list('deployments')).toHaveLength(1);
    const pod = await release.start('capo-teardown');
    expect(existsSync(join(pod.root, 'var/lib/capo-teardown/temporal.db'))).toBe(true);
    const [deleted, living] = await Promise.all([
      stage.cluster('deleted', { guardedBy: product, workers: 1 }),
      stage.cluster('living', { guardedBy: product, ...WHOLE, annotations: WITH_WINDOW }),
    ]);
    const controlPlane = living.object('KubeadmControlPlane', `${living.name}-control-plane`);
    const isHeld = async () =>
      HOLD in ((await stage.kube.get(controlPlane))!.metadata.labels ?? {});
    await eventually('the hold', isHeld);
    await stage.mustSurvive(living);
    const { stdout } = await product.run('doctor', '-n', stage.namespace);
    expect(stdout).toContain('not for production');
    const hold = await holdControlPlane(deleted);
    await deleted.delete();
    await product.recordWhere(deleted, 'under way', () => true);

    const refused = await release.uninstall();
    expect(refused.code).toBe(1);
    expect(refused.hooks).toEqual([expect.stringContaining(`under way for ${deleted.path}`)]);
    expect(await release.list('deployments')).toHaveLength(1);
    expect(await guardsOn(living)).toEqual(ALL_GUARDED);
    // Helm now counts the release as uninstalling, and this is the way back.
    await release.helm(['rollback', 'capo-teardown', '1']);
    expect(await release.helm(['status', 'capo-teardown'])).toContain('STATUS: deployed');

    await hold.release();
    await product.ended(deleted, 'clean');
    await expectGone(deleted);

    expect(await release.uninstall()).toMatchObject({ code: 0, hooks: { length: 2 } });
    expect(await guardsOn(living)).toEqual([]);
    expect(await guardsOn(deleted)).toEqual([]);
    expect(await isHeld()).toBe(false);
    expect(await release.list('deployments')).toEqual([]);
    expect(await rolesLeft(stage, release)).toEqual([]);
    expect(await product.record(deleted)).toMatchObject({ state: 'clean' });
  },
);

scenario(
  'starters and workers reach an external Temporal through TLS, with a client certificate and an API key',
  async (stage) => {
    const gateway = await startTemporalGateway(sharedServers().temporal.address);
    stage.atEnd(gateway.close);
    const { product, release } = newRelease(stage);
    const { namespace } = release;
    await stage.kube.ensureNamespace(namespace);
    for (const [name, stringData] of Object.entries({
      authority: { 'ca.crt': gateway.ca },
      client: { 'tls.crt': gateway.client.cert, 'tls.key': gateway.client.key },
      key: { apiKey: gateway.apiKey },
    })) {
      await stage.kube.create({ kind: 'Secret', metadata: { namespace, name }, stringData });
    }
    const values = (tls: object) => ({
      settings: { selector: product.settings.selector },
      // They would apply to the clusters of every test on this API server.
      admissionPolicies: { enabled: false },
      temporal: { address: gateway.address, apiKeySecret: 'key', tls },
    });

    await release.apply(values({ caSecret: 'authority' }));
    await expect(release.start('capo-teardown-worker')).rejects.toThrow(
      `Cannot reach Temporal at ${gateway.address}`,
    );
    product.daemons.pop();

    await release.apply(values({ caSecret: 'authority', clientCertificateSecret: 'client' }));
    const pods = await Promise.all(
      ['starter', 'starter', 'worker', 'worker'].map((it) => release.start(`capo-teardown-${it}`)),
    );
    const [deleted, living] = await Promise.all([
      stage.cluster('deleted', { guardedBy: product, workers: 1 }),
      stage.cluster('living', { guardedBy: product, isolated: true }),
    ]);
    await stage.mustSurvive(living);
    await deleted.delete();
    await product.ended(deleted, 'clean');
    await expectGone(deleted);

    expect(await release.uninstall()).toMatchObject({ code: 0, hooks: { length: 2 } });
    expect(await guardsOn(living)).toEqual([]);
    expect(await rolesLeft(stage, release)).toEqual([]);
    expect(await Promise.all(pods.map((pod) => pod.kill('SIGTERM')))).toEqual([0, 0, 0, 0]);
    for (const pod of pods) expect(pod.stderr).not.toContain(gateway.apiKey);
  },
);
