// What vanished clusters left goes only after review, and what may be alive never does.
import { readFileSync, writeFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { allBut, expectGone, remember } from '../support/assertions.js';
import { connect } from '../support/cloud-api.js';
import { atTerminal, documentFrom, exits, giveClouds } from '../support/operator.js';
import { entryFor, type Installation } from '../support/product.js';
import { unique, useScene, type Stage } from '../support/scene.js';
import { startOtherKubernetes } from '../support/shared-servers.js';
import { useWorkloadCluster } from '../support/workload-cluster.js';
import { buildClusterCloud } from '../support/world/cluster-cloud.js';
import {
  addCsiVolume,
  addServiceLoadBalancer,
  buildCluster,
  holdControlPlane,
  Project,
  stripObjects,
  type TestCluster,
} from '../support/world/index.js';

const scenario = useScene({ daemon: false });
const workloadOf = useWorkloadCluster();
const SEARCH = ['orphans', '--os-cloud=prod', '--older-than=0'];

function laptopOf(stage: Stage) {
  const laptop = stage.install({
    settings: { blockedAfter: '10m', volumes: 'delete', serviceFloatingIps: 'delete' },
  });
  giveClouds(laptop, { prod: stage.clouds.demo, other: stage.clouds.neighbour });
  return laptop;
}

/** Its objects are forced away, and somebody has deleted its server by hand. */
async function abandon(cluster: TestCluster) {
  await stripObjects(cluster);
  await cluster.controlPlane.server.remove();
}

const itemOf = (plan: any, { id }: { id: string }) =>
  plan.items.find((item: any) => entryFor(item, { id }));
const verdictsOf = (item: any) => [...new Set(item.resources.map((it: any) => it.verdict))];

function save(laptop: Installation, plan: object) {
  const file = join(laptop.folder, `${unique('plan')}.json`);
  // As PowerShell's > writes it.
  writeFileSync(file, `\ufeff${JSON.stringify(plan)}`, 'utf16le');
  return file;
}

scenario('only what the reviewed plan lists is removed', async (stage) => {
  const laptop = laptopOf(stage);
  const dead = await stage.cluster('dead', { isolated: true });
  const [approved, doubtful] = await Promise.all([addCsiVolume(dead), addCsiVolume(dead)]);
  const spared = dead.groups.worker;
  await abandon(dead);
  await stage.mustSurvive(spared, doubtful);

  const plan = await documentFrom(0, laptop, ...SEARCH);
  const item = itemOf(plan, dead.network);
  expect(item.cluster).toBe(dead.path);
  expect(itemOf(plan, stage.neighbour.network)).toBeUndefined();
  // Any cluster may have been told to go by this name, so a marker alone proves nothing.
  expect(entryFor(item, doubtful)?.verdict).toBe('unproven');
  item.resources = item.resources.filter(({ id }: any) => id !== spared.id);
  const from = ['start', '--from', save(laptop, { ...plan, items: [item] })];

  const { code, screen } = await atTerminal(
    laptop,
    [...from, '--delete', approved.id],
    [['to go ahead:', 'prod\r']],
  );

  expect({ code, screen }).toMatchObject({ code: 4 });
  await expectGone(allBut(dead, spared), approved);
  const { items } = await documentFrom(0, laptop, 'list');
  expect(items).toMatchObject([{ cluster: dead.path, scope: 'orphans', state: 'leftovers' }]);
});

scenario.simulated('a cluster of another management cluster loses nothing', {}, async (stage) => {
  const laptop = laptopOf(stage);
  const west = await startOtherKubernetes();
  stage.atEnd(west.stop);
  const options = { namespace: unique('west'), name: unique('remote') };
  const remote = await buildCluster(west.kube, stage.project, options);
  // Neither its servers' names nor its network say that these are its own.
  const cloudClusterName = unique('alias');
  const service = await addServiceLoadBalancer(remote, { cloudClusterName });
  const volume = await addCsiVolume(remote, { cloudClusterName });
  await stage.mustSurvive(remote, service.all, volume);
  const kubeconfig = join(laptop.folder, 'west');
  const original = readFileSync(west.kube.access.kubeconfig, 'utf8');
  writeFileSync(kubeconfig, original.replace(/"(test|admin)"/g, '"west"'));
  laptop.env.KUBECONFIG += delimiter + kubeconfig;

  const both = await documentFrom(0, laptop, ...SEARCH, '--context=test', '--context=west');
  expect(both.contexts).toEqual(['test', 'west']);
  expect(itemOf(both, remote.network)).toBeUndefined();
  expect(verdictsOf(itemOf(both, volume))).toEqual(['kept']);

  const { stdout, stderr } = await exits(0, laptop, ...SEARCH, '-o', 'json');
  const half = JSON.parse(stdout);
  expect(stderr).toContain(`may be alive: the server ${remote.controlPlane.name}`);
  const items = [itemOf(half, remote.network), itemOf(half, volume)];
  expect(items.map(verdictsOf)).toEqual([['kept'], ['kept']]);

  // Not even a reviewer who overrules all that.
  for (const resource of items.flatMap((item) => item.resources)) resource.verdict = 'owned';
  const from = ['start', '--from', save(laptop, { ...half, items }), '--delete', volume.id];
  const forced = await exits(4, laptop, ...from, '--yes');
  expect(forced.stderr.match(/is left alone/g)).toHaveLength(2);
});

scenario.simulated('a plan is checked again, and when in doubt nothing goes', {}, async (stage) => {
  const { simulator, project } = stage;
  const laptop = laptopOf(stage);
  const cluster = await stage.cluster('revived', { isolated: true });
  await abandon(cluster);
  await stage.mustSurvive(cluster.network, cluster.subnet, Object.values(cluster.groups));

  // So far it looks just like a cluster that is still being built.
  const young = await documentFrom(0, laptop, 'orphans', '--os-cloud=prod');
  expect(verdictsOf(itemOf(young, cluster.network))).toEqual(['kept']);

  const plan = await documentFrom(0, laptop, ...SEARCH);
  const item = itemOf(plan, cluster.network);
  expect(verdictsOf(item)).toEqual(['owned']);
  const from = ['start', '--from', save(laptop, { ...plan, items: [item] })];

  const elsewhere = await exits(1, laptop, ...from, '--yes', '--os-cloud=other');
  expect(elsewhere.stderr).toContain('The plan is for the project');

  const mend = simulator.intercept(simulator.faults.status(403), { path: /subnets/ });
  const blind = await exits(1, laptop, ...from, '--yes');
  expect(blind.stderr).toContain('Cannot tell whether');
  mend();

  const boot = () => project.server('any-name', cluster.controlPlane.port);
  const late = await atTerminal(laptop, from, [['to go ahead:', 'prod\r', boot]]);
  expect(late).toMatchObject({ code: 4, screen: expect.stringContaining('the server any-name') });
});

scenario('a cluster whose servers still run goes when a person declares it dead', async (stage) => {
  const laptop = laptopOf(stage);
  const dead = await stage.cluster('stripped', { workers: 1, controlPlane: { volumes: true } });
  const service = await addServiceLoadBalancer(dead);
  await stripObjects(dead);
  const expectIntact = await remember(dead.owned);

  const doubtful = itemOf(await documentFrom(0, laptop, ...SEARCH), dead.network);
  expect(verdictsOf(doubtful)).toEqual(['kept']);
  expect(doubtful.evidence.alive[0]).toContain('still exists');
  await exits(1, laptop, ...SEARCH, '--dead', stage.neighbour.path);

  const young = await exits(1, laptop, 'orphans', '--os-cloud=prod', '--dead', dead.path);
  expect(young.stderr).toMatch(/cannot be declared dead, since .* --older-than/);

  const plan = await documentFrom(0, laptop, ...SEARCH, '--dead', dead.path);
  expect(JSON.stringify(itemOf(plan, dead.network))).not.toContain('CAPO stored');
  const from = [
    'start',
    '--from',
    save(laptop, { ...plan, items: [itemOf(plan, dead.network)] }),
    '--yes',
  ];
  expect((await exits(2, laptop, ...from)).stderr).toContain(`Add --dead ${dead.path}`);
  await expectIntact();
  const { code, screen } = await atTerminal(laptop, from, [['to go ahead:', `${dead.path}\r`]]);

  expect({ code, screen }).toMatchObject({ code: 0 });
  expect(screen).toMatch(/It may be dead: there is no such Cluster[^]*It may be alive: the server/);
  await expectGone(dead, service.all);
});

scenario.simulated(
  "a dead cluster's teardown spares a server that CAPO made for another",
  {},
  async (stage) => {
    const laptop = laptopOf(stage);
    const dead = await stage.cluster('lender', { isolated: true });
    const borrowedNetwork = { network: dead.network, subnet: dead.subnet };
    // It has the same name, and is managed from somewhere that we do not see.
    const options = { namespace: unique('west'), name: dead.name, isolated: true, borrowedNetwork };
    const remote = await buildClusterCloud(stage.project, options);
    await stage.mustSurvive(remote.owned, dead.network, dead.subnet);
    await stripObjects(dead);

    const plan = await documentFrom(0, laptop, ...SEARCH, '--dead', dead.path);
    const items = plan.items.filter(({ cluster }: any) => cluster === dead.path);
    await exits(
      3,
      laptop,
      'start',
      '--from',
      save(laptop, { ...plan, items }),
      '-y',
      '--dead',
      dead.path,
    );

    await expectGone(dead.controlPlane.server);
  },
);

scenario.simulated(
  "several clouds, and an admin's projects, are searched in one run",
  {},
  async (stage) => {
    const laptop = laptopOf(stage);
    const { demo, neighbour, admin } = stage.clouds;
    giveClouds(laptop, { prod: demo, again: demo, other: neighbour, admin });
    const project = await Project.open(neighbour);
    const clusters = [
      await stage.cluster('here', { isolated: true }),
      await stage.cluster('there', { isolated: true, project }),
    ];
    for (const cluster of clusters) await abandon(cluster);
    const itemsFor = (plan: any) =>
      plan.items.filter((it: any) => clusters.some(({ path }) => path === it.cluster));

    const both = await documentFrom(0, laptop, ...SEARCH, '--os-cloud=again', '--os-cloud=other');
    expect(itemsFor(both).map((it: any) => it.cloud)).toEqual(['prod', 'other']);
    await exits(2, laptop, 'plan', clusters[0].path, '--os-cloud=prod', '--os-cloud=other');

    const asAdmin = ['orphans', '--os-cloud=admin', '--older-than=0'];
    const { stderr } = await exits(0, laptop, ...asAdmin);
    expect(stderr).toMatch(
      new RegExp(
        `${project.api.projectId} has resources of .*${clusters[1].name}.* --all-projects`,
      ),
    );
    const api = await connect(admin);
    for (const { projectId } of [stage.project.api, project.api])
      await api.put('identity', `/projects/${projectId}/users/${api.userId}/roles/admin`);
    const all = await documentFrom(0, laptop, ...asAdmin, '--all-projects');
    await exits(
      0,
      laptop,
      'start',
      '--from',
      save(laptop, { ...all, items: itemsFor(all) }),
      '--yes',
    );

    await expectGone(clusters);
  },
);

scenario.simulated(
  'what a policy once kept goes by ID, and nothing else does',
  {},
  async (stage) => {
    const product = stage.install({ settings: { blockedAfter: '10m' } });
    giveClouds(product, { prod: stage.clouds.demo });
    await product.start();
    const cluster = await stage.cluster('thrifty', { isolated: true, guardedBy: product });
    const [first, second, third] = await Promise.all([1, 2, 3].map(() => addCsiVolume(cluster)));
    await cluster.delete();
    await product.ended(cluster, 'clean');
    // A cluster of this name has since been made from somewhere else.
    const { namespace, name } = cluster;
    const later = await stage.project.network(`k8s-clusterapi-cluster-${namespace}-${name}`, {
      isolated: true,
    });
    const expectLaterIntact = await remember(later.network, later.subnet);
    await stage.mustSurvive(third);

    await exits(1, product, 'resolve', cluster.path, '--retry');
    await product.resolve(cluster, '--delete', first.id);
    await product.ended(cluster, 'clean');
    await expectGone(first);
    await expectLaterIntact();

    for (const resource of [later.subnet, later.network]) await resource.remove();
    const plan = await documentFrom(0, product, ...SEARCH);
    const item = itemOf(plan, second);
    expect(item).toMatchObject({
      cluster: cluster.path,
      evidence: { dead: { 1: expect.stringContaining('ended clean') } },
    });
    await exits(
      0,
      product,
      'start',
      '--from',
      save(product, { ...plan, items: [item] }),
      '-y',
      '--delete',
      second.id,
    );
    await expectGone(second);
  },
);

scenario.simulated('a cancelled teardown is a sign of life, not of death', {}, async (stage) => {
  const product = stage.install();
  giveClouds(product, { prod: stage.clouds.demo });
  await product.start();
  const cluster = await stage.cluster('saved', { isolated: true, guardedBy: product });
  await holdControlPlane(cluster);
  await cluster.delete();
  await product.blocked(cluster, 'hook');
  await exits(0, product, 'cancel', cluster.path);
  await abandon(cluster);

  const item = itemOf(await documentFrom(0, product, ...SEARCH), cluster.network);

  expect(verdictsOf(item)).toEqual(['kept']);
  expect(item.evidence).toEqual({
    dead: [expect.stringContaining('no such Cluster')],
    alive: [`somebody cancelled the teardown of ${cluster.path}`],
  });
});

scenario.simulated("a cancelled teardown's old answer releases no volume", {}, async (stage) => {
  const product = stage.install({ settings: { volumes: 'reclaim' } });
  giveClouds(product, { prod: stage.clouds.demo });
  await product.start();
  const cluster = await stage.cluster('lived-on', { isolated: true, guardedBy: product });
  const volume = await addCsiVolume(cluster);
  await (await workloadOf(stage, cluster)).persistentVolume(volume, 'Delete');
  await holdControlPlane(cluster);
  await cluster.delete();
  await product.blocked(cluster, 'hook');
  expect(entryFor((await product.record(cluster))!, volume).verdict).toBe('owned');
  await exits(0, product, 'cancel', cluster.path);
  await abandon(cluster);

  const plan = await documentFrom(0, product, ...SEARCH, `--dead=${cluster.path}`);

  expect(entryFor(itemOf(plan, volume), volume)).toMatchObject({
    verdict: 'kept',
    reason: expect.stringContaining('did not answer'),
  });
});

scenario.simulated(
  'what the reviewer saw as unproven needs --delete, also if it is proven now',
  {},
  async (stage) => {
    const laptop = laptopOf(stage);
    const dead = await stage.cluster('dead', { isolated: true });
    const spared = dead.groups.worker;
    await abandon(dead);
    await stage.mustSurvive(spared);
    const plan = await documentFrom(0, laptop, ...SEARCH, '--cluster', dead.path);
    entryFor(itemOf(plan, spared), spared).verdict = 'unproven';

    const { stderr } = await exits(4, laptop, 'start', '--from', save(laptop, plan), '--yes');

    expect(stderr).toContain(`needs --delete ${spared.id}`);
    await expectGone(allBut(dead, spared));
  },
);

scenario.simulated('a filter takes no cluster whose name only looks alike', {}, async (stage) => {
  const product = stage.install();
  giveClouds(product, { prod: stage.clouds.demo });
  await product.start();
  const namespace = `${stage.namespace}-a`;
  const cluster = await stage.cluster('shop', { isolated: true, guardedBy: product, namespace });
  const { hook, release } = await holdControlPlane(cluster);
  await cluster.delete();
  await product.blocked(cluster, hook);
  await product.resolve(cluster, '--leave', cluster.groups.worker.id);
  await release();
  await product.ended(cluster, 'leftovers');
  const volume = await addCsiVolume(stage.neighbour, { cloudClusterName: unique('blog') });
  const found = async (...filter: string[]) =>
    (await documentFrom(0, product, ...SEARCH, ...filter)).resources.map(({ id }: any) => id);

  expect(await found('-n', namespace)).toContain(cluster.groups.worker.id);
  expect(await found('-n', stage.namespace)).not.toContain(cluster.groups.worker.id);
  await exits(2, product, ...SEARCH, '--namespaces', namespace);

  const name = volume.body.metadata['cinder.csi.openstack.org/cluster'];
  const { stderr } = await exits(0, product, ...SEARCH, '--cluster', `team/${name}`);
  expect(stderr).toContain(`give --cluster ${name}`);
  expect(await found('--cluster', name)).toEqual([volume.id]);
});
