// SIGKILL before and after every write of the worker.
//
// Many equal teardowns run side by side. Each is held at the first point that none has been held at
// yet, and one kill serves them all. The sweep is over when a new teardown gets from start to end
// without meeting a new point: then every write that it made has been a kill point, on both sides.
import { eventually } from '../support/eventually.js';
import type { Product } from '../support/scene.js';
import { Dice } from './dice.js';
import type { Rig } from './rig.js';
import type { Shape } from './schedule.js';
import { seconds, Tally } from './tally.js';
import { Trial } from './trial.js';
import { WriteNames } from './write-names.js';

/** Something for every step to delete. */
const FULL_CLUSTER: Shape = {
  cluster: {
    controlPlaneKind: 'KubeadmControlPlane',
    workers: [{ volumes: true, trunk: true, heatStack: true }],
    bastion: true,
    apiLoadBalancer: true,
    heatStack: true,
  },
  cloud: {},
  serviceLoadBalancer: true,
  podRoutes: true,
  volumes: 'delete',
  revoke: true,
};

const SWEEP = { sideBySide: 24, kills: Infinity };
const SAMPLE = { sideBySide: 4, kills: 2 };
/** New teardowns at a time, once the first ones are through and few points are left. */
const STRAGGLERS = 4;
/** Under the 30 s after which the product would give a held call up, and move on. */
const LONGEST_HOLD_MS = 20_000;
const FOR_EVER = new Promise<never>(() => {});

interface Runner {
  trial: Trial;
  /** The worker's writes so far. */
  writes: number;
  held: boolean;
  /** Whether it has lived through a kill. */
  disturbed: boolean;
  /** Whether the worker that runs now has taken it up. */
  resumed: boolean;
}

class Sweep {
  readonly tally = new Tally();
  readonly runners = new Set<Runner>();
  /** Each point that a kill has hit, by its first name. */
  readonly points: string[] = [];
  readonly resumeTimes: number[] = [];
  undisturbed?: Runner;
  holding = true;
  private readonly names = new Set<string>();
  private readonly endings: Promise<void>[] = [];
  private worker!: Awaited<ReturnType<Product['start']>>;
  private heldSince?: number;
  private returnedAt = 0;
  private built = 0;

  constructor(
    private readonly rig: Rig,
    private readonly product: Product,
    private readonly chosen: (point: string) => boolean,
  ) {}

  async startWorker() {
    for (const runner of this.runners) {
      runner.resumed = !runner.held;
      runner.held = false;
      runner.disturbed = true;
      runner.trial.renewPatience();
    }
    this.heldSince = undefined;
    // From the start of the process, not from when it is ready.
    this.returnedAt = Date.now();
    const kubeconfig = this.rig.tap.kubeconfig('worker');
    this.worker = await this.product.start('worker', '--kubeconfig', kubeconfig);
  }

  prepare(count: number) {
    const names = Array.from({ length: count }, () => `killed-${1000 + this.built++}`);
    return Promise.all(names.map((it) => Trial.prepare(this.rig, this.product, it, FULL_CLUSTER)));
  }

  begin(trial: Trial) {
    const runner = { trial, writes: 0, held: false, disturbed: false, resumed: true };
    this.intercept(runner);
    this.runners.add(runner);
    const ending = trial.run().then((violations) => {
      this.tally.add(trial.name, violations);
      this.runners.delete(runner);
      if (!runner.disturbed && this.holding) this.undisturbed = runner;
    });
    // It is awaited in `finish`.
    ending.catch(() => this.runners.delete(runner));
    this.endings.push(ending);
    return runner;
  }

  /** Waits until every teardown is held or over, and says whether any is held. */
  async settle() {
    const held = () => [...this.runners].filter((runner) => runner.held).length;
    const overdue = () => Date.now() - (this.heldSince ?? Infinity) > LONGEST_HOLD_MS;
    const settled = () => held() === this.runners.size || overdue();
    await eventually('the teardowns to be held', settled, { everyMs: 50, timeoutMs: Infinity });
    return held() > 0;
  }

  endWorker(signal: NodeJS.Signals) {
    return this.worker.kill(signal);
  }

  finish() {
    return Promise.all(this.endings);
  }

  private intercept(runner: Runner) {
    const { trial } = runner;
    const names = new WriteNames(trial);
    trial.read = ({ actor }) => {
      if (actor !== 'worker' || runner.resumed) return;
      runner.resumed = true;
      this.resumeTimes.push(Date.now() - this.returnedAt);
    };
    trial.gate = (call, proceed) => {
      if (call.actor !== 'worker') return proceed();
      return this.pass(runner, names.ofKubernetes(call), async () => {
        await proceed();
        names.tookEffect(call);
        return call.status! < 300;
      });
    };
    trial.simulator.intercept(
      (call, proceed) =>
        this.pass(runner, names.ofCloud(call), async () => (await proceed()).status < 300),
      { write: true },
    );
  }

  /** `write` says whether it took effect. A call that is held is never answered: its sender dies. */
  private async pass(runner: Runner, names: string[], write: () => Promise<boolean>) {
    const { worker } = this;
    if (runner.held || this.holds(runner, 'before', names)) await FOR_EVER;
    const tookEffect = await write();
    runner.writes++;
    const alive = worker === this.worker && worker.running && !worker.process.killed;
    if (runner.held || (tookEffect && alive && this.holds(runner, 'after', names))) await FOR_EVER;
  }

  private holds(runner: Runner, side: 'before' | 'after', names: string[]) {
    if (!this.holding || this.undisturbed || this.worker.process.killed) return false;
    const points = names.map((name) => `${side} ${name}`);
    const point = points.find((each) => !this.names.has(each));
    if (!point || !this.chosen(point)) return false;
    for (const each of points) this.names.add(each);
    this.points.push(point);
    this.heldSince ??= Date.now();
    runner.held = true;
    return true;
  }
}

/** SIGTERM while the cloud keeps the worker waiting for an answer. Returns how it ended. */
async function drain(sweep: Sweep) {
  sweep.holding = false;
  const [trial] = await sweep.prepare(1);
  const runner = sweep.begin(trial!);
  const hang = () => {
    runner.held = true;
    return FOR_EVER;
  };
  trial!.simulator.intercept(hang, { write: true, times: 1 });
  await eventually('the first deletion', () => runner.held);
  const sentAt = Date.now();
  const status = await sweep.endWorker('SIGTERM');
  const took = Date.now() - sentAt;
  await sweep.startWorker();
  return { status, took };
}

function report({ points, resumeTimes, undisturbed }: Sweep, kills: number) {
  const count = (part: string) => points.filter((point) => point.includes(part)).length;
  console.log(`${points.length} kill points in ${kills} kills:`);
  for (const place of ['cloud', 'kubernetes', 'record']) {
    const [before, after] = ['before', 'after'].map((side) => count(`${side} ${place}:`));
    console.log(`  ${before} before and ${after} after a write (${place})`);
  }
  if (undisturbed)
    console.log(`A last teardown made ${undisturbed.writes} writes, and met no new point.`);
  const times = resumeTimes.toSorted((a, b) => a - b);
  console.log(
    `Work resumed ${seconds(times[times.length >> 1]!)} after a worker's start in the median, and ${seconds(times.at(-1)!)} at most (target: 20 s).`,
  );
}

/** With a seed, only a sample of the points. */
export async function sweepKillPoints(rig: Rig, sampleSeed?: number) {
  const plan = sampleSeed === undefined ? SWEEP : SAMPLE;
  const product = await rig.install();
  // The cloud's writes are the fewest, and matter most.
  const chosen = (point: string) =>
    plan === SWEEP || new Dice(`${sampleSeed} ${point}`).oneIn(point.includes('cloud:') ? 4 : 50);
  const sweep = new Sweep(rig, product, chosen);
  await Promise.all([product.start('starter'), sweep.startWorker()]);
  for (const trial of await sweep.prepare(plan.sideBySide)) sweep.begin(trial);

  let kills = 0;
  for (let shown = 0; kills < plan.kills;) {
    if (await sweep.settle()) {
      await sweep.endWorker('SIGKILL');
      console.log(`Kill ${++kills}:`);
      for (const point of sweep.points.slice(shown)) console.log(`  ${point}`);
      shown = sweep.points.length;
      sweep.holding = kills < plan.kills;
      await sweep.startWorker();
    }
    if (sweep.undisturbed || sweep.tally.failed.length > 0 || sampleSeed !== undefined) {
      if (sweep.runners.size === 0) break;
    } else if (sweep.runners.size < plan.sideBySide) {
      for (const trial of await sweep.prepare(STRAGGLERS)) sweep.begin(trial);
    }
  }
  await sweep.finish();
  report(sweep, kills);

  const { status, took } = await drain(sweep);
  await sweep.finish();
  console.log(`SIGTERM in mid-call: status ${status} after ${seconds(took)} (target: 30 s).`);
  return sweep.tally.close(rig.tap) && status === 0 && kills > 0;
}
