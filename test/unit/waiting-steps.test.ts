// A step that has to wait, as the activity that Temporal runs.
import { MockActivityEnvironment } from '@temporalio/testing';
import { range } from 'es-toolkit/math';
import { mapValues } from 'es-toolkit/object';
import { StepPoller } from '../../activities/run-step.js';
import { unheard } from '../../model/kube/workload.js';
import { setStep } from '../../model/teardown/progress.js';
import { WaitError } from '../../model/teardown/waits.js';
import { eventually } from '../support/eventually.js';
import { machines, serverAndPort } from './steps/objects.js';
import { TARGET, Teardown } from './steps/teardown.js';

const SLOTS_FOR_WAITING = 12;
const ACTIVITIES = 30;

/** For a server that never goes, though Nova accepts each delete. */
async function waitingForAMinute() {
  const teardown = new Teardown({ objects: machines(['a']), resources: serverAndPort('a') });
  teardown.cloud.lingering = ['a-vm'];
  await teardown.round('inventory');
  await teardown.round('workers');
  const at = new Date(Date.now() - 60_000).toISOString();
  const { record } = teardown;
  for (const name of ['inventory', 'hooks']) setStep(record, { name, state: 'done' });
  setStep(record, { name: 'workers', state: 'running', startedAt: at });
  record.deletesSent = mapValues(record.deletesSent, () => at);
  record.workload = unheard('it is dead');
  await teardown.store();
  return new StepPoller(teardown.worker.dependencies);
}

function begin(poller) {
  const environment = new MockActivityEnvironment();
  const activity = { environment, outcome: undefined };
  const ended = environment
    .run(() => poller.run('workers', TARGET))
    .then((outcome) => (activity.outcome = outcome));
  const stop = () => {
    environment.cancel();
    return ended.catch(() => undefined);
  };
  return Object.assign(activity, { stop });
}

test('alone, it keeps its slot, and its heartbeats show the progress', async () => {
  const activity = begin(await waitingForAMinute());

  const progress = await new Promise((heard) => activity.environment.once('heartbeat', heard));

  expect(progress).toBe('0 of 1 server gone, 0 of 1 port gone');
  expect(activity.outcome).toBeUndefined();
  await activity.stop();
});

test('among many, most leave their slots to others, and wait on a timer', async () => {
  const poller = await waitingForAMinute();
  const activities = range(ACTIVITIES).map(() => begin(poller));
  const outcomes = () => activities.flatMap(({ outcome }) => outcome ?? []);

  await eventually(
    'the slots to be free',
    () => outcomes().length >= ACTIVITIES - SLOTS_FOR_WAITING,
  );

  for (const { state, retryInMs } of outcomes())
    expect([state, retryInMs >= 60_000]).toEqual(['waiting', true]);
  await Promise.all(activities.map(({ stop }) => stop()));
});

test('a listing that is past its limit is not read again for five minutes', async () => {
  const teardown = new Teardown({ objects: machines(['a']), resources: serverAndPort('a') });
  const wait = { cause: 'limit', ends: 'never', kind: 'service', id: 'network' };
  teardown.cloud.errors.port = new WaitError({ ...wait, reason: 'too large', remedies: [] });
  teardown.record.workload = unheard('it is dead');
  await teardown.store();
  const poller = new StepPoller(teardown.worker.dependencies);

  const outcome = await new MockActivityEnvironment().run(() => poller.run('inventory', TARGET));

  expect(outcome).toMatchObject({ state: 'blocked', retryInMs: 300_000 });
});
