// A set-up that cannot work gives one clear message and a failing status.
import { join } from 'node:path';
import { startControlPlane } from '../support/control-plane.js';
import { freePort, scratchFolder } from '../support/processes.js';
import { Installation, type InstallationOptions } from '../support/product.js';
import { sharedServers } from '../support/shared-servers.js';

/** The last word of a daemon that must refuse to start. */
async function refusal({ settings, ...options }: Partial<InstallationOptions>, role = 'run') {
  const { kube, temporal } = sharedServers();
  const product = new Installation({
    kube,
    temporalAddress: temporal.address,
    settings: { namespaces: ['nobody'], ...settings },
    ...options,
  });
  const { code, stdout, stderr } = await product.run(role).finally(() => product.stop());

  expect([1, 2]).toContain(code);
  expect(stdout).toBe('');
  expect(stderr).not.toMatch(/(^|\\n)\s+at .+:\d+:\d+/m);
  const lines = stderr.trim().split('\n');
  const message = lines.filter((line) => !/^\{"level":(20|30|"debug"|"info")/.test(line));
  expect(message.length).toBeLessThanOrEqual(3);
  return message.join('\n');
}

test.concurrent('a missing kubeconfig is named', async () => {
  const KUBECONFIG = join(scratchFolder('empty'), 'kubeconfig');
  expect(await refusal({ env: { KUBECONFIG } })).toContain(KUBECONFIG);
});

test.concurrent('a Kubernetes without Cluster API is named', async () => {
  const { kube, stop } = await startControlPlane({ crds: false });
  expect(await refusal({ kube }).finally(stop)).toMatch(/Cluster API|cluster\.x-k8s\.io/);
});

test.concurrent(
  'a worker alone names a Temporal that does not answer, with its address',
  async () => {
    const temporalAddress = `127.0.0.1:${await freePort()}`;
    const message = await refusal({ temporalAddress }, 'worker');
    expect(message).toContain('Temporal');
    expect(message).toContain(temporalAddress);
  },
);

test.concurrent('a misspelt setting is named', async () => {
  expect(await refusal({ settings: { blokedAfter: '1m' } })).toContain('blokedAfter');
});
