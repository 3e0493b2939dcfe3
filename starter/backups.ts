// Prepares a living cluster for `undo`. A prune may remove its templates before its Cluster, or while we are down.
import { createHash } from 'node:crypto';
import { differenceBy } from 'es-toolkit/array';
import { omit } from 'es-toolkit/object';
import { KINDS } from '../clients/kubernetes/discovery.js';
import { hasStatus, ignoreStatus } from '../clients/kubernetes/errors.js';
import type { Kube } from '../clients/kubernetes/kube.js';
import {
  followReferences,
  keyOf,
  keyOfObject,
  type Reference,
} from '../clients/kubernetes/references.js';
import { hasJanitor } from '../model/kube/finalizers.js';
import { groupMachines } from '../model/kube/machines.js';
import { certificateNames, targetOf } from '../model/kube/membership.js';
import { CLUSTER_NAME_LABEL } from '../model/kube/names.js';
import {
  isDeleting,
  type Cluster,
  type ClusterObjects,
  type KubeObject,
} from '../model/kube/objects.js';
import type { Settings } from '../model/settings/settings.js';
import { createdAt, undoWindowOf } from '../model/teardown/undo-window.js';
import { refOf, type ClusterRef } from '../model/teardown/workflow.js';
import { compact } from '../model/util/collections.js';
import { ageOf, timestamp } from '../model/util/time.js';
import {
  Backups,
  type Backup,
  type BackupContent,
  type BackupSummary,
} from '../records/saved-objects.js';
import { holdOwners } from './hold.js';
import { SecretGuards } from './secrets/guards.js';

/** Most changes bring new Machines. This is for the others. */
const REFRESH_MS = 86_400_000;

const LABELLED = [
  KINDS.machineDeployment,
  KINDS.machinePool,
  KINDS.machineSet,
  KINDS.machineHealthCheck,
];

const digestOf = ({ cluster, machines }: ClusterObjects): string =>
  createHash('sha256')
    .update(
      JSON.stringify([cluster?.metadata.generation, machines.map((it) => it.metadata.uid).sort()]),
    )
    .digest('base64');

/** A rolling update leaves an empty MachineSet behind. */
const isInUse = (object: KubeObject): boolean =>
  !isDeleting(object) &&
  (object.kind !== KINDS.machineSet.kind || (object.spec as { replicas?: number }).replicas !== 0);

/** Nothing refers to these, so only the last backup shows that a prune has taken them. */
const mayBePruned = ({ kind }: KubeObject): boolean =>
  [KINDS.machineDeployment.kind, KINDS.machineHealthCheck.kind].includes(kind);

const isSecret = ({ kind }: { kind: string }): boolean => kind === KINDS.secret.kind;

function cannotSave(references: Reference[]): string {
  const labels = references.map(({ kind, name }) => `the ${kind} ${name}`).join(', ');
  return `capo-teardown may not read ${labels}. If that is deleted with the Cluster, undo cannot bring it back. Give its ServiceAccount the right to get it.`;
}

export class BackupController {
  private readonly backups: Backups;
  /** By `namespace/name`. */
  private readonly known = new Map<string, BackupSummary>();

  constructor(
    private readonly kube: Kube,
    private readonly settings: Settings,
    private readonly warn: (ref: ClusterRef, reason: string, note: string) => Promise<void>,
  ) {
    this.backups = new Backups(kube, settings.recordNamespace);
  }

  /** Returns the clusters that have a backup. If we lack the right, each cluster reports that by itself. */
  async start(): Promise<ClusterRef[]> {
    for (const summary of (await this.backups.list().catch(ignoreStatus(403))) ?? [])
      this.known.set(refOf(summary), summary);
    return [...this.known.values()];
  }

  /** The Secrets that must keep their guards, so that `undo` finds them. */
  secretsOf(ref: ClusterRef): ClusterRef[] {
    const { secrets = [] } = this.known.get(refOf(ref)) ?? {};
    return secrets.map((name) => ({ namespace: ref.namespace, name }));
  }

  /** Removes the backup under this name, unless it is that of the Cluster with this UID. */
  async removeUnless(ref: ClusterRef, uid?: string): Promise<void> {
    const summary = this.known.get(refOf(ref));
    if (!summary || summary.uid === uid) return;
    await this.backups.remove(summary.uid);
    this.known.delete(refOf(ref));
  }

  /** What took a guard away, such as `unguard`, may have taken the backup and the hold too. */
  invalidate(ref: ClusterRef): void {
    const summary = this.known.get(refOf(ref));
    if (summary) this.known.set(refOf(ref), { ...summary, digest: '' });
  }

  /** For a living, guarded Cluster. Returns the milliseconds until it is due again. */
  async refresh(cluster: Cluster, objects: ClusterObjects): Promise<number | undefined> {
    const { settings } = this;
    const target = targetOf(cluster);
    if (undoWindowOf(cluster, settings) === 0) {
      await this.removeUnless(target);
      const untilOld = createdAt(cluster) + settings.undoMinAge - Date.now();
      return untilOld > 0 ? Math.min(untilOld, REFRESH_MS) : undefined;
    }
    const last = this.known.get(refOf(target));
    const digest = digestOf(objects);
    // During a rolling update, it changes all the time.
    const dueInMs = Math.min(
      (last?.digest === digest ? REFRESH_MS : settings.grace) - ageOf(last?.takenAt),
      last?.keepsRemovedUntil ? -ageOf(last.keepsRemovedUntil) : Infinity,
    );
    if (dueInMs > 0) return dueInMs;

    const owners = await holdOwners(this.kube, cluster, objects);
    const earlier = last && (await this.backups.get(last.uid));
    const taken = await this.take(cluster, objects, owners, earlier);
    const { secrets, keepsRemovedUntil, ...content } = taken;
    const summary = { ...target, takenAt: timestamp(), digest, secrets, keepsRemovedUntil };
    await this.backups.put(summary, content);
    this.known.set(refOf(target), summary);
    return keepsRemovedUntil ? -ageOf(keepsRemovedUntil) : REFRESH_MS;
  }

  private async take(
    slimCluster: Cluster,
    objects: ClusterObjects,
    owners: KubeObject[],
    last: Backup | undefined,
  ): Promise<BackupContent & Pick<Backup, 'secrets' | 'keepsRemovedUntil'>> {
    const { kube } = this;
    const { namespace, name } = targetOf(slimCluster);
    const selector = `${CLUSTER_NAME_LABEL}=${name}`;
    const [cluster, binding, secrets, ...labelled] = await Promise.all([
      kube.get<Cluster>(KINDS.cluster, namespace, name),
      kube.get(KINDS.resourceSetBinding, namespace, name),
      kube.listMetadata(KINDS.secret, namespace, selector),
      ...LABELLED.map((kind) => kube.list(kind, namespace, selector)),
    ]);

    // What is referred to and has just gone may be the first victim of a prune.
    const earlier = new Map(last?.objects.map((it) => [keyOfObject(it), it]));
    const forbidden: Reference[] = [];
    const find = async (it: Reference): Promise<KubeObject | undefined> => {
      const read = isSecret(it)
        ? kube.getMetadata(KINDS.secret, namespace, it.name)
        : kube.get(it, namespace, it.name);
      const found = await read.catch((error: unknown) => {
        if (!hasStatus(error, 403)) throw error;
        forbidden.push(it);
      });
      return found ?? earlier.get(keyOf(it));
    };
    // A finalizer keeps these for as long as there is a cluster. An old copy would only do harm.
    const held = compact([cluster, ...owners]);
    const living = labelled.flat().filter(isInUse);
    const removed = differenceBy(last?.objects.filter(mayBePruned) ?? [], living, keyOfObject);
    const until =
      last?.keepsRemovedUntil ??
      new Date(Date.now() + undoWindowOf(slimCluster, this.settings)).toISOString();
    const keepsRemoved = removed.length > 0 && ageOf(until) < 0;
    const roots = [...held, ...compact([binding]), ...living, ...(keepsRemoved ? removed : [])];
    const followed = await followReferences(roots, find);
    if (forbidden.length > 0)
      await this.warn({ namespace, name }, 'BackupIncomplete', cannotSave(forbidden));

    const names = (some: KubeObject[]): string[] => some.map(({ metadata }) => metadata.name);
    const wanted = [
      ...certificateNames(name),
      ...followed.missing.filter(isSecret).map((it) => it.name),
    ];
    return {
      objects: followed.objects
        .filter((it) => !held.includes(it) && !isSecret(it))
        .map((it) => omit(it, ['status'])),
      machines: compact([
        ...groupMachines(objects).keys(),
        ...((keepsRemoved && last?.machines) || []),
      ]),
      hadJanitor: hasJanitor(objects.infrastructure, last?.hadJanitor),
      keepsRemovedUntil: keepsRemoved ? until : undefined,
      secrets: compact([
        ...names(followed.objects.filter(isSecret)),
        ...[...names(secrets), ...(last?.secrets ?? [])].filter((it) => wanted.includes(it)),
      ]),
    };
  }
}

/** For a command that does the starter's work: removes a backup, and the guards that were only for `undo`. */
export async function discardBackup(
  kube: Kube,
  recordNamespace: string,
  uid: string,
  leaving: KubeObject[] = [],
): Promise<void> {
  const backups = new Backups(kube, recordNamespace);
  const backup = await backups.get(uid).catch(ignoreStatus(403));
  if (!backup) return;
  const guards = new SecretGuards(kube, recordNamespace);
  const { namespace, secrets } = backup;
  // One of them may also be a cluster's credentials.
  const identities = secrets.map((name) => ({
    type: 'Secret' as const,
    namespace,
    name,
    cloudName: '',
  }));
  for (const ref of await guards.unneeded(identities, leaving)) await guards.release(ref);
  await backups.remove(uid);
}
