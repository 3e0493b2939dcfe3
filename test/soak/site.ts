// Builds the cluster of one teardown in a cloud of its own, and notes the truth about what is whose.
import type { Kube } from '../support/kube.js';
import { startSimulator, type Kind, type Simulator } from '../support/simulator/index.js';
import { buildClusterCloud } from '../support/world/cluster-cloud.js';
import {
  addCsiSnapshot,
  addCsiVolume,
  addLookAlikes,
  addPodRoutes,
  addServiceLoadBalancer,
  buildCluster,
  Project,
  type Resource,
} from '../support/world/index.js';
import type { Shape } from './schedule.js';

export type Site = Awaited<ReturnType<typeof buildSite>>;

const KINDS: Kind[] = [
  ...(['server', 'port', 'trunk', 'network', 'subnet', 'router', 'floatingIp'] as const),
  ...(['securityGroup', 'securityGroupRule', 'loadBalancer', 'listener', 'pool'] as const),
  ...(['member', 'volume', 'snapshot', 'stack', 'applicationCredential'] as const),
];

/** All that the cloud holds, by ID. Heat lists a deleted stack for a moment longer. */
export function contentsOf(simulator: Simulator) {
  return new Map(
    KINDS.flatMap((kind) =>
      simulator
        .all(kind)
        .filter((row) => row.stack_status !== 'DELETE_COMPLETE')
        .map(
          (row) => [row.id, `${kind} ${JSON.stringify({ ...row, hidden: undefined })}`] as const,
        ),
    ),
  );
}

/** A cluster whose name begins with ours, with a Service and a volume, and then look-alikes. */
async function buildNeighbour(kube: Kube, project: Project, namespace: string, shape: Shape) {
  const options = { namespace, name: `${namespace}-b` };
  const living = shape.neighbourInNamespace
    ? await buildCluster(kube, project, options)
    : undefined;
  const cloud = living ?? { project, ...options, ...(await buildClusterCloud(project, options)) };
  const neighbour = cloud as NonNullable<typeof living>;
  await Promise.all([
    addServiceLoadBalancer(neighbour, { cloudClusterName: 'kubernetes' }),
    addCsiVolume(neighbour, { attachTo: neighbour.controlPlane.server }),
    addLookAlikes({ project, namespace, name: namespace }),
  ]);
  return living;
}

/** The cluster is named like its namespace, as in Sylva. */
export async function buildSite(
  kube: Kube,
  name: string,
  shape: Shape,
  labels: Record<string, string>,
) {
  // The product keeps a token for each URL, and a port number may come round again.
  const simulator = await startSimulator({ ...shape.cloud, pathPrefix: `/${name}` });
  const project = await Project.open(simulator.clouds.demo);
  const neighbour = await buildNeighbour(kube, project, name, shape);
  const foreign = contentsOf(simulator);

  const login = shape.revoke
    ? await project.applicationCredential(name, { unrestricted: true })
    : undefined;
  const cluster = await buildCluster(kube, project, {
    ...shape.cluster,
    namespace: name,
    name,
    labels,
    credentials: login?.entry,
    annotations: {
      'capo-teardown.io/volumes': shape.volumes ?? 'keep',
      'capo-teardown.io/credentials': login ? 'delete' : 'keep',
    },
  });

  const doomed = [...cluster.owned];
  const kept: Resource[] = [];
  if (shape.serviceLoadBalancer)
    doomed.push(...(await addServiceLoadBalancer(cluster, { securityGroup: true })).all);
  if (shape.podRoutes) await addPodRoutes(cluster);
  if (shape.volumes) {
    const volume = await addCsiVolume(cluster, { attachTo: cluster.controlPlane.server });
    (shape.volumes === 'keep' ? kept : doomed).push(volume, await addCsiSnapshot(cluster, volume));
  }
  if (login) doomed.push(login.credential);

  return { simulator, cluster, neighbour, foreign, doomed, kept, revokes: Boolean(login) };
}
