// Field cases 37 to 39: an empty listing of the wrong place, and doubt that drops things from the report.
import { expectGone, remember } from '../support/assertions.js';
import { connect, type CloudEntry } from '../support/cloud-api.js';
import { exits } from '../support/operator.js';
import { ownProject } from '../support/past.js';
import { entryFor, type TeardownRecord } from '../support/product.js';
import { expectReported } from '../support/reported.js';
import { unique, useScene, type Stage } from '../support/scene.js';
import {
  addServiceLoadBalancer,
  createdByCapo,
  holdControlPlane,
  writeSecret,
  type Resource,
  type TestCluster,
} from '../support/world/index.js';

const scenario = useScene({ settings: { serviceFloatingIps: 'delete' } });

/** The run must block and name `place`, and go on once the Secret is put right. */
async function deleteWithWrongLogin(stage: Stage, login: CloudEntry, place: string) {
  const { product, kube, namespace } = stage;
  const cluster = await stage.cluster('misled', { isolated: true });
  const write = (entry: CloudEntry) =>
    writeSecret(kube, namespace, cluster.secret.metadata.name, entry);
  const expectIntact = await remember(cluster.owned);
  await write(login);

  await cluster.delete();

  const { record } = await product.blocked(cluster, 'wrong-project', place);
  expect(record.resources.filter(({ deleted }) => deleted)).toEqual([]);
  await expectIntact();
  await write(stage.project.entry);

  expect((await product.ended(cluster, 'clean')).project).toBe(stage.project.api.projectId);
  await expectGone(cluster);
}

const LOGINS = {
  neighbour: 'another project',
  admin: "an admin's project, from which all IDs can be seen,",
} as const;

for (const [cloud, where] of Object.entries(LOGINS)) {
  scenario.asAdmin(`37: a Secret that leads to ${where} blocks the run`, async (stage) => {
    const login: CloudEntry = stage.clouds[cloud];
    await deleteWithWrongLogin(stage, login, (await connect(login)).projectId);
  });
}

scenario.simulated(
  '37: a Secret that leads to another region blocks the run',
  { secondRegion: true },
  (stage) =>
    deleteWithWrongLogin(stage, { ...stage.project.entry, region_name: 'RegionTwo' }, 'RegionTwo'),
);

scenario.asAdmin(
  "37: --confirm-project does not make an admin's login serve a disabled project",
  async (stage) => {
    const { product, kube, namespace, clouds } = stage;
    const { project, setEnabled } = await ownProject(stage);
    const cluster = await stage.cluster('disabled', { project, isolated: true });
    const expectIntact = await remember(cluster.owned);
    await setEnabled(false);
    await cluster.delete();
    await product.blocked(cluster, 'login');
    await writeSecret(kube, namespace, 'admin', clouds.admin);
    const resolve = ['resolve', cluster.path, `--credentials=${namespace}/admin`];
    const [ours, admins] = [project.api.projectId, (await connect(clouds.admin)).projectId];

    for (const id of [admins, ours]) {
      const { stderr } = await exits(1, product, ...resolve, `--confirm-project=${id}`);
      expect(stderr).toContain(ours);
    }
    // An operator may not read the Secret, which leaves the check to the worker.
    const unchecked = await product.runAs('operator', ...resolve, `--confirm-project=${admins}`);
    expect(unchecked).toMatchObject({ code: 0 });

    await product.blocked(cluster, 'wrong-project', ours);
    // Once the project is enabled again, the teardown may go on by itself.
    const { release } = await holdControlPlane(cluster);
    await setEnabled(true);
    await expectIntact();
    await product.resolve(cluster, `--credentials=${namespace}/${cluster.secret.metadata.name}`);
    await release();

    await product.ended(cluster, 'clean');
    await expectGone(cluster);
  },
);

async function expectGoneOrLeftover(record: TeardownRecord, resource: Resource) {
  const entry = entryFor(record, resource);
  if (!(await resource.read())) return expect(entry).toMatchObject({ deleted: true });
  expect({ state: record.state, entry }).toMatchObject({
    state: 'leftovers',
    entry: entry?.left ? { deleted: false } : { deleted: false, verdict: 'unproven' },
  });
}

scenario(
  "38: our load balancer with its VIP on a neighbour's subnet is not lost",
  async (stage) => {
    const cluster = await stage.cluster('astray', { isolated: true });
    const { network, subnet } = stage.neighbour;
    // The cloud controller took the first subnet that has the nodes' range.
    const { loadBalancer } = await addServiceLoadBalancer({ ...cluster, network, subnet });

    await cluster.delete();

    const record = await stage.product.ended(cluster, 'clean', 'leftovers');
    await expectGone(cluster);
    await expectGoneOrLeftover(record, loadBalancer);
  },
);

scenario("38: nor is one whose pool lists an address that is now a stranger's", async (stage) => {
  const { project, product } = stage;
  const borrowedNetwork = await project.network(unique('shared'), { isolated: true });
  const cluster = await stage.cluster('stale', { borrowedNetwork });
  const port = await project.port('database', borrowedNetwork);
  const [server, { loadBalancer }] = await Promise.all([
    project.server(unique('database'), port),
    addServiceLoadBalancer(cluster, { members: [cluster.controlPlane.port, port] }),
  ]);
  await stage.mustSurvive(server, port);

  await cluster.delete();

  const record = await product.ended(cluster, 'clean', 'leftovers');
  await expectGone(cluster);
  await expectGoneOrLeftover(record, loadBalancer);
});

/** `prod-eu`, whose machines' names could as well be those of a deployment `eu` of `prod`. */
async function besideProd(stage: Stage) {
  const borrowedNetwork = await stage.project.network(unique('shared'), { isolated: true });
  const name = unique('prod');
  const [prod, cluster] = await Promise.all([
    stage.cluster('', { name, borrowedNetwork, controlPlane: { volumes: true } }),
    stage.cluster('', { name: `${name}-eu`, borrowedNetwork }),
  ]);
  await stage.mustSurvive(prod);
  return { cluster, machine: `${cluster.name}-md-0-9t8rd-lost` };
}

const rootVolume = ({ project }: TestCluster, machine: string) =>
  project.volume(`${machine}-root`, {
    description: `Root volume for ${machine}`,
    imageRef: project.ids.image,
  });

scenario(
  '39: beside prod, the orphaned server and root volume of prod-eu are named',
  async (stage) => {
    const { project, product } = stage;
    const { cluster, machine } = await besideProd(stage);
    const description = createdByCapo(cluster.name);
    const port = await project.port(`${machine}-0`, cluster, { description });
    const root = await rootVolume(cluster, machine);
    const server = await project.server(machine, port, { volumes: [root] });
    await stage.mustSurvive(server, port, root);

    await cluster.delete();

    const record = await product.ended(cluster, 'leftovers');
    await expectGone(cluster);
    expectReported(record, ['unproven'], server, root);
  },
);

scenario('39: so is a root volume whose server is gone', async (stage) => {
  const { cluster, machine } = await besideProd(stage);
  const root = await rootVolume(cluster, machine);
  await stage.mustSurvive(root);

  await cluster.delete();

  const record = await stage.product.ended(cluster, 'leftovers');
  await expectGone(cluster);
  expectReported(record, ['unproven'], root);
});
