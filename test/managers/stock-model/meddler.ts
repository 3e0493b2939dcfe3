// Makes the meddling test's writes to a cluster of the real managers.
import { ADDITIONS, FEATURES, type Feature, type Role } from '../../meddling/cluster.js';
import { NotApplicable } from '../../meddling/meddling.js';
import { messageOf } from '../../../model/util/errors.js';
import type { KubeObject } from '../../support/kube.js';
import type { Resource } from '../../support/world/index.js';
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

/** Octavia takes one write at a time. */
async function untilActive(it: Resource) {
  if (it.service === 'load-balancer' && (await it.read())) await it.reaches('ACTIVE');
}

/** Returns a function that makes one of these writes, and says why if it could not. */
export async function meddlerFor(cluster: RealCluster, rows: Row[]) {
  const { controlPlane, workers, groups, network, subnet, router } = cluster;
  const calls: (() => Promise<unknown>)[] = [];
  const target: any = {
    ...cluster,
    ...{ cloudName: cluster.name, workload: new Map(), needs: new Map(), wanted: new Set() },
    site: {
      api: deferredApi(cluster, calls),
      everything: () => new Map(),
      forbidden: [],
      has: () => true,
    },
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
      // The managers never call Barbican, so it needs no Ingress.
      "Ingress's key": await cluster.project.create('secret', { name: 'kube_ingress_shop_tls' }),
    },
  };
  async function add(role: Role) {
    if (!target.roles[role]) await ADDITIONS[featureOf(role)]!(target);
    return target.roles[role];
  }
  // These need a running worker and a whole router, which a write may take away.
  for (const role of ['attached claim', 'DNS record'] as const)
    if (rows.some(({ roles }) => roles.some((it) => featureOf(it) === featureOf(role))))
      await add(role);

  async function makeTo(role: Role, { write }: Row) {
    const it = await add(role);
    await untilActive(it);
    await write.act(it, target, BEFORE_THE_DELETION);
    for (const call of calls.splice(0)) await call();
    await untilActive(it);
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
