// `start` with no installation: what it refuses, what it asks, and how it is interrupted.
import { allBut, expectGone, remember } from '../support/assertions.js';
import { atTerminal, CTRL_C, documentFrom, exits, giveClouds } from '../support/operator.js';
import { entryFor } from '../support/product.js';
import { useScene } from '../support/scene.js';
import { addStrayPort, holdControlPlane } from '../support/world/index.js';

const scenario = useScene({ daemon: false, settings: { blockedAfter: '10m' } });
const QUESTION = 'to go ahead:';

scenario('a living cluster is refused, and a mistyped name gets a suggestion', async (stage) => {
  const { product, neighbour } = stage;

  const living = await exits(1, product, 'start', neighbour.path, '--yes');
  const mistyped = await exits(1, product, 'start', `${neighbour.path}x`, '--yes');

  expect(living.stderr).toContain('is not being deleted');
  expect(mistyped.stderr).toContain(`Did you mean ${neighbour.path}?`);
});

scenario.simulated(
  'credentials for another project or region are refused',
  { secondRegion: true },
  async (stage) => {
    const { clouds } = stage;
    const cluster = await stage.cluster('misled');
    const laptop = stage.install();
    giveClouds(laptop, {
      project: clouds.neighbour,
      region: { ...clouds.demo, region_name: 'RegionTwo' },
    });
    await cluster.delete();
    await stage.mustSurvive(cluster);

    for (const cloud of ['project', 'region']) {
      const { stderr } = await exits(1, laptop, 'start', cluster.path, '--os-cloud', cloud, '-y');
      expect(stderr).toMatch(/^error: Refused: .*project and region/);
    }

    expect(await laptop.record(cluster)).toBeUndefined();
  },
);

scenario('nothing changes until the name is typed on a terminal', async (stage) => {
  const { product } = stage;
  const cluster = await stage.cluster('asked');
  await cluster.delete();
  await stage.mustSurvive(cluster);
  const start = ['start', cluster.path];

  const piped = await product.spawn(start, `${cluster.name}\n`).finished();
  const wrong = await atTerminal(product, start, [[QUESTION, 'yes\r']]);
  const broken = await atTerminal(product, start, [[QUESTION, CTRL_C]], { NO_COLOR: '1' });
  const detached = await exits(1, product, ...start, '--yes', '--detach');
  const vain = await exits(1, product, ...start, '--yes', '--delete', stage.neighbour.network.id);

  expect([piped.code, wrong.code, broken.code]).toEqual([2, 1, 130]);
  expect(piped.stderr).toContain('Add --yes');
  expect(wrong.screen).toContain(`That is not ${cluster.name}`);
  expect(detached.stderr).toContain('--detach needs an installation');
  expect(vain.stderr).toContain('never touched');
  const outputs = [piped.stderr, wrong.screen, broken.screen];
  expect(outputs.map((text) => text.includes('\x1b[1m'))).toEqual([false, true, false]);
  expect(await product.record(cluster)).toBeUndefined();
});

scenario(
  'a run goes on after Ctrl-C, stops at a blocker, and ends with leftovers',
  async (stage) => {
    const product = stage.install({ settings: { blockedAfter: '10m' } });
    const cluster = await stage.cluster('bumpy');
    const stray = await addStrayPort(cluster);
    const squatter = await stage.project.server('database', stray);
    const { release } = await holdControlPlane(cluster);
    const expectServerIntact = await remember(cluster.controlPlane.server);
    const held = [cluster.network, cluster.subnet, cluster.router!];
    await stage.mustSurvive(stray, squatter, held);
    await cluster.delete();

    const first = await atTerminal(
      product,
      ['start', cluster.path],
      [
        [QUESTION, `${cluster.name}\r`],
        [' Remove the control plane machines', CTRL_C],
      ],
    );
    expect(first.code).toBe(130);
    expect(first.screen).toContain(`Continue with \`capo-teardown start ${cluster.path}`);
    await expectServerIntact();
    await release();

    const second = await exits(3, product, 'start', cluster.path, '--yes');
    expect(second.stdout).toContain(`capo-teardown start ${cluster.path} --leave ${stray.id}\n`);

    const last = await documentFrom(
      4,
      product,
      'start',
      cluster.path,
      '--leave',
      stray.id,
      '--yes',
    );
    expect(entryFor(last, cluster.network)?.left).toContain('stays and holds it');
    await expectGone(allBut(cluster, ...held));
  },
);
