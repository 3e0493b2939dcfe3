// Guards and records need only Kubernetes, and an outage of Temporal shows wherever an operator looks.
import { execFileSync } from 'node:child_process';
import { expectGone } from '../support/assertions.js';
import { freePort } from '../support/processes.js';
import { logOf } from '../support/product.js';
import { useScene, type Stage } from '../support/scene.js';
import { startTemporal } from '../support/temporal-server.js';

const scenario = useScene({ daemon: false });

async function startRun(stage: Stage, temporalAddress: string | undefined) {
  const httpAddress = `127.0.0.1:${await freePort()}`;
  const product = stage.install({ temporalAddress, settings: { httpAddress } });
  const daemon = await product.start();
  const get = (path: string) => fetch(`http://${httpAddress}/${path}`);
  const gauge = async () =>
    /^capo_teardown_temporal_up\{.*} (\d)$/m.exec(await (await get('metrics')).text())?.[1];
  const logged = (message: string) => logOf(daemon).filter(({ msg }) => msg === message);

  /** Only the starter's Lease can tell this `doctor`, which knows no Temporal. */
  async function doctorsFinding() {
    const args = ['doctor', '-n', stage.namespace, '-o', 'json'];
    const { stdout } = await product.spawn(args, undefined, { TEMPORAL_ADDRESS: '' }).finished();
    return JSON.parse(stdout).checks.find(
      (it: any) => it.area === 'temporal' && it.status === 'failed',
    );
  }

  async function expectOutage(words: string) {
    await daemon.until('it logs the outage', () => logged('Temporal is down').length);
    expect(await gauge()).toBe('0');
    expect((await get('healthz')).status).toBe(200);
    const readiness = await get('readyz');
    expect([readiness.status, await readiness.text()]).toEqual([
      503,
      expect.stringContaining(words),
    ]);
    const finding = await product.wait('doctor to fail', stage.namespace, doctorsFinding);
    expect(finding.message).toContain(words);
    expect(logged('will try again').filter(({ uid }) => uid)).toEqual([]);
  }

  async function expectRecovery() {
    expect((await get('readyz')).status).toBe(200);
    expect(await gauge()).toBe('1');
    expect(await doctorsFinding()).toBeUndefined();
    expect(logged('Temporal is down')).toHaveLength(1);
    expect(logged('Temporal is back')).toHaveLength(1);
  }
  return { product, daemon, expectOutage, expectRecovery };
}

scenario.simulated('`run` starts, guards and records while Temporal hangs', {}, async (stage) => {
  const temporal = await startTemporal();
  stage.atEnd(temporal.stop);
  temporal.server.child.process.kill('SIGSTOP');
  const { product, expectOutage, expectRecovery } = await startRun(stage, temporal.address);

  const cluster = await stage.cluster('hung', { guardedBy: product, isolated: true });
  await cluster.delete();
  await product.recordWhere(cluster, 'recorded', () => true);
  await expectOutage(temporal.address);

  temporal.server.child.process.kill('SIGCONT');
  await product.ended(cluster, 'clean');
  await expectGone(cluster);
  await expectRecovery();
});

// Only Linux has `prlimit`. With a limit on the size of files, writes fail as on a full disk.
if (process.platform === 'linux')
  scenario.simulated('an embedded Temporal that cannot write shows too', {}, async (stage) => {
    const { product, daemon, expectOutage, expectRecovery } = await startRun(stage, undefined);
    const children = execFileSync('ps', ['-o', 'pid=,comm=', '--ppid', `${daemon.process.pid}`]);
    const [, server] = /(\d+) temporal/.exec(children.toString())!;
    const limitFiles = (size: string) =>
      execFileSync('prlimit', ['--pid', server, `--fsize=${size}:`]);
    const cluster = await stage.cluster('full', { guardedBy: product, isolated: true });

    limitFiles('4096');
    await expectOutage('cannot write');
    await cluster.delete();
    await product.recordWhere(cluster, 'recorded', () => true);

    limitFiles('unlimited');
    await product.ended(cluster, 'clean');
    await expectRecovery();
  });
