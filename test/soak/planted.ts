// Shows that the judge can fail: each copy of the build has one real bug, and must be caught for it.
import { cpSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join, relative } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { scratchFolder } from '../support/processes.js';
import { BIN } from '../support/bin.js';
import { OFFENCES, type Offence } from './judge.js';
import type { Rig } from './rig.js';
import { arm, type Schedule } from './schedule.js';
import { Trial } from './trial.js';

const ROOT = fileURLToPath(new URL('../..', import.meta.url));

interface Plant {
  bug: string;
  /** In dist/. */
  file: string;
  sound: string;
  spoilt: string;
}

const PLANTS: Record<Offence, Plant> = {
  'foreign write': {
    bug: 'a floating IP with no verdict counts as ours',
    file: 'activities/deletion/resources.js',
    sound: 'async function handle(resource) {',
    spoilt: `async function handle(resource) {
      const { kind, id, name, place } = resource;
      if (kind === 'floating-ip' && !draft.finding(id))
        draft.report({ kind, id, name, place, verdict: 'owned', reason: 'planted', deleted: false });`,
  },
  'delete out of order': {
    bug: 'a server is deleted before its objects are',
    file: 'activities/deletion/machines.js',
    sound: '    { run: deleteCapoObjects },\n',
    spoilt: '',
  },
  'finalizer released early': {
    bug: "a machine's objects are released before its server is deleted",
    file: 'activities/deletion/machines.js',
    sound: '{ run: deleteServers,',
    spoilt: '{ run: awaitCapoObjects }, { run: deleteServers,',
  },
  'unreported leftover': {
    bug: 'floating IPs are listed with a filter that matches none',
    file: 'clients/openstack/adapters/networks.js',
    sound: "'floatingips', {",
    spoilt: "'floatingips', { description: 'cluster-api',",
  },
  'never ends': {
    bug: 'an expired token is never replaced',
    file: 'clients/openstack/session.js',
    sound: 'this.login.discard(token);',
    spoilt: ';',
  },
};

const SCHEDULE: Schedule = {
  seed: 1,
  shape: { cluster: {}, cloud: {} },
  faults: [{ name: 'expiring token', at: 50, skip: 0, length: 1 }],
};

/** Returns the bin of a throw-away copy of the build. */
function buildWith({ bug, file, sound, spoilt }: Plant) {
  const folder = scratchFolder('planted');
  for (const name of ['dist', 'package.json'])
    cpSync(join(ROOT, name), join(folder, name), { recursive: true });
  symlinkSync(join(ROOT, 'node_modules'), join(folder, 'node_modules'));

  const path = join(folder, 'dist', file);
  const parts = readFileSync(path, 'utf8').split(sound);
  if (parts.length !== 2) {
    throw new Error(
      `The plant "${bug}" no longer applies: dist/${file} has ${JSON.stringify(sound)} ${parts.length - 1} times, not once. Fix it in test/soak/planted.ts.`,
    );
  }
  writeFileSync(path, parts.join(spoilt));
  return join(folder, relative(ROOT, BIN));
}

async function prepare(rig: Rig, name: string, bin?: string) {
  const product = await rig.install({}, bin);
  await product.start();
  const trial = await Trial.prepare(rig, product, name, SCHEDULE.shape);
  arm(
    trial.simulator,
    SCHEDULE,
    () => trial.progress,
    () => {},
  );
  return trial;
}

export async function catchPlantedBugs(rig: Rig) {
  const bins = OFFENCES.map((offence) => buildWith(PLANTS[offence]));
  const [control, ...trials] = await Promise.all([
    prepare(rig, 'sound'),
    ...bins.map((bin, index) => prepare(rig, `planted-${index}`, bin)),
  ]);

  const startedAt = Date.now();
  const runs = Promise.all(trials.map((trial) => trial.run()));
  const falseAlarms = await control.run();
  // The sound build sets the pace, so "never ends" cannot be just a slow machine.
  await sleep(Date.now() - startedAt + 3000);
  for (const trial of trials) trial.giveUp();
  const verdicts = await runs;

  console.log(`The sound build: ${falseAlarms.length} violations.`);
  for (const { offence, detail } of falseAlarms) console.log(`  ${offence}: ${detail}`);
  const caught = OFFENCES.filter((offence, index) => {
    const found = verdicts[index]!.find((violation) => violation.offence === offence);
    console.log(`${found ? 'Caught' : 'MISSED'} as "${offence}": ${PLANTS[offence].bug}`);
    if (found) console.log(`  ${found.detail.slice(0, 200)}`);
    return found;
  });
  return falseAlarms.length === 0 && caught.length === OFFENCES.length;
}
