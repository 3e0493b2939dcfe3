import { a, neighbour, OURS, service } from '../ownership/situation.js';
import { cloudError } from './objects.js';
import { Teardown, waitingFor } from './teardown.js';

const balancer = (fields = {}) => service('web', { id: 'lb', status: 'ACTIVE', ...fields });
const ADDRESS = a('floating-ip', {
  id: 'address',
  portId: 'vip',
  description: 'Floating IP for Kubernetes external service default/shop from cluster web',
});

const having = (resources, more = {}) =>
  new Teardown({
    resources: [OURS.network, OURS.subnet, ...resources],
    settings: { serviceFloatingIps: 'delete' },
    ...more,
  });

async function run(teardown) {
  await teardown.round('inventory');
  return teardown.settle('load-balancers');
}

test('the address goes before its load balancer, and nothing else goes', async () => {
  const teardown = having([balancer(), ADDRESS]);

  expect(await run(teardown)).toMatchObject({ state: 'done' });
  expect(teardown.cloud.deleted).toEqual(['address', 'lb']);
});

test('an accepted delete is not enough: the step waits until a listing lacks it', async () => {
  const teardown = having([balancer()]);
  teardown.cloud.lingering = ['lb'];

  expect(await run(teardown)).toMatchObject(
    waitingFor({ id: 'lb', ends: 'maybe', changedIn: 'cloud' }),
  );
  expect(teardown.finding('lb').deleted).toBe(false);
});

test.each([
  ['the policy keeps it', ADDRESS, { serviceFloatingIps: 'keep' }],
  ['a person allocated it', { ...ADDRESS, description: '' }, {}],
])('the address stays if %s', async (_, address, settings) => {
  const teardown = having([balancer(), address], { settings });

  expect(await run(teardown)).toMatchObject({ state: 'done' });
  expect(teardown.cloud.deleted).toEqual(['lb']);
});

test('by default, the address of an unheard cluster is a leftover, and goes once approved', async () => {
  const teardown = having([balancer(), { ...ADDRESS }], { settings: {} });

  expect(await run(teardown)).toMatchObject({ state: 'done' });
  expect(teardown.cloud.deleted).toEqual(['lb']);
  teardown.cloud.resources.at(-1).portId = '';
  await teardown.round('load-balancers');
  expect(teardown.finding('address').verdict).toBe('unproven');

  teardown.decide('delete', 'address');
  await teardown.settle('load-balancers');
  expect(teardown.cloud.deleted).toEqual(['lb', 'address']);
});

test('the address stays if a DNS record appears after the inventory', async () => {
  const teardown = having([balancer(), ADDRESS]);
  await teardown.round('inventory');
  teardown.cloud.resources.push(a('dns-record', { name: 'shop. A', addresses: [ADDRESS.address] }));

  expect(await teardown.settle('load-balancers')).toMatchObject({ state: 'done' });
  expect(teardown.cloud.deleted).toEqual(['lb']);
  expect(teardown.finding('address').verdict).toBe('kept');
});

test('an address that only an admin may release is left, and does not block', async () => {
  const teardown = having([balancer(), ADDRESS]);
  teardown.cloud.errors.address = cloudError(403);

  await run(teardown);
  expect(await teardown.settle('load-balancers')).toMatchObject({ state: 'done' });
  expect(teardown.cloud.deleted).toEqual(['lb']);
  expect(teardown.finding('address').left).toBeDefined();
});

test.each([
  ["another cluster's name", service('shop', { vipNetworkId: 'other' }), 'team/shop'],
  ['a name that another cluster has too', service('web', { vipNetworkId: 'other' }), 'other/web'],
])('a load balancer elsewhere with %s stays', async (_, theirs, other) => {
  const teardown = having([theirs], { neighbours: [neighbour(other)] });

  expect(await run(teardown)).toMatchObject({ state: 'done' });
  expect(teardown.cloud.deleted).toEqual([]);
});

test('one that Octavia is working on is waited for, and not sent a delete', async () => {
  const teardown = having([balancer({ status: 'PENDING_UPDATE' })]);

  expect(await run(teardown)).toMatchObject(
    waitingFor({ cause: 'stuck', ends: 'maybe', id: 'lb' }),
  );
  expect(teardown.cloud.deleted).toEqual([]);
});

test('one that is in ERROR again after a delete is said to fall back, also while it is busy', async () => {
  const teardown = having([balancer({ status: 'ERROR' })]);
  teardown.cloud.lingering = ['lb'];
  const saying = (text) => waitingFor({ id: 'lb', reason: expect.stringContaining(text) });

  expect(await run(teardown)).toMatchObject(saying('is being deleted'));
  expect(await teardown.round('load-balancers')).toMatchObject(saying('falls back to ERROR'));
  teardown.cloud.resources.at(-1).status = 'PENDING_DELETE';
  expect(await teardown.round('load-balancers')).toMatchObject(saying('falls back to ERROR'));
});

test.each([
  [403, 'forbidden', 'never'],
  [404, 'stuck', 'maybe'],
  [409, 'in-use', 'maybe'],
  [500, 'cloud-error', 'maybe'],
])('a delete that is answered with %i is a wait with the cause %s', async (status, cause, ends) => {
  const teardown = having([balancer()]);
  teardown.cloud.errors.lb = cloudError(status);

  expect(await run(teardown)).toMatchObject(waitingFor({ cause, ends, id: 'lb' }));
});

test('with no Octavia in the catalog, the step is skipped', async () => {
  const teardown = having([]);
  teardown.cloud.missingServices = ['load-balancer'];

  expect(await run(teardown)).toMatchObject({ state: 'skipped' });
});
