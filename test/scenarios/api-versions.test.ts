// The oldest and the newest releases of Cluster API and CAPO spell the same cluster differently.
import { expectGone } from '../support/assertions.js';
import { startControlPlane } from '../support/control-plane.js';
import { NEWEST_APIS, OLDEST_APIS } from '../support/crds.js';
import { useScene } from '../support/scene.js';

const scenario = useScene({ daemon: false });

for (const apis of [OLDEST_APIS, NEWEST_APIS]) {
  scenario(
    `a cluster of CAPI ${apis.capi} and CAPO ${apis.capo} goes, and its user's addresses stay`,
    async (stage) => {
      const { kube, stop } = await startControlPlane({ apis });
      stage.atEnd(stop);
      const product = stage.install({ kube });
      await product.start();
      const apiFloatingIp = await stage.project.floatingIp();
      const bastionFloatingIp = await stage.project.floatingIp();
      await stage.mustSurvive(apiFloatingIp, bastionFloatingIp);
      const cluster = await stage.cluster('versions', {
        guardedBy: product,
        controlPlaneKind: 'KubeadmControlPlane',
        controlPlane: { volumes: true },
        workers: [{ trunk: true }],
        apiLoadBalancer: true,
        bastion: true,
        apiFloatingIp,
        bastionFloatingIp,
      });

      await cluster.delete();

      await product.ended(cluster, 'clean');
      await expectGone(cluster);
    },
  );
}
