import { eventually } from '../support/eventually.js';
import { ContractCloud, idsOf, unique } from './contract-cloud.js';

const cloud = new ContractCloud();
const heat = (method: string, path: string) => cloud.demo.request('orchestration', method, path);
const list = (query: string, api = cloud.demo) =>
  api.list('orchestration', `/stacks?${query}`, 'stacks');

async function stackOf(resources: object, fields = {}) {
  const template = { heat_template_version: '2018-08-31', resources };
  const stack = await cloud.create('stack', { stack_name: unique('stack'), template, ...fields });
  await cloud.reaches(stack, 'CREATE_COMPLETE');
  return stack;
}

test.concurrent('a stack is deleted at its full address, and takes only what it made', async () => {
  const { network, port } = await cloud.network();
  const borrowed = await port();
  const stack = await stackOf({
    vip: {
      type: 'OS::Neutron::Port',
      properties: { network: network.id, security_groups: [{ get_resource: 'group' }] },
    },
    group: { type: 'OS::Neutron::SecurityGroup', properties: { name: network.name } },
    borrowed: { type: 'OS::Neutron::Port', external_id: borrowed.id },
  });
  const ports = async () => idsOf(await cloud.ports(`network_id=${network.id}`));
  const { resources } = await cloud.demo.get(
    'orchestration',
    `/stacks/${stack.stack_name}/resources`,
  );
  const made = Object.fromEntries(
    resources.map((one) => [one.resource_name, one.physical_resource_id]),
  );
  expect(await ports()).toEqual([made.vip, borrowed.id].sort());

  const byName = await heat('DELETE', `/stacks/${stack.stack_name}`);
  expect([byName.status, byName.headers.location]).toEqual([
    302,
    expect.stringContaining(stack.path),
  ]);
  expect(await cloud.read(stack)).toMatchObject({ stack_status: 'CREATE_COMPLETE' });
  expect((await heat('GET', `/stacks/wrong/${stack.id}`)).status).toBe(404);
  expect((await cloud.neighbour.request('orchestration', 'DELETE', stack.path)).status).toBe(404);

  expect(await cloud.delete(stack)).toBe('204');
  await cloud.reaches(stack, 'DELETE_COMPLETE');
  expect(await ports()).toEqual([borrowed.id]);
  expect(
    (await cloud.demo.request('network', 'GET', `/security-groups/${made.group}`)).status,
  ).toBe(404);

  await eventually(
    'the stack to leave the list',
    async () => (await list(`name=${stack.stack_name}`)).length === 0,
  );
  expect(idsOf(await list(`name=${stack.stack_name}&show_deleted=true`))).toEqual([stack.id]);
  expect(await cloud.delete(stack)).toBe('404');
  expect((await heat('GET', `/stacks/${stack.id}`)).status).toBe(302);
  expect((await heat('GET', `/stacks/${stack.stack_name}`)).status).toBe(404);
});

test.concurrent('stacks are found by tag, and only an admin is told their project', async () => {
  const tag = unique('tag');
  const nothing = { nothing: { type: 'OS::Heat::None' } };
  const [tagged, plain] = await Promise.all([
    stackOf(nothing, { tags: `${tag},b` }),
    stackOf(nothing),
  ]);
  const { projectId } = cloud.demo;

  const found = await list(`tags=${tag}&limit=1`);
  expect(found).toMatchObject([{ id: tagged.id, tags: expect.arrayContaining([tag, 'b']) }]);
  expect(found[0]).not.toHaveProperty('project');
  expect(await list(`tags=${tag}`, cloud.admin)).toMatchObject([
    { id: tagged.id, project: projectId },
  ]);
  expect(await list(`tags=${tag}`, cloud.neighbour)).toEqual([]);
  expect(await list(`id=${plain.id}`)).toMatchObject([{ tags: null }]);
  expect(await cloud.read(plain)).toMatchObject({ parameters: { 'OS::project_id': projectId } });
  for (const everything of ['name=', 'tags=', 'colour=red']) {
    expect(idsOf(await list(everything))).toEqual(expect.arrayContaining([tagged.id, plain.id]));
  }
});
