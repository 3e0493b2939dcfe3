// Each command, with its common flags and its errors.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { partition, zip } from 'es-toolkit/array';
import type { Installation } from '../support/product.js';
import type { Site } from './aged-fleet.js';
import { numbered } from './etcd.js';
import { medians, seconds } from './measure.js';

/** Not `resourceUsage`, which counts what the process had inherited before it became Node. */
const PEAK_MEMORY = `process.on('exit', () => console.error(fs.readFileSync('/proc/self/status', 'utf8')));
const fs = require('node:fs');`;

const LIVING = `${numbered('living', 1)}/living`;
const ENDED = `${numbered('ended', 1)}/shop`;
const BLOCKED = `${numbered('blocked', 1)}/shop`;
const ORPHANS = 'orphans --os-cloud crowded';

export interface Command {
  label: string;
  line: string;
  status?: number;
  /** It shows a row for each of the fleet's clusters, records or resources. */
  showsAll?: true;
}

const COMMANDS: Command[] = [
  { label: '`--help`', line: '--help' },
  { label: '`status` of a blocked teardown', line: `status ${BLOCKED}` },
  { label: '`status` of an ended one', line: `status ${ENDED} -o json` },
  { label: '`status` of a living cluster', line: `status ${LIVING}`, status: 1 },
  { label: '`status`, mistyped', line: `status ${ENDED}e`, status: 1 },
  { label: '`plan`', line: `plan ${LIVING}` },
  { label: '`plan`, mistyped', line: `plan ${LIVING}s`, status: 1 },
  { label: '`start` of a living cluster', line: `start ${LIVING} --yes`, status: 1 },
  { label: '`resolve --retry`', line: `resolve ${BLOCKED} --retry` },
  { label: '`cancel`', line: `cancel ${BLOCKED}` },
  { label: '`resume`', line: `resume ${BLOCKED} --yes` },
  { label: '`undo`, mistyped', line: `undo ${LIVING}s --yes`, status: 1 },
  { label: '`unguard`', line: `unguard ${numbered('living', 2)}/living` },
  { label: '`doctor -n`', line: `doctor -n ${numbered('living', 1)}` },
  { label: '`list -n`', line: `list -n ${numbered('ended', 1)}` },
  { label: '`list --since 1m`', line: 'list --since 1m' },
  { label: '`list --group`', line: 'list --group', showsAll: true },
  { label: '`list`', line: 'list', showsAll: true },
  { label: '`list -o json`', line: 'list -o json', showsAll: true },
  { label: '`orphans -n`', line: `${ORPHANS} -n ${numbered('ended', 1)}`, showsAll: true },
  { label: '`orphans`', line: ORPHANS, showsAll: true },
  { label: '`orphans -o csv`', line: `${ORPHANS} -o csv`, showsAll: true },
  { label: '`plan -A`', line: 'plan -A', showsAll: true },
  { label: '`doctor`', line: 'doctor', showsAll: true },
];

/** The time and the peak memory of one call. */
export async function costOf(product: Installation, line: string, status = 0) {
  const hook = join(product.folder, 'peak-memory.cjs');
  writeFileSync(hook, PEAK_MEMORY);
  const child = product.spawn(line.split(' '), undefined, { NODE_OPTIONS: `--require ${hook}` });
  const time = await seconds(() => child.exited);
  const { code, stderr } = await child.finished();
  if (code !== status) throw new Error(`${line} ended with ${code}:\n${stderr}`);
  child.stdout = '';
  return { seconds: time, megabytes: Number(/VmHWM:\s*(\d+)/.exec(stderr)![1]) * 0.001024 };
}

/** A single call of a second is mostly noise, so the short commands are called more often. */
export async function timeCommands(runs: number, { product }: Site) {
  const time = async (commands: Command[], calls: number) => {
    const measurements = commands.map(({ label, line, status }) => [
      label,
      () => costOf(product, line, status),
    ]);
    return zip(commands, await medians(calls, Object.fromEntries(measurements)));
  };
  const [long, short] = partition(COMMANDS, ({ showsAll }) => showsAll);
  return new Map([...(await time(short, 5 * runs)), ...(await time(long, runs))]);
}
