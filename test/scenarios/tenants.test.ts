// Tenants write their own Secrets, and anybody may reach Temporal. Neither gains anything by it.
import { expectGone, remember } from '../support/assertions.js';
import { expectGuard } from '../support/guards.js';
import { unique, useScene, type Stage } from '../support/scene.js';
import type { Simulator } from '../support/simulator/index.js';
import { historiesOf, temporalClient, textOf, workflowIdOf } from '../support/temporal-client.js';
import { addClusterIdentity, writeSecret, type TestCluster } from '../support/world/index.js';

const ADD_ON = 'bgp.example.com/peering';

const scenario = useScene({
  settings: { allowedEndpoints: ['127.0.0.1'] },
  env: { CAPO_TEARDOWN_LOG_LEVEL: 'debug' },
});
const temporal = temporalClient();
afterAll(() => temporal.connection.close());

const ourCalls = ({ calls }: Simulator) => calls.filter(({ caller }) => caller === 'product');

/** All that the product has stored or said about a cluster so far, by where it is. */
async function tracesOf({ product, kube }: Stage, cluster: TestCluster) {
  const places = {
    log: product.daemons.map(({ stdout, stderr }) => stdout + stderr),
    history: await historiesOf(temporal, workflowIdOf(cluster)),
    record: await kube.list('ConfigMap', product.settings.recordNamespace),
    events: await kube.list('Event', cluster.namespace),
  };
  return Object.entries(places).map(([where, content]) => [where, textOf(content)]);
}

scenario.simulated(
  'no secret reaches a history, log, event, record or error',
  {},
  async (stage) => {
    const { product, kube, simulator, project, namespace } = stage;
    const password = unique('correct-horse');
    const { entry } = await project.applicationCredential('mine', { unrestricted: true });
    const secrets = [password, entry.auth.application_credential_secret];
    // A cloud that is free with its words: it repeats the login, and then the token, in its errors.
    simulator.intercept(
      async (_, proceed, { text }) => {
        const reply = await proceed();
        const headers = Object.entries(reply.headers ?? {});
        const token = headers.find(([name]) => /subject-token/i.test(name))?.[1];
        if (token) secrets.push(token);
        const message = `Refused ${JSON.parse(text).auth.identity.password?.user.password}`;
        return token ? reply : { status: 401, body: { error: { message } } };
      },
      { service: 'identity', method: 'POST' },
    );
    const mend = simulator.intercept(
      (_call, _proceed, { headers }) => ({
        status: 403,
        body: { forbidden: { message: `Not with ${headers['x-auth-token']}` } },
      }),
      { kind: 'server', method: 'DELETE' },
    );
    const annotations = { 'capo-teardown.io/credentials': 'delete' };
    const cluster = await stage.cluster('discreet', { isolated: true, annotations });
    const write = (credentials: typeof entry) =>
      writeSecret(kube, namespace, cluster.secret.metadata.name, credentials);
    const traces: string[][] = [];
    async function blocked(...mentions: string[]) {
      const { record } = await product.blocked(cluster, ...mentions);
      traces.push(
        ['blocker', textOf(record)],
        ['Cluster', textOf(await kube.get(cluster.cluster))],
      );
    }

    const malformed = `clouds:\n  openstack:\n    auth:\n      password: "${password}\n  x: [`;
    await kube.patch(cluster.secret, { stringData: { 'clouds.yaml': malformed } });
    await cluster.delete();
    await blocked('not valid YAML');
    const plan = await product.run('plan', cluster.path);
    expect(plan.stdout + plan.stderr).toContain('not valid YAML');
    await write({ ...project.entry, auth: { ...project.entry.auth, password } });
    await blocked('Refused');
    await write(entry);
    await blocked('Not with');
    mend();
    await product.ended(cluster, 'clean');

    await expectGone(cluster);
    await temporal.workflow.getHandle(workflowIdOf(cluster)).result();
    traces.push(['plan', plan.stdout + plan.stderr], ...(await tracesOf(stage, cluster)));
    expect(secrets.length).toBeGreaterThan(2);
    const spellings = secrets.flatMap((it) => [it, Buffer.from(it).toString('base64')]);
    for (const [where, text] of traces) {
      expect([where, text.includes(cluster.name)]).toEqual([where, true]);
      expect([where, spellings.filter((it) => text.includes(it))]).toEqual([where, []]);
    }
  },
);

scenario.simulated('a token follows no link or redirect out of its catalog', {}, async (stage) => {
  const { product, simulator } = stage;
  const cluster = await stage.cluster('misled', { isolated: true });
  simulator.knobs.maxPageSize = 1;
  const stopRedirects = simulator.intercept(simulator.faults.foreignRedirect(), {
    service: 'compute',
  });
  simulator.intercept(
    async (_, proceed) => {
      const reply = await proceed();
      const body = JSON.stringify(reply.body).replaceAll(simulator.origin, simulator.foreignOrigin);
      return { ...reply, body: JSON.parse(body) };
    },
    { service: 'network', method: 'GET' },
  );

  await cluster.delete();

  await product.blocked(cluster, simulator.foreignOrigin, 'outside the catalog');
  stopRedirects();
  await product.ended(cluster, 'clean');
  await expectGone(cluster);
  expect(ourCalls(simulator).some(({ query }) => query.includes('marker='))).toBe(true);
  expect(simulator.foreignCalls).toEqual([]);
});

scenario.simulated('allowedEndpoints holds for auth_url and for the catalog', {}, async (stage) => {
  const { product, simulator, project, kube, namespace } = stage;
  // The simulator's second listener, under a name that is not allowed on any system.
  const { hostname, port } = new URL(simulator.foreignOrigin);
  const outside = `http://${hostname === '127.0.0.1' ? 'localhost' : hostname}:${port}`;
  const auth = { ...project.entry.auth, auth_url: `${outside}/v3` };
  const cluster = await stage.cluster('fenced', {
    isolated: true,
    credentials: { ...project.entry, auth },
  });
  await stage.mustSurvive(cluster.owned);

  await cluster.delete();

  await product.blocked(cluster, 'login', 'allowedEndpoints');
  simulator.intercept(
    async (_, proceed) => {
      const reply = await proceed();
      const body = JSON.stringify(reply.body).replaceAll(simulator.origin, outside);
      return { ...reply, body: JSON.parse(body) };
    },
    { service: 'identity' },
  );
  await writeSecret(kube, namespace, cluster.secret.metadata.name, project.entry);
  await product.blocked(cluster, 'outside the catalog or allowedEndpoints');
  expect(simulator.foreignCalls).toEqual([]);
});

scenario.simulated(
  'a ClusterIdentity serves only the namespaces that it selects',
  {},
  async (stage) => {
    const { product, kube, simulator, namespace } = stage;
    const matchLabels = { trusted: 'yes' };
    const { secret, identityRef } = await addClusterIdentity(
      kube,
      unique('platform'),
      stage.project.entry,
      { matchLabels },
    );
    const options = { identityRef, isolated: true, labels: product.labels };
    const cluster = await stage.cluster('stranger', { ...options, guardedBy: false });
    await expectGuard(product, cluster.cluster, true);

    await cluster.delete();

    await product.blocked(cluster, `does not admit the namespace ${namespace}`);
    expect(ourCalls(simulator)).toEqual([]);
    expect((await kube.get(secret))!.metadata.finalizers).toBeUndefined();
    await kube.patch(
      { kind: 'Namespace', metadata: { name: namespace } },
      { metadata: { labels: matchLabels } },
    );

    await product.ended(cluster, 'clean');
    await expectGone(cluster);
  },
);

scenario.simulated(
  'no workflow input or signal deletes, releases or changes credentials',
  {},
  async (stage) => {
    const { product, kube, simulator, neighbour } = stage;
    const { taskQueue } = product.settings;
    const start = (type: string, workflowId: string, input: unknown) =>
      temporal.workflow.start(type, { taskQueue, workflowId, args: [input] });
    const targetOf = ({ namespace, name, uid }: TestCluster) => ({ namespace, name, uid });
    const others = await stage.cluster('others', { guardedBy: false, isolated: true });
    await kube.patch(others.cluster, {
      metadata: {
        finalizers: ['capo-teardown.io/guard'],
        annotations: { 'guard.capo-teardown.io/installation': 'another-installation' },
      },
    });
    await others.delete();
    await stage.mustSurvive(others);

    const requests: [string, string, unknown][] = [
      ['teardownCluster', workflowIdOf(neighbour), { ...targetOf(neighbour), force: true }],
      ['teardownMachine', workflowIdOf(neighbour), targetOf(neighbour)],
      [
        'teardownCluster',
        unique('by-name'),
        { namespace: neighbour.namespace, name: neighbour.name },
      ],
      ['teardownCluster', workflowIdOf(others), targetOf(others)],
      ['teardownCluster', unique('by-name'), { namespace: neighbour.namespace, name: '.' }],
      ['teardownCluster', unique('garbage'), 42],
      ['teardownMachine', unique('garbage'), null],
    ];
    for (const request of requests) {
      const outcome = await (await start(...request)).result().catch((error) => error);
      expect([request, (outcome.cause?.cause ?? outcome.cause)?.type]).toEqual([
        request,
        'Refused',
      ]);
    }
    expect(ourCalls(simulator)).toEqual([]);
    expect(await product.record(others)).toBeUndefined();

    const cluster = await stage.cluster('signalled', {
      isolated: true,
      controlPlane: { finalizers: [ADD_ON] },
    });
    await cluster.delete();
    await product.blocked(cluster, ADD_ON);
    const expectIntact = await remember(cluster.network, Object.values(cluster.groups));
    const handle = temporal.workflow.getHandle(workflowIdOf(cluster));
    const decision = { action: 'release', target: ADD_ON, credentials: 'kube-system/admin' };
    for (const name of ['resolve', 'release', 'wake']) await handle.signal(name, decision);
    await product.wait('a round after the signals', cluster.name, async () => {
      const { events } = await handle.fetchHistory();
      const since = events!.slice(
        events!.findLastIndex((it) => it.workflowExecutionSignaledEventAttributes),
      );
      const scheduled = since.findIndex((it) => it.activityTaskScheduledEventAttributes);
      return (
        scheduled >= 0 &&
        since.slice(scheduled).some((it) => it.activityTaskCompletedEventAttributes)
      );
    });

    expect((await product.blocked(cluster, ADD_ON)).record.decisions).toEqual([]);
    await expectIntact();
    await handle.cancel();
    await product.ended(cluster, 'stopped');
  },
);

scenario.simulated('a worker refuses a run from another management cluster', {}, async (stage) => {
  const { product, simulator } = stage;
  // The other management cluster has a Cluster of this name, and so another UID.
  const cluster = await stage.cluster('namesake', { isolated: true });
  await stage.mustSurvive(cluster);
  const { namespace, name, path } = cluster;
  const uid = crypto.randomUUID();

  const handle = await temporal.workflow.start('teardownCluster', {
    taskQueue: product.settings.taskQueue,
    workflowId: workflowIdOf({ path, uid }),
    args: [{ namespace, name, uid }],
  });
  // It fails by itself after some attempts.
  stage.atEnd(() => handle.terminate().catch(() => {}));

  const failure = await product.wait('a refusal', name, async () => {
    return (await handle.describe()).raw.pendingActivities?.[0]?.lastFailure;
  });
  expect(failure.message).toContain('share one taskQueue');
  expect(await product.record({ uid })).toBeUndefined();
  expect(await product.record(cluster)).toBeUndefined();
  expect(ourCalls(simulator)).toEqual([]);
});
