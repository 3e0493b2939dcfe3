// The real workflows on a real Temporal server, with activities that answer as a test tells them.
import { randomUUID } from 'node:crypto';
import { fileURLToPath } from 'node:url';
import { TestWorkflowEnvironment } from '@temporalio/testing';
import { bundleWorkflowCode, DefaultLogger, Runtime, Worker } from '@temporalio/worker';
import { STEP_NAMES, STEPS } from '../../model/teardown/steps.js';
import { CLUSTER_WORKFLOW, workflowIdOf } from '../../model/teardown/workflow.js';
import { eventually } from '../support/eventually.js';
import { programPath } from '../support/programs.js';

export const DONE = { state: 'done' };
export const RESULT = { cluster: 'team/web', state: 'clean', summary: '' };
export const OVER = { state: 'over', result: RESULT };

/** A back-off that outlasts any test, so only a signal ends it. */
export const backOff = (state) => ({ state, problems: [], retryInMs: 24 * 3_600_000 });

/** An answer that the activity withholds until the test gives it. */
export function withheld() {
  let give;
  const promise = new Promise((resolve) => (give = resolve));
  return Object.assign(() => promise, { give });
}

let environment;
let workflowBundle;
const cleanUps = [];

beforeAll(async () => {
  const logger = new DefaultLogger('ERROR');
  Runtime.install({ logger });
  const workflowsPath = fileURLToPath(new URL('../../workflows/index.ts', import.meta.url));
  workflowBundle = await bundleWorkflowCode({ workflowsPath, logger });
  environment = await TestWorkflowEnvironment.createLocal({
    server: {
      executable: { type: 'existing-path', path: await programPath('temporal') },
      ip: '127.0.0.1',
      startupTimeout: '2m',
    },
  });
});
afterEach(() => Promise.all(cleanUps.splice(0).map((cleanUp) => cleanUp())));
afterAll(() => environment?.teardown());

/** A workflow's history, with the steps' own names. */
function watch(handle) {
  const events = async () => (await handle.fetchHistory()).events;
  const nameOf = ({ activityTaskScheduledEventAttributes: { activityType } }) =>
    STEP_NAMES.find((name) => STEPS[name].activity === activityType.name) ?? activityType.name;

  /** Such as `start hooks`, `end hooks` and `back off`, in the order that the workflow saw. */
  async function timeline() {
    const all = await events();
    return all.flatMap((event) => {
      if (event.activityTaskScheduledEventAttributes) return [`start ${nameOf(event)}`];
      if (event.timerStartedEventAttributes) return ['back off'];
      const id = event.activityTaskCompletedEventAttributes?.scheduledEventId;
      return id ? [`end ${nameOf(all.find(({ eventId }) => eventId.equals(id)))}`] : [];
    });
  }

  async function reached(...entries) {
    const check = async () => {
      const seen = await timeline();
      return entries.every((entry) => seen.includes(entry)) && seen;
    };
    const explain = async () => (await timeline()).join('\n');
    return eventually(entries.join(' and '), check, { everyMs: 25, explain });
  }

  return Object.assign(handle, { timeline, reached });
}

/**
 * Starts a worker for one new cluster. `script` gives a step's or an activity's answers in turn.
 * After those a step is done, and the last step ends the teardown.
 */
export async function scripted(script = {}) {
  const target = { namespace: 'team', name: 'web', uid: randomUUID() };
  const taskQueue = target.uid;
  const calls = [];
  const answers = Object.values(script).flat();
  const activity = (name, otherwise) => async (input) => {
    calls.push({ name, input });
    const answer = script[name]?.shift() ?? otherwise;
    return typeof answer === 'function' ? answer() : answer;
  };
  const steps = STEP_NAMES.map((name) => [
    STEPS[name].activity,
    activity(name, name === 'release' || name === 'machine' ? OVER : DONE),
  ]);
  const worker = await Worker.create({
    connection: environment.nativeConnection,
    taskQueue,
    workflowBundle,
    activities: {
      ...Object.fromEntries(steps),
      checkDeletion: activity('checkDeletion', target),
      readProgress: activity('readProgress', OVER),
      recordCancellation: activity('recordCancellation', undefined),
    },
  });
  const running = worker.run();
  cleanUps.push(() => {
    // A worker stops only when its activities have returned.
    for (const answer of answers) answer.give?.(DONE);
    worker.shutdown();
    return running;
  });

  const { workflow } = environment.client;
  const ownId = workflowIdOf(target);
  return {
    target,
    calls,
    inputsOf: (name) => calls.filter((call) => call.name === name).map(({ input }) => input),
    start: async ({ type = CLUSTER_WORKFLOW, workflowId = ownId, args = [target] } = {}) =>
      watch(await workflow.start(type, { taskQueue, workflowId, args })),
    workflowWithId: (id) => workflow.getHandle(id),
    /** The workflow with the cluster's own ID; by default its latest run. */
    own: (runId = undefined) => watch(workflow.getHandle(ownId, runId)),
  };
}
