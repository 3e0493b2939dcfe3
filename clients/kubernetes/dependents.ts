import { namespaceOf, type KubeObject } from '../../model/kube/objects.js';
import { compact } from '../../model/util/collections.js';
import { ignoreKubeError } from './errors.js';
import type { Kube } from './kube.js';

/** What a foreground deletion of this object waits for, of the kinds that we may list. It is costly. */
export async function blockingDependentsOf(kube: Kube, owner: KubeObject): Promise<KubeObject[]> {
  const kinds = (await kube.discovery.namespacedKinds()).filter(({ kind }) => kind !== 'Event');
  const lists = await Promise.all(
    kinds.map((kind) => kube.listMetadata(kind, namespaceOf(owner)).catch(ignoreKubeError)),
  );
  return compact(lists)
    .flat()
    .filter(({ metadata }) =>
      metadata.ownerReferences?.some(
        (it) => it.uid === owner.metadata.uid && it.blockOwnerDeletion,
      ),
    );
}
