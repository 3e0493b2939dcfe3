import { survey } from '../../../clients/openstack/survey.js';
import { Neighbours } from '../../../model/fleet.js';
import { CLOUD_KINDS, judge } from '../../../model/ownership/judge.js';
import { policyOf } from '../../../model/policy.js';
import type { Finding } from '../../../model/record.js';
import { settingsSchema } from '../../../model/settings.js';
import { emptySubject, type Subject } from '../../../model/subject.js';
import { startSimulator } from '../../support/simulator/index.js';
import { Project } from '../../support/world/index.js';
import { neighbour, NETWORK_NAME } from '../ownership/situation.js';
import { fileWith, open, read } from './log-in.js';

test('a router interface does not count as gone because its network turned out to be kept', async () => {
  const simulator = await startSimulator();
  try {
    const project = await Project.open(simulator.clouds.demo);
    const { network, router } = await project.network(NETWORK_NAME);
    await router!.update({ name: 'borrowed' });
    const recorded: Subject['recorded'] = [
      { kind: 'network', id: network.id, slot: NETWORK_NAME },
      { kind: 'router', id: router!.id },
    ];
    const session = await open(read(fileWith(simulator.clouds.demo)));
    const look = async (earlier: Finding[], ...others: ReturnType<typeof neighbour>[]) => {
      const known = {
        subject: { ...emptySubject({ namespace: 'team', name: 'web' }), recorded },
        policy: policyOf(settingsSchema.parse({}), {}),
        neighbours: new Neighbours(others, true),
        holdsName: true,
        otherHeatStacks: [],
        earlier,
        rulings: new Map(),
      };
      const { resources, gone } = await survey([session], CLOUD_KINDS, known);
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
