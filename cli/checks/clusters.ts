import pLimit from 'p-limit';
import { ownSession, type CloudContext } from '../../activities/cloud-access.js';
import { readClusterObjects } from '../../clients/kubernetes/cluster-objects.js';
import type { Service } from '../../clients/openstack/catalog.js';
import { compact } from '../../model/collections.js';
import { messageOf } from '../../model/errors.js';
import { isGuarded } from '../../model/guard.js';
import type { Identity } from '../../model/identity.js';
import { targetOf } from '../../model/membership.js';
import { isDeleting, pathOf, type Cluster } from '../../model/objects.js';
import { shell } from '../../model/obstacles.js';
import { isIgnored, policyOf } from '../../model/policy.js';
import { annotationsOf, emptySubject, identitiesInUse, observe } from '../../model/subject.js';
import { dependenciesOf } from '../dependencies.js';
import type { Management } from '../management.js';
import { checksOf, type Check } from './check.js';

const CLUSTERS_AT_ONCE = 8;

/** The cheapest call that shows a service to work for this user. */
const PROBES: [Service, string][] = [
  ['compute', '/servers'],
  ['network', '/networks'],
  ['load-balancer', '/loadbalancers'],
  ['volume', '/volumes'],
  ['orchestration', '/stacks'],
];

async function checkCloud(
  context: CloudContext,
  cluster: string,
  identity: Identity,
): Promise<Check> {
  const check = checksOf('cloud');
  try {
    const session = await ownSession(context, identity);
    // Compute and network are always asked, so that their absence fails.
    const probes = PROBES.filter(([service], index) => index < 2 || session.has(service));
    await Promise.all(
      probes.map(([service, path]) =>
        session.request(service, 'GET', path, { query: { limit: '1' } }),
      ),
    );
    return check(
      cluster,
      'ok',
      `${identity.name} reaches ${probes.map(([service]) => service).join(', ')} in ${session.place}`,
    );
  } catch (error) {
    return check(cluster, 'failed', `${identity.type} ${identity.name}: ${messageOf(error)}`);
  }
}

async function checkGuard({ settings, records }: Management, cluster: Cluster): Promise<Check> {
  const check = checksOf('guard');
  const name = pathOf(cluster);
  if (isDeleting(cluster) && !(await records.get(cluster.metadata.uid))) {
    return check(
      name,
      'warning',
      `is being deleted with no teardown. If it is stuck: ${shell('capo-teardown', 'start', name)}`,
    );
  }
  if (isGuarded(cluster)) return check(name, 'ok', 'guarded');
  if (isIgnored(cluster.metadata.annotations, settings.ignore)) return check(name, 'ok', 'ignored');
  return check(
    name,
    'warning',
    isDeleting(cluster)
      ? 'was deleted before it was guarded'
      : "is not guarded. Bring it into a starter's scope.",
  );
}

export async function checkClusters(management: Management): Promise<Check[]> {
  const { kube, settings } = management;
  const context = {
    dependencies: dependenciesOf(management),
    settings,
    signal: new AbortController().signal,
  };
  const checks = await pLimit(CLUSTERS_AT_ONCE).map(
    await management.clusters(),
    async (cluster) => {
      const target = targetOf(cluster);
      const subject = observe(
        emptySubject(target),
        await readClusterObjects(kube, target, new Set()),
      );
      const { warnings } = policyOf(settings, annotationsOf(subject));
      return compact([
        await checkGuard(management, cluster),
        ...warnings.map((warning) => checksOf('guard')(pathOf(cluster), 'warning', warning)),
        ...(await Promise.all(
          identitiesInUse(subject).map((identity) =>
            checkCloud(context, pathOf(cluster), identity),
          ),
        )),
      ]);
    },
  );
  return checks.flat();
}
