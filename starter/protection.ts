// An admission policy sees one object and one Cluster. What it cannot work out from those, we annotate.
import { KINDS } from '../clients/kubernetes/discovery.js';
import { targetOf } from '../model/kube/membership.js';
import { SECRETS_PROTECTED_ANNOTATION, SHARES_WITH_ANNOTATION } from '../model/kube/names.js';
import {
  isAnnotated,
  isDeleting,
  namespaceOf,
  pathOf,
  type Cluster,
  type OpenStackCluster,
} from '../model/kube/objects.js';
import { describeFleet } from '../model/ownership/neighbours.js';
import { harmedByDeletion } from '../model/ownership/shared-resources.js';
import { isProtected } from '../model/teardown/protection.js';
import { nameForTenant } from '../records/tenant-document.js';
import { refOf } from '../model/teardown/workflow.js';
import type { StarterContext } from './context.js';
import { declareNeeds } from './secrets/needs.js';

/** Until this has run, the policy protects every clouds.yaml in a protected Cluster's namespace. */
export async function protectSecrets(context: StarterContext, cluster: Cluster): Promise<void> {
  const { kube, settings, secretController } = context;
  const wanted = isProtected(cluster, settings);
  if (wanted === isAnnotated(cluster, SECRETS_PROTECTED_ANNOTATION)) return;
  const { refs } = await declareNeeds(context, targetOf(cluster));
  await Promise.all(refs.map((ref) => secretController.guard(ref)));
  await kube.annotate(cluster, { [SECRETS_PROTECTED_ANNOTATION]: wanted ? 'true' : null });
}

/** Annotates each Cluster whose deletion would make CAPO delete what a living one uses. */
export async function annotateSharing(context: StarterContext): Promise<void> {
  const { kube, cache, guards, settings, log } = context;
  const clusters = cache.clusters();
  const infrastructures = cache.objects.all(KINDS.infrastructure.kind) as OpenStackCluster[];
  const harmed = harmedByDeletion(describeFleet(clusters, infrastructures, settings));

  let failure: Error | undefined;
  for (const cluster of clusters.filter((each) => guards.holds(each))) {
    const other = harmed.get(cluster.metadata.uid);
    const wanted = other && nameForTenant(other.inventory, namespaceOf(cluster));
    if (wanted === cluster.metadata.annotations?.[SHARES_WITH_ANNOTATION]) continue;
    // It is too late to refuse the deletion. Its teardown sees to the neighbour.
    if (wanted && isDeleting(cluster)) continue;
    if (other)
      log.warn({ cluster: pathOf(cluster), other: refOf(other.inventory) }, 'shares resources');
    await kube
      .annotate(cluster, { [SHARES_WITH_ANNOTATION]: wanted ?? null })
      .catch((error: unknown) => (failure = error as Error));
  }
  if (failure) throw failure;
}
