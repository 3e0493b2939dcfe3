// The package as a user gets it: installed into an empty folder, far from the checkout.
import { cpSync, existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { expectGone } from '../support/assertions.js';
import { eventually } from '../support/eventually.js';
import { Child, scratchFolder } from '../support/processes.js';
import { unique, useScene, type Stage } from '../support/scene.js';

const CHECKOUT = fileURLToPath(new URL('../..', import.meta.url));
const INSTALL_TIMEOUT_MS = 12 * 60_000;
const scenario = useScene({ daemon: false });

/** None of the product's settings, and nothing of the `npm run` that started the tests. */
const cleanEnv = Object.fromEntries(
  Object.entries(process.env).filter(
    ([name]) =>
      !/^(CAPO_TEARDOWN_|TEMPORAL_|OS_|KUBE|GIT_|npm_(?!config_)|npm_config_local)/.test(name),
  ),
);

async function runIn(folder: string, command: string[], env = {}) {
  const child = new Child('sh', ['-c', 'cd "$0" && exec "$@"', folder, ...command], {
    env: { ...cleanEnv, ...env },
  });
  await eventually(`${command.join(' ')} to end`, () => !child.running, {
    timeoutMs: INSTALL_TIMEOUT_MS,
    explain: () => child.tail(),
  }).finally(() => child.stop());
  if ((await child.exited) !== 0) throw new Error(`${command.join(' ')} failed:\n${child.tail()}`);
  return child;
}

async function installAndTearDown(stage: Stage, source: string) {
  const folder = scratchFolder('user');
  writeFileSync(join(folder, 'package.json'), '{ "type": "module" }');
  await runIn(folder, ['npm', 'install', '--prefer-offline', '--no-audit', '--no-fund', source]);
  const installed = join(folder, 'node_modules/capo-teardown');
  const extras = ['CHANGELOG.md', 'LICENSE', 'README.md', 'node_modules', 'package.json'];
  expect(readdirSync(installed).filter((it) => !extras.includes(it))).toEqual(['dist']);
  expect(existsSync(join(installed, 'dist/test'))).toBe(false);

  const { exports } = JSON.parse(readFileSync(join(installed, 'package.json'), 'utf8'));
  for (const path of ['.', './workflows'])
    expect(existsSync(join(installed, exports[path].types))).toBe(true);
  const imports = `import { startTeardown } from 'capo-teardown';
    import { teardownCluster } from 'capo-teardown/workflows';`;
  await runIn(folder, [process.execPath, '--input-type=module', '--eval', imports]);

  const cluster = await stage.cluster('packaged', { workers: 1 });
  await cluster.delete();
  const { stdout, stderr } = await runIn(
    folder,
    ['node_modules/.bin/capo-teardown', 'start', cluster.path, '--yes', '-o', 'json'],
    {
      KUBECONFIG: stage.kube.access.kubeconfig,
      CAPO_TEARDOWN_STATE_DIR: join(folder, 'state'),
      CAPO_TEARDOWN_RECORD_NAMESPACE: unique('records'),
      CAPO_TEARDOWN_GRACE: '500ms',
    },
  );
  expect(stderr).toContain('embedded Temporal');
  expect(JSON.parse(stdout)).toMatchObject({ cluster: cluster.path, state: 'clean' });
  await expectGone(cluster);
}

scenario('an install from the packed tarball tears a cluster down', async (stage) => {
  const folder = scratchFolder('tarball');
  // The checkout is built already. The install from git is what shows that `prepare` builds.
  await runIn(CHECKOUT, ['npm', 'pack', '--ignore-scripts', '--pack-destination', folder]);
  await installAndTearDown(stage, join(folder, readdirSync(folder)[0]));
});

scenario('an install from a git URL tears a cluster down', async (stage) => {
  // A repository of the files as they are now, whether or not they are committed.
  const repository = scratchFolder('repository');
  for (const name of readdirSync(CHECKOUT))
    if (!['.git', 'node_modules', 'dist'].includes(name))
      cpSync(join(CHECKOUT, name), join(repository, name), { recursive: true });
  const git = ['git', '-c', 'user.name=test', '-c', 'user.email=test@example.com'];
  for (const command of ['init', 'add --all', 'commit --no-gpg-sign --message=test'])
    await runIn(repository, [...git, ...command.split(' ')]);
  await installAndTearDown(stage, `git+file://${repository}`);
});
