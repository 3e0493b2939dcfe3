// Which Secrets a cluster needs.
import type { SecretRef } from '../../clients/kubernetes/secrets.js';
import { kubeconfigSecretOf } from '../../clients/kubernetes/workload-hook.js';
import { identityOf, type Identity } from '../../model/kube/identity.js';
import { isDeleting, type Cluster, type ClusterObjects } from '../../model/kube/objects.js';
import { inScope } from '../../model/settings/policy.js';
import { identitiesInUse } from '../../model/teardown/inventory.js';
import { identitiesNeededBy, isPastCredentials } from '../../model/teardown/progress.js';
import { isProtected } from '../../model/teardown/protection.js';
import { isForCluster } from '../../model/teardown/scope.js';
import { isFinal, refOf, type ClusterRef } from '../../model/teardown/workflow.js';
import { compact } from '../../model/util/collections.js';
import type { StarterContext } from '../context.js';
import { currentObjects, inventoryOf, objectsIn } from '../new-records.js';

/** The identities whose Secrets must stay, besides those that an open record names. */
async function identitiesOf(context: StarterContext, objects: ClusterObjects): Promise<Identity[]> {
  const { settings, guards, teardowns, cache } = context;
  const { cluster } = objects;
  if (!cluster)
    return guards.holds(objects.infrastructure)
      ? compact([identityOf(objects.infrastructure)])
      : [];

  const record = teardowns.known.get(cluster.metadata.uid);
  if (record?.handsOff !== undefined || (record && isPastCredentials(record))) return [];
  const needed =
    guards.holds(cluster) || (inScope(cluster, settings) && !(record && isFinal(record.state)));
  // A record that is about to be opened must not find its Secret released a moment earlier.
  const all =
    isDeleting(cluster) && !record
      ? await objectsIn(cache.withDeparted(cluster), cluster)
      : objects;
  return needed ? identitiesInUse(inventoryOf(cache, cluster, all)) : [];
}

/** A deleted namespace, or a deletion in the foreground, may take the kubeconfig before we have asked. */
function willAskWorkload(
  { settings, guards, teardowns }: StarterContext,
  cluster: Cluster | undefined,
): boolean {
  if (settings.workload === 'off' || !guards.holds(cluster)) return false;
  const record = teardowns.known.get(cluster.metadata.uid);
  return !record || !(record.handsOff !== undefined || isPastCredentials(record));
}

/** Tells the SecretController which Secrets the cluster needs. It writes nothing. */
export async function declareNeeds(
  context: StarterContext,
  ref: ClusterRef,
): Promise<{ identities: Identity[]; refs: SecretRef[]; areLocated: boolean }> {
  const objects = await currentObjects(context.cache, ref);
  const { cluster } = objects;
  const records = context.teardowns
    .of(ref)
    .filter((record) => isForCluster(record) && record.watchedAt);
  const recorded = records.flatMap(identitiesNeededBy);
  const identities = [...(await identitiesOf(context, objects)), ...recorded];
  const { refs, areLocated } = await context.secrets.locate(identities);
  const needs = {
    credentials: refs,
    kubeconfig: willAskWorkload(context, cluster) ? [kubeconfigSecretOf(ref)] : [],
    undo: context.backups.secretsOf(ref),
  };
  context.secretController.require(refOf(ref), needs, {
    deleting: !cluster || isDeleting(cluster),
    hasOpenTeardown: recorded.length > 0,
    protected: cluster !== undefined && isProtected(cluster, context.settings),
  });
  return { identities, refs, areLocated };
}
