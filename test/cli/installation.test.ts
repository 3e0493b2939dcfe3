// The commands that see and steer a teardown, beside an installation that carries it out.
import { allBut, expectGone } from '../support/assertions.js';
import { documentFrom, exits, giveClouds, tenantOf } from '../support/operator.js';
import { entryFor } from '../support/product.js';
import { useScene } from '../support/scene.js';
import { addCsiVolume, addStrayPort, holdControlPlane } from '../support/world/index.js';

const scenario = useScene({ settings: { grace: '0s', blockedAfter: '10m' } });
const FINALIZER = 'bgp.example.com/peering';

/** It would clear the screen, end a table cell, make a link and run a command. */
const HOSTILE = '\x1b[2J|[x](https://example.com) $(id) `id`';

scenario('a blocker is told everywhere, and its remedy works as pasted', async (stage) => {
  const { product, project, kube } = stage;
  const cluster = await stage.cluster('shared', { isolated: true });
  const port = await addStrayPort(cluster, HOSTILE);
  const server = await project.server('database', port);
  const held = [cluster.network, cluster.subnet];
  await stage.mustSurvive(server, port, held);
  await cluster.delete();

  const { stdout } = await exits(3, product, 'status', cluster.path, '--wait');
  expect(stdout).toContain(`of the server database (${server.id})`);
  expect(stdout).toContain('$(id)');
  expect(stdout).not.toContain('\x1b');

  const told = await product.wait('`kubectl describe` to tell it', cluster.name, async () => {
    const described = await kube.kubectl([
      'describe',
      'cluster',
      cluster.name,
      '-n',
      cluster.namespace,
    ]);
    return (
      /teardown.io\/status:\s+blocked[^]*TeardownBlocked/.test(described.stdout) && described.stdout
    );
  });
  expect(told).toMatch(/Warning +TeardownBlocked .* blocked at network: port/);

  const blocked = await documentFrom(
    0,
    product,
    'list',
    '--state=blocked',
    '-n',
    cluster.namespace,
  );
  expect(blocked.items).toMatchObject([{ cluster: cluster.path }]);

  const [, ...remedy] = /^ +(capo-teardown .*)$/m.exec(stdout)![1].split(' ');
  const decision = await product.runAs('operator', ...remedy, '--reason', 'the database stays');
  expect(decision).toMatchObject({ code: 0 });
  await exits(4, product, 'status', cluster.path, '--wait');
  await expectGone(allBut(cluster, ...held));

  const audit = ['list', '-n', cluster.namespace, '-o', 'markdown'];
  const lately = await product.runAs('viewer', ...audit, '--since=1h');
  expect(lately.stdout).toMatch(
    /\| system:serviceaccount:\S+ \| leave \S+ \| the database stays \|/,
  );
  expect(lately.stdout).toContain(cluster.controlPlane.server.id);
  expect(lately.stdout).not.toContain('[x](');
  expect((await exits(0, product, ...audit, '--until=1h')).stdout).toBe('');
});

scenario(
  'a cancelled teardown stays so until `start`, which joins the installation',
  async (stage) => {
    const { product } = stage;
    giveClouds(product, { prod: stage.clouds.demo });
    const cluster = await stage.cluster('postponed', { isolated: true });
    const { release } = await holdControlPlane(cluster);
    await cluster.delete();
    await product.recordWhere(cluster, 'on record', () => true);

    const impatient = await exits(1, product, 'status', cluster.path, '--wait', '--timeout=1ms');
    expect(impatient.stderr).toContain('the time is up');
    const local = await exits(1, product, 'start', cluster.path, '--os-cloud=prod', '--yes');
    expect(local.stderr).toContain('cannot see your clouds.yaml');
    const retried = await exits(
      0,
      product,
      'resolve',
      '--retry',
      '-A',
      '-n',
      cluster.namespace,
      '-l',
      'scene',
    );
    expect(retried.stderr.match(/^Recorded.*/gm)).toEqual([
      `Recorded for ${cluster.path}: retry, by admin.`,
    ]);

    await exits(0, product, 'cancel', cluster.path, '--reason', 'copying a disk');
    const stopped = await documentFrom(5, product, 'status', cluster.path, '--wait');
    expect(stopped.decisions.at(-1)).toMatchObject({
      action: 'cancel',
      by: 'admin',
      reason: 'copying a disk',
    });

    const detached = await documentFrom(0, product, 'start', cluster.path, '--detach', '--yes');
    expect(detached.state).toBe('running');
    const joined = product.spawn(['start', cluster.path, '--yes']);
    await joined.until('it follows the run', () => joined.stderr.includes('► Remove the control'));
    await release();
    expect(await joined.finished()).toMatchObject({
      code: 0,
      stderr: expect.stringContaining('An installation is running this teardown'),
    });
    await expectGone(cluster);

    // The name is used again.
    await stage.cluster('', { name: cluster.name, isolated: true });
    const reused = await exits(1, product, 'status', cluster.path);
    expect(reused.stderr).toContain(`add --uid ${cluster.uid}`);
    const earlier = await exits(
      0,
      product,
      'status',
      cluster.path,
      '--uid',
      cluster.uid,
      '-o',
      'yaml',
    );
    expect(earlier.stdout).toMatch(/^state: "clean"$/m);
    await exits(1, product, 'status', `default/${cluster.name}`, '--uid', cluster.uid);
    const policy = await exits(
      2,
      product,
      'resolve',
      cluster.path,
      '--retry',
      '--volumes',
      'delete',
    );
    expect(policy.stderr).toContain('Annotate the Cluster with capo-teardown.io/volumes');
  },
);

scenario(
  "a tenant's `status` shows the progress and the result, and nobody else's",
  async (stage) => {
    const { kube, product, neighbour } = stage;
    const cluster = await stage.cluster('mine', {
      isolated: true,
      controlPlane: { finalizers: [FINALIZER] },
    });
    const volume = await addCsiVolume(cluster);
    await stage.mustSurvive(volume);
    const tenant = await tenantOf(stage, [
      {
        apiGroups: ['cluster.x-k8s.io', ''],
        resources: ['clusters', 'configmaps'],
        verbs: ['get', 'list'],
      },
    ]);
    expect((await tenant('status', cluster.path)).stderr).toContain('is not being deleted');

    await cluster.delete();
    const blocked = await tenant('status', cluster.path, '--wait');
    expect(blocked).toMatchObject({ code: 3, stdout: expect.stringContaining(FINALIZER) });
    expect(blocked.stdout).toContain('✗ Remove the control plane machines');
    await kube.patch(cluster.cluster, { spec: { paused: true } });
    await product.shows(cluster, /^paused/);
    await kube.patch(cluster.cluster, { spec: { paused: false } });
    await product.shows(cluster, /^blocked/);
    await product.resolve(cluster, '--release', FINALIZER);
    await product.ended(cluster, 'clean');

    const result = JSON.parse((await tenant('status', cluster.path, '-o', 'json')).stdout);
    expect(result).toMatchObject({ state: 'clean', uid: cluster.uid, decisions: [] });
    expect(entryFor(result, cluster.controlPlane.server)?.deleted).toBe(true);
    expect(entryFor(result, volume)).toMatchObject({ verdict: 'kept', deleted: false });
    const events = await kube.list('Event', cluster.namespace);
    expect(events.filter(({ reason }) => reason === 'TeardownFinished')).toMatchObject([
      { note: expect.stringMatching(/^clean: \d+ deleted/), regarding: { uid: cluster.uid } },
    ]);

    for (const args of [
      ['status', neighbour.path],
      ['list'],
      ['plan', '-A'],
      ['cancel', cluster.path],
      ['unguard'],
    ]) {
      const { code, stdout, stderr } = await tenant(...args);
      expect({ code, stdout, stderr }).toEqual({
        code: 1,
        stdout: '',
        stderr: expect.stringMatching(
          /^(warning: .*\n)?error: \S+ may not (get|list) \w+ .* Ask an administrator[^\n]*\n$/,
        ),
      });
    }
  },
);
