import { listResources } from '../../../activities/cloud/list-resources.js';
import { CLOUD_KINDS, judge } from '../../../model/ownership/judge.js';
import { Neighbours } from '../../../model/ownership/neighbours.js';
import { policyOf } from '../../../model/settings/policy.js';
import { settingsSchema } from '../../../model/settings/settings.js';
import { emptyInventory, type Inventory } from '../../../model/teardown/inventory.js';
import type { Finding } from '../../../model/teardown/record.js';
import { fileWith, open, read } from '../../support/log-in.js';
import { startSimulator } from '../../support/simulator/index.js';
import { Project } from '../../support/world/index.js';
import { neighbour, NETWORK_NAME } from '../../unit/ownership/situation.js';

test('a router interface does not count as gone because its network turned out to be kept', async () => {
  const simulator = await startSimulator();
  try {
    const project = await Project.open(simulator.clouds.demo);
    const { network, router } = await project.network(NETWORK_NAME);
    await router!.update({ name: 'borrowed' });
    const recorded: Inventory['recorded'] = [
      { kind: 'network', id: network.id, slot: NETWORK_NAME },
      { kind: 'router', id: router!.id },
    ];
    const session = await open(read(fileWith(simulator.clouds.demo)));
    const look = async (earlier: Finding[], ...others: ReturnType<typeof neighbour>[]) => {
      const known = {
        inventory: { ...emptyInventory({ namespace: 'team', name: 'web' }), recorded },
        policy: policyOf(settingsSchema.parse({}), {}),
        neighbours: new Neighbours(others, true),
        holdsName: true,
        otherHeatStacks: [],
        earlier,
        overrides: new Map(),
      };
      const { resources, gone } = await listResources([session], CLOUD_KINDS, known);
      return [...gone, ...judge(resources, known)];
    };
    const interfaceIn = (findings: Finding[]) =>
      findings.find(({ kind }) => kind === 'router-interface');

    const before = await look([]);
    expect(interfaceIn(before)).toMatchObject({ verdict: 'owned', deleted: false });

    const user = neighbour('team/shop', { wantedNames: [NETWORK_NAME] });
    expect(interfaceIn(await look(before, user))).toMatchObject({
      verdict: 'kept',
      deleted: false,
    });
  } finally {
    await simulator.close();
  }
});
