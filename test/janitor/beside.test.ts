// A migration: the real janitor and capo-teardown work on the same cluster. No stock controller runs.
import { expectGone, expectObjectsGone, remember } from '../support/assertions.js';
import { untilRefused } from '../support/chart.js';
import { ref } from '../support/kube.js';
import { entryFor, GUARD } from '../support/product.js';
import { unique, useScene, type Stage } from '../support/scene.js';
import {
  addCsiVolume,
  addServiceLoadBalancer,
  addStrayPort,
  annotate,
  type TestCluster,
} from '../support/world/index.js';
import { oldCluster, startWithPolicies, untilWaiting } from '../undo/support.js';
import { CREDENTIAL_POLICY, FINALIZER, Janitor } from './janitor.js';

const scenario = useScene();
const PUBLIC = { isolated: false, apiLoadBalancer: true };

/** The janitor knows no other login than an application credential. */
async function prepare(stage: Stage) {
  await stage.kube.ensureNamespace(stage.namespace);
  const janitor = new Janitor(stage.kube, [stage.namespace]);
  stage.atEnd(() => janitor.uninstall());
  const [{ credential, entry }] = await Promise.all([
    stage.project.applicationCredential(unique('shop'), { unrestricted: true }),
    janitor.install(),
  ]);
  return { janitor, credential, credentials: entry };
}

async function youngCluster(stage: Stage) {
  const { janitor, credential, credentials } = await prepare(stage);
  const cluster = await stage.cluster('shop', { ...PUBLIC, credentials });
  const service = await addServiceLoadBalancer(cluster, { securityGroup: true });
  const volume = await addCsiVolume(cluster, { attachTo: cluster.controlPlane.server });
  await janitor.untilItHolds(cluster);
  await stage.product.guarded(cluster);
  return { janitor, credential, cluster, service, volume };
}

/** `grace` is short here. So a port keeps the teardown from its end until the janitor has had its turn. */
async function deleteAndEndClean(
  { product }: Pick<Stage, 'product'>,
  cluster: TestCluster,
  turn: () => Promise<unknown>,
) {
  const port = await addStrayPort(cluster);
  await cluster.delete();
  await turn();
  await product.blocked(cluster, port.id);
  await port.remove();
  // It is refused if the teardown has retried by itself, and ended.
  await product
    .resolve(cluster, '--retry')
    .catch((error) => expect(error.message).toMatch(/has ended/));
  return product.ended(cluster, 'clean');
}

const askToRevoke = ({ kube, secret }: TestCluster) =>
  annotate(kube, secret, { [CREDENTIAL_POLICY]: 'delete' });

scenario('both run: all goes, also the volume that only the janitor deletes', async (stage) => {
  const { janitor, credential, cluster, service, volume } = await youngCluster(stage);
  await stage.mustSurvive(credential);

  const record = await deleteAndEndClean(stage, cluster, () =>
    janitor.untilItLogs('removed janitor finalizer'),
  );

  await expectGone(cluster, service.all, volume);
  expect(entryFor(record, volume)).toMatchObject({ verdict: 'kept', deleted: true });
});

scenario('credential-policy: it waits to be last, so we revoke in its place', async (stage) => {
  const { janitor, credential, cluster, service, volume } = await youngCluster(stage);
  await askToRevoke(cluster);

  await deleteAndEndClean(stage, cluster, () => janitor.untilItLogs("' still present"));

  await expectGone(cluster, service.all, volume, credential);
  await expectObjectsGone(stage.kube, cluster.secret);
});

for (const end of ['kill', 'uninstall'] as const)
  scenario(`${end} in mid-deletion: the teardown finishes alone`, async (stage) => {
    const { janitor, credential, cluster, service } = await youngCluster(stage);
    await askToRevoke(cluster);

    await deleteAndEndClean(stage, cluster, async () => {
      await janitor.untilItLogs('still present');
      await janitor[end]();
    });

    await expectGone(cluster, service.all, credential);
    await expectObjectsGone(stage.kube, cluster.secret);
  });

scenario('a password, on which it fails for ever, holds nothing up', async (stage) => {
  const { janitor } = await prepare(stage);
  const credentials = { auth_type: 'password', ...stage.project.entry };
  const cluster = await stage.cluster('shop', { isolated: true, credentials });
  await janitor.untilItHolds(cluster);

  await deleteAndEndClean(stage, cluster, () => janitor.untilItLogs('unsupported authentication'));

  await expectGone(cluster);
});

scenario('`doctor` knows it by its own chart', async (stage) => {
  const { janitor } = await prepare(stage);

  const { stdout } = await stage.product.run('doctor', '-n', stage.namespace, '-o', 'json');

  const about = JSON.parse(stdout).checks.filter((it: any) => it.subject.includes(janitor.name));
  expect(about).toMatchObject([
    { status: 'warning', message: expect.stringContaining('still runs') },
    { status: 'warning', message: expect.stringContaining('default volumes policy is delete') },
  ]);
});

async function clusterWithWindow(stage: Stage) {
  const [{ janitor, credentials }, product] = await Promise.all([
    prepare(stage),
    startWithPolicies(stage),
  ]);
  const cluster = await oldCluster(stage, product, {
    ...PUBLIC,
    credentials,
    finalizers: [FINALIZER],
  });
  const service = await addServiceLoadBalancer(cluster);
  const volume = await addCsiVolume(cluster);
  const undo = async () => {
    const { code, stdout, stderr } = await product.run('undo', cluster.path, '--yes');
    expect({ code, stderr }).toMatchObject({ code: 0 });
    await Promise.all([janitor.untilItHolds(cluster), product.guarded(cluster)]);
    return (stdout + stderr).replace(/\s+/g, ' ');
  };
  return { janitor, product, cluster, janitors: [...service.all, volume], undo };
}

const MISTAKES: Record<string, (cluster: TestCluster) => Promise<unknown>> = {
  'the Cluster': (cluster) => cluster.delete(),
  'the OpenStackCluster, and then the Cluster': async (cluster) => {
    await untilRefused(cluster.kube, cluster.openStackCluster, 'janitor');
    await cluster.delete();
  },
  'the namespace': ({ kube, namespace }) => kube.delete(ref('Namespace', undefined, namespace)),
  // Alone, the janitor would find no Secret, and delete nothing.
  'the manifests, Secret first': ({ kube, secret, cluster, openStackCluster }) => {
    const items = [secret, cluster, openStackCluster];
    const list = JSON.stringify({ apiVersion: 'v1', kind: 'List', items });
    return kube.kubectl(['delete', '--wait=false', '-f', '-'], list);
  },
};

for (const [what, remove] of Object.entries(MISTAKES))
  scenario(`the window keeps it away after a deletion of ${what}`, async (stage) => {
    const { product, cluster, janitors, undo } = await clusterWithWindow(stage);
    const expectWhole = await remember(cluster.owned, janitors);

    await remove(cluster);

    await untilWaiting(product, cluster);
    await untilRefused(stage.kube, cluster.openStackCluster, 'janitor');
    expect(await undo()).not.toContain('janitor');
    await expectWhole();
  });

scenario('after the window, both go on', async (stage) => {
  const { janitor, product, cluster, janitors } = await clusterWithWindow(stage);

  await deleteAndEndClean({ product }, cluster, async () => {
    await MISTAKES['the namespace'](cluster);
    await untilWaiting(product, cluster);
    await product.resolve(cluster, '--approve');
    await janitor.untilItLogs('removed janitor finalizer');
  });

  await expectGone(cluster, janitors);
});

scenario('without the hold it acts at once, and `undo` says so', async (stage) => {
  const { kube } = stage;
  const { janitor, product, cluster, janitors, undo } = await clusterWithWindow(stage);
  const expectRestWhole = await remember(cluster.owned);

  const labels = { 'guard.capo-teardown.io/hold': null };
  await kube.patch(cluster.openStackCluster, { metadata: { labels } });
  await kube.delete(cluster.openStackCluster);
  await cluster.delete();

  await untilWaiting(product, cluster);
  await janitor.untilItLogs('removed janitor finalizer');
  await expectGone(janitors);
  expect(await undo()).toContain('janitor');
  await expectRestWhole();
  const { finalizers } = (await kube.get(cluster.openStackCluster))!.metadata;
  expect(finalizers).toEqual(expect.arrayContaining([FINALIZER, GUARD]));
});
