// Which credentials Secrets a cluster needs.
import type { SecretRef } from '../clients/kubernetes/secrets.js';
import { compact } from '../model/collections.js';
import { identityOf, type Identity } from '../model/identity.js';
import { isDeleting, type ClusterObjects } from '../model/objects.js';
import { inScope } from '../model/policy.js';
import { identitiesNeededBy, isPastCredentials } from '../model/progress.js';
import { isFinal, refOf, type ClusterRef } from '../model/runs.js';
import { identitiesInUse } from '../model/subject.js';
import { currentObjects, objectsIn, subjectOf } from './openings.js';
import type { Parts } from './parts.js';

/** The identities whose Secrets must stay, besides those that an open record names. */
async function identitiesOf(parts: Parts, objects: ClusterObjects): Promise<Identity[]> {
  const { settings, guards, teardowns, cache } = parts;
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
  return needed ? identitiesInUse(subjectOf(cache, cluster, all)) : [];
}

/** Tells the keeper which Secrets the cluster needs. It writes nothing. */
export async function declareNeeds(
  parts: Parts,
  ref: ClusterRef,
): Promise<{ identities: Identity[]; refs: SecretRef[] }> {
  const objects = await currentObjects(parts.cache, ref);
  const { cluster } = objects;
  const records = parts.teardowns
    .of(ref)
    .filter(({ scope, watchedAt }) => scope === 'cluster' && watchedAt);
  const recorded = records.flatMap(identitiesNeededBy);
  const identities = [...(await identitiesOf(parts, objects)), ...recorded];
  const refs = await parts.secrets.locate(identities);
  parts.keeper.require(refOf(ref), {
    refs,
    deleting: !cluster || isDeleting(cluster) || recorded.length > 0,
  });
  return { identities, refs };
}
