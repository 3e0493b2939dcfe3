// The kube-apiserver goes away under a running installation.
import { expectGone } from '../support/assertions.js';
import { startControlPlane } from '../support/control-plane.js';
import { useScene } from '../support/scene.js';
import { holdControlPlane } from '../support/world/index.js';

const scenario = useScene({ daemon: false });

scenario.simulated(
  'a killed kube-apiserver and an expired watch lose neither a teardown nor a deletion',
  {},
  async (stage) => {
    const { kube, apiServer, stop } = await startControlPlane();
    stage.atEnd(stop);
    const product = stage.install({ kube });
    const daemon = await product.start();
    const build = (name: string) => stage.cluster(name, { guardedBy: product, isolated: true });
    const [underWay, missed] = await Promise.all([build('under-way'), build('missed')]);
    const { release } = await holdControlPlane(underWay);
    await underWay.delete();
    await product.blocked(underWay, 'hook');

    // Frozen, the product misses this deletion, and the next server has no history that far back.
    daemon.process.kill('SIGSTOP');
    const clusters = `/apis/${kube.apiVersion('Cluster')}/clusters`;
    const { resourceVersion } = (await kube.request('GET', clusters)).metadata;
    await apiServer.restart();
    await missed.delete();
    await apiServer.kill();
    daemon.process.kill('SIGCONT');
    await product.wait('the outage to be noticed', '', async () =>
      daemon.stderr.includes('watch broken'),
    );
    await apiServer.start();

    const watch = `${clusters}?watch=true&timeoutSeconds=1&resourceVersion=${resourceVersion}`;
    await product.wait('the old watch to be refused', '', async () => {
      const event = await kube.request('GET', watch, undefined, [429, 503]);
      return event?.object?.code === 410;
    });
    await release();
    await Promise.all([product.ended(underWay, 'clean'), product.ended(missed, 'clean')]);
    await expectGone(underWay, missed);
    // The watches are alive again: only they can bring news of this one.
    await build('born-later');
  },
);
