// What can be done to one Secret. The caller decides when.
import { uniqBy } from 'es-toolkit/array';
import { KINDS } from '../../clients/kubernetes/discovery.js';
import { hasStatus, ignoreStatus } from '../../clients/kubernetes/errors.js';
import type { Kube } from '../../clients/kubernetes/kube.js';
import { listIn } from '../../clients/kubernetes/listings.js';
import { Records } from '../../records/store.js';
import {
  listIdentityUsers,
  secretOf,
  secretPath,
  type SecretRef,
} from '../../clients/kubernetes/secrets.js';
import { isGuarded } from '../../model/kube/guard.js';
import { identityKey, type Identity } from '../../model/kube/identity.js';
import { clusterNameOf } from '../../model/kube/membership.js';
import {
  CLUSTER_NAME_LABEL,
  GUARDED_LABEL,
  PROTECTED_FOR_ANNOTATION,
  PROTECTED_SECRET_ANNOTATION,
} from '../../model/kube/names.js';
import {
  namespaceOf,
  pathOf,
  type ClusterIdentity,
  type KubeObject,
} from '../../model/kube/objects.js';
import { identitiesNeededBy } from '../../model/teardown/progress.js';
import { parseRef } from '../../model/teardown/workflow.js';
import { compact } from '../../model/util/collections.js';
import { Guards } from '../guards.js';
import { SecretCopies } from './copies.js';

function noneIfForbidden(error: unknown): never[] {
  if (!hasStatus(error, 403)) throw error;
  return [];
}

export class SecretGuards {
  readonly copies: SecretCopies;
  private readonly guards: Guards;
  private readonly records: Records;
  /** By a Secret's UID and resourceVersion, the call of `guard` that is under way. */
  private readonly guarding = new Map<string, Promise<void>>();

  constructor(
    private readonly kube: Kube,
    namespace: string,
  ) {
    this.guards = new Guards(kube, namespace);
    this.records = new Records(kube, namespace);
    this.copies = new SecretCopies(kube, this.records);
  }

  /** `areLocated` is false if an identity leads nowhere. */
  async locate(identities: Identity[]): Promise<{ refs: SecretRef[]; areLocated: boolean }> {
    const found = await Promise.all(
      uniqBy(identities, identityKey).map((identity) => secretOf(this.kube, identity)),
    );
    return { refs: uniqBy(compact(found), secretPath), areLocated: !found.includes(undefined) };
  }

  /** The Secrets with our guard, as far as we may list them. `undefined` stands for all namespaces. */
  async findGuarded(namespaces: (string | undefined)[], selector?: string): Promise<SecretRef[]> {
    const lists = await Promise.all(
      namespaces.map((namespace) =>
        this.kube.listMetadata(KINDS.secret, namespace, selector).catch(noneIfForbidden),
      ),
    );
    const held = lists.flat().filter((secret) => this.guards.holds(secret));
    return held.map(pathOf).map(parseRef);
  }

  /** What the namespaces in scope do not show: Secrets that are gone but for our copy, and the ClusterIdentities'. */
  async findUnwatched(): Promise<SecretRef[]> {
    const identities = await this.kube
      .list<ClusterIdentity>(KINDS.clusterIdentity)
      .catch(noneIfForbidden);
    const namespaces = compact(identities.map(({ spec }) => spec?.secretRef?.namespace));
    return [...(await this.copies.list()), ...(await this.findGuarded(namespaces, GUARDED_LABEL))];
  }

  holds(secret: KubeObject): boolean {
    return this.guards.holds(secret);
  }

  look({ namespace, name }: SecretRef): Promise<KubeObject | undefined> {
    return this.kube.getMetadata(KINDS.secret, namespace, name);
  }

  /** A new cluster and its Secret are reconciled at once. Both ask for this, and share one write. */
  guard(secret: KubeObject): Promise<void> {
    const key = `${secret.metadata.uid}/${secret.metadata.resourceVersion}`;
    const guarded =
      this.guarding.get(key) ?? this.guardAndLabel(secret).finally(() => this.guarding.delete(key));
    this.guarding.set(key, guarded);
    return guarded;
  }

  /** A new guard brings the label with it. An older one may have lost it. */
  private async guardAndLabel(secret: KubeObject): Promise<void> {
    const { labels, resourceVersion } = secret.metadata;
    if (await this.guards.adopt(secret)) return;
    if (!isGuarded(secret)) await this.guards.add(secret);
    else if (labels?.[GUARDED_LABEL] === undefined)
      await this.kube.patch(secret, {
        metadata: { resourceVersion, labels: { [GUARDED_LABEL]: 'true' } },
      });
  }

  /** Tells the admission policy which protected Cluster uses the Secret, if any does. */
  async protect(secret: KubeObject, cluster: string | undefined): Promise<void> {
    const wanted = {
      [PROTECTED_FOR_ANNOTATION]: cluster ?? null,
      [PROTECTED_SECRET_ANNOTATION]: cluster ? pathOf(secret) : null,
    };
    const { annotations = {} } = secret.metadata;
    if (Object.entries(wanted).some(([key, value]) => (annotations[key] ?? null) !== value))
      await this.kube.annotate(secret, wanted);
  }

  /** True if the guard was ours. */
  drop(secret: KubeObject | undefined): Promise<boolean> {
    return this.guards.drop(secret);
  }

  async release(ref: SecretRef): Promise<void> {
    await this.guards.drop(await this.look(ref));
    await this.copies.remove(ref);
  }

  /** Only through a ClusterIdentity can an object use a Secret of another namespace. */
  private async mayServeOtherNamespaces(refs: SecretRef[]): Promise<boolean> {
    const identities = await this.kube
      .list<ClusterIdentity>(KINDS.clusterIdentity)
      .catch(ignoreStatus(403));
    const paths = refs.map(secretPath);
    return (
      identities?.some(
        ({ spec }) => spec?.secretRef && paths.includes(secretPath(spec.secretRef)),
      ) ?? true
    );
  }

  /**
   * For a command, which has no cache: of these identities' Secrets, and of those that Cluster API made
   * beside them, the guarded ones that no cluster and no teardown needs, once the given objects and
   * records count no more.
   */
  async unneeded(
    identities: Identity[],
    leaving: KubeObject[] = [],
    endedUids: string[] = [],
  ): Promise<SecretRef[]> {
    const copied = (await this.copies.list()).map(secretPath);
    const held: SecretRef[] = [];
    for (const ref of (await this.locate(identities)).refs) {
      if (copied.includes(secretPath(ref)) || this.guards.holds(await this.look(ref)))
        held.push(ref);
    }
    const namespaces = compact(identities.map(({ namespace }) => namespace));
    const lists = await Promise.all(
      namespaces.map((it) =>
        this.kube
          .listMetadata(KINDS.secret, it, `${GUARDED_LABEL},${CLUSTER_NAME_LABEL}`)
          .catch(noneIfForbidden),
      ),
    );
    const ofClusters = lists.flat().filter((secret) => this.guards.holds(secret));
    const guarded = uniqBy([...held, ...ofClusters.map(pathOf).map(parseRef)], secretPath);
    if (guarded.length === 0) return [];

    const isLocal = namespaces.length === 1 && !(await this.mayServeOtherNamespaces(guarded));
    const namespace = isLocal ? namespaces[0] : undefined;
    const gone = new Set([...leaving.map(({ metadata }) => metadata.uid), ...endedUids]);
    const clusters = (await listIn(this.kube, KINDS.cluster, namespace ?? namespaces)).items.filter(
      (cluster) => isGuarded(cluster) && !gone.has(cluster.metadata.uid),
    );
    // An object that does not say whose it is may be any cluster's in its namespace.
    const servesGuarded = (object: KubeObject): boolean =>
      clusters.some(
        (cluster) =>
          namespaceOf(cluster) === namespaceOf(object) &&
          cluster.metadata.name === (clusterNameOf(object) ?? cluster.metadata.name),
      );
    const users = (await listIdentityUsers(this.kube, namespace ?? namespaces)).items.filter(
      ({ object }) =>
        !gone.has(object.metadata.uid) && (isGuarded(object) || servesGuarded(object)),
    );
    const teardowns = (
      await this.records.list({ namespace, resumable: true }, () => undefined)
    ).filter(({ record }) => !gone.has(record.uid));
    const { refs: needed } = await this.locate([
      ...users.map(({ identity }) => identity),
      ...teardowns.flatMap(({ record }) => identitiesNeededBy(record)),
    ]);
    const unused = ofClusters
      .filter((secret) => !servesGuarded(secret))
      .map(pathOf)
      .map(parseRef);
    return uniqBy([...held, ...unused], secretPath).filter(
      (ref) => !needed.map(secretPath).includes(secretPath(ref)),
    );
  }
}
