import { readFileSync } from 'node:fs';
import type { Child } from '../support/processes.js';

/** One line of the result. */
export interface Figure {
  measure: string;
  ours: number;
  unit: string;
  /** What it is compared with. Then the target is a ratio. */
  against?: { name: string; value: number };
  /** The most that it may be. */
  target?: number;
}

export type Benchmark = (runs: number) => Promise<Figure[]>;

export function percentile(values: number[], fraction: number) {
  return values.toSorted((a, b) => a - b)[Math.ceil(values.length * fraction) - 1];
}

export const median = (values: number[]) => percentile(values, 0.5);

type Numbers = Record<string, number>;

const twoPlaces = (_: string, value: unknown) =>
  typeof value === 'number' ? Number(value.toFixed(2)) : value;

/**
 * Runs each measurement several times, and gives the median of each number in it.
 * They take turns, so that a drift in the machine's speed weighs on all alike.
 */
export async function medians<T extends Numbers>(
  runs: number,
  measurements: Record<string, (run: number) => Promise<T>>,
) {
  const all = Object.entries(measurements).map(([name, measure]) => ({
    name,
    measure,
    results: [] as T[],
  }));
  for (let run = 0; run < runs; run++) {
    for (const { name, measure, results } of all) {
      results.push(await measure(run));
      console.error(`${name}, run ${run + 1}: ${JSON.stringify(results[run], twoPlaces)}`);
    }
  }
  return all.map(
    ({ results }) =>
      Object.fromEntries(
        Object.keys(results[0]).map((key) => [key, median(results.map((result) => result[key]))]),
      ) as T,
  );
}

export async function seconds(work: () => Promise<unknown>) {
  const began = performance.now();
  await work();
  return (performance.now() - began) / 1000;
}

/** The most resident memory that a process has had. */
export function peakMegabytes({ process: { pid } }: Child) {
  return (
    (Number(/VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))![1]) * 1024) / 1e6
  );
}

type Running = { process: { pid?: number } };

function cpuSeconds({ process: { pid } }: Running) {
  const fields = readFileSync(`/proc/${pid}/stat`, 'utf8').split(') ')[1].split(' ');
  return (Number(fields[11]) + Number(fields[12])) / 100;
}

/** Returns a function that tells how many processor seconds each process has used since. */
export function cpuMeter(processes: Record<string, Running>) {
  const meters = Object.entries(processes).map(([name, its]) => ({
    name,
    its,
    before: cpuSeconds(its),
  }));
  return () =>
    Object.fromEntries(
      meters.map(({ name, its, before }) => [`${name}Cpu`, cpuSeconds(its) - before]),
    );
}

/** For each step, the seconds from the deletion to its end. */
export const stepEnds = (record: { steps: any[] } | undefined, deletedAt: number): Numbers =>
  Object.fromEntries(
    (record?.steps ?? []).map(({ name, finishedAt }) => [
      name,
      (Date.parse(finishedAt) - deletedAt) / 1000,
    ]),
  );
