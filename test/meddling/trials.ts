// Each trial builds a cluster, deletes it, and meddles once or twice. Its seed decides all of that.
import { mock } from 'node:test';
import { useTestClock } from '../in-memory/calls.js';
import { CloudError } from '../support/cloud-api.js';
import { buildCluster } from './cluster.js';
import { NotApplicable } from './meddling.js';
import { Oracle } from './oracle.js';
import { MEDDLINGS, planOf, type Meddling } from './plans.js';
import { loadRelease } from './release.js';
import { copy } from './shortcuts.js';
import { Site, wait } from './site.js';
import { Tally } from './tally.js';
import { Teardown } from './teardown.js';

const OPT_INS = { volumes: 'reclaim', includeShares: true, dnsRecords: 'delete' };
const AN_HOUR = 3_600_000;

async function runTrial(release: unknown, seed: number, tally: Tally) {
  const { meddlings, shape, optsIn, passes } = planOf(seed);
  const site = new Site();
  const cluster = await buildCluster(site, await site.openProject(), shape);
  const teardown = new Teardown(release, cluster, optsIn ? OPT_INS : {});
  const oracle = new Oracle(cluster, !optsIn);
  const made: typeof meddlings = [];
  wait(AN_HOUR);

  async function make({ write, role }: Meddling) {
    const it = cluster.roles[role!]!;
    if (role && !site.has(it.id)) return false;
    try {
      await write.act(it, cluster, teardown);
      return true;
    } catch (error) {
      if (error instanceof NotApplicable || error instanceof CloudError) return false;
      throw error;
    }
  }

  const at = (...moments: string[]) => meddlings.filter(({ moment }) => moments.includes(moment));
  async function meddle(it: (typeof meddlings)[number]) {
    if (await oracle.watch(it.write, cluster.roles[it.role!], () => make(it))) made.push(it);
  }

  for (const it of at('before')) await meddle(it);
  await teardown.begin(at('at a hook').length > 0);
  if (teardown.isAtHook) {
    await teardown.run();
    for (const it of at('at a hook')) await meddle(it);
    wait(AN_HOUR);
    teardown.setHook(false);
  }
  for (const it of at('during', 'while we are down')) {
    await teardown.run(passes());
    await meddle(it);
    if (it.moment === 'during') continue;
    wait(AN_HOUR);
    teardown.restart();
  }
  await teardown.run();
  if (site.failing.size > 0) {
    site.failing.clear();
    await teardown.run();
  }
  site.cloud.stop();
  tally.add({ seed, made, record: teardown.record, offences: oracle.offencesOf(teardown.record) });
}

/** It takes over the clocks of this process. `commit` is that of release 0.6.0, in place of today's code. */
export async function meddle(seeds: number[], commit?: string) {
  const release = await loadRelease(commit);
  const tally = new Tally(MEDDLINGS.map(({ row }) => row));
  useTestClock();
  globalThis.structuredClone = copy;
  mock.timers.enable({ apis: ['Date', 'setTimeout'], now: Date.now() });
  for (const seed of seeds) {
    // One that cannot be played must not end a run of hours.
    await runTrial(release, seed, tally).catch(({ message }) => {
      const offences = [`the trial itself failed: ${message}`];
      tally.add({ seed, made: planOf(seed).meddlings, record: { state: 'failed' }, offences });
    });
  }
  mock.timers.reset();
  return tally;
}
