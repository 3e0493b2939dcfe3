// npm run bench [-- --runs N] [-- NAME...]: prints each figure beside what it is held against.
import { cpus, totalmem } from 'node:os';
import { parseArgs } from 'node:util';
import { aged } from './aged.js';
import { blocked } from './blocked.js';
import { cancel } from './cancel.js';
import { floor } from './floor.js';
import { lab, labLarge } from './lab.js';
import type { Benchmark, Figure } from './measure.js';
import { policies } from './policies.js';
import { refusals } from './refusals.js';
import { fleet, machines } from './scale.js';
import { starter } from './starter.js';
import { undo } from './undo.js';
import { waiting } from './waiting.js';

const BENCHMARKS: Record<string, Benchmark> = {
  lab,
  'lab-large': labLarge,
  floor,
  fleet,
  machines,
  blocked,
  waiting,
  cancel,
  starter,
  aged,
  undo,
  refusals,
  policies,
};

const rounded = (value: number) =>
  Number(value < 100 ? value.toPrecision(3) : value.toFixed()).toLocaleString('en');

function row({ measure, ours, unit, against, target }: Figure) {
  const held = against ? ours / against.value : ours;
  const cells = [
    measure,
    `${rounded(ours)} ${unit}`,
    against ? `${rounded(against.value)} ${unit} (${against.name})` : '',
    against ? `${held.toFixed(2)}×` : '',
    target === undefined
      ? ''
      : `${target}${against ? '×' : ''}${held > target ? ', **missed**' : ''}`,
  ];
  return `| ${cells.join(' | ')} |`;
}

// A daemon needs minutes to read a large fleet from a busy API server.
process.env.TEST_WAIT_SECONDS ??= '1800';

const { values, positionals } = parseArgs({
  options: { runs: { type: 'string', default: '3' } },
  allowPositionals: true,
});
const names = positionals.length > 0 ? positionals : Object.keys(BENCHMARKS);
const runs = Number(values.runs);
if (names.some((name) => !(name in BENCHMARKS)) || !(runs >= 1)) {
  console.error(`usage: npm run bench -- [--runs N] [${Object.keys(BENCHMARKS).join(' ')}]`);
  process.exit(2);
}

console.log(
  `Medians of ${runs}, on ${cpus().length} cores of ${cpus()[0].model} with ${Math.round(totalmem() / 2 ** 30)} GiB and Node ${process.version}.\n`,
);
console.log('| Measure | Result | Against | Ratio | At most |\n| --- | --- | --- | --- | --- |');
for (const name of names)
  for (const figure of await BENCHMARKS[name](runs)) console.log(row(figure));
