import type { CloudEntry } from '../cloud-api.js';
import type { Kube } from '../kube.js';
import { CLOUD_NAME } from './capo-shapes.js';
import { writeSecret } from './cluster-objects.js';
import type { IdentityRef } from './options.js';

export const secretIdentity = (name: string, region?: string): IdentityRef => ({
  type: 'Secret',
  name,
  cloudName: CLOUD_NAME,
  region,
});

/** An OpenStackClusterIdentity, with its Secret in a namespace of the same name. */
export async function addClusterIdentity(
  kube: Kube,
  name: string,
  entry: CloudEntry,
  namespaceSelector?: object,
) {
  await kube.ensureNamespace(name);
  const secret = await writeSecret(kube, name, 'cloud', entry);
  const identity = await kube.create({
    kind: 'OpenStackClusterIdentity',
    metadata: { name },
    spec: { secretRef: { namespace: name, name: 'cloud' }, namespaceSelector },
  });
  const identityRef: IdentityRef = { type: 'ClusterIdentity', name, cloudName: CLOUD_NAME };
  return { secret, identity, identityRef };
}
