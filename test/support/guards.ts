// What the starter does with guards and copies.
import type { KubeObject } from './kube.js';
import { GUARD, type Installation } from './product.js';
import type { TestCluster } from './world/index.js';

export const ALL_GUARDED = ['Cluster', 'OpenStackCluster', 'Secret'];

/** The kinds of this cluster's objects that have the guard now. */
export async function guardsOn({ kube, cluster, openStackCluster, secret }: TestCluster) {
  const objects = await Promise.all([cluster, openStackCluster, secret].map((it) => kube.get(it)));
  return objects.flatMap((it) => (it?.metadata.finalizers?.includes(GUARD) ? [it.kind] : []));
}

/** Waits until an object that nobody deleted has the guard, or has it no more. */
export function expectGuard(product: Installation, object: KubeObject, wanted: boolean) {
  const { name } = object.metadata;
  return product.wait(
    `${object.kind} ${name} to ${wanted ? 'get' : 'lose'} its guard`,
    name,
    async () => {
      const { metadata } = (await product.kube.get(object)) ?? {};
      return (
        metadata &&
        !metadata.deletionTimestamp &&
        (metadata.finalizers?.includes(GUARD) ?? false) === wanted
      );
    },
  );
}

/** Waits until the record namespace holds this many copies of a Secret. */
export function expectCopies(product: Installation, { metadata }: KubeObject, wanted: number) {
  const path = `${metadata.namespace}/${metadata.name}`;
  return product.wait(`${wanted} copies of ${path}`, metadata.name, async () => {
    const secrets = await product.kube.list('Secret', product.settings.recordNamespace);
    const copies = secrets.filter(
      (it) => it.metadata.annotations?.['capo-teardown.io/copy-of'] === path,
    );
    return copies.length === wanted && copies;
  });
}
