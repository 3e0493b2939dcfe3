import { partition } from 'es-toolkit/array';
import { KINDS } from '../../clients/kubernetes/discovery.js';
import { hasStatus, KubeError } from '../../clients/kubernetes/errors.js';
import { Records, type StoredRecord } from '../../records/store.js';
import {
  listIdentityUsers,
  readSecret,
  secretPath,
  type SecretRef,
} from '../../clients/kubernetes/secrets.js';
import { parseYaml } from '../../clients/yaml.js';
import type { Identity } from '../../model/kube/identity.js';
import {
  labelOf,
  namespaceOf,
  pathOf,
  type ClusterIdentity,
  type Secret,
} from '../../model/kube/objects.js';
import { LOCAL_CLOUD } from '../../model/teardown/blockers.js';
import { identitiesInUse, knownUids } from '../../model/teardown/inventory.js';
import { isPastCredentials } from '../../model/teardown/progress.js';
import { decided, type TeardownRecord } from '../../model/teardown/record.js';
import { isForCluster } from '../../model/teardown/scope.js';
import { WaitError } from '../../model/teardown/waits.js';
import { parseRef } from '../../model/teardown/workflow.js';
import { compact, mergeBy } from '../../model/util/collections.js';
import { UserError } from '../../model/util/errors.js';
import type { StepContext } from '../context.js';
import { ownSecrets, reasonToKeep } from './own-secrets.js';
import { ownAccess } from './sessions.js';

interface SecretUse extends SecretRef {
  by: string;
}

const substitutesOf = (record: TeardownRecord): SecretUse[] =>
  [...decided(record, 'credentials')]
    .filter((target) => !target.startsWith(LOCAL_CLOUD))
    .map((target) => ({ ...parseRef(target), by: `the teardown of ${record.cluster}` }));

const usesSecret = ({ inventory }: TeardownRecord, secret: Secret): boolean =>
  identitiesInUse(inventory).some(
    (it) => it.type === 'Secret' && secretPath(it) === pathOf(secret),
  );

/** Of teardowns that are done with one Secret at the same moment, the highest UID decides first. */
function giveWayTo(others: TeardownRecord[], { uid }: TeardownRecord): void {
  const first = others.find((other) => other.uid > uid);
  if (!first) return;
  const reason = `the teardown of ${first.cluster} is deciding about the same Secret`;
  const about = { kind: 'Cluster', id: first.cluster, reason, remedies: [] };
  // If this made us blocked, that teardown would count us as a user, and both would keep the Secret.
  throw new WaitError({ ...about, cause: 'in-use', ends: 'surely' });
}

/**
 * Undefined if a damaged record may be of our namespace, since that teardown may use our Secret. One of
 * another namespace must not stop every revocation: its cluster's objects still show what it uses.
 */
async function openRecords({
  kube,
  settings,
  draft,
}: StepContext): Promise<StoredRecord[] | undefined> {
  const records = new Records(kube, settings.recordNamespace);
  const { namespace } = draft.inventory;
  const damagedIn = new Set<string>();
  const open = await records.list({ resumable: true }, (_, its = namespace) => damagedIn.add(its));
  return damagedIn.has(namespace) ? undefined : open;
}

/** Every Secret that something other than this cluster relies on; undefined if we cannot see them all. */
async function otherUses(context: StepContext, secret: Secret): Promise<SecretUse[] | undefined> {
  const { kube, settings, draft } = context;
  const { items, complete } = await listIdentityUsers(kube, [
    ...settings.namespaces,
    draft.inventory.namespace,
  ]);
  if (!complete) return undefined;

  const open = await openRecords(context);
  if (!open) return undefined;
  const others = open
    .map(({ record }) => record)
    .filter(
      (record) => record.uid !== draft.record.uid && !record.handsOff && isForCluster(record),
    );
  const [past, underWay] = partition(others, isPastCredentials);
  const [deciding, teardowns] = partition(
    underWay,
    (it) => it.doneWithCredentials === true && it.state === 'running' && usesSecret(it, secret),
  );
  giveWayTo(deciding, draft.record);

  const ours = new Set([
    ...[draft.record, ...past, ...deciding].flatMap(({ inventory }) => [...knownUids(inventory)]),
    ...draft.inventory.heatStacks.map(({ uid }) => uid),
  ]);
  const direct = [
    ...items
      .filter(
        ({ object }) =>
          !ours.has(object.metadata.uid) || draft.finding(object.metadata.uid)?.verdict === 'kept',
      )
      .map(({ object, identity }) => ({
        ...identity,
        by: `${labelOf(object)} in ${namespaceOf(object)}`,
      })),
    ...teardowns.flatMap(({ cluster, inventory }) =>
      identitiesInUse(inventory).map((identity) => ({
        ...identity,
        by: `the teardown of ${cluster}`,
      })),
    ),
  ].filter(({ type }) => type === 'Secret');
  const shared = (await kube.list<ClusterIdentity>(KINDS.clusterIdentity)).map(
    (identity) => identity.spec?.secretRef && { ...identity.spec.secretRef, by: labelOf(identity) },
  );
  const substitutes = [draft.record, ...teardowns].flatMap(substitutesOf);
  return mergeBy([...direct, ...compact(shared), ...substitutes], secretPath);
}

/** The secrets of the application credentials that these identities lead to. */
export async function secretsOf(context: StepContext, identities: Identity[]): Promise<string[]> {
  const found = identities.map((identity) =>
    ownAccess(context, identity).then(
      (access) =>
        'application_credential' in (access.auth as { identity: object }).identity && access.secret,
      (error: unknown) => {
        if (error instanceof UserError && !(error instanceof KubeError)) return undefined;
        throw error;
      },
    ),
  );
  return compact(await Promise.all(found));
}

/** YAML can spell one value in many ways. A file that cannot be parsed is still searched as text. */
function holdsAny(secret: Secret | undefined, values: string[]): boolean {
  const bytes = Buffer.from(secret?.data?.['clouds.yaml'] ?? '', 'base64');
  if (values.some((value) => bytes.includes(value))) return true;
  try {
    const json = JSON.stringify(parseYaml(bytes, 'it'));
    return values.some((value) => json.includes(JSON.stringify(value)));
  } catch {
    return false;
  }
}

/** The cluster's other Secrets that stay. One of them may hold the same credential. */
async function keptBeside(context: StepContext, secret: Secret): Promise<SecretUse[]> {
  const { kube, settings, draft } = context;
  const others = ownSecrets(draft.record).filter(({ ref }) => secretPath(ref) !== pathOf(secret));
  const kept = others.map(async ({ ref }) => {
    const found = await readSecret(kube, ref, settings.recordNamespace);
    const reason =
      found && reasonToKeep(context, { ...found, metadata: { ...found.metadata, ...ref } });
    return reason && { ...ref, by: `the kept Secret ${secretPath(ref)}` };
  });
  return compact(await Promise.all(kept));
}

/** Who else uses the Secret, or the application credential in it. When in doubt, somebody does. */
export async function whoElseUses(
  context: StepContext,
  secret: Secret,
  identities: Identity[],
): Promise<string | undefined> {
  const { kube, settings } = context;
  const unsure =
    'we may not read enough of the management cluster to know that nothing else uses it';
  try {
    const uses = await otherUses(context, secret);
    if (!uses) return unsure;
    const direct = uses.find((use) => secretPath(use) === pathOf(secret));
    if (direct) return `${direct.by} uses it too`;

    const values = await secretsOf(context, identities);
    if (values.length === 0) return undefined;
    const copies = await Promise.all(
      [...uses, ...(await keptBeside(context, secret))].map(async (use) => {
        const other = await readSecret(kube, use, settings.recordNamespace);
        return holdsAny(other, values) && use;
      }),
    );
    const [copy] = compact(copies);
    return copy && `${copy.by} uses the same application credential`;
  } catch (error) {
    if (hasStatus(error, 403)) return unsure;
    throw error;
  }
}
