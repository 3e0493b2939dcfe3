// Taking over from the janitor: its annotations, variable and finalizer, and none of its faults.
import { setTimeout as sleep } from 'node:timers/promises';
import { stringify } from 'yaml';
import { expectGone, expectObjectsGone } from '../support/assertions.js';
import { expectGuard } from '../support/guards.js';
import { GUARD } from '../support/product.js';
import { unique, useScene, type Stage } from '../support/scene.js';
import {
  addCsiSnapshot,
  addCsiVolume,
  addServiceLoadBalancer,
  annotate,
  standIn,
} from '../support/world/index.js';

const FINALIZER = 'janitor.capi.stackhpc.com';
const VOLUMES = `${FINALIZER}/volumes-policy`;
const CREDENTIAL = `${FINALIZER}/credential-policy`;

const scenario = useScene({
  settings: { serviceFloatingIps: 'delete' },
  env: { CAPI_JANITOR_DEFAULT_VOLUMES_POLICY: 'delete' },
});

const janitored = (stage: Stage, name: string, options: Parameters<Stage['cluster']>[1] = {}) =>
  stage.cluster(name, { isolated: true, finalizers: [FINALIZER], ...options });

/** A cluster whose Secret asks the janitor to revoke its credential. */
async function revocable(stage: Stage, name: string) {
  const { credential, entry } = await stage.project.applicationCredential(unique(name), {
    unrestricted: true,
  });
  const cluster = await janitored(stage, name, { credentials: entry });
  await annotate(stage.kube, cluster.secret, { [CREDENTIAL]: 'delete' });
  return { cluster, credential, entry };
}

scenario.simulated(
  'its variable deletes volumes, and its annotation and metadata keep them',
  {},
  async (stage) => {
    const plain = await janitored(stage, 'plain');
    const annotated = await janitored(stage, 'annotated');
    // To the janitor, anything but exactly `delete` means keep.
    await annotate(stage.kube, annotated.openStackCluster, { [VOLUMES]: 'Delete' });
    const volume = await addCsiVolume(plain);
    const precious = await addCsiVolume(plain, {
      metadata: { 'janitor.capi.azimuth-cloud.com/keep': 'true' },
    });
    const snapshot = await addCsiSnapshot(plain, volume);
    await stage.mustSurvive(precious, await addCsiVolume(annotated));

    for (const cluster of [plain, annotated]) await cluster.delete();

    for (const cluster of [plain, annotated]) await stage.product.ended(cluster, 'clean');
    await expectGone(plain, annotated, volume, snapshot);
    await expectGuard(stage.product, plain.secret, false);
  },
);

scenario.simulated(
  'a janitor that waits to be the last finalizer causes no deadlock',
  {},
  async (stage) => {
    const { product, kube } = stage;
    const { cluster, credential } = await revocable(stage, 'contested');
    const { openStackCluster } = cluster;
    const { apiVersion, metadata } = openStackCluster;
    const path = `/apis/${apiVersion}/namespaces/${metadata.namespace}/openstackclusters/${metadata.name}`;
    let retries = 0;
    stage.atEnd(
      standIn(async () => {
        const { deletionTimestamp, finalizers } =
          (await kube.get(openStackCluster))?.metadata ?? {};
        if (!deletionTimestamp || !finalizers.includes(FINALIZER)) return;
        expect(finalizers).toContain(GUARD);
        const annotations = { [`${FINALIZER}/retry`]: String(++retries) };
        await kube.request('PATCH', path, { metadata: { annotations } }, [404]);
        // The janitor sleeps between its tries.
        await sleep(1000);
      }),
    );

    await cluster.delete();

    await product.ended(cluster, 'clean');
    await expectGone(cluster, credential);
    await expectObjectsGone(kube, cluster.secret);
    expect(retries).toBeGreaterThan(0);
  },
);

scenario(
  'the guard comes back when the janitor writes an old list of finalizers',
  async (stage) => {
    const cluster = await janitored(stage, 'overwritten');

    await stage.kube.patch(cluster.openStackCluster, { metadata: { finalizers: [FINALIZER] } });

    await expectGuard(stage.product, cluster.openStackCluster, true);
  },
);

scenario.simulated(
  'its finalizer stays while the Secret is missing, or the cluster paused',
  {},
  async (stage) => {
    const { product, kube, simulator } = stage;
    const cluster = await janitored(stage, 'secretless', { guardedBy: false });
    const { namespace, name } = cluster.secret.metadata;
    await kube.delete(cluster.secret);
    await kube.patch(cluster.cluster, { metadata: { labels: product.labels } });
    await expectGuard(product, cluster.cluster, true);

    await cluster.delete();

    await product.blocked(cluster, `${namespace}/${name}`, 'does not exist');
    await kube.patch(cluster.cluster, { spec: { paused: true } });
    await product.recordWhere(cluster, 'paused', ({ state }) => state === 'paused');
    await kube.create({ kind: 'Secret', metadata: { namespace, name }, data: cluster.secret.data });
    await expectGuard(product, cluster.secret, true);
    expect((await kube.get(cluster.openStackCluster))!.metadata.finalizers).toContain(FINALIZER);
    expect(simulator.calls.filter((it) => it.caller === 'product' && it.write)).toEqual([]);
    await kube.patch(cluster.cluster, { spec: { paused: false } });

    await product.ended(cluster, 'clean');
    await expectGone(cluster);
  },
);

scenario.simulated(
  'a 404 at the last login is not taken for a revoked credential',
  {},
  async (stage) => {
    const { product, simulator } = stage;
    const { cluster, credential } = await revocable(stage, 'misrouted');
    let misrouted = false;
    const mend = simulator.intercept(simulator.faults.html(404), {
      service: 'identity',
      when: ({ method }) => (misrouted ||= method === 'DELETE'),
    });

    await cluster.delete();

    await product.blocked(cluster, 'credentials', 'login');
    expect(await credential.read()).toBeDefined();
    await expectGuard(product, cluster.secret, true);
    mend();

    await product.ended(cluster, 'clean');
    await expectGone(cluster, credential);
  },
);

scenario.simulated(
  'the credential revoked is that of the cloud entry in use',
  {},
  async (stage) => {
    const { kube, project, namespace } = stage;
    const [used, unused] = await Promise.all(
      ['used', 'unused'].map((name) => project.applicationCredential(name, { unrestricted: true })),
    );
    const stringData = {
      'clouds.yaml': stringify({ clouds: { openstack: unused.entry, production: used.entry } }),
    };
    await kube.ensureNamespace(namespace);
    const metadata = { namespace, name: 'clouds', annotations: { [CREDENTIAL]: 'delete' } };
    const secret = await kube.create({ kind: 'Secret', metadata, stringData });
    const cluster = await stage.cluster('entries', {
      identityRef: { type: 'Secret', name: 'clouds', cloudName: 'production' },
      isolated: true,
      guardedBy: false,
      labels: stage.product.labels,
    });
    await stage.mustSurvive(unused.credential);
    await expectGuard(stage.product, cluster.cluster, true);

    await cluster.delete();

    await stage.product.ended(cluster, 'clean');
    await expectGone(cluster, used.credential);
    await expectObjectsGone(kube, secret);
  },
);

scenario.simulated(
  "a namesake in another namespace loses nothing to the name's marker",
  {},
  async (stage) => {
    const cluster = await janitored(stage, 'demo', { isolated: false });
    const namesake = await janitored(stage, '', {
      name: cluster.name,
      namespace: unique('team'),
      isolated: false,
    });
    const ours = await addServiceLoadBalancer(cluster, { securityGroup: true });
    const theirs = await addServiceLoadBalancer(namesake, { securityGroup: true });
    const attached = await addCsiVolume(namesake, { attachTo: namesake.controlPlane.server });
    await stage.mustSurvive(namesake, theirs.all, attached, await addCsiVolume(namesake));

    await cluster.delete();

    // The loose volume may be either's.
    await stage.product.ended(cluster, 'leftovers');
    await expectGone(cluster, ours.all);
  },
);
