// What vanished clusters left goes only after review, and what may be alive never does.
import { readFileSync, writeFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { allBut, expectGone } from '../support/assertions.js';
import { startControlPlane } from '../support/control-plane.js';
import { atTerminal, documentFrom, exits, giveClouds } from '../support/operator.js';
import { entryFor, type Installation } from '../support/product.js';
import { unique, useScene, type Stage } from '../support/scene.js';
import {
  addCsiVolume,
  addServiceLoadBalancer,
  buildCluster,
  stripObjects,
  type TestCluster,
} from '../support/world/index.js';

const scenario = useScene({ daemon: false });
const SEARCH = ['orphans', '--os-cloud=prod', '--older-than=0'];

function laptopOf(stage: Stage) {
  const laptop = stage.install({ settings: { blockedAfter: '10m', volumes: 'delete' } });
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
  const west = await startControlPlane();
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
