// A teardown as Temporal's own UI and command line show and start it.
import { join } from 'node:path';
import { Client, Connection } from '@temporalio/client';
import { chromium } from 'playwright-core';
import which from 'which';
import { expectGone } from '../support/assertions.js';
import { Child } from '../support/processes.js';
import type { Installation } from '../support/product.js';
import { programPath } from '../support/programs.js';
import { useScene } from '../support/scene.js';
import { workflowIdOf } from '../support/temporal-client.js';
import { holdControlPlane, type TestCluster } from '../support/world/index.js';

const scenario = useScene({ daemon: false });
const FINALIZER = 'bgp.example.com/peering';
const BROWSER = process.env.CHROMIUM ?? (await which('chromium', { nothrow: true }));
/** Chromium would otherwise call home. */
const QUIET = [
  ...['--disable-gpu', '--disable-quic', '--no-first-run', '--disable-sync'],
  ...['--disable-background-networking', '--disable-component-update'],
];

async function execute({ env, settings }: Installation, { namespace, name }: TestCluster) {
  return new Child(await programPath('temporal'), [
    ...['workflow', 'execute', '--address', env.TEMPORAL_ADDRESS!, '--output', 'json'],
    ...['--type', 'teardownCluster', '--task-queue', settings.taskQueue],
    ...['--input', JSON.stringify({ namespace, name })],
  ]);
}

// This server has no search attributes, which must not matter.
scenario(
  'the `temporal` command starts a run, joins it, and refuses a living cluster',
  async (stage) => {
    const product = stage.install({ settings: { skipAlreadyDeleting: false } });
    const cluster = await stage.cluster('by-hand', { labels: product.labels, isolated: true });
    const { hook, release } = await holdControlPlane(cluster);
    await product.start('worker');

    const refused = await (await execute(product, cluster)).finished();
    expect(refused.code).not.toBe(0);
    expect(refused.stdout).toContain('is not being deleted');
    expect(await product.record(cluster)).toBeUndefined();

    await cluster.delete();
    const first = await execute(product, cluster);
    await product.blocked(cluster, hook);
    const second = await execute(product, cluster);
    const connection = await Connection.connect({ address: product.env.TEMPORAL_ADDRESS });
    stage.atEnd(() => connection.close());
    const running = async () => {
      const query = `TaskQueue = "${product.settings.taskQueue}" AND ExecutionStatus = "Running"`;
      const ids = [];
      for await (const run of new Client({ connection }).workflow.list({ query }))
        ids.push(run.workflowId);
      return ids.filter((id) => !id.startsWith('blocked/'));
    };
    await product.wait(
      'two followers and one run',
      cluster.name,
      async () => (await running()).length === 3,
    );
    expect((await running()).filter((id) => id.startsWith('teardown/'))).toEqual([
      workflowIdOf(cluster),
    ]);
    await release();

    for (const { stdout } of await Promise.all([first.finished(), second.finished()])) {
      expect(JSON.parse(stdout).result).toMatchObject({ cluster: cluster.path, state: 'clean' });
    }
    await expectGone(cluster);
  },
);

const IN_A_BROWSER = "the UI finds a blocked run, and shows its steps and the blocker's remedy";

if (!BROWSER && !process.env.CI) {
  console.warn(`NOT RUN, since there is no chromium on PATH or in CHROMIUM: ${IN_A_BROWSER}`);
} else {
  // SCREENSHOTS=docs/images renews the pictures in the docs.
  scenario.simulated(IN_A_BROWSER, {}, async (stage) => {
    if (!BROWSER) throw new Error('Install chromium, or point CHROMIUM at it.');
    // The embedded server has the search attributes.
    const product = stage.install({ temporalAddress: undefined });
    const { temporalUi } = await product.start();
    const cluster = await stage.cluster('', {
      name: 'shop',
      guardedBy: product,
      isolated: true,
      controlPlane: { finalizers: [FINALIZER] },
    });
    await cluster.delete();
    await product.blocked(cluster, FINALIZER);

    const query = encodeURIComponent(`CapoCluster="${cluster.path}" AND CapoState="blocked"`);
    const { workflowId, runId } = await product.wait(
      'the run to be found by its state',
      cluster.name,
      async () => {
        const reply = await fetch(
          `${temporalUi}/api/v1/namespaces/default/workflows?query=${query}`,
        );
        return ((await reply.json()) as any).executions?.[0]?.execution;
      },
    );

    expect(workflowId).toBe(workflowIdOf(cluster));

    const browser = await chromium.launch({ executablePath: BROWSER, args: QUIET });
    stage.atEnd(() => browser.close());
    const page = await browser.newPage({ viewport: { width: 1600, height: 1000 } });
    page.setDefaultTimeout(120_000);
    await page.route(
      (url) => url.origin !== temporalUi,
      (route) => route.abort(),
    );
    const run = `${temporalUi}/namespaces/default/workflows/${encodeURIComponent(workflowId)}/${runId}`;

    const { SCREENSHOTS } = process.env;
    const picture = (name: string) =>
      SCREENSHOTS && page.screenshot({ path: join(SCREENSHOTS, `${name}.png`) });

    await page.goto(`${temporalUi}/namespaces/default/workflows`);
    await page.getByText(`blocked/finalizer/${cluster.path}`).first().waitFor();
    await picture('temporal-list');

    await page.goto(`${run}/timeline`);
    for (const row of [
      'Record what the cluster has',
      'Remove the control plane machines',
      `blocked: OpenStackMachine`,
    ]) {
      await page.getByText(row).first().waitFor();
    }
    await picture('temporal-ui');

    await page.getByText('User Metadata').first().click();
    // Markdown is shown in frames.
    const details = await product.wait('the live details', cluster.name, async () => {
      const texts = page.frames().map((frame) =>
        frame
          .locator('body')
          .innerText()
          .catch(() => ''),
      );
      return (await Promise.all(texts)).find((text) => text.includes('What helps'));
    });
    expect(details).toContain(`${cluster.path}: blocked`);
    expect(details).toContain(`capo-teardown resolve ${cluster.path} --release ${FINALIZER}`);
  });
}
