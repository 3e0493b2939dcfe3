// Makes the meddling test's writes to a cluster of the real managers.
import { ADDITIONS, FEATURES, type Feature, type Role } from '../../meddling/cluster.js';
import { NotApplicable } from '../../meddling/meddling.js';
import { messageOf } from '../../../model/util/errors.js';
import type { KubeObject } from '../../support/kube.js';
import type { RealCluster } from '../support/real-cluster.js';
import type { Row } from './batches.js';

const BEFORE_THE_DELETION: any = { hasBegun: false, isAtHook: true };

const featureOf = (role: Role) =>
  (Object.keys(FEATURES) as Feature[]).find((feature) => role in FEATURES[feature])!;

/** The writes expect an API server in memory, which needs no `await`. So its calls are made afterwards. */
function deferredApi({ kube }: RealCluster, calls: (() => Promise<unknown>)[]) {
  return {
    patch: (object: KubeObject, patch: object) => calls.push(() => kube.patch(object, patch)),
    put: (object: KubeObject) => calls.push(() => kube.create(object)),
    remove: (object: KubeObject) =>
      calls.push(
        () => kube.patch(object, { metadata: { finalizers: null } }),
        () => kube.delete(object),
      ),
  };
}

/** Returns a function that makes one write, and says why if it could not. */
export function meddlerFor(cluster: RealCluster) {
  const { controlPlane, workers, groups, network, subnet, router } = cluster;
  const calls: (() => Promise<unknown>)[] = [];
  const target: any = {
    ...cluster,
    ...{ cloudName: cluster.name, workload: new Map(), needs: new Map(), wanted: new Set() },
    site: { api: deferredApi(cluster, calls), everything: () => new Map() },
    isReachable: () => true,
    roles: {
      ...{ network, subnet, router, worker: workers[0].server, trunk: workers[0].trunk },
      // The worker's own is a trunk's parent, and Neutron refuses many writes to that.
      "worker's port": controlPlane.port,
      "workers' group": groups.worker,
      'API address': cluster.apiFloatingIp,
      "bastion's address": cluster.bastionFloatingIp,
      'API load balancer': cluster.apiLoadBalancer,
      'data volume': controlPlane.volumes.find(({ name }) => name.endsWith('-etcd')),
    },
  };

  async function makeTo(role: Role, { write }: Row) {
    if (!target.roles[role]) await ADDITIONS[featureOf(role)]!(target);
    const it = target.roles[role];
    await write.act(it, target, BEFORE_THE_DELETION);
    for (const call of calls.splice(0)) await call();
    if (it.service === 'load-balancer' && (await it.read())) await it.reaches('ACTIVE');
  }

  return async (row: Row): Promise<string | undefined> => {
    let refusal;
    for (const role of row.roles) {
      try {
        return void (await makeTo(role, row));
      } catch (error) {
        refusal = error instanceof NotApplicable ? (refusal ?? 'not applicable') : messageOf(error);
      }
    }
    return refusal;
  };
}
