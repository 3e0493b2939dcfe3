// Runs the contract suite and the scenarios on a real OpenStack: the cloud that OS_CLOUD names, or
// else the lab of LAB_RELEASE. With MANAGERS_DIR, the scenarios with the real Cluster API and CAPO
// follow. Arguments go to jest, and a path among them replaces the usual choice of tests.
import { spawnSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';

/** The other scenarios are about Kubernetes or Temporal, and would learn nothing from a real cloud. */
const ON_A_CLOUD =
  'test/(scenarios|variants)/(stuck-clusters|garbage-collection|must-not-|restarts|rescue|octavia|tls-and-dns|shares|workload-load-balancers)';
const WITH_MANAGERS = 'test/managers';
const NOT_RUN =
  `NOT RUN: ${WITH_MANAGERS}, the scenarios with the real Cluster API and CAPO managers.\n` +
  'They need MANAGERS_DIR: see test/lab/README.md.';

const managers = process.env.MANAGERS_DIR && { MANAGERS_DIR: resolve(process.env.MANAGERS_DIR) };
process.chdir(fileURLToPath(new URL('..', import.meta.url)));

function fail(message) {
  console.error(message);
  process.exit(1);
}

function labCloud() {
  const release = process.env.LAB_RELEASE || 'zed';
  if (spawnSync('test/lab/lab', ['up'], { stdio: 'inherit' }).status !== 0) {
    fail(
      'The OpenStack lab did not start. If it is not installed, run (on Debian 12)\n' +
        `  sudo LAB_RELEASE=${release} test/lab/lab install\n` +
        'To use a cloud of your own, set OS_CLOUD.',
    );
  }
  const folder =
    process.env.LAB_DIR || `/tmp/openstack-lab${release === 'zed' ? '' : `-${release}`}`;
  return { OS_CLOUD: 'demo', OS_CLIENT_CONFIG_FILE: join(folder, 'clouds.yaml') };
}

function namedCloud() {
  const usual = ['.', join(homedir(), '.config/openstack'), '/etc/openstack'];
  const file =
    process.env.OS_CLIENT_CONFIG_FILE ||
    usual.map((folder) => resolve(folder, 'clouds.yaml')).find(existsSync);
  if (!file) fail('OS_CLOUD is set, but there is no clouds.yaml. Set OS_CLIENT_CONFIG_FILE.');
  return { OS_CLIENT_CONFIG_FILE: file };
}

const args = process.argv.slice(2);
if (!managers && args.some((arg) => arg.startsWith(WITH_MANAGERS))) fail(NOT_RUN);
const cloud = process.env.OS_CLOUD ? namedCloud() : labCloud();

function passes(...tests) {
  const { status } = spawnSync(process.execPath, ['scripts/jest.mjs', ...tests, ...args], {
    stdio: 'inherit',
    env: { ...process.env, ...cloud, ...managers },
  });
  return status === 0;
}

if (args.some((arg) => arg.startsWith('test/'))) process.exit(passes() ? 0 : 1);

// One after the other: side by side they would starve the lab.
const results = [passes('test/contract', ON_A_CLOUD), ...(managers ? [passes(WITH_MANAGERS)] : [])];
if (!managers) console.warn(`\n${process.env.GITHUB_ACTIONS ? '::warning::' : ''}${NOT_RUN}`);
process.exit(results.every(Boolean) ? 0 : 1);
