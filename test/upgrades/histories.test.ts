// A stuck run is the one that needs the next release, so every saved history must replay.
import { readFileSync } from 'node:fs';
import { DefaultLogger, Runtime, Worker } from '@temporalio/worker';
import { golden } from './golden.js';

const code = readFileSync(new URL('../../dist/workflow-bundle.js', import.meta.url), 'utf8');
const histories = golden('.history.json');

beforeAll(() => {
  const logging = { filter: { core: 'ERROR', other: 'ERROR' } } as const;
  Runtime.install({ logger: new DefaultLogger('ERROR'), telemetryOptions: { logging } });
});

/** The errors, each with the name of its history. */
async function replay(some: typeof histories) {
  const errors: string[] = [];
  let replayed = 0;
  const inputs = some.map(({ content: { workflowId, events } }) => ({
    workflowId,
    history: { events },
  }));
  for await (const { error } of Worker.runReplayHistories({ workflowBundle: { code } }, inputs)) {
    if (error) errors.push(`${some[replayed].name}: ${error}`);
    replayed++;
  }
  expect(replayed).toBe(some.length);
  return errors;
}

test('the histories of every release replay', async () => {
  expect(histories.length).toBeGreaterThanOrEqual(9);
  expect(await replay(histories)).toEqual([]);
});

test('they would not if two steps changed places', async () => {
  const { name, content } = histories.find((it) => it.name.endsWith('/finished.history.json'))!;
  const swapped = JSON.stringify(content).replace(/remove(Workers|ControlPlane)/g, (_, step) =>
    step === 'Workers' ? 'removeControlPlane' : 'removeWorkers',
  );
  const errors = await replay([{ name, content: JSON.parse(swapped) }]);
  expect(errors).toEqual([expect.stringMatching(/determinism/i)]);
});
