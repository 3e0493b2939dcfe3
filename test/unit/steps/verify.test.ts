import { MAX_RECREATIONS } from '../../../activities/deletion/heat-stacks.js';
import { emptyInventory } from '../../../model/teardown/inventory.js';
import { finalStateOf, isFinished } from '../../../model/teardown/progress.js';
import { neighbour, OURS } from '../ownership/situation.js';
import { cloudError, csiVolume, LIVING, machines } from './objects.js';
import { decisionsIn, TARGET, Teardown, waitingFor } from './teardown.js';

function atVerify(situation = {}) {
  const teardown = new Teardown(situation);
  const { steps } = teardown.record;
  const verify = steps.findIndex(({ name }) => name === 'verify');
  for (const step of steps.slice(0, verify)) step.state = 'done';
  return teardown;
}

const finishedSteps = ({ record }) => record.steps.filter(isFinished).map(({ name }) => name);

test.each([
  ['nothing', 'clean', {}],
  ['a kept volume', 'clean', { resources: [csiVolume('data')] }],
  [
    'an unproven volume',
    'leftovers',
    {
      resources: [csiVolume('data')],
      settings: { volumes: 'delete' },
      neighbours: [neighbour('other/web')],
    },
  ],
])('with %s left, the teardown will end as %s', async (_, state, situation) => {
  const teardown = atVerify(situation);

  expect(await teardown.round('verify')).toMatchObject({ state: 'done' });
  expect(finalStateOf(teardown.record)).toBe(state);
  expect(teardown.calls).toEqual([]);
});

test.each([
  [
    'openstack',
    (teardown) => {
      teardown.change({ infrastructure: undefined });
      teardown.record.inventory = emptyInventory(TARGET);
    },
  ],
  ['volume', (teardown) => teardown.decide('leave', 'volume')],
])('the service %s is a leftover if it was not listed', async (id, arrange) => {
  const teardown = atVerify();
  arrange(teardown);

  expect(await teardown.round('verify')).toMatchObject({ state: 'done' });
  expect(teardown.record.resources).toMatchObject([{ kind: 'service', id }]);
  expect(finalStateOf(teardown.record)).toBe('leftovers');
});

test('a listing that fails is not taken for an empty one', async () => {
  const teardown = atVerify();
  teardown.cloud.errors['load-balancer'] = cloudError(503);

  await expect(teardown.round('verify')).rejects.toBe(teardown.cloud.errors['load-balancer']);
});

test.each([
  ['a resource', { resources: [OURS.group] }],
  ['a machine', { objects: machines(['web-a'], LIVING) }],
])('%s that is there again makes the deleting steps repeat', async (_, situation) => {
  const teardown = atVerify(situation);

  expect(await teardown.round('verify')).toMatchObject({ state: 'waiting' });
  expect(finishedSteps(teardown)).toEqual(['inventory', 'hooks']);
  expect(teardown.record.rounds).toBe(1);
  expect(teardown.calls).toEqual([]);
});

test('after the last repeat it blocks, and goes on deleting until nothing comes back', async () => {
  const teardown = atVerify({ resources: [OURS.group] });
  teardown.record.rounds = MAX_RECREATIONS;
  const result = await teardown.round('verify');

  expect(result).toMatchObject(
    waitingFor({ cause: 'comes-back', ends: 'never', id: 'group' }, { optional: true }),
  );
  expect(decisionsIn(result)).toContain('retry');
  expect(finishedSteps(teardown)).toContain('security-groups');
  expect(await teardown.round('verify')).toMatchObject({ state: 'done' });
});
