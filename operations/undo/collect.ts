// Gathers all that a deleted cluster consists of. It changes nothing.
import { uniqBy } from 'es-toolkit/array';
import { readClusterObjects } from '../../clients/kubernetes/cluster-objects.js';
import { KINDS } from '../../clients/kubernetes/discovery.js';
import {
  followReferences,
  keyOf,
  keyOfObject,
  ownersOf,
  referenceTo,
  referenceToOwner,
  type Reference,
} from '../../clients/kubernetes/references.js';
import { originalOf, readSecret, secretOf } from '../../clients/kubernetes/secrets.js';
import { certificateNames, targetOf } from '../../model/kube/membership.js';
import { CLUSTER_NAME_LABEL, PAUSED_BY_CANCEL_ANNOTATION } from '../../model/kube/names.js';
import {
  isAnnotated,
  isDeleting,
  membersOf,
  type Cluster,
  type ClusterObjects,
  type KubeObject,
} from '../../model/kube/objects.js';
import {
  emptyInventory,
  identitiesInUse,
  knownUids,
  observe,
  type Inventory,
} from '../../model/teardown/inventory.js';
import { isPaused } from '../../model/teardown/intent.js';
import { compact } from '../../model/util/collections.js';
import { Backups, type Backup, type Journal } from '../../records/saved-objects.js';
import type { Management } from '../management.js';
import { accountOf } from './losses.js';
import type { Surroundings } from './surroundings.js';

/** Those that only a label or a name ties to the cluster. In a deleted namespace they go too. */
function looselyTied(
  { content, deletedNamespace }: Surroundings,
  name: string,
  objects: ClusterObjects,
): KubeObject[] {
  const isTied = ({ kind, metadata }: KubeObject): boolean =>
    (metadata.labels?.[CLUSTER_NAME_LABEL] === name && kind !== KINDS.configMap.kind) ||
    (kind === KINDS.resourceSetBinding.kind && metadata.name === name) ||
    // With Roles alone, an installation has no rights in the namespace without these.
    (kind.startsWith('Role') && metadata.name.startsWith('capo-teardown:'));
  return deletedNamespace ? [...content.objects.filter(isTied), ...objects.heatStacks] : [];
}

async function secretsOf(
  { kube }: Management,
  inventory: Inventory,
  backup: Backup | undefined,
): Promise<Reference[]> {
  const { namespace, name } = inventory;
  const credentials = await Promise.all(identitiesInUse(inventory).map((it) => secretOf(kube, it)));
  const named = [...(backup?.secrets ?? []), ...certificateNames(name)].map((it) => ({
    namespace,
    name: it,
  }));
  return uniqBy(
    [...compact(credentials), ...named].map((it) => ({ ...KINDS.secret, ...it })),
    keyOf,
  );
}

/** Throws if the cluster cannot be brought back. */
export async function collect(
  management: Management,
  cluster: Cluster,
  surroundings: Surroundings,
): Promise<Journal> {
  const { kube, records } = management;
  const target = targetOf(cluster);
  const [stored, backup] = await Promise.all([
    records.get(target.uid),
    new Backups(kube, records.namespace).get(target.uid),
  ]);
  const known = stored?.record.inventory ?? emptyInventory(target);
  const objects = await readClusterObjects(kube, target, knownUids(known));
  const inventory = observe(known, objects);

  const saved = new Map(backup?.objects.map((it) => [keyOfObject(it), it]));
  const find = async (it: Reference): Promise<KubeObject | undefined> => {
    if (it.kind !== KINDS.secret.kind)
      return (await kube.get(it, it.namespace, it.name)) ?? saved.get(keyOf(it));
    const secret = await readSecret(kube, it, records.namespace);
    return secret && secret.metadata.name !== it.name ? originalOf(secret, it) : secret;
  };
  const findAll = async (some: Reference[]): Promise<KubeObject[]> =>
    compact(await Promise.all(uniqBy(some, keyOf).map(find)));

  const members = compact([objects.cluster, ...membersOf(objects)]);
  const dependents = [
    ...surroundings.dependentsOf(members),
    ...looselyTied(surroundings, target.name, objects),
  ];
  const secrets = await secretsOf(management, inventory, backup);
  // An old MachineSet comes back only for its Machines, and an old template only if something uses it.
  const owners = objects.machines.flatMap(ownersOf).map(keyOf);
  const fromBackup = [...saved].filter(
    ([key, { kind }]) =>
      owners.includes(key) || !(kind === KINDS.machineSet.kind || kind.endsWith('Template')),
  );
  const others = await findAll([
    ...[...dependents, ...fromBackup.map(([, it]) => it)].map(referenceTo),
    ...secrets,
  ]);

  // What a machine refers to was needed only to create its server.
  const isOfMachine = (it: KubeObject): boolean =>
    [it, ...ownersOf(it)].some(({ kind }) => kind === KINDS.machine.kind);
  const begun = uniqBy([...members, ...others], keyOfObject);
  const followed = await followReferences(
    begun.filter((it) => !isOfMachine(it)),
    find,
  );
  const all = uniqBy([...begun, ...followed.objects], keyOfObject);

  const keys = new Set(all.map(keyOfObject));
  const optional = certificateNames(target.name).filter((it) => !backup?.secrets.includes(it));
  const missing = [
    ...followed.missing,
    ...secrets.filter((it) => !keys.has(keyOf(it)) && !optional.includes(it.name)),
  ];
  const { deletedNamespace } = surroundings;
  const { lostObjects, ...account } = accountOf({
    objects,
    inventory,
    record: stored?.record,
    backup,
    missing,
    surroundings,
    keys,
  });
  return {
    ...target,
    ...account,
    objects: all,
    staysPaused: !isAnnotated(objects.cluster, PAUSED_BY_CANCEL_ANNOTATION) && isPaused(objects),
    deletedNamespace,
    lostObjects: deletedNamespace
      ? []
      : lostObjects.filter(isDeleting).map(({ metadata }) => metadata.uid),
    lostOwners: all.flatMap((object) =>
      (object.metadata.ownerReferences ?? [])
        .filter((it) => {
          const owner = referenceToOwner(object, it);
          return !keys.has(keyOf(owner)) && surroundings.isDeleted(it.uid, owner);
        })
        .map(({ uid }) => uid),
    ),
  };
}
