import { uniqBy } from 'es-toolkit/array';
import { retry } from 'es-toolkit/function';
import { KINDS, type GroupKind } from '../clients/kubernetes/discovery.js';
import { hasStatus, KubeError } from '../clients/kubernetes/errors.js';
import { listWidely } from '../clients/kubernetes/listings.js';
import type { StoredRecord } from '../records/store.js';
import { listIdentityUsers, secretPath, type SecretRef } from '../clients/kubernetes/secrets.js';
import { installationOf, isGuarded } from '../model/kube/guard.js';
import { clusterNameOf, targetOf } from '../model/kube/membership.js';
import {
  isDeleting,
  namespaceOf,
  pathOf,
  type Cluster,
  type KubeObject,
} from '../model/kube/objects.js';
import { isFinal, refOf, type ClusterRef } from '../model/teardown/workflow.js';
import { compact } from '../model/util/collections.js';
import { UsageError, UserError } from '../model/util/errors.js';
import { count } from '../model/util/text.js';
import { Guards } from '../starter/guards.js';
import { SecretGuards } from '../starter/secrets/guards.js';
import { EXIT } from '../cli/exit-codes.js';
import type { Flags } from '../cli/flags.js';
import { Management, warnIfDamaged } from '../cli/management.js';
import { say, warn, write } from '../cli/output/terminal.js';
import { cancelTeardown, releaseControlPlane } from '../cli/commands/cancel.js';

type UnguardFlags = Flags & { dryRun?: boolean; force?: boolean };
type Filter = Partial<ClusterRef>;

const isCluster = ({ kind }: KubeObject): boolean => kind === KINDS.cluster.kind;

/** What this installation guards. Clusters come last, since a guarded Cluster implies the others. */
async function heldObjects(
  { kube, settings }: Management,
  guards: Guards,
  { namespace, name }: Filter,
): Promise<KubeObject[]> {
  const list = async <T extends KubeObject>(kind: GroupKind): Promise<T[]> =>
    namespace
      ? kube.list<T>(kind, namespace)
      : (await listWidely<T>(kube, kind, settings.namespaces)).items;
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
    warn(
      `the installation in ${other} guards some too. For those, add --record-namespace ${other}`,
    );
  return guarded.filter((object) => guards.holds(object));
}

/** Refuses while a teardown is under way, or cancels it if forced. */
async function endTeardowns(
  management: Management,
  { force, dryRun }: UnguardFlags,
  stored: StoredRecord[],
  held: KubeObject[],
): Promise<void> {
  const underWay = stored.filter(({ record }) => !isFinal(record.state));
  const names = underWay.map(({ record }) => record.cluster);
  // With the starter down, a deleted Cluster has a guard but no record yet.
  for (const cluster of held.filter((object) => isCluster(object) && isDeleting(object)))
    if (!(await management.records.get(cluster.metadata.uid).catch(warnIfDamaged)))
      names.push(pathOf(cluster));
  if (names.length === 0) return;

  const named = compact(names).join(', ');
  if (!force) {
    throw new UserError(
      `A teardown is under way for ${named}. Let it end, or add --force to cancel it and leave the rest to the stock controllers.`,
    );
  }
  say(`${dryRun ? 'Would cancel' : 'Cancelling'} the teardown of ${named}.`);
  if (!dryRun) for (const each of underWay) await cancelTeardown(management, each);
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
  const identities = items.map(({ identity }) => identity);
  const copied = await secrets.findGuarded(namespace);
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
    [...(await secrets.list.read()), ...(await secrets.locate([...identities, ...copied])).refs],
    secretPath,
  );
}

/** Controllers write to these objects all the time. */
const ON_CONFLICT = { retries: 10, shouldRetry: (error: unknown) => hasStatus(error, 409) };

/** Continues after a failure on one object, and throws at the end. */
async function tryEach<T>(items: T[], work: (item: T) => Promise<void>): Promise<void> {
  let failures = 0;
  for (const item of items) {
    await retry(() => work(item), ON_CONFLICT).catch((error: unknown) => {
      if (!(error instanceof KubeError) || error.status === 0) throw error;
      warn(error.message);
      failures++;
    });
  }
  if (failures > 0)
    throw new UserError(
      `The guard stays on ${count(failures, 'object')}. Fix the cause, and run \`capo-teardown unguard\` again.`,
    );
}

export async function unguard(flags: UnguardFlags, argument: string | undefined): Promise<number> {
  // Ignoring these would unguard more than was asked for.
  if (flags.selector !== undefined || flags.namespaces !== undefined)
    throw new UsageError('To unguard only some clusters, name one, or give a namespace with -n.');
  const management = new Management(flags);
  const { kube, records } = management;
  const filter: Filter =
    argument === undefined ? { namespace: flags.namespace } : management.ref(argument);
  const guards = new Guards(kube, records.namespace);
  const secrets = new SecretGuards(kube, records.namespace);

  const held = await heldObjects(management, guards, filter);
  const stored = await management.listRecords({ ...filter, resumable: true });
  await endTeardowns(management, flags, stored, held);
  // Identities are read first: an object that is being deleted goes with its guard.
  const refs = await secretsToRelease(management, secrets, filter, stored, held);

  let shown = 0;
  function show(object: KubeObject): void {
    const suffix = flags.dryRun ? ' (dry run)' : '';
    write(process.stdout, [`${object.kind} ${pathOf(object)} unguarded${suffix}`]);
    shown++;
  }
  await tryEach(held, async (object) => {
    const kind = isCluster(object) ? KINDS.cluster : KINDS.infrastructure;
    if (!flags.dryRun && isCluster(object) && isDeleting(object))
      await releaseControlPlane(management, targetOf(object as Cluster));
    if (!flags.dryRun)
      await guards.drop(await kube.get(kind, namespaceOf(object), object.metadata.name));
    show(object);
  });
  await tryEach(refs, async (ref) => {
    const secret = await secrets.look(ref);
    if (!flags.dryRun) await secrets.release(ref);
    if (guards.holds(secret)) show(secret);
  });

  if (shown === 0)
    say(
      `No guard of this installation is on ${filter.name ? refOf(filter as ClusterRef) : 'any cluster'}.`,
    );
  else if (!flags.dryRun)
    say(
      `Unguarded ${count(held.filter(isCluster).length, 'cluster')}. A starter that still runs will guard the living ones in its scope again.`,
    );
  return EXIT.success;
}
