// What time and size do to a teardown. BLOCKED_ROUNDS=3000 makes the long wait longer.
import { randomBytes, randomUUID } from 'node:crypto';
import { Kube } from '../../clients/kubernetes/kube.js';
import { Records } from '../../records/store.js';
import { LIMITS } from '../../model/settings/limits.js';
import { newRecord } from '../../model/teardown/progress.js';
import { expectGone, expectObjectsGone } from '../support/assertions.js';
import { eventually } from '../support/eventually.js';
import { ref } from '../support/kube.js';
import type { Installation } from '../support/product.js';
import { useScene } from '../support/scene.js';
import { historiesOf, temporalClient, workflowIdOf } from '../support/temporal-client.js';

const ROUNDS = Number(process.env.BLOCKED_ROUNDS ?? 100);
const ADD_ON = 'dns.example.com/records';
const DAY = 86_400_000;

const scenario = useScene();
const temporal = temporalClient();
afterAll(() => temporal.connection.close());

const recordsOf = ({ kube, settings }: Installation) =>
  new Records(Kube.connect({ kubeconfig: kube.access.kubeconfig }), settings.recordNamespace);
const ago = (milliseconds: number) => new Date(Date.now() - milliseconds).toISOString();

scenario.simulated(
  `a run blocked for ${ROUNDS} rounds keeps a short history, and wakes when its cause goes`,
  {},
  async (stage) => {
    const { product } = stage;
    const cluster = await stage.cluster('patient', { isolated: true, finalizers: [ADD_ON] });
    await cluster.delete();
    await product.blocked(cluster, 'credentials', ADD_ON);

    // After a day of this it rests for half an hour a round, so from here on only a signal brings one.
    const records = recordsOf(product);
    await records.update((await records.get(cluster.uid))!, (draft) => {
      for (const step of draft.steps) step.startedAt &&= ago(DAY);
      for (const resource of draft.resources) resource.deletedAt &&= ago(DAY);
      for (const id in draft.deletesSent) draft.deletesSent[id] = ago(DAY);
    });
    const handle = temporal.workflow.getHandle(workflowIdOf(cluster));
    const { workflowService, options } = temporal;
    const resting = async () => {
      const { history } = await workflowService.getWorkflowExecutionHistoryReverse({
        namespace: options.namespace,
        execution: { workflowId: handle.workflowId },
        maximumPageSize: 1,
      });
      const timer = history?.events?.[0]?.timerStartedEventAttributes;
      return Number(timer?.startToFireTimeout?.seconds) === 1800;
    };
    // It may be resting inside a retried activity, and not in a timer.
    await handle.signal('wake');
    for (let round = 0; round < ROUNDS; round++) {
      await eventually('the run to rest', resting, { everyMs: 25 });
      await handle.signal('wake');
    }
    await eventually('the run to rest', resting);
    // No decision and no timer: only the starter's watch can wake it.
    await stage.kube.removeFinalizers(cluster.openStackCluster, ADD_ON);

    await product.ended(cluster, 'clean');
    await expectGone(cluster);
    const runs = (await historiesOf(temporal, handle.workflowId)).map(({ events }) => events!);
    const rounds = runs
      .flat()
      .filter(
        (it) => it.activityTaskScheduledEventAttributes?.activityType?.name === 'settleCredentials',
      );
    const longest = Math.max(...runs.map((events) => events.length));
    if (process.env.BLOCKED_ROUNDS)
      console.info({ rounds: rounds.length, runs: runs.length, longest });
    expect(rounds.length).toBeGreaterThan(ROUNDS);
    expect(runs.length).toBeGreaterThan(ROUNDS / 100);
    expect(longest).toBeLessThan(1100);
  },
);

scenario.simulated(
  'recordRetention ends old records, but none that is open or needed',
  {},
  async (stage) => {
    const product = stage.install({ settings: { recordRetention: '1d' } });
    const records = recordsOf(product);
    const cancelled = await stage.cluster('cancelled', {
      guardedBy: false,
      labels: product.labels,
      isolated: true,
    });
    await cancelled.delete();
    await stage.mustSurvive(cancelled.owned);
    const store = async (uid: string, state: any, finishedAt: string | null, name = 'gone') => {
      const target = { namespace: stage.namespace, name, uid };
      await records.open({ ...newRecord(target, ago(9 * DAY)), state, finishedAt });
      return ref('ConfigMap', product.settings.recordNamespace, `teardown-${uid}`);
    };
    const staying = [
      await store(cancelled.uid, 'stopped', ago(2 * DAY), cancelled.name),
      await store('blocked', 'blocked', null),
      await store('recent', 'clean', ago(DAY / 2)),
    ];
    // They are looked at in the order of their names, so these come last.
    const states = ['clean', 'leftovers', 'stopped'];
    const going = await Promise.all(
      states.map((state) => store(`z-${state}`, state, ago(2 * DAY))),
    );

    await product.start('starter');

    await expectObjectsGone(stage.kube, ...going);
    for (const record of staying) expect(await stage.kube.get(record)).toBeDefined();
  },
);

scenario.simulated(
  'a cluster with too many machines is refused before any call',
  {},
  async (stage) => {
    const { product, simulator } = stage;
    const cluster = await stage.cluster('vast', { isolated: true });
    await stage.mustSurvive(cluster.owned);
    // The record counts the machines that were ever seen, which spares this test their objects.
    const machines = Array.from({ length: LIMITS.machines }, (_, index) => ({
      name: `w${index}`,
      role: 'worker' as const,
      ...{ uids: [], serverIds: [], portIds: [], portNames: [], addresses: [] },
    }));
    await cluster.kube.patch(cluster.cluster, { spec: { paused: true } });
    await cluster.delete();
    await product.recordWhere(cluster, 'paused', ({ state }) => state === 'paused');
    const records = recordsOf(product);
    await records.update((await records.get(cluster.uid))!, ({ inventory }) => {
      inventory.machines.push(...machines);
    });
    await cluster.kube.patch(cluster.cluster, { spec: { paused: false } });

    const blocker = await product.wait('a refusal', cluster.name, async () =>
      (await records.get(cluster.uid))!.record.blockers.find(({ cause }) => cause === 'limit'),
    );
    expect(blocker.reason).toBe('the cluster has 2001 machines, and the limit is 2000');
    expect(simulator.calls.filter(({ caller }) => caller === 'product')).toEqual([]);
    await temporal.workflow.getHandle(workflowIdOf(cluster)).cancel();
  },
);

scenario.simulated(
  'a record fits in Kubernetes up to the limit, and is refused past it',
  {},
  async (stage) => {
    const records = recordsOf(stage.install());
    const uid = randomUUID();
    const stored = await records.open(newRecord({ namespace: 'team', name: 'vast', uid }, ago(0)));
    // Random bytes pack to a little over their own number.
    const filled = (share: number) =>
      randomBytes(Math.round(LIMITS.recordBytes * share)).toString('base64');

    const fitting = filled(0.98);
    const large = await records.update(stored, (draft) => void (draft.notes = [fitting]));

    await expect(
      records.update(large, (draft) => void (draft.notes = [filled(1)])),
    ).rejects.toMatchObject({
      wait: { cause: 'limit', ends: 'never' },
    });
    expect((await records.get(uid))!.record.notes[0] === fitting).toBe(true);
  },
);
