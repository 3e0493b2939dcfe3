// The chart's alerts and dashboard, in a real Prometheus, on what the product really exports.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { CHART, render } from '../support/chart.js';
import { freePort } from '../support/processes.js';
import { logOf, type Installation } from '../support/product.js';
import {
  expectAlerts,
  hasPrometheus,
  startPrometheus,
  type Course,
} from '../support/prometheus.js';
import { useScene } from '../support/scene.js';
import { workflowIdOf } from '../support/temporal-client.js';
import { holdControlPlane, type TestCluster } from '../support/world/index.js';

const scenario = useScene({ daemon: false });
const read = (path: string) => readFileSync(join(CHART, path), 'utf8');
const queries: string[] = JSON.parse(read('files/dashboard.json')).panels.flatMap((panel: any) =>
  panel.targets.map(({ expr }) => expr),
);
const named = (...names: string[]) => names.map((name) => `CapoTeardown${name}`);
const of = ({ namespace, name }: TestCluster) =>
  `cluster_namespace="${namespace}",cluster_name="${name}"`;

async function chartRules(values = {}) {
  const monitoring = { prometheusRule: { enabled: true }, ...values };
  const objects = await render('alerts', { settings: { allNamespaces: true }, monitoring });
  const { spec: rules } = objects.find(({ kind }) => kind === 'PrometheusRule')!;
  return { rules, alerts: rules.groups.flatMap((group: any) => group.rules) as any[] };
}

async function serve(product: Installation, role: 'starter' | 'worker', port: number) {
  const daemon = await product.start(role, '--http-address', `127.0.0.1:${port}`);
  const scrape = async () => (await fetch(`http://127.0.0.1:${port}/metrics`)).text();
  /** Waits for a scrape with all of these samples, and returns it. */
  const shows = (...samples: string[]) =>
    daemon.until(samples.join(' and '), async () => {
      const text = await scrape();
      return samples.every((sample) => text.includes(`\ncapo_teardown_${sample}`)) && text;
    }) as Promise<string>;
  return { daemon, shows };
}

test('each alert links to its own section of the docs, once the chart knows where they are', async () => {
  const runbookUrl = 'https://docs.example/monitoring.md';
  const [linked, plain] = await Promise.all([chartRules({ runbookUrl }), chartRules()]);
  for (const { alert, annotations } of linked.alerts) {
    expect(annotations.runbook_url).toBe(`${runbookUrl}#${alert.toLowerCase()}`);
    expect(read('../../../docs/monitoring.md')).toContain(`\n### ${alert}\n`);
  }
  expect(JSON.stringify(plain.rules)).not.toContain('runbook_url');
});

const TITLE = 'each alert fires when it should and only then, and each panel has data';

if (!hasPrometheus && !process.env.CI) {
  console.warn(`NOT RUN, since prometheus and promtool are not on PATH: ${TITLE}`);
} else {
  scenario.simulated(TITLE, {}, async (stage) => {
    const { simulator, kube } = stage;
    const product = stage.install();
    const [starterPort, workerPort, cutOffPort, closedPort] = await Promise.all(
      [1, 2, 3, 4].map(freePort),
    );
    const { rules, alerts } = await chartRules({ massDeletion: 3 });
    const targets = [starterPort, workerPort].map((port) => `127.0.0.1:${port}`);
    const prometheus = await startPrometheus(targets, rules);
    stage.atEnd(prometheus.stop);

    const starter = await serve(product, 'starter', starterPort!);
    const guardedBy = product;
    const annotations = { 'capo-teardown.io/undo-window': '1h' };
    const [leaky, blocked, regretted] = await Promise.all([
      stage.cluster('leaky', { guardedBy }),
      stage.cluster('blocked', { guardedBy, isolated: true }),
      stage.cluster('regretted', { guardedBy, isolated: true, annotations }),
    ]);
    const healthy = await starter.shows(
      'clusters{guarded="true"} 3\n',
      'clusters{guarded="false"} 0\n',
    );
    // A rate needs a sample from before.
    await prometheus.dataFor('capo_teardown_opened_total');

    simulator.intercept(simulator.faults.status(403), { method: 'DELETE', kind: 'floatingIp' });
    await holdControlPlane(blocked);
    await Promise.all([leaky.delete(), blocked.delete()]);
    const withoutWorker = await starter.shows(
      'opened_total{scope="cluster"} 2\n',
      `deletion_age_seconds{${of(blocked)}`,
    );

    const worker = await serve(product, 'worker', workerPort!);
    // The first two teardowns may be over before a scrape. The third then makes the rates rise.
    await prometheus.dataFor('capo_teardown_step_duration_seconds_count{step="inventory"}');

    await regretted.delete();
    await product.ended(leaky, 'leftovers');
    const troubled = await starter.shows(
      `leftovers{${of(leaky)}} 1\n`,
      `blocked{${of(blocked)},cause="hook"} 1\n`,
      `deletion_age_seconds{${of(blocked)},state="blocked"}`,
      `undo_window_seconds{${of(regretted)}}`,
    );
    const working = await worker.shows(
      'deletions_total{kind="server"} 1\n',
      'cloud_calls_total{service="network",status="403"}',
    );
    expect(logOf(worker.daemon)).toContainEqual(
      expect.objectContaining({
        cluster: leaky.path,
        workflow: workflowIdOf(leaky),
        step: 'network',
      }),
    );

    // `or vector(0)` would give data for any query.
    for (const query of queries) await prometheus.dataFor(query.replace(' or vector(0)', ''));
    const raised = named('MassDeletion', 'UndoWindow', 'Blocked', 'Leftovers');
    for (const alert of raised) await prometheus.dataFor(`ALERTS{alertname="${alert}"}`);

    // A cancelled teardown blocks no more, but its Cluster is still held.
    expect(await product.runAs('operator', 'cancel', blocked.path)).toMatchObject({ code: 0 });
    const cancelled = await starter.shows(`deletion_age_seconds{${of(blocked)},state="stopped"}`);
    expect(cancelled).not.toContain(`capo_teardown_blocked{${of(blocked)}`);

    simulator.intercept(simulator.faults.status(503), { service: 'identity' });
    simulator.expireTokens();
    const unlucky = await stage.cluster('unlucky', { guardedBy, isolated: true });
    await unlucky.delete();
    const failing = await worker.shows('cloud_calls_total{service="identity",status="503"}');

    const cutOff = stage.install({ temporalAddress: `127.0.0.1:${closedPort}` });
    const paused = await stage.cluster('paused', { guardedBy: false, isolated: true });
    await kube.patch(paused.cluster, {
      metadata: { labels: cutOff.labels },
      spec: { paused: true },
    });
    const alone = await serve(cutOff, 'starter', cutOffPort!);
    const down = await alone.shows(
      'temporal_up{server="external"} 0\n',
      'clusters{guarded="false"} 1\n',
    );

    const calls = { cloud_calls_total: 'as before' } as const;
    const courses: Record<string, Course> = {
      'all is well': {
        scrapes: [healthy, healthy + working],
        growing: calls,
        firing: { 2: [], 20: [], 1500: [] },
      },
      'two deletions, and no worker': {
        scrapes: [healthy, withoutWorker],
        firing: {
          2: [],
          70: [],
          80: named('Slow'),
          1430: named('Slow'),
          1450: named('Slow', 'Overdue'),
        },
      },
      'three deletions, each with its trouble': {
        scrapes: [healthy, troubled],
        growing: { undo_window_seconds: -60 },
        firing: {
          2: named('MassDeletion', 'UndoWindow'),
          14: named('UndoWindow', 'Leftovers'),
          20: named('UndoWindow', 'Leftovers', 'Blocked'),
          65: named('Leftovers', 'Blocked'),
        },
      },
      'Keystone fails': {
        scrapes: [healthy + working, healthy + failing],
        growing: { 'status="503"': 3 },
        firing: { 10: [], 20: named('CloudErrors') },
      },
      'no Temporal, and a cluster that cannot be guarded': {
        scrapes: [healthy, down],
        firing: { 4: [], 7: named('TemporalDown'), 65: named('TemporalDown', 'ClustersUnguarded') },
      },
      'the watches hear nothing more': {
        scrapes: [healthy, healthy],
        growing: { watch_age_seconds: 60 },
        firing: { 5: [], 12: named('WatchStale') },
      },
      'only a worker is left': {
        scrapes: [healthy + working, working],
        firing: { 9: [], 12: named('StarterMissing') },
      },
    };
    await expectAlerts(rules, courses);
    const fired = Object.values(courses).flatMap(({ firing }) => Object.values(firing).flat());
    expect(new Set(fired)).toEqual(new Set(alerts.map(({ alert }) => alert)));
  });
}
