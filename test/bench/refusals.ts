// What it costs to refuse an input that is past a limit. Each runs in a process of its own.
import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { fileURLToPath } from 'node:url';
import { Child } from '../support/processes.js';
import { withCloud } from './bed.js';
import { medians, type Benchmark } from './measure.js';

const SCRIPT = fileURLToPath(new URL('refuse.ts', import.meta.url));
const MIB = 2 ** 20;

async function refuse(...args: string[]) {
  const child = new Child(process.execPath, ['--import=tsx', SCRIPT, ...args]);
  const { code, stdout, stderr } = await child.finished();
  assert.equal(code, 0, stderr);
  return JSON.parse(stdout) as { milliseconds: number; megabytes: number };
}

const endlessPorts = (bytesAPage: number) =>
  withCloud((_, cloud) => {
    const [description, ports_links] = [
      'x'.repeat(bytesAPage),
      [{ rel: 'next', href: 'http://next' }],
    ];
    cloud.intercept(
      () => ({ status: 200, body: { ports: [{ id: randomUUID(), description }], ports_links } }),
      { path: /ports$/ },
    );
    return refuse('listing', JSON.stringify(cloud.clouds.demo));
  });

const REFUSALS = {
  'a clouds.yaml of 1 MB': () => refuse('size'),
  'a clouds.yaml with 250,000 `[`': () => refuse('depth'),
  'a clouds.yaml with 250,000 `]`': () => refuse('tokens'),
  'a clouds.yaml with 32 nested aliases': () => refuse('aliases'),
  'a kubeconfig of 1 MB': () => refuse('kubeconfig'),
  'a record that unpacks to 1 GB': () => refuse('record'),
  'a reply of 33 MiB': () => endlessPorts(33 * MIB),
  'an endless listing of small pages': () => endlessPorts(100),
  'an endless listing of 10 MB pages': () => endlessPorts(10_000_000),
};

export const refusals: Benchmark = async (runs) => {
  const results = await medians(runs, REFUSALS);
  return Object.keys(REFUSALS).flatMap((input, n) => [
    { measure: `Refusing ${input}`, ours: results[n].milliseconds, unit: 'ms', target: 1000 },
    { measure: 'The memory that it adds', ours: results[n].megabytes, unit: 'MB', target: 256 },
  ]);
};
