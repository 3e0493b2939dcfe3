// One cluster's trouble stays that cluster's. Beside each, a healthy cluster's teardown must finish.
import { randomUUID } from 'node:crypto';
import { newRecord } from '../../model/teardown/progress.js';
import { expectGone, expectObjectsGone, remember } from '../support/assertions.js';
import { eventually } from '../support/eventually.js';
import { ref } from '../support/kube.js';
import { exits } from '../support/operator.js';
import { entryFor } from '../support/product.js';
import { unique, useScene, type Product, type Stage } from '../support/scene.js';
import { temporalClient, workflowIdOf } from '../support/temporal-client.js';
import {
  addClusterIdentity,
  addStrayPort,
  holdControlPlane,
  Project,
  stripObjects,
  type TestCluster,
} from '../support/world/index.js';

const scenario = useScene();

async function expectHealthyOneToFinish(stage: Stage, product = stage.product, options = {}) {
  const healthy = await stage.cluster('healthy', {
    isolated: true,
    guardedBy: product,
    ...options,
  });
  await healthy.delete();
  await product.ended(healthy, 'clean');
  await expectGone(healthy);
  return healthy;
}

async function started(stage: Stage, options?: Parameters<Stage['install']>[0]) {
  const product = stage.install(options);
  await product.start();
  return product;
}

const recordOf = ({ settings }: Product, { uid }: TestCluster) =>
  ref('ConfigMap', settings.recordNamespace, `teardown-${uid}`);

const writeCloudsYaml = ({ kube, secret }: TestCluster, text: string) =>
  kube.patch(secret, { stringData: { 'clouds.yaml': text } });

const eventOn = ({ kube, namespace, name }: TestCluster, reason: string) =>
  eventually(`the Event ${reason}`, async () =>
    (await kube.list('Event', namespace)).find(
      (it) => it.reason === reason && it.regarding.name === name,
    ),
  );

for (const bracket of '[]') {
  scenario.simulated(
    `a clouds.yaml with 250,000 ${bracket} blocks only its own teardown`,
    {},
    async (stage) => {
      const cluster = await stage.cluster('brackets', { isolated: true });
      await writeCloudsYaml(cluster, `x: ${bracket.repeat(250_000)}`);
      await stage.mustSurvive(cluster.owned);

      await cluster.delete();

      await stage.product.blocked(cluster, 'credentials', 'limit');
      await expectHealthyOneToFinish(stage);
    },
  );
}

scenario.simulated(
  "nested aliases in a living cluster's clouds.yaml stop no revocation",
  {},
  async (stage) => {
    const living = await stage.cluster('aliases', { isolated: true, guardedBy: false });
    const levels = Array.from({ length: 32 }, (_, n) => `a${n + 1}: &a${n + 1} [*a${n}, *a${n}]`);
    await writeCloudsYaml(living, ['a0: &a0 []', ...levels].join('\n'));
    const { entry, credential } = await stage.project.applicationCredential('own', {
      unrestricted: true,
    });
    const annotations = { 'capo-teardown.io/credentials': 'delete' };

    await expectHealthyOneToFinish(stage, stage.product, { credentials: entry, annotations });

    await expectGone(credential);
  },
);

scenario.simulated(
  'a listing that never ends blocks its teardown at the limit',
  {},
  async (stage) => {
    const { simulator, product } = stage;
    const project = await Project.open(stage.clouds.neighbour);
    const cluster = await stage.cluster('endless', { project, isolated: true });
    const description = 'x'.repeat(10_000_000);
    const endlessPage = () => ({
      status: 200,
      body: {
        ports: [{ id: randomUUID(), description }],
        ports_links: [{ rel: 'next', href: 'http://next' }],
      },
    });
    const stop = simulator.intercept(endlessPage, {
      projectId: project.api.projectId,
      when: ({ path, query }) => path.endsWith('/ports') && query.includes('description='),
    });

    await cluster.delete();

    await product.blocked(cluster, 'limit', '64 MiB');
    await expectHealthyOneToFinish(stage);
    stop();
  },
);

scenario.simulated(
  'a project whose calls hang leaves another project its turn',
  {},
  async (stage) => {
    const { simulator } = stage;
    const product = await started(stage, { settings: { cloudConcurrency: 2, cloudTimeout: '5m' } });
    const project = await Project.open(stage.clouds.neighbour);
    const cluster = await stage.cluster('hanging', { project, isolated: true, guardedBy: product });
    const hanging = {
      projectId: project.api.projectId,
      when: ({ query }) => query.includes('name='),
    };
    simulator.intercept(simulator.faults.hang(), hanging);

    await cluster.delete();

    await eventually(
      'all slots to be taken',
      () => simulator.calls.filter((it) => it.caller === 'product' && it.faulted).length >= 2,
    );
    await expectHealthyOneToFinish(stage, product);
  },
);

scenario.simulated(
  'records that lack a field are named, never overwritten, and stop nothing',
  {},
  async (stage) => {
    const { kube } = stage;
    const namespace = unique('damaged');
    const product = stage.install({ settings: { namespaces: [stage.namespace, namespace] } });
    await kube.ensureNamespace(product.settings.recordNamespace);
    const damaged = [];
    for (const field of ['subject', 'decisions', 'blockers', 'startedAt']) {
      const cluster = await stage.cluster('damaged', {
        namespace,
        isolated: true,
        guardedBy: false,
        labels: product.labels,
      });
      const { inventory: subject, ...rest } = newRecord(cluster);
      const data = { 'record.json': JSON.stringify({ ...rest, subject, [field]: undefined }) };
      const labels = {
        'capo-teardown.io/record': 'cluster',
        'capo-teardown.io/state': 'running',
        'capo-teardown.io/cluster-namespace': namespace,
      };
      const { kind, metadata } = recordOf(product, cluster);
      damaged.push(await kube.create({ kind, metadata: { ...metadata, labels }, data }));
      await stage.mustSurvive(cluster.owned);
      await cluster.delete();
    }
    await product.start();

    await expectHealthyOneToFinish(stage, product);
    const { entry, credential } = await stage.project.applicationCredential('own', {
      unrestricted: true,
    });
    const annotations = { 'capo-teardown.io/credentials': 'delete' };
    await expectHealthyOneToFinish(stage, product, { credentials: entry, annotations });
    await expectGone(credential);

    for (const [status, ...command] of [
      [0, 'list'],
      [1, 'doctor'],
      [0, 'plan', '-A'],
      [0, 'unguard', '--dry-run'],
    ] as const) {
      const { stdout, stderr } = await exits(status, product, ...command);
      for (const { metadata } of damaged)
        expect(stdout + stderr).toContain(`${metadata.name} is damaged`);
    }
    for (const record of damaged) expect(await kube.get(record)).toEqual(record);
  },
);

scenario.simulated(
  'a quota that refuses the record is shown on the Cluster and by `status`',
  {},
  async (stage) => {
    const { kube } = stage;
    const product = await started(stage);
    const cluster = await stage.cluster('refused', { isolated: true, guardedBy: product });
    const quotas = `/api/v1/namespaces/${product.settings.recordNamespace}/resourcequotas`;
    const hard = { configmaps: '0' };
    await kube.request('POST', quotas, { metadata: { name: 'full' }, spec: { hard } });
    await kube.request('PATCH', `${quotas}/full/status`, { status: { hard, used: hard } });
    const probe = ref('ConfigMap', product.settings.recordNamespace, 'probe');
    await eventually(
      'the quota to be in force',
      async () =>
        !(await kube.request(
          'POST',
          `${quotas.replace('resourcequotas', 'configmaps')}?dryRun=All`,
          probe,
          [403],
        )),
    );

    await cluster.delete();

    expect((await eventOn(cluster, 'TeardownRefused')).note).toContain('quota');
    await eventually('`status` to name the quota', async () =>
      (await product.run('status', cluster.path)).stderr.includes('quota'),
    );
    await kube.request('DELETE', `${quotas}/full`);
    await product.ended(cluster, 'clean');
    await expectGone(cluster);
  },
);

scenario.simulated(
  'a cancelled teardown stays cancelled when its record is deleted',
  {},
  async (stage) => {
    const { product, kube } = stage;
    const cluster = await stage.cluster('cancelled', { isolated: true });
    const { hook, release } = await holdControlPlane(cluster);
    const expectIntact = await remember(cluster.owned);
    await cluster.delete();
    await product.blocked(cluster, hook);
    await exits(0, product, 'cancel', cluster.path);
    await release();
    await eventually('the Cluster to show the cancellation', async () =>
      Object.values((await kube.get(cluster.cluster))!.metadata.annotations).includes(cluster.uid),
    );

    await kube.delete(recordOf(product, cluster));

    await product.ended(cluster, 'stopped');
    await expectHealthyOneToFinish(stage);
    await expectIntact();
    await exits(0, product, 'start', cluster.path, '--yes', '--detach');
    await product.ended(cluster, 'clean');
  },
);

scenario.simulated('a record that is deleted in mid-run is made again', {}, async (stage) => {
  const { product, kube } = stage;
  const cluster = await stage.cluster('lost', { isolated: true });
  const { hook, release } = await holdControlPlane(cluster);
  await cluster.delete();
  await product.blocked(cluster, hook);

  await kube.delete(recordOf(product, cluster));
  await release();

  await product.ended(cluster, 'clean');
  await expectGone(cluster);
});

scenario.simulated(
  'a run under the usual workflow ID with a wrong UID ends, and says why',
  {},
  async (stage) => {
    const { namespace, name, path } = stage.neighbour;
    const uid = randomUUID();
    const temporal = temporalClient();
    stage.atEnd(() => temporal.connection.close());

    const run = temporal.workflow.execute('teardownCluster', {
      workflowId: workflowIdOf({ path, uid }),
      taskQueue: stage.product.settings.taskQueue,
      args: [{ namespace, name, uid }],
    });

    await expect(run).rejects.toMatchObject({
      cause: { cause: { message: expect.stringContaining('The UID is wrong') } },
    });
  },
);

scenario.simulated(
  'a ClusterIdentity that we may not read affects only its cluster',
  {},
  async (stage) => {
    const { kube, namespace } = stage;
    const settings = { namespaces: [namespace] };
    const product = stage.install({
      settings,
      chart: { settings, rbac: { readAllClusters: false } },
    });
    const { identityRef } = await addClusterIdentity(kube, unique('identity'), stage.project.entry);
    const cluster = await stage.cluster('refused', {
      identityRef,
      isolated: true,
      guardedBy: false,
      labels: product.labels,
    });
    await product.start();

    const healthy = await expectHealthyOneToFinish(stage, product);
    await kube.delete(healthy.secret);

    await expectObjectsGone(kube, healthy.secret);
    expect((await eventOn(cluster, 'TeardownRefused')).note).toContain(
      'openstackclusteridentities',
    );
  },
);

scenario.simulated(
  '--leave takes a name that only one resource has, and refuses other words',
  {},
  async (stage) => {
    const { product } = stage;
    const cluster = await stage.cluster('named', { isolated: true });
    const port = await addStrayPort(cluster, 'vpn-port');
    await stage.mustSurvive(port, cluster.network);
    await cluster.delete();
    await product.blocked(cluster, port.id);

    await exits(1, product, 'resolve', cluster.path, '--leave', 'the');
    await product.resolve(cluster, '--leave', 'vpn-port');

    expect(entryFor(await product.ended(cluster, 'leftovers'), port)?.left).toBeDefined();
  },
);

scenario.simulated(
  '45: a Secret that is deleted and applied again at once is not lost in silence',
  {},
  async (stage) => {
    const cluster = await stage.cluster('reapplied', { isolated: true });

    await stage.kube.delete(cluster.secret);

    expect((await eventOn(cluster, 'SecretDeleted')).note).toContain(cluster.secret.metadata.name);
  },
);

scenario.simulated('46: `unguard` frees a copy of a guarded Secret', {}, async (stage) => {
  const { kube, product } = stage;
  const cluster = await stage.cluster('copied', { isolated: true });
  const { metadata, data } = (await kube.get(cluster.secret))!;
  const namespace = unique('copies');
  await kube.ensureNamespace(namespace);
  const { name, finalizers, annotations } = metadata;
  const copy = await kube.create({
    kind: 'Secret',
    metadata: { namespace, name, finalizers, annotations },
    data,
  });
  await kube.delete(copy);

  await exits(0, product, 'unguard', '-n', namespace);

  await expectObjectsGone(kube, copy);
  await product.guarded(cluster);
});

scenario.simulated(
  '47: of two installations with one scope, the first has the teardown',
  {},
  async (stage) => {
    const { product } = stage;
    const cluster = await stage.cluster('contested', {
      isolated: true,
      labels: { contested: stage.namespace },
    });
    const second = await started(stage, { settings: { selector: `contested=${stage.namespace}` } });

    await cluster.delete();

    await product.ended(cluster, 'clean');
    await expectGone(cluster);
    expect(await second.record(cluster)).toBeUndefined();
  },
);

scenario.simulated(
  'a namespace that was deleted with our Role in it stops no other',
  {},
  async (stage) => {
    const gone = ref('Namespace', undefined, unique('gone'));
    const settings = { namespaces: [gone.metadata.name, stage.namespace] };
    const product = stage.install({
      settings,
      chart: { settings, rbac: { readAllClusters: false } },
    });
    const first = await product.start();
    await stage.kube.delete(gone);
    await expectObjectsGone(stage.kube, gone);

    await expectHealthyOneToFinish(stage, product);
    await first.stop();
    await product.start();
    await expectHealthyOneToFinish(stage, product);
  },
);

scenario.simulated(
  'of two clusters that share a Secret and go together, the last revokes it',
  {},
  async (stage) => {
    const { product, kube } = stage;
    const { entry, credential } = await stage.project.applicationCredential('shared', {
      unrestricted: true,
    });
    const annotations = { 'capo-teardown.io/credentials': 'delete' };
    const options = {
      isolated: true,
      credentials: entry,
      secretName: 'shared',
      annotations,
      finalizers: ['example.com/last'],
    };
    const clusters = [await stage.cluster('one', options), await stage.cluster('two', options)];
    await Promise.all(clusters.map((it) => it.delete()));
    for (const cluster of clusters)
      await product.blocked(cluster, 'credentials', 'example.com/last');

    await exits(
      0,
      product,
      'resolve',
      ...clusters.map(({ path }) => path),
      '--release',
      'example.com/last',
      '-y',
    );

    for (const cluster of clusters) await product.ended(cluster, 'clean');
    await expectGone(clusters, credential);
    await expectObjectsGone(kube, clusters[0].secret);
  },
);

scenario.simulated(
  'leftovers for lack of credentials become clean with good ones',
  {},
  async (stage) => {
    const product = stage.install({ settings: { skipAlreadyDeleting: false } });
    const cluster = await stage.cluster('bare', {
      isolated: true,
      guardedBy: false,
      labels: product.labels,
    });
    await stripObjects({ ...cluster, objects: cluster.objects.slice(1) });
    // CAPO has done its work, but only a look at the cloud can show that.
    const { controlPlane, groups, subnet, network } = cluster;
    const { server, port } = controlPlane;
    for (const resource of [server, port, ...Object.values(groups), subnet, network])
      await resource.remove();
    await cluster.delete();
    await product.start();
    await product.ended(cluster, 'leftovers');
    await expectHealthyOneToFinish(stage, product);

    const secret = `${cluster.namespace}/${cluster.secret.metadata.name}`;
    await product.resolve(
      cluster,
      '--credentials',
      secret,
      '--confirm-project',
      stage.project.api.projectId,
      '--retry',
    );

    await product.ended(cluster, 'clean');
    await expectGone(cluster);
  },
);
