// The commands that only read: `plan`, `observe` and `doctor`.
import { expectGolden, steady } from '../support/golden.js';
import { ref } from '../support/kube.js';
import { documentFrom, exits } from '../support/operator.js';
import { logOf, type Installation } from '../support/product.js';
import { useScene, type Stage } from '../support/scene.js';
import {
  addCsiVolume,
  addServiceLoadBalancer,
  buildCluster,
  Project,
  writeSecret,
  type TestCluster,
} from '../support/world/index.js';

const scenario = useScene({ settings: { serviceFloatingIps: 'delete' }, daemon: false });

/** The function that it returns fails if the product has written anything since. */
async function watchForWrites(
  { kube, simulator }: Stage,
  product: Installation,
  cluster: TestCluster,
) {
  const versions = async () => {
    const objects = await Promise.all(
      [...cluster.objects, cluster.secret].map((it) => kube.get(it)),
    );
    return objects.map((it) => it?.metadata.resourceVersion);
  };
  const before = await versions();
  return async () => {
    const calls = simulator!.calls.filter(({ caller }) => caller === 'product');
    expect(calls).not.toEqual([]);
    expect(calls.filter(({ write }) => write)).toEqual([]);
    expect(await versions()).toEqual(before);
    expect(await kube.list('Event', cluster.namespace)).toEqual([]);
    expect(
      await kube.get(ref('Namespace', undefined, product.settings.recordNamespace)),
    ).toBeFalsy();
  };
}

scenario.simulated(
  '`plan` says what goes, stays and blocks, and writes nothing',
  {},
  async (stage) => {
    const { product, project } = stage;
    const cluster = await stage.cluster('shop', {
      workers: [{ finalizers: ['bgp.example.com/peering'] }],
      apiLoadBalancer: true,
    });
    await addServiceLoadBalancer(cluster);
    await addCsiVolume(cluster, { attachTo: cluster.workers[0].server });
    await project.server('database', await project.port('database-nic', cluster));
    const expectNoWrites = await watchForWrites(stage, product, cluster);

    const one = await exits(0, product, 'plan', cluster.name, '-n', cluster.namespace);
    const all = await exits(
      0,
      product,
      'plan',
      '-A',
      '--namespaces',
      cluster.namespace,
      '-l',
      '!scene',
    );

    // Floating addresses are handed out in the order of asking.
    const blanked = steady(one.stdout).replace(/(?<=198\.18\.)\d{3}\.\d{3}/g, 'xxx.xxx');
    expectGolden('plan', blanked);
    expectGolden('plan-all', steady(all.stdout));
    await expectNoWrites();
  },
);

scenario.simulated(
  "`plan` warns where CAPO's look-up by name hits a neighbour",
  {},
  async (stage) => {
    const { kube, clouds, namespace } = stage;
    const home = await Project.open(clouds.admin);
    const cluster = await buildCluster(kube, home, { namespace, name: 'a-shop', isolated: true });
    const twin = await buildCluster(kube, stage.project, {
      namespace: `${namespace}-a`,
      name: 'shop',
      isolated: true,
    });

    const { notes, resources } = await documentFrom(0, stage.product, 'plan', cluster.path);

    expect(notes).toEqual([
      expect.stringContaining(`the name ${namespace}-a-shop for the cluster ${twin.path} too`),
      expect.stringContaining(`in project ${stage.project.api.projectId}`),
    ]);
    const due = resources
      .filter(({ verdict }: any) => verdict === 'owned')
      .map(({ id }: any) => id);
    expect(due.sort()).toEqual(cluster.owned.map(({ id }) => id).sort());
  },
);

scenario.simulated(
  '`observe` logs the plan of a deletion, and writes nothing',
  {},
  async (stage) => {
    const settings = { observe: true };
    const observer = stage.install({ settings, temporalAddress: undefined, chart: false });
    const cluster = await stage.cluster('watched', { labels: observer.labels });
    const daemon = await observer.start();
    await cluster.delete();
    const expectNoWrites = await watchForWrites(stage, observer, cluster);

    const { plan } = await daemon.until('it logs a plan', () =>
      logOf(daemon).find(({ msg }) => msg === 'would tear down'),
    );

    expect(plan.resources).toContainEqual(
      expect.objectContaining({ id: cluster.controlPlane.server.id, verdict: 'owned' }),
    );
    expect((await stage.kube.get(cluster.secret))!.metadata.finalizers).toBeUndefined();
    await exits(2, observer, 'start', cluster.path, '--yes');
    await expectNoWrites();
  },
);

scenario('`doctor` names what is wrong, and how to mend it', async (stage) => {
  const { kube, namespace, clouds } = stage;
  const product = stage.install();
  const { labels } = product;
  const [sound, locked] = await Promise.all([
    stage.cluster('sound', { labels, isolated: true }),
    stage.cluster('locked-out', { labels, isolated: true }),
  ]);
  const auth = { ...clouds.demo.auth, password: 'expired' };
  await writeSecret(kube, namespace, locked.secret.metadata.name, { ...clouds.demo, auth });
  const template = {
    metadata: { labels },
    spec: { containers: [{ name: 'janitor', image: 'cluster-api-janitor-openstack' }] },
  };
  const deployments = `/apis/apps/v1/namespaces/${namespace}/deployments`;
  const spec = { selector: { matchLabels: labels }, template };
  await kube.request('POST', deployments, { metadata: { name: 'janitor' }, spec });
  stage.atEnd(() => kube.request('DELETE', `${deployments}/janitor`));
  const linesOf = (checks: any[]) =>
    checks.map(({ status, area, subject, message }) => `${status} ${area} ${subject}: ${message}`);

  const { checks } = await documentFrom(1, product, 'doctor');
  const viewer = await product.runAs('viewer', 'doctor', '-n', namespace);

  expect(linesOf(checks)).toEqual(
    expect.arrayContaining(
      [
        'ok kubernetes Cluster: stored as v1beta2',
        'ok rights RBAC: admin may',
        `warning temporal ${product.settings.taskQueue}: no worker`,
        'warning temporal search attributes',
        `warning guard ${sound.path}: is not guarded`,
        `ok cloud ${sound.path}: .* reaches compute, network, load-balancer, volume`,
        `failed cloud ${locked.path}: .*401`,
        `warning janitor ${namespace}/janitor: still runs`,
        `warning janitor ${namespace}/janitor: its default volumes policy is delete`,
      ].map((pattern) => expect.stringMatching(`^${pattern}`)),
    ),
  );
  expect(viewer.code).toBe(1);
  expect(viewer.stdout).toMatch(/✗ rights .*viewer may not patch: clusters/);
});
