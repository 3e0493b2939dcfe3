// Temporal, the starter or a worker goes away in mid-teardown. The soak's judge has the last word.
import type { KubeCall } from '../soak/kube-tap.js';
import { openRig, type Rig } from '../soak/rig.js';
import type { Shape } from '../soak/schedule.js';
import { Trial } from '../soak/trial.js';
import { onRealCloud } from '../support/cloud-under-test.js';
import { eventually } from '../support/eventually.js';
import { unique, type Product } from '../support/scene.js';
import { sharedServers } from '../support/shared-servers.js';
import { startTemporal, type TemporalServer } from '../support/temporal-server.js';

const SMALL: Shape = { cluster: {}, cloud: {}, revoke: true };
const STEPS = [
  ...['inventory', 'hooks', 'workers', 'control-plane', 'bastion', 'load-balancers', 'volumes'],
  ...['heat-stacks', 'security-groups', 'network', 'verify', 'credentials', 'release'],
];

interface Stage {
  rig: Rig;
  product: Product;
  temporal: TemporalServer;
  prepare(name: string): Promise<Trial>;
}

/** Each has a Temporal server of its own to spoil. */
function scenario(title: string, body: (stage: Stage) => Promise<void>) {
  test.concurrent(title, async () => {
    if (onRealCloud) return console.warn(`NOT RUN, since it needs the simulator's log: ${title}`);
    const temporal = await startTemporal();
    const rig = await openRig(sharedServers().kube, temporal.address);
    const product = await rig.install();
    const trials: Trial[] = [];
    async function prepare(name: string) {
      const trial = await Trial.prepare(rig, product, unique(name), SMALL);
      trials.push(trial);
      return trial;
    }
    try {
      await body({ rig, product, temporal, prepare });
      expect(rig.tap.strays).toEqual([]);
    } finally {
      for (const trial of trials) trial.giveUp();
      await rig.stop();
      await Promise.all([temporal.stop(), ...trials.map(({ simulator }) => simulator.close())]);
    }
  });
}

const recordIn = ({ body }: KubeCall) => JSON.parse(body.data?.['record.json'] ?? 'null');

const ends = (step: string) => (call: KubeCall) =>
  recordIn(call)?.steps.some(
    ({ name, state }: any) => name === step && ['done', 'skipped'].includes(state),
  );

/** Deletes the Cluster, and returns once a write of this kind waits. It never takes effect. */
async function runUpTo(trial: Trial, isTheOne: (call: KubeCall) => boolean) {
  const held: (() => void)[] = [];
  trial.gate = (call, proceed) =>
    isTheOne(call) ? new Promise((drop) => held.push(drop)) : proceed();
  const verdict = trial.run();
  await Promise.race([verdict, eventually(`${trial.name} to be held`, () => held.length)]);
  expect(held).not.toEqual([]);
  return function goOn() {
    trial.gate = (_call, proceed) => proceed();
    trial.renewPatience();
    for (const drop of held) drop();
    return verdict;
  };
}

scenario('a wiped Temporal database loses nothing, in any step', async (stage) => {
  await stage.product.start();
  const revoked = (call: KubeCall) =>
    recordIn(call)?.resources.some(
      ({ kind, deleted }: any) => kind === 'application-credential' && deleted,
    );
  const places = [
    ...STEPS.map((step) => [step, ends(step)] as const),
    // The credential is gone, and the record does not know yet.
    ['revoked', revoked] as const,
  ];
  const runs = await Promise.all(
    places.map(async ([name, isTheOne]) => {
      const trial = await stage.prepare(name);
      return { trial, goOn: await runUpTo(trial, isTheOne) };
    }),
  );
  expect(runs.at(-1)!.trial.simulator.all('applicationCredential')).toEqual([]);

  await stage.temporal.wipe();

  await Promise.all(
    runs.map(async ({ trial, goOn }) => {
      const isBack = () => trial.workflowStatus().catch(() => undefined);
      await eventually(`the starter to bring ${trial.name} back`, isBack, { everyMs: 1000 });
      expect([trial.name, await goOn()]).toEqual([trial.name, []]);
    }),
  );
});

scenario('teardowns wait for a Temporal server that was killed', async (stage) => {
  await stage.product.start();
  const [underWay, late] = await Promise.all([stage.prepare('begun'), stage.prepare('late')]);
  const goOn = await runUpTo(underWay, ends('control-plane'));

  await stage.temporal.server.kill();
  const verdicts = Promise.all([goOn(), late.run()]);
  await eventually('the record to be opened without Temporal', () => late.record());
  await stage.temporal.server.start();

  expect(await verdicts).toEqual([[], []]);
});

scenario('a starter killed between the record and the workflow is made good', async (stage) => {
  const { product, prepare } = stage;
  const [starter] = await Promise.all([product.start('starter'), product.start('worker')]);
  const trial = await prepare('half-opened');
  trial.gate = async (call, proceed) => {
    const opens = call.method === 'POST' && call.plural === 'configmaps';
    // It dies first, or its watch would tell it of the record.
    if (opens) await starter.kill('SIGKILL');
    await proceed();
  };

  const verdict = trial.run();
  await eventually('the record to be opened', () => trial.record());
  expect(await trial.workflowStatus()).toBeUndefined();
  await product.start('starter');

  expect(await verdict).toEqual([]);
});

scenario(
  'two starters and three workers share the work, and SIGTERM hands it on',
  async (stage) => {
    const { rig, product, prepare } = stage;
    const start = (role: 'starter' | 'worker', actor: string) =>
      product.start(role, '--kubeconfig', rig.tap.kubeconfig(actor));
    const [workers] = await Promise.all([
      Promise.all(['0', '1', '2'].map((actor) => start('worker', actor))),
      Promise.all(['a', 'b'].map((actor) => start('starter', actor))),
    ]);
    const [interrupted, ...others] = await Promise.all(
      ['interrupted', 'second', 'third', 'fourth'].map(prepare),
    );

    // Steps before the bastion's run one at a time, so the last to write is the one at work.
    const writers: string[] = [];
    interrupted.gate = (call, proceed) => {
      if (call.method === 'DELETE') writers.push(call.actor);
      return proceed();
    };
    const { simulator } = interrupted;
    simulator.intercept(simulator.faults.hang(), { kind: 'server', times: 1 });
    const verdicts = Promise.all([interrupted, ...others].map((trial) => trial.run()));
    await eventually('the call that hangs', () =>
      simulator.calls.some(({ caller, write }) => caller === 'product' && write),
    );
    const leaving = writers.at(-1)!;

    expect(await workers[Number(leaving)].kill('SIGTERM')).toBe(0);

    expect(await verdicts).toEqual([[], [], [], []]);
    expect(writers.at(-1)).not.toBe(leaving);
  },
);
