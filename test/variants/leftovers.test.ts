// The monthly list of what is still billed, and its clean-up, which goes into each cluster's one record.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import Papa from 'papaparse';
import { expectGone } from '../support/assertions.js';
import { atTerminal, documentFrom, exits, giveClouds } from '../support/operator.js';
import { entryFor, type Installation } from '../support/product.js';
import { unique, useScene, type Stage } from '../support/scene.js';
import { addCsiSnapshot, addCsiVolume, addStrayPort } from '../support/world/index.js';

const scenario = useScene({ daemon: false });
const SEARCH = ['orphans', '--os-cloud=prod'];

async function installed(stage: Stage) {
  const product = stage.install({ settings: { blockedAfter: '10m' } });
  giveClouds(product, { prod: stage.clouds.demo });
  await product.start();
  return product;
}

async function csvRows(product: Installation, ...flags: string[]) {
  const { stdout } = await exits(0, product, ...SEARCH, ...flags, '-o', 'csv');
  return Papa.parse<any>(stdout.trim(), { header: true }).data;
}

function save(product: Installation, content: string) {
  const file = join(product.folder, unique('reviewed'));
  writeFileSync(file, content);
  return file;
}

scenario.simulated(
  'what clusters kept is listed once, and goes in one command',
  {},
  async (stage) => {
    const product = await installed(stage);
    const cloudClusterName = 'kubernetes';
    async function withDatabase(name: string) {
      const cluster = await stage.cluster(name, { isolated: true, guardedBy: product });
      const metadata = { 'csi.storage.k8s.io/pvc/name': `db-${name}` };
      const attachTo = cluster.controlPlane.server;
      return {
        cluster,
        volume: await addCsiVolume(cluster, { cloudClusterName, attachTo, metadata }),
      };
    }
    const [shop, blog, wiki] = await Promise.all(['shop', 'blog', 'wiki'].map(withDatabase));
    const snapshot = await addCsiSnapshot(shop.cluster, shop.volume, cloudClusterName);
    const keep = { 'janitor.capi.azimuth-cloud.com/keep': 'true' };
    const retained = await addCsiVolume(blog.cluster, { metadata: keep });
    const [removed, reused] = await Promise.all([1, 2].map(() => addCsiVolume(blog.cluster)));
    const nobodys = await addCsiVolume(stage.neighbour, { cloudClusterName });
    for (const { cluster } of [shop, blog, wiki]) await cluster.delete();
    for (const { cluster } of [shop, blog, wiki]) await product.ended(cluster, 'clean');
    const before = await documentFrom(0, product, 'status', shop.cluster.path);
    await removed.remove();
    await stage.project.attach(reused, stage.neighbour.controlPlane.server);
    await stage.mustSurvive(wiki.volume, retained, reused, nobodys);

    const { screen } = await atTerminal(product, SEARCH, [], { WIDTH: '100', NO_COLOR: '1' });
    expect(screen.split(/\r?\n/).filter((line) => line.length > 100)).toEqual([]);
    expect(screen).toMatch(
      new RegExp(`${shop.cluster.path} +volume +default/db-shop +1 GiB .* volumes=keep`),
    );
    expect(screen).toMatch(new RegExp(`${stage.project.api.projectId} +volume +6 +6 GiB`));
    const { resources } = await documentFrom(
      0,
      product,
      ...SEARCH,
      '--cluster',
      shop.cluster.name,
      '--kind=volume',
    );
    expect(resources).toMatchObject([{ id: shop.volume.id, node: shop.cluster.controlPlane.name }]);
    expect(await csvRows(product, '--older-than=90d')).toEqual([]);
    expect(await csvRows(product, '-n', 'elsewhere')).toEqual([]);
    for (const refused of [['--mark'], ['-l', 'a=b'], ['--dead=a/b', '-o', 'csv']])
      await exits(2, product, ...SEARCH, ...refused);

    const rows = await csvRows(product, '--mark', '--kind=volume,snapshot');
    const rowOf = ({ id }: { id: string }) => rows.find((it) => it.id === id);
    expect(rows).toHaveLength(7);
    const marks = [shop.volume, blog.volume, wiki.volume, snapshot, retained, reused, nobodys].map(
      rowOf,
    );
    expect(marks.map((it) => it.delete)).toEqual([
      'yes',
      'yes',
      'yes',
      'yes',
      'cannot',
      'cannot',
      '',
    ]);
    expect(rowOf(nobodys).cluster).toBe('unknown');

    rowOf(wiki.volume).delete = 'no';
    for (const resource of [retained, reused]) rowOf(resource).delete = 'yes';
    const from = ['start', '--from', save(product, Papa.unparse(rows, { delimiter: ';' }))];
    const done = await atTerminal(
      product,
      [...from, '--reason=yearly'],
      [['to go ahead:', 'prod\r']],
      { WIDTH: '100', NO_COLOR: '1' },
    );

    expect(done).toMatchObject({ code: 4, screen: expect.stringContaining('Deleted 3 resources') });
    await expectGone(shop.volume, snapshot, blog.volume);
    const after = await documentFrom(0, product, 'status', shop.cluster.path);
    expect(after).toMatchObject({
      uid: before.uid,
      finishedAt: before.finishedAt,
      steps: before.steps,
    });
    expect(after.followUps).toMatchObject([{ reason: 'yearly', stateBefore: 'clean' }]);
    expect(after.followUps[0].deleted.sort()).toEqual([shop.volume.id, snapshot.id].sort());
    expect(entryFor(after, shop.volume)).toMatchObject({ verdict: 'kept', outcome: 'deleted' });

    await exits(4, product, ...from, '--yes');
    const { items } = await documentFrom(0, product, 'list');
    expect(items.map(({ scope }: any) => scope)).toEqual(['cluster', 'cluster', 'cluster']);
  },
);

scenario.simulated('a clean-up remembers --leave, and can be taken up again', {}, async (stage) => {
  const { simulator } = stage;
  const product = await installed(stage);
  const cluster = await stage.cluster('held', { guardedBy: product });
  const stray = await addStrayPort(cluster);
  const volume = await addCsiVolume(cluster);
  await cluster.delete();
  await product.blocked(cluster, stray.id);
  await product.resolve(cluster, '--leave', stray.id);
  await product.ended(cluster, 'leftovers');

  const plan = await documentFrom(
    0,
    product,
    ...SEARCH,
    '--older-than=0',
    '--cluster',
    cluster.path,
  );
  await exits(4, product, 'start', '--from', save(product, JSON.stringify(plan)), '--yes');
  expect(await stray.read()).toBeDefined();

  const rows = await csvRows(product, '--older-than=0', '--mark', '--cluster', cluster.path);

  expect(rows.find(({ id }) => id === stray.id).delete).toBe('');
  const all = rows.map((row) => ({ ...row, delete: 'yes' }));
  const from = ['start', '--from', save(product, Papa.unparse(all)), '--yes'];
  const mend = simulator.intercept(simulator.faults.status(409), {
    method: 'DELETE',
    id: volume.id,
  });
  await exits(3, product, ...from, '--blocked-after=1s');
  // Nor does a blocked clean-up hold up an uninstall.
  await exits(0, product, 'unguard', '--dry-run');
  mend();
  await exits(0, product, ...from);

  await expectGone(cluster, stray, volume);
  const { items } = await documentFrom(0, product, 'list');
  expect(items).toMatchObject([
    { uid: cluster.uid, state: 'clean', followUps: [{ stateBefore: 'leftovers' }] },
  ]);
  expect(items[0].followUps[0].deleted.sort()).toEqual(rows.map(({ id }) => id).sort());
});

scenario.simulated(
  'a kept volume that somebody has changed since is not marked',
  {},
  async (stage) => {
    const product = await installed(stage);
    const cluster = await stage.cluster('shop', { isolated: true, guardedBy: product });
    const [renamed, bootable, same] = await Promise.all([1, 2, 3].map(() => addCsiVolume(cluster)));
    await cluster.delete();
    await product.ended(cluster, 'clean');
    await renamed.update({ name: 'keep-prod-db' });
    stage.simulator.force('volume', bootable.id, { bootable: 'true' });

    const rows = await csvRows(product, '--mark');

    expect(
      [renamed, bootable, same].map(({ id }) => rows.find((it) => it.id === id)),
    ).toMatchObject([
      { delete: '', name: 'keep-prod-db', why: expect.stringContaining('renamed') },
      { delete: '', why: expect.stringContaining('bootable') },
      { delete: 'yes' },
    ]);
  },
);

for (const [way, status] of [
  ['start', 0],
  ['start --from', 4],
] as const)
  scenario.simulated(
    `the --leave that ${way} proposes takes the place of --delete`,
    {},
    async (stage) => {
      const { simulator } = stage;
      const product = await installed(stage);
      const cluster = await stage.cluster('shop', { isolated: true, guardedBy: product });
      const volume = await addCsiVolume(cluster);
      await cluster.delete();
      await product.ended(cluster, 'clean');
      await product.stop();
      await stage.mustSurvive(volume);
      const plan = await documentFrom(0, product, ...SEARCH, '--cluster', cluster.path);
      const subject =
        way === 'start' ? [cluster.path] : ['--from', save(product, JSON.stringify(plan))];
      const start = ['start', ...subject, '--delete', volume.id];
      const mend = simulator.intercept(simulator.faults.status(409), {
        method: 'DELETE',
        id: volume.id,
      });
      const blocked = await documentFrom(3, product, ...start, '--yes', '--blocked-after=1s');
      const { command } = (blocked.items?.[0] ?? blocked).blockers[0].remedies.find(
        (it: any) => it.decision?.action === 'leave',
      );

      expect((await exits(2, product, ...start, '--leave', volume.id)).stderr).toContain(
        'only one',
      );
      expect(command).not.toContain('--delete');
      await exits(status, product, ...command.slice(1), '--yes');
      mend();
      await exits(status, product, ...command.slice(1), '--yes');
    },
  );
