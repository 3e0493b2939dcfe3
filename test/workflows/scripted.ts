// The real workflows on a real Temporal server, with activities that answer as a test tells them.
import { randomUUID } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { Context } from '@temporalio/activity';
import { TestWorkflowEnvironment } from '@temporalio/testing';
import { DefaultLogger, Runtime, Worker } from '@temporalio/worker';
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

const ACTIVITIES = ['checkDeletion', 'readProgress', 'recordCancellation'];
const taskQueue = 'scripted';
/** By workflow ID, the function that answers its activities. */
const answerers = new Map();
const withheldAnswers = [];
let environment;
let worker;
let running;

const activity = (name) => async (input) =>
  answerers.get(Context.current().info.workflowExecution.workflowId)(name, input);

// One worker for all tests, since its start costs more than any of them.
beforeAll(async () => {
  Runtime.install({ logger: new DefaultLogger('ERROR') });
  environment = await TestWorkflowEnvironment.createLocal({
    server: {
      executable: { type: 'existing-path', path: await programPath('temporal') },
      ip: '127.0.0.1',
      startupTimeout: '2m',
    },
  });
  const code = readFileSync(new URL('../../dist/workflow-bundle.js', import.meta.url), 'utf8');
  worker = await Worker.create({
    connection: environment.nativeConnection,
    taskQueue,
    workflowBundle: { code },
    activities: Object.fromEntries([
      ...STEP_NAMES.map((name) => [STEPS[name].activity, activity(name)]),
      ...ACTIVITIES.map((name) => [name, activity(name)]),
    ]),
  });
  running = worker.run();
});
afterAll(async () => {
  // A worker stops only when its activities have returned.
  for (const answer of withheldAnswers) answer.give(DONE);
  worker?.shutdown();
  await running;
  await environment?.teardown();
});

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
    return eventually(entries.join(' and '), check, { everyMs: 50, explain });
  }

  return Object.assign(handle, { timeline, reached });
}

/**
 * Makes up a new cluster. `script` gives a step's or an activity's answers in turn.
 * After those a step is done, and the last step ends the teardown.
 */
export async function scripted(script = {}) {
  const target = { namespace: 'team', name: 'web', uid: randomUUID() };
  const calls = [];
  withheldAnswers.push(
    ...Object.values<any>(script)
      .flat()
      .filter(({ give }) => give),
  );
  const usual = { checkDeletion: target, readProgress: OVER, release: OVER, machine: OVER };
  const answerTo = (name, input) => {
    calls.push({ name, input });
    const answer = script[name]?.shift() ?? usual[name] ?? DONE;
    return typeof answer === 'function' ? answer() : answer;
  };

  const { workflow } = environment.client;
  const ownId = workflowIdOf(target);
  answerers.set(ownId, answerTo);
  return {
    target,
    calls,
    inputsOf: (name) => calls.filter((call) => call.name === name).map(({ input }) => input),
    start: async ({ type = CLUSTER_WORKFLOW, workflowId = ownId, args = [target] } = {}) => {
      answerers.set(workflowId, answerTo);
      return watch(await workflow.start(type, { taskQueue, workflowId, args }));
    },
    workflowWithId: (id) => workflow.getHandle(id),
    /** The workflow with the cluster's own ID; by default its latest run. */
    own: (runId = undefined) => watch(workflow.getHandle(ownId, runId)),
  };
}
