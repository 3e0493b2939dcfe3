// The alerts and the dashboard ask only for what the product exports.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { parse } from 'yaml';
import { CHART } from '../support/chart.js';
import { freePort } from '../support/processes.js';
import { logOf } from '../support/product.js';
import { useScene } from '../support/scene.js';
import { workflowIdOf } from '../support/temporal-client.js';
import { holdControlPlane } from '../support/world/index.js';

const scenario = useScene({ daemon: false });
const read = (file: string) => parse(readFileSync(join(CHART, 'files', file), 'utf8'));
const alerts: any[] = read('alerts.yaml').groups.flatMap((group: any) => group.rules);
const targets: any[] = read('dashboard.json').panels.flatMap((panel: any) => panel.targets);
const all = (text: string, pattern: RegExp) => [...text.matchAll(pattern)].map((it) => it[1]);

/** The labels that a query matches on or groups by. */
const labelsIn = (query: string) => [
  ...all(query, /(\w+)(?:=~?|![=~])"/g),
  ...all(query, /by \((.*?)\)/g).flatMap((names) => names.split(', ')),
];

function expectExported(query: string, scrape: string) {
  const metrics = all(query, /(capo_teardown_\w+)/g);
  expect(metrics).not.toEqual([]);
  for (const metric of metrics) {
    const sample = scrape.split('\n').find((line) => line.startsWith(`${metric}{`));
    expect({ metric, labels: sample && all(sample, /(\w+)="/g) }).toEqual({
      metric,
      labels: expect.arrayContaining(labelsIn(query)),
    });
  }
}

scenario.simulated(
  'every metric in an alert or a panel is exported, and true',
  {},
  async (stage) => {
    const { simulator } = stage;
    const product = stage.install();
    const [starter, worker] = await Promise.all(
      (['starter', 'worker'] as const).map(async (role) => {
        const address = `127.0.0.1:${await freePort()}`;
        const daemon = await product.start(role, '--http-address', address);
        return { daemon, scrape: async () => (await fetch(`http://${address}/metrics`)).text() };
      }),
    );
    const [leaky, blocked] = await Promise.all([
      stage.cluster('leaky', { guardedBy: product }),
      stage.cluster('blocked', { guardedBy: product, isolated: true }),
    ]);
    const shows = (...samples: string[]) =>
      product.wait(samples.join(' and '), stage.namespace, async () => {
        const text = await starter.scrape();
        return samples.every((sample) => text.includes(`\ncapo_teardown_${sample}`)) && text;
      });
    const of = ({ namespace, name }: typeof leaky) =>
      `cluster_namespace="${namespace}",cluster_name="${name}"`;
    await shows('clusters{guarded="true"} 2\n', 'clusters{guarded="false"} 0\n');

    simulator.intercept(simulator.faults.status(403), { method: 'DELETE', kind: 'floatingIp' });
    await holdControlPlane(blocked);
    await Promise.all([leaky.delete(), blocked.delete()]);
    await product.ended(leaky, 'leftovers');

    const fromStarter = await shows(
      `leftovers{${of(leaky)}} 1\n`,
      `blocked{${of(blocked)},cause="hook"} 1\n`,
      `deletion_age_seconds{${of(blocked)},state="blocked"}`,
    );
    const fromWorker = await worker.scrape();
    expect(fromWorker).toContain('capo_teardown_deletions_total{kind="server"} 1\n');
    expect(fromWorker).toContain('capo_teardown_cloud_calls_total{service="network",status="403"}');
    for (const { expr } of [...alerts, ...targets]) expectExported(expr, fromStarter + fromWorker);
    // What pages must not depend on there being a worker.
    for (const { expr } of alerts.filter(({ alert }) => alert !== 'CapoTeardownCloudErrors'))
      expectExported(expr, fromStarter);
    expect(logOf(worker.daemon)).toContainEqual(
      expect.objectContaining({
        cluster: leaky.path,
        workflow: workflowIdOf(leaky),
        step: 'network',
      }),
    );

    // A cancelled teardown blocks no more, but its Cluster is still held.
    expect(await product.runAs('operator', 'cancel', blocked.path)).toMatchObject({ code: 0 });
    const afterwards = await shows(`deletion_age_seconds{${of(blocked)},state="stopped"}`);
    expect(afterwards).not.toContain('capo_teardown_blocked{');
  },
);
