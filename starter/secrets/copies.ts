// The copy of a deleted Secret, in the record namespace. It serves until the Secret is back.
import { omitBy } from 'es-toolkit/object';
import { KINDS } from '../../clients/kubernetes/discovery.js';
import { ignoreStatus } from '../../clients/kubernetes/errors.js';
import type { Kube } from '../../clients/kubernetes/kube.js';
import {
  copyName,
  dataForCopy,
  originalOf,
  secretPath,
  type SecretRef,
} from '../../clients/kubernetes/secrets.js';
import {
  GUARD,
  GUARDED_BY_ANNOTATION,
  GUARDED_LABEL,
  JANITOR,
  PREFIX,
} from '../../model/kube/names.js';
import { pathOf, type KubeObject, type Secret } from '../../model/kube/objects.js';
import type { Labels } from '../../model/kube/selector.js';
import { parseRef } from '../../model/teardown/workflow.js';
import { compact } from '../../model/util/collections.js';
import type { Records } from '../../records/store.js';

const COPY_OF = `${PREFIX}copy-of`;
const COPIED_VERSION = `${PREFIX}copy-of-version`;
const DELETED_AT = `${PREFIX}deleted-at`;
const RESTORE = `${PREFIX}restore`;

/** It was applied again, or we cannot rule that out. */
export type Restore = 'applied' | 'maybe-applied';

export interface Copy {
  object: KubeObject;
  deletedAt?: string;
  restore?: Restore;
}

const withoutGuard = (entries: Labels = {}): Partial<Labels> =>
  omitBy(entries, (_, key) => key.startsWith(`guard.${PREFIX}`));

export class SecretCopies {
  constructor(
    private readonly kube: Kube,
    private readonly records: Records,
  ) {}

  async list(): Promise<SecretRef[]> {
    const own = await this.kube
      .listMetadata(KINDS.secret, this.records.namespace)
      .catch(ignoreStatus(403));
    return compact((own ?? []).map(({ metadata }) => metadata.annotations?.[COPY_OF])).map(
      parseRef,
    );
  }

  async find(ref: SecretRef): Promise<Copy | undefined> {
    const object = await this.kube.getMetadata(KINDS.secret, this.records.namespace, copyName(ref));
    const { [DELETED_AT]: deletedAt, [RESTORE]: restore } = object?.metadata.annotations ?? {};
    return object && { object, deletedAt, restore: restore as Restore | undefined };
  }

  async save(secret: Secret, earlier: Copy | undefined, restore?: Restore): Promise<void> {
    const ref = parseRef(pathOf(secret));
    const { resourceVersion, deletionTimestamp, annotations } = secret.metadata;
    // Another starter may have released the Secret meanwhile, and then its copy is all there is.
    if (earlier?.object.metadata.annotations?.[COPIED_VERSION] === resourceVersion) return;
    if (earlier) await this.records.deleteOwn(earlier.object);
    await this.records.createOwn(KINDS.secret, {
      metadata: {
        name: copyName(ref),
        annotations: {
          [COPY_OF]: secretPath(ref),
          [COPIED_VERSION]: resourceVersion,
          [DELETED_AT]: deletionTimestamp,
          [RESTORE]: restore,
          [JANITOR.credentialPolicy]: annotations?.[JANITOR.credentialPolicy],
        },
      },
      data: dataForCopy(secret),
    });
  }

  /** The Secret is not to be restored again. */
  async settle({ object }: Copy): Promise<void> {
    await this.kube.patchLarge(object, { metadata: { annotations: { [RESTORE]: null } } });
  }

  async remove(ref: SecretRef): Promise<void> {
    const copy = await this.find(ref);
    if (copy) await this.records.deleteOwn(copy.object);
  }

  /** Creates the Secret again. False if somebody else has, or Kubernetes does not let us. */
  restore(ref: SecretRef): Promise<boolean> {
    return this.create(ref, ({ metadata }) => ({ ownerReferences: metadata.ownerReferences }));
  }

  /**
   * Brings it back as it was: deleted, and held by our guard. We may not delete Secrets. But its owner
   * is its former self, so the garbage collector does.
   */
  restoreAsDeleted(ref: SecretRef): Promise<boolean> {
    return this.create(
      ref,
      ({ apiVersion, kind, metadata: { name, uid, labels, annotations } }) => ({
        ownerReferences: [{ apiVersion, kind, name, uid }],
        finalizers: [GUARD],
        labels: { ...labels, [GUARDED_LABEL]: 'true' },
        annotations: { ...annotations, [GUARDED_BY_ANNOTATION]: this.records.namespace },
      }),
    );
  }

  /** Once it is deleted, that owner has done its job. `undo` must not keep it. */
  async forgetFormerSelf(secret: KubeObject): Promise<boolean> {
    const { ownerReferences = [], name } = secret.metadata;
    if (!ownerReferences.some((it) => it.kind === secret.kind && it.name === name)) return false;
    await this.kube.patchLarge(secret, { metadata: { ownerReferences: null } });
    return true;
  }

  private async create(ref: SecretRef, more: (original: Secret) => object): Promise<boolean> {
    const copy = await this.kube.get<Secret>(KINDS.secret, this.records.namespace, copyName(ref));
    if (!copy) return false;
    const original = originalOf(copy, ref);
    const { type, immutable, data, metadata } = original;
    const [labels, annotations] = [metadata.labels, metadata.annotations].map(withoutGuard);
    const body = {
      metadata: { name: ref.name, labels, annotations, ...more(original) },
      type,
      immutable,
      data,
    };
    const created = await this.kube
      .create(KINDS.secret, ref.namespace, body)
      .catch(ignoreStatus(403, 404, 409));
    // Otherwise the next server-side apply would conflict with us.
    if (created)
      await this.kube.patchLarge(created, { metadata: { managedFields: metadata.managedFields } });
    return created !== undefined;
  }
}
