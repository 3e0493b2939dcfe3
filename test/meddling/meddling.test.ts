// `npm run soak -- --meddle 20000` runs many more trials, most of them with two meddlings.
import { fileURLToPath } from 'node:url';
import { Child } from '../support/processes.js';
import { MEDDLINGS, seedOf } from './plans.js';

const TRIALS = fileURLToPath(new URL('./trials.ts', import.meta.url));

/** In a process of its own, since it takes over the clocks. */
async function meddle(seeds: number[], commit?: string) {
  const script = `
    import { meddle } from ${JSON.stringify(TRIALS)};
    const { offences, untried } = await meddle(${JSON.stringify(seeds)}, ${JSON.stringify(commit)});
    console.log(JSON.stringify({ offences: [...offences.keys()], untried: [...untried] }));`;
  const flags = ['--no-warnings', '--import=tsx', '--input-type=module', '--eval', script];
  const child = new Child(process.execPath, flags);
  // On a busy machine it needs longer than `finished` waits.
  await child.exited;
  const { code, stdout, stderr } = await child.finished();
  if (code !== 0) throw new Error(stderr);
  return JSON.parse(stdout);
}

test('no single write or blind spot makes a teardown lose or hide anything', async () => {
  const beforehand = MEDDLINGS.map(({ name }) => seedOf(name, 'before'));
  const atHook = MEDDLINGS.filter(({ name }) => /rename|pause|just before/.test(name)).map(
    ({ name }) => seedOf(name, 'at a hook'),
  );

  expect(await meddle([...beforehand, ...atHook])).toEqual({ offences: [], untried: [] });
});

test('the oracle catches the losses of release 0.6.0', async () => {
  const known = [
    ['the deletion began long before we guarded the Cluster', 'before'],
    ["worker: cancel, pause, remove all the cluster's objects, and resume", 'at a hook'],
    ["worker: pause, and remove all the cluster's objects", 'at a hook'],
    ['data volume: preserve it on termination', 'before'],
    ["data volume: set the janitor's keep", 'before'],
    ["worker: give another OpenStackServer the cluster's label", 'before'],
    ["Service's load balancer: add a listener", 'before'],
    ["Service's address: point a DNS record at it", 'before'],
  ] as const;

  const { offences } = await meddle(
    known.map(([name, moment]) => seedOf(name, moment)),
    '5795657',
  );

  expect(offences.map((it: string) => it.split(' => ')[0])).toEqual(known.map(([name]) => name));
});
