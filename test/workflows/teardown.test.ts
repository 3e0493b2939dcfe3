import { randomUUID } from 'node:crypto';
import { ApplicationFailure } from '@temporalio/common';
import { CLUSTER_STEPS, STEPS } from '../../model/teardown/steps.js';
import { MACHINE_WORKFLOW, WAKE_SIGNAL } from '../../model/teardown/workflow.js';
import { eventually } from '../support/eventually.js';
import { backOff, DONE, OVER, RESULT, scripted, withheld } from './scripted.js';

const REFUSED = { cause: { type: 'Refused', nonRetryable: true } };
const statusOf = async (handle) => (await handle.describe()).status.name;

describe('the order of the steps', () => {
  test.concurrent(
    'each runs once, and only after the steps that the table puts before it',
    async () => {
      const { start, inputsOf, target } = await scripted({ hooks: [{ state: 'skipped' }] });
      const workflow = await start();

      expect(await workflow.result()).toEqual(RESULT);
      const timeline = await workflow.timeline();
      for (const name of CLUSTER_STEPS) {
        const { after, afterUnlessBlocked = [], afterUnlessParallel = [] } = STEPS[name];
        const before = timeline.slice(0, timeline.indexOf(`start ${name}`));
        const ends = [after, afterUnlessBlocked, afterUnlessParallel]
          .flat()
          .map((earlier) => `end ${earlier}`);
        expect(before).toEqual(expect.arrayContaining(ends));
        expect(inputsOf(name)).toEqual([target]);
      }
      expect(inputsOf('machine')).toEqual([]);
    },
  );

  test.concurrent(
    'if `hooks` allows it, only the steps that need the workers gone wait for them',
    async () => {
      const workers = withheld();
      const { start } = await scripted({
        hooks: [{ ...DONE, parallel: true }],
        workers: [workers],
      });
      const workflow = await start();

      const timeline = await workflow.reached('end tls-and-dns');
      for (const step of ['volumes', 'heat-stacks', 'security-groups', 'network'])
        expect(timeline).not.toContain(`start ${step}`);
      workers.give(DONE);
      expect(await workflow.result()).toEqual(RESULT);
    },
  );

  test.concurrent('only `hooks` is scheduled with a low priority', async () => {
    const workflow = await (await scripted({})).start();
    await workflow.result();

    const lowPriority = (await workflow.fetchHistory()).events
      .map((event) => event.activityTaskScheduledEventAttributes)
      .filter((scheduled) => scheduled?.priority?.priorityKey > 3)
      .map(({ activityType }) => activityType.name);
    expect(lowPriority).toEqual(['awaitDeleteHooks']);
  });

  test.concurrent('volumes runs beside load-balancers, and holds back only verify', async () => {
    const [volumes, balancers] = [withheld(), withheld()];
    const { start } = await scripted({ volumes: [volumes], 'load-balancers': [balancers] });
    const workflow = await start();
    await workflow.reached('start volumes', 'start load-balancers');

    balancers.give(DONE);
    await workflow.reached('end network');
    volumes.give(backOff('waiting'));
    expect(await workflow.reached('back off')).not.toContain('start verify');

    await workflow.signal(WAKE_SIGNAL);
    expect(await workflow.result()).toEqual(RESULT);
  });

  // A workflow task's commands are stored together, so `back off` shows all that an answer began.
  describe.each([
    ['network', 'security-groups', 'verify'],
    ['heat-stacks', 'load-balancers', 'security-groups'],
  ])('%s', (step, first, later) => {
    test.concurrent.each(['waiting', 'paused'])(
      `does not start while ${first} is %s`,
      async (state) => {
        const workflow = await (await scripted({ [first]: [backOff(state)] })).start();

        expect(await workflow.reached('back off')).not.toContain(`start ${step}`);
        await workflow.signal(WAKE_SIGNAL);
        expect(await workflow.result()).toEqual(RESULT);
      },
    );

    test.concurrent(`goes on while ${first} is blocked, but ${later} does not`, async () => {
      const { start } = await scripted({ [first]: [backOff('blocked')] });
      const workflow = await start();
      await workflow.reached(`end ${step}`, 'end volumes');
      await workflow.signal(WAKE_SIGNAL);
      await workflow.result();

      const timeline = await workflow.timeline();
      expect(timeline.indexOf(`end ${step}`)).toBeLessThan(timeline.lastIndexOf(`start ${first}`));
      expect(timeline.indexOf(`start ${later}`)).toBeGreaterThan(
        timeline.lastIndexOf(`end ${first}`),
      );
    });
  });

  test.concurrent('`over` ends the teardown at any step', async () => {
    const result = { ...RESULT, state: 'stopped' };
    const { start, calls } = await scripted({ hooks: [{ state: 'over', result }] });

    expect(await (await start()).result()).toEqual(result);
    expect(calls.map(({ name }) => name)).toEqual(['inventory', 'hooks']);
  });

  test.concurrent('a stuck machine has one step', async () => {
    const { start, calls } = await scripted();

    expect(await (await start({ type: MACHINE_WORKFLOW })).result()).toEqual(RESULT);
    expect(calls.map(({ name }) => name)).toEqual(['machine']);
  });
});

describe('a step that has not finished', () => {
  test.concurrent('runs again when its back-off is over', async () => {
    const { start, inputsOf } = await scripted({
      hooks: [{ ...backOff('waiting'), retryInMs: 1 }],
    });

    expect(await (await start()).result()).toEqual(RESULT);
    expect(inputsOf('hooks')).toHaveLength(2);
  });

  test.concurrent('runs again at `wake`, which ends the back-off of every step', async () => {
    const { start, inputsOf } = await scripted({
      volumes: [backOff('blocked')],
      network: [backOff('blocked')],
    });
    const workflow = await start();
    await eventually(
      'two back-offs',
      async () => (await workflow.timeline()).filter((entry) => entry === 'back off').length === 2,
    );
    await workflow.signal(WAKE_SIGNAL);

    expect(await workflow.result()).toEqual(RESULT);
    expect([inputsOf('volumes').length, inputsOf('network').length]).toEqual([2, 2]);
  });

  test.concurrent(
    'does not miss a `wake` that came while it ran, and uses it only once',
    async () => {
      const first = withheld();
      const { start, inputsOf } = await scripted({ hooks: [first, backOff('blocked')] });
      const workflow = await start();
      await workflow.reached('start hooks');
      await workflow.signal(WAKE_SIGNAL);
      first.give(backOff('blocked'));

      const lastEntries = async () => (await workflow.timeline()).slice(-2).join();
      await eventually(
        'a back-off after the second round',
        async () => inputsOf('hooks').length > 1 && (await lastEntries()) === 'end hooks,back off',
      );
      expect(inputsOf('hooks')).toHaveLength(2);
    },
  );

  test.concurrent(
    'stays one activity and one row in the list while the same thing blocks it',
    async () => {
      const problems = [{ cause: 'hook', id: 'team/web-0', reason: 'a backup', remedy: '' }];
      const still = () =>
        Promise.reject(ApplicationFailure.create({ type: 'Blocked', nextRetryDelay: 1 }));
      const waitsLong = () =>
        Promise.reject(ApplicationFailure.create({ type: 'Blocked', nextRetryDelay: '1d' }));
      const hooks = [{ state: 'blocked', problems, retryInMs: 1 }, still, still, still, waitsLong];
      const { start, inputsOf, workflowWithId } = await scripted({ hooks });
      const workflow = await start();
      await eventually('five attempts', () => inputsOf('hooks').length === 5);

      expect((await workflow.timeline()).filter((it) => it === 'start hooks')).toHaveLength(2);
      const [{ workflowId }] = (await workflow.describe()).raw.pendingChildren;
      expect(workflowId).toMatch(/^blocked\/hook\/team\/web\//);

      await workflow.signal(WAKE_SIGNAL);
      expect(await workflow.result()).toEqual(RESULT);
      await workflowWithId(workflowId).result();
    },
  );

  test.concurrent('continues as new at `again`, from the first step', async () => {
    const { start, own, inputsOf, target } = await scripted({ verify: [{ state: 'again' }] });
    const workflow = await start();

    expect(await workflow.result()).toEqual(RESULT);
    const firstRun = own(workflow.firstExecutionRunId);
    expect(await statusOf(firstRun)).toBe('CONTINUED_AS_NEW');
    expect((await firstRun.timeline()).at(-1)).toBe('end verify');
    expect(inputsOf('inventory')).toEqual([target, target]);
  });
});

test.concurrent('a cancellation is recorded, and no further step starts', async () => {
  const { start, calls, inputsOf, target } = await scripted({ hooks: [backOff('blocked')] });
  const workflow = await start();
  await workflow.reached('back off');
  await workflow.cancel();

  await expect(workflow.result()).rejects.toThrow();
  expect(await statusOf(workflow)).toBe('CANCELLED');
  expect(calls.map(({ name }) => name)).toEqual(['inventory', 'hooks', 'recordCancellation']);
  expect(inputsOf('recordCancellation')).toEqual([target]);
});

test.concurrent.each([
  [[]],
  [[null]],
  [['team/web']],
  [[{ name: 'web' }]],
  [[{ namespace: '', name: 'web' }]],
  [[{ namespace: 'team', name: 7 }]],
  [[{ namespace: 'team', name: 'web', uid: 7 }]],
])('the arguments %j are refused before any activity', async (args) => {
  const { start, calls } = await scripted();

  await expect((await start({ args })).result()).rejects.toMatchObject(REFUSED);
  expect(calls).toEqual([]);
});

describe('a workflow under another ID', () => {
  const byName = () => ({ workflowId: randomUUID(), args: [{ namespace: 'team', name: 'web' }] });

  test.concurrent(
    'starts the real one, runs no step itself, and ends with its result',
    async () => {
      const progress = withheld();
      const readProgress = [{ ...backOff('waiting'), retryInMs: 1 }, progress];
      const { start, own, inputsOf, target } = await scripted({ readProgress });
      const follower = await start(byName());
      await follower.reached('start readProgress');

      expect(await own().result()).toEqual(RESULT);
      expect(await statusOf(follower)).toBe('RUNNING');
      progress.give(OVER);
      expect(await follower.result()).toEqual(RESULT);
      expect((await follower.timeline()).filter((entry) => entry.startsWith('start'))).toEqual([
        'start checkDeletion',
        'start readProgress',
        'start readProgress',
      ]);
      expect(inputsOf('inventory')).toEqual([target]);
    },
  );

  test.concurrent('follows the real one if that runs already', async () => {
    const { start, own, inputsOf } = await scripted({ hooks: [backOff('blocked')] });
    const real = await start();
    await real.reached('back off');

    expect(await (await start({ workflowId: randomUUID() })).result()).toEqual(RESULT);
    expect((await own().describe()).runId).toBe(real.firstExecutionRunId);
    expect(inputsOf('inventory')).toHaveLength(1);
  });

  test.concurrent('can be cancelled without cancelling the teardown', async () => {
    const { start, own, inputsOf } = await scripted({
      hooks: [backOff('blocked')],
      readProgress: [backOff('blocked')],
    });
    const follower = await start(byName());
    await follower.reached('back off');
    await own().reached('back off');
    await follower.cancel();
    await expect(follower.result()).rejects.toThrow();

    await own().signal(WAKE_SIGNAL);
    expect(await own().result()).toEqual(RESULT);
    expect(inputsOf('recordCancellation')).toEqual([]);
  });

  test.concurrent('starts nothing if the Cluster is not being deleted', async () => {
    const refuse = () => Promise.reject(ApplicationFailure.nonRetryable('It lives.', 'Refused'));
    const { start, own } = await scripted({ checkDeletion: [refuse] });

    await expect((await start(byName())).result()).rejects.toMatchObject({ cause: REFUSED });
    await expect(own().describe()).rejects.toMatchObject({ name: 'WorkflowNotFoundError' });
  });

  test.concurrent('is refused for a stuck machine', async () => {
    const { start, calls } = await scripted();
    const workflow = await start({ type: MACHINE_WORKFLOW, workflowId: randomUUID() });

    await expect(workflow.result()).rejects.toMatchObject(REFUSED);
    expect(calls).toEqual([]);
  });
});
