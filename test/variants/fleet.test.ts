// One command for many clusters: a decision, an emergency stop, and a first install.
import { GUARDED_BY_ANNOTATION } from '../../model/kube/names.js';
import { PERMIT_MS } from '../../model/teardown/cancellation.js';
import { expectGone, remember } from '../support/assertions.js';
import { atTerminal, exits } from '../support/operator.js';
import { GUARD } from '../support/product.js';
import { useScene, type Product, type Stage } from '../support/scene.js';
import { WatchProxy } from '../support/watch-proxy.js';
import { annotate, holdControlPlane, type TestCluster } from '../support/world/index.js';

const scenario = useScene({ settings: { grace: '0s', blockedAfter: '10m' } });
const FINALIZER = 'bgp.example.com/peering';

const many = (stage: Stage, amount: number, options?: Parameters<Stage['cluster']>[1]) =>
  Promise.all(
    Array.from({ length: amount }, () => stage.cluster('c', { isolated: true, ...options })),
  );

/** Deletes the cluster, and returns when its teardown waits for a hook that nobody removes. */
async function deleteAndHold({ product }: Stage, cluster: TestCluster) {
  const hold = await holdControlPlane(cluster);
  await cluster.delete();
  await product.recordWhere(cluster, 'waiting for the hook', ({ steps }) =>
    JSON.stringify(steps).includes(hold.hook),
  );
  return hold;
}

async function asOperator(product: Product, ...args: string[]) {
  const { code, stdout, stderr } = await product.runAs('operator', ...args);
  expect({ code, stderr }).toMatchObject({ code: 0 });
  return stdout + stderr;
}

scenario.simulated(
  'the clusters that one finalizer blocks are freed by one command',
  {},
  async (stage) => {
    const { product } = stage;
    const here = ['-n', stage.namespace];
    const clusters = await many(stage, 3, { finalizers: [FINALIZER] });
    const [other] = await many(stage, 1, { finalizers: ['dns.example.com/records'] });
    await Promise.all([...clusters, other].map((it) => it.delete()));
    for (const cluster of clusters) await product.blocked(cluster, FINALIZER);
    await product.blocked(other, 'dns.example.com');

    const grouped = await asOperator(product, 'list', ...here, '--group');
    expect(grouped).toMatch(
      /^3 +\d+[sm] +finalizer: bgp.example.com\/peering .*\n1 .* finalizer: dns/m,
    );
    expect(await asOperator(product, 'list', ...here, '--cause=finalizer')).toMatch(
      new RegExp(`^${other.path} +blocked +\\d+[sm] .* finalizer: dns.example.com/records$`, 'm'),
    );
    const command = ['resolve', '-A', ...here, '--cause', 'finalizer', '--release'];
    expect((await exits(1, product, ...command, 'bgp.example.com/peerign', '-y')).stderr).toContain(
      'nothing was changed',
    );
    const unasked = await exits(2, product, ...command, FINALIZER);
    expect(unasked.stderr).toMatch(new RegExp(`${other.path} +skipped: It does not wait`));
    expect((await product.record(clusters[0]))!.decisions).toEqual([]);

    const { code, screen } = await atTerminal(
      product,
      [...command, FINALIZER],
      [['3, to go ahead:', '3\r']],
    );

    expect([code, screen.match(/Recorded for/g)?.length]).toEqual([0, 3]);
    for (const cluster of clusters) await product.ended(cluster, 'clean');
    await expectGone(clusters);
    expect(await product.record(other)).toMatchObject({ state: 'blocked', decisions: [] });
  },
);

scenario.simulated(
  'an operator stops everything, and undoes that in two steps',
  {},
  async (stage) => {
    const { kube, product } = stage;
    const [living, resting, ...deleted] = await many(stage, 7);
    const [first, second, earlier, later, ignored] = deleted;
    const expectIntact = await remember(first.owned, second.owned);
    await stage.mustSurvive([earlier, later, ignored, living, resting].flatMap((it) => it.owned));
    await kube.patch(resting.cluster, { spec: { paused: true } });
    const holds = await Promise.all(deleted.map((it) => deleteAndHold(stage, it)));
    await annotate(kube, ignored.cluster, { 'capo-teardown.io/ignore': 'true' });
    const untilPaused = () =>
      product.wait(
        '`ignore` to pause it',
        ignored.name,
        async () => (await product.record(ignored))!.state === 'paused',
      );
    await untilPaused();
    await asOperator(product, 'cancel', earlier.path);
    const fleet = ['-A', '-n', stage.namespace];
    const paused = () =>
      Promise.all(
        [first, living, resting].map(async (it) => (await kube.get(it.cluster))!.spec.paused),
      );

    await asOperator(product, 'cancel', ...fleet, '--pause', '--reason', 'a bad prune');
    await asOperator(product, 'cancel', later.path);

    await Promise.all(holds.map(({ release }) => release()));
    expect(await paused()).toEqual([true, true, true]);
    for (const cluster of [first, second]) await product.ended(cluster, 'stopped');
    await product.shows(first, /^stopped: the teardown was cancelled$/);

    expect(await asOperator(product, 'status', first.path)).toContain('To see what exists now');
    await asOperator(product, 'resume', ...fleet, '--only-living');
    expect(await paused()).toEqual([true, false, true]);
    await exits(2, product, 'resume', ...fleet);
    await expectIntact();

    await asOperator(product, 'resume', ...fleet, '--yes');
    for (const cluster of [first, second]) await product.ended(cluster, 'clean');
    await expectGone(first, second);
    await untilPaused();
    for (const cluster of [earlier, later]) {
      expect(await product.record(cluster)).toMatchObject({ state: 'stopped' });
      expect((await kube.get(cluster.cluster))!.spec.paused).toBe(true);
    }
    expect((await kube.get(resting.cluster))!.spec.paused).toBe(true);
  },
);

scenario.simulated(
  '`cancel -A --pause` writes to the records first, and pauses the living Clusters last',
  {},
  async (stage) => {
    const { kube, product, namespace } = stage;
    // The living one comes first in a listing.
    const names = ['a-living', 'deleted', 'deleted'];
    const [living, ...deleted] = await Promise.all(
      names.map((name) => stage.cluster(name, { isolated: true })),
    );
    await Promise.all(deleted.map((it) => deleteAndHold(stage, it)));
    const proxy = await WatchProxy.open(kube.access);
    stage.atEnd(() => proxy.close());

    await exits(
      0,
      product,
      'cancel',
      '-A',
      '-n',
      namespace,
      '--pause',
      '--kubeconfig',
      proxy.kubeconfig(),
    );

    const first = (pattern: string) => proxy.requests.findIndex((it) => it.match(pattern));
    const stages = {
      'a record is written': deleted.map(({ uid }) => first(`^PATCH .*/teardown-${uid}`)),
      'the Clusters are listed': [first('^GET .*/clusters\\?')],
      'a deleted Cluster is paused': deleted.map(({ name }) => first(`^PATCH .*/clusters/${name}`)),
      'the living Cluster is paused': [first(`^PATCH .*/clusters/${living.name}`)],
      'the hooks are looked for': [first('^GET .*/machines\\?')],
    };
    const places = Object.entries(stages).flatMap(([what, all]) => all.map((at) => ({ what, at })));
    expect(places.filter(({ at }) => at < 0)).toEqual([]);
    expect(places.toSorted((a, b) => a.at - b.at).map(({ what }) => what)).toEqual(
      places.map(({ what }) => what),
    );
    expect(proxy.requests.filter((it) => it.includes('selfsubjectreviews'))).toHaveLength(1);
    for (const cluster of deleted)
      expect(await product.record(cluster)).toMatchObject({
        state: 'stopped',
        clusterPaused: true,
      });
  },
);

scenario.simulated(
  'with the starter down, `cancel` stops a teardown that has no record, also beside a mistyped name',
  {},
  async (stage) => {
    const product = stage.install();
    const [cluster] = await many(stage, 1, { labels: product.labels, guardedBy: false });
    const { metadata } = (await stage.kube.get(cluster.cluster))!;
    await stage.kube.patch(cluster.cluster, {
      metadata: {
        finalizers: [...metadata.finalizers!, GUARD],
        annotations: { [GUARDED_BY_ANNOTATION]: product.settings.recordNamespace },
      },
    });
    await cluster.delete();

    const { stderr } = await exits(1, product, 'cancel', `${cluster.path}x`, cluster.path);
    const returnedAt = Date.now();

    expect(stderr).toContain(`error: There is no Cluster ${cluster.path}x`);
    expect(stderr).toContain(`The teardown of ${cluster.path} is stopped.`);
    const record = (await product.record(cluster))!;
    expect(record.state).toBe('stopped');
    expect(record).not.toHaveProperty('clusterPaused');
    expect(returnedAt - Date.parse(record.finishedAt)).toBeGreaterThan(PERMIT_MS);

    await exits(0, product, 'cancel', '-A', '-n', stage.namespace, '--pause');
    expect(await product.record(cluster)).toMatchObject({ state: 'stopped', clusterPaused: true });
  },
);

scenario.simulated(
  'a Cluster that was deleted before the install is shown, and can be left to `start`',
  {},
  async (stage) => {
    const product = stage.install({ settings: { grace: '0s' } });
    const [old] = await many(stage, 1, { labels: product.labels, guardedBy: false });
    await old.delete();
    const since = (await stage.kube.get(old.cluster))!.metadata.deletionTimestamp;
    const expectIntact = await remember(old);

    const plan = await exits(0, product, 'plan', '-A');
    expect(plan.stdout).toMatch(new RegExp(`DELETING[^]*${old.path} +\\d+[sm] `));
    expect(plan.stderr).toContain(`already deleting, the oldest since ${since}`);
    expect((await product.run('doctor')).stdout).toContain(`deleting since ${since}`);

    await product.start();
    const [fresh] = await many(stage, 1, { guardedBy: product });
    await fresh.delete();
    await product.ended(fresh, 'clean');
    await product.ended(old, 'stopped');
    await expectIntact();

    await asOperator(product, 'start', old.path, '--yes', '--detach');
    await product.ended(old, 'clean');
    await expectGone(old);
  },
);

scenario.simulated(
  'a `cancel` that could only annotate the Cluster stops a teardown that began meanwhile',
  {},
  async (stage) => {
    const { product } = stage;
    const [cluster] = await many(stage, 1);
    await deleteAndHold(stage, cluster);

    await annotate(stage.kube, cluster.cluster, {
      'guard.capo-teardown.io/cancelled': cluster.uid,
    });

    await product.ended(cluster, 'stopped');
    await stage.mustSurvive(cluster.owned);
  },
);

scenario.simulated(
  'a teardown that is cancelled by name while `resume -A` asks stays cancelled and paused',
  {},
  async (stage) => {
    const { product } = stage;
    const [cluster] = await many(stage, 1);
    await stage.mustSurvive(cluster.owned);
    const hold = await deleteAndHold(stage, cluster);
    const fleet = ['-A', '-n', stage.namespace];
    await asOperator(product, 'cancel', ...fleet, '--pause');
    await hold.release();

    const { code, screen } = await atTerminal(
      product,
      ['resume', ...fleet],
      [['to go ahead:', '1\r', () => asOperator(product, 'cancel', cluster.path)]],
    );

    expect([code, screen]).toEqual([1, expect.stringContaining('cancelled it on its own')]);
    expect(await product.record(cluster)).toMatchObject({ state: 'stopped' });
    expect((await stage.kube.get(cluster.cluster))!.spec.paused).toBe(true);
  },
);

scenario.simulated(
  'a Cluster that is deleted while `resume -A` asks stays paused',
  {},
  async (stage) => {
    const { product } = stage;
    const [doomed, living] = await many(stage, 2);
    await stage.mustSurvive(living.owned);
    const fleet = ['-A', '-n', stage.namespace];
    await asOperator(product, 'cancel', ...fleet, '--pause');
    await doomed.delete();

    const { code, screen } = await atTerminal(
      product,
      ['resume', ...fleet],
      [['to go ahead:', '1\r', () => living.delete()]],
    );

    expect([code, screen]).toEqual([1, expect.stringContaining('has just been deleted')]);
    expect((await stage.kube.get(living.cluster))!.spec.paused).toBe(true);
    await product.ended(doomed, 'clean');
  },
);
