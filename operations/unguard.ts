import { uniqBy } from 'es-toolkit/array';
import { retry } from 'es-toolkit/function';
import { KINDS, type GroupKind } from '../clients/kubernetes/discovery.js';
import { hasStatus, KubeError } from '../clients/kubernetes/errors.js';
import { liftControlPlaneHold } from '../clients/kubernetes/hold.js';
import { listIn } from '../clients/kubernetes/listings.js';
import type { StoredRecord } from '../records/store.js';
import { listIdentityUsers, secretPath, type SecretRef } from '../clients/kubernetes/secrets.js';
import { installationOf, isGuarded } from '../model/kube/guard.js';
import { clusterNameOf, targetOf } from '../model/kube/membership.js';
import { HOLD_LABEL } from '../model/kube/names.js';
import {
  isDeleting,
  namespaceOf,
  pathOf,
  type Cluster,
  type KubeObject,
} from '../model/kube/objects.js';
import { coversNamespace } from '../model/settings/policy.js';
import { isInFollowUp } from '../model/teardown/follow-ups.js';
import { isForOrphans } from '../model/teardown/scope.js';
import { isFinal, type ClusterRef } from '../model/teardown/workflow.js';
import { compact } from '../model/util/collections.js';
import { messageOf, UserError } from '../model/util/errors.js';
import { count } from '../model/util/text.js';
import { discardBackup } from '../starter/backups.js';
import { Guards } from '../starter/guards.js';
import { SecretGuards } from '../starter/secrets/guards.js';
import { unlessHidden, type Management } from './management.js';
import { addCancellation, permitsExpired, releaseControlPlane } from './cancel.js';

export interface UnguardRequest {
  dryRun?: boolean;
  /** Cancels the teardowns that are under way. */
  force?: boolean;
  onUnguarded: (object: KubeObject) => void;
}

type Filter = Partial<ClusterRef>;

const isCluster = ({ kind }: KubeObject): boolean => kind === KINDS.cluster.kind;

/** What this installation guards. Clusters come last, since a guarded Cluster implies the others. */
async function heldObjects(
  { kube, settings, report }: Management,
  guards: Guards,
  { namespace, name }: Filter,
): Promise<KubeObject[]> {
  const list = async <T extends KubeObject>(kind: GroupKind): Promise<T[]> =>
    (await listIn<T>(kube, kind, namespace ?? settings.namespaces)).items;
  const [clusters, infrastructures] = await Promise.all([
    list<Cluster>(KINDS.cluster),
    list(KINDS.infrastructure),
  ]);
  const named = clusters.find(({ metadata }) => metadata.name === name);
  const isIts = (object: KubeObject): boolean =>
    clusterNameOf(object) === name ||
    (!isCluster(object) && object.metadata.name === named?.spec?.infrastructureRef?.name);
  const guarded = [...infrastructures, ...clusters].filter(
    (object) => isGuarded(object) && (name === undefined || isIts(object)),
  );
  for (const other of compact(
    guarded.filter((object) => !guards.holds(object)).map(installationOf),
  ))
    report.warn(
      `the installation in ${other} guards some too. For those, add --record-namespace ${other}`,
    );
  return guarded.filter((object) => guards.holds(object));
}

/** Refuses while a teardown is under way, or cancels it if forced. */
async function endTeardowns(
  management: Management,
  { force, dryRun }: UnguardRequest,
  stored: StoredRecord[],
  held: KubeObject[],
): Promise<void> {
  const { records, report, warnIfDamaged } = management;
  // A clean-up after a cluster's end needs no guard.
  const underWay = stored.filter(
    ({ record }) => !isFinal(record.state) && !isForOrphans(record) && !isInFollowUp(record),
  );
  const names = underWay.map(({ record }) => record.cluster);
  // With the starter down, a deleted Cluster has a guard but no record yet.
  for (const cluster of held.filter((object) => isCluster(object) && isDeleting(object)))
    if (!(await records.get(cluster.metadata.uid).catch(warnIfDamaged)))
      names.push(pathOf(cluster));
  if (names.length === 0) return;

  const named = compact(names).join(', ');
  if (!force) {
    throw new UserError(
      `A teardown is under way for ${named}. Let it end, or add --force to cancel it and leave the rest to the stock controllers.`,
    );
  }
  report.say(`${dryRun ? 'Would cancel' : 'Cancelling'} the teardown of ${named}.`);
  if (dryRun) return;
  const decision = await management.decision('cancel');
  for (const it of underWay) await records.update(it, (draft) => addCancellation(draft, decision));
  const expired = permitsExpired();
  for (const { record } of underWay)
    await releaseControlPlane(management, record.inventory).catch(unlessHidden);
  await expired;
}

/** All guarded Secrets, or under a filter those that no other cluster needs. */
async function secretsToRelease(
  { kube, settings }: Management,
  secrets: SecretGuards,
  { namespace, name }: Filter,
  stored: StoredRecord[],
  held: KubeObject[],
): Promise<SecretRef[]> {
  const { items } = await listIdentityUsers(kube, namespace ?? settings.namespaces);
  // We may read other namespaces' clusters, but not their Secrets.
  const identities = items
    .filter(
      ({ object }) => namespace !== undefined || coversNamespace(settings, namespaceOf(object)),
    )
    .map(({ identity }) => identity);
  const guarded = await secrets.findGuarded(
    namespace ? [namespace] : [undefined, ...settings.namespaces],
  );
  const copied = guarded.map((ref) => ({ type: 'Secret' as const, ...ref, cloudName: '' }));
  if (namespace) {
    return secrets.unneeded(
      [
        ...identities,
        ...stored.flatMap(({ record }) => record.inventory.identities),
        ...(name ? [] : copied),
      ],
      held,
      stored.map(({ record }) => record.uid),
    );
  }
  return uniqBy(
    [
      ...(await secrets.findUnwatched()),
      ...(await secrets.locate([...identities, ...copied])).refs,
    ],
    secretPath,
  );
}

/** Controllers write to these objects all the time. */
const ON_CONFLICT = { retries: 10, shouldRetry: (error: unknown) => hasStatus(error, 409) };

/** Continues after a failure on one object, and throws at the end. */
async function retryEach<T>(
  { report }: Management,
  items: T[],
  work: (item: T) => Promise<void>,
): Promise<void> {
  let failures = 0;
  for (const item of items) {
    await retry(() => work(item), ON_CONFLICT).catch((error: unknown) => {
      if (!(error instanceof KubeError) || error.status === 0) throw error;
      report.warn(error.message);
      failures++;
    });
  }
  if (failures > 0)
    throw new UserError(
      `The guard stays on ${count(failures, 'object')}. Fix the cause, and run \`capo-teardown unguard\` again.`,
    );
}

/** Without the right to do so, the guards must still come off. */
async function liftHold({ kube, report }: Management, cluster: Cluster): Promise<void> {
  await liftControlPlaneHold(kube, cluster).catch((error: unknown) => {
    unlessHidden(error);
    if (hasStatus(error, 403))
      report.warn(
        `the control plane of ${pathOf(cluster)} may still have the label ${HOLD_LABEL}: ${messageOf(error)}`,
      );
  });
}

/** Removes this installation's guards. */
export async function unguard(
  management: Management,
  filter: Filter,
  request: UnguardRequest,
): Promise<void> {
  const { kube, records } = management;
  const { dryRun, onUnguarded } = request;
  const guards = new Guards(kube, records.namespace);
  const secrets = new SecretGuards(kube, records.namespace);

  const held = await heldObjects(management, guards, filter);
  const stored = await management.listRecords({ ...filter, resumable: true });
  await endTeardowns(management, request, stored, held);
  // Identities are read first: an object that is being deleted goes with its guard.
  const refs = await secretsToRelease(management, secrets, filter, stored, held);

  await retryEach(management, held, async (object) => {
    const kind = isCluster(object) ? KINDS.cluster : KINDS.infrastructure;
    if (!dryRun && isCluster(object) && isDeleting(object))
      await releaseControlPlane(management, targetOf(object as Cluster));
    // Before the guard goes: a running starter puts that back, and then renews these two.
    if (!dryRun && isCluster(object)) {
      await liftHold(management, object as Cluster);
      await discardBackup(kube, records.namespace, object.metadata.uid, [object]);
    }
    if (!dryRun) await guards.drop(await kube.get(kind, namespaceOf(object), object.metadata.name));
    onUnguarded(object);
  });
  await retryEach(management, refs, async (ref) => {
    const secret = await secrets.look(ref);
    if (!dryRun) await secrets.release(ref);
    if (guards.holds(secret)) onUnguarded(secret);
  });
}
