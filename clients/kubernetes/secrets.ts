import { createHash } from 'node:crypto';
import { heatStackIdentity, identityOf, type Identity } from '../../model/kube/identity.js';
import type {
  ClusterIdentity,
  Credentialed,
  HeatStack,
  KubeObject,
  Secret,
} from '../../model/kube/objects.js';
import { matches } from '../../model/kube/selector.js';
import { refOf, type ClusterRef } from '../../model/teardown/workflow.js';
import { compact } from '../../model/util/collections.js';
import { UserError } from '../../model/util/errors.js';
import { parseJson } from '../json.js';
import { KINDS } from './discovery.js';
import type { Kube } from './kube.js';
import { listIn, type Listing } from './listings.js';

export type SecretRef = ClusterRef;
export const secretPath = refOf;

/** A digest fits any Kubernetes name, however long the Secret's own is. */
export const copyName = (ref: SecretRef): string =>
  `credentials-${createHash('sha256').update(secretPath(ref)).digest('hex').slice(0, 32)}`;

const ORIGINAL_KEY = 'capo-teardown.json';

/** A copy holds the data, and under one more key all else that `undo` needs to create the Secret again. */
export const dataForCopy = ({ data, ...rest }: Secret): Secret['data'] => ({
  ...data,
  [ORIGINAL_KEY]: Buffer.from(JSON.stringify(rest)).toString('base64'),
});

/** The Secret that this is a copy of. Release 0.6.0 copied only the credentials. */
export function originalOf(copy: Secret, ref: SecretRef): Secret {
  const { [ORIGINAL_KEY]: rest, ...data } = copy.data ?? {};
  const original = parseJson(Buffer.from(rest ?? '', 'base64').toString()) as Secret | undefined;
  const { uid, resourceVersion } = copy.metadata;
  const { namespace, name } = ref;
  return { ...copy, metadata: { namespace, name, uid, resourceVersion }, ...original, data };
}

/** The identity does not lead to a Secret that this namespace may use. */
class IdentityError extends UserError {}

export async function locateSecret(kube: Kube, identity: Identity): Promise<SecretRef> {
  const { type, namespace, name } = identity;
  if (type === 'Secret') return { namespace, name };

  const { secretRef, namespaceSelector } =
    (await kube.get<ClusterIdentity>(KINDS.clusterIdentity, undefined, name))?.spec ?? {};
  if (!secretRef) throw new IdentityError(`the OpenStackClusterIdentity ${name} does not exist`);
  if (namespaceSelector) {
    const labels = (await kube.get(KINDS.namespace, undefined, namespace))?.metadata.labels;
    if (!labels || !matches(namespaceSelector, labels)) {
      throw new IdentityError(
        `the OpenStackClusterIdentity ${name} does not admit the namespace ${namespace}`,
      );
    }
  }
  return { namespace: secretRef.namespace, name: secretRef.name };
}

/** Like `locateSecret`, for callers to whom a broken identity simply leads nowhere. */
export async function secretOf(kube: Kube, identity: Identity): Promise<SecretRef | undefined> {
  try {
    return await locateSecret(kube, identity);
  } catch (error) {
    if (error instanceof IdentityError) return undefined;
    throw error;
  }
}

/** The Secret, or while it is away the starter's copy of it. */
export async function readSecret(
  kube: Kube,
  ref: SecretRef,
  recordNamespace: string,
): Promise<Secret | undefined> {
  return (
    (await kube.get<Secret>(KINDS.secret, ref.namespace, ref.name)) ??
    (await kube.get<Secret>(KINDS.secret, recordNamespace, copyName(ref)))
  );
}

export interface IdentityUser {
  object: KubeObject;
  identity: Identity;
}

const CREDENTIALED = [
  KINDS.infrastructure,
  KINDS.openStackMachine,
  KINDS.server,
  KINDS.floatingIpPool,
  KINDS.heatStack,
];

/** Every object that names credentials, read from the API: in one namespace, or as widely as we may. */
export async function listIdentityUsers(
  kube: Kube,
  where: string | string[],
): Promise<Listing<IdentityUser>> {
  const listings = await Promise.all(CREDENTIALED.map((kind) => listIn(kube, kind, where)));
  const users = listings
    .flatMap(({ items }) => items)
    .map((object) => {
      const identity =
        object.kind === KINDS.heatStack.kind
          ? heatStackIdentity(object as HeatStack)
          : identityOf(object as KubeObject<Credentialed>);
      return identity && { object, identity };
    });
  return { items: compact(users), complete: listings.every(({ complete }) => complete) };
}
