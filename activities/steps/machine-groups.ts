import { ignoreKubeError, KubeError } from '../../clients/kubernetes/errors.js';
import { CloudError } from '../../clients/openstack/errors.js';
import { compact } from '../../model/collections.js';
import { hasOnlyStockHolds } from '../../model/finalizers.js';
import { INFRASTRUCTURE_FINALIZER, MANAGED_BY_ANNOTATION } from '../../model/names.js';
import {
  finalizersOf,
  isAnnotated,
  isDeleting,
  kubectlArgs,
  type KubeObject,
  type OpenStackCluster,
} from '../../model/objects.js';
import { shell, type Obstacle } from '../../model/obstacles.js';
import { refOf } from '../../model/runs.js';
import { nudge, stillThere } from '../holds.js';
import type { Pass } from '../pass.js';
import { finishPlainMachines, machinesOf, removeMachines, seeGo } from './machines.js';

const ownersOf = ({ objects }: Pass, kind: string): KubeObject[] =>
  objects.workerOwners.filter((owner) => owner.kind === kind);

async function seeWorkerOwnersGo(pass: Pass): Promise<Obstacle[]> {
  const sets = ownersOf(pass, 'MachineSet');
  return [
    ...(await seeGo(pass, sets.length > 0 ? sets : ownersOf(pass, 'MachineDeployment'))),
    // CAPO has no pool kind, so whatever is behind one is another provider's.
    ...ownersOf(pass, 'MachinePool').map(stillThere),
  ];
}

export async function removeWorkers(pass: Pass): Promise<Obstacle[]> {
  const { workerOwners, controlPlane } = pass.objects;
  const pools = ownersOf(pass, 'MachinePool');
  // A living owner would replace what is deleted under it.
  await pass.mark(ownersOf(pass, 'MachineDeployment'));
  await pass.mark([...ownersOf(pass, 'MachineSet'), ...pools]);

  // A control plane provider waits until the workers' Machines are gone.
  const goAhead = !controlPlane && pools.length === 0 && workerOwners.every(hasOnlyStockHolds);
  const obstacles = await removeMachines(pass, 'worker', { goAhead });
  return obstacles.length > 0 || goAhead ? obstacles : seeWorkerOwnersGo(pass);
}

export async function removeControlPlane(pass: Pass): Promise<Obstacle[]> {
  const owners = compact([pass.objects.controlPlane]);
  await pass.mark(owners);
  // A control plane with no Machines runs somewhere that we cannot see.
  const goAhead =
    owners.every(hasOnlyStockHolds) &&
    pass.subject.machines.some(({ role }) => role === 'control-plane');
  const obstacles = await removeMachines(pass, 'control-plane', { goAhead });
  return obstacles.length > 0 || goAhead ? obstacles : seeGo(pass, owners);
}

/** Sees the objects go that the machines' steps did not wait for. Any that came back are left alone. */
export async function seeMachineObjectsGo(pass: Pass): Promise<Obstacle[]> {
  const { workerOwners, controlPlane } = pass.objects;
  if (!compact([...workerOwners, controlPlane]).every(isDeleting)) return [];
  const obstacles = await finishPlainMachines(pass);
  if (!obstacles || obstacles.length > 0) return obstacles ?? [];
  return [...(await seeWorkerOwnersGo(pass)), ...(await seeGo(pass, compact([controlPlane])))];
}

/** The same for a step that is waiting anyway. What stands in the way is for `verify` to name. */
export async function helpMachineObjectsGo(pass: Pass): Promise<void> {
  await seeMachineObjectsGo(pass).catch((error: unknown) => {
    if (!(error instanceof KubeError || error instanceof CloudError)) throw error;
    pass.expected.clear();
  });
}

/** CAPO is slow to notice that an OpenStackServer has gone, and all that owns it waits for that. */
export async function nudgeFreedMachines(pass: Pass): Promise<void> {
  const freed = machinesOf(pass)
    .filter(({ server }) => !server)
    .map(({ openStackMachine }) => openStackMachine);
  const nudges = compact(freed)
    .filter(isDeleting)
    .map((object) => nudge(pass, object));
  await Promise.all(nudges).catch(ignoreKubeError);
}

/** CAPO takes a deleted OpenStackCluster's network apart, whoever else is on it. */
export async function sharedNetwork(
  pass: Pass,
  infrastructure: OpenStackCluster,
): Promise<Obstacle[]> {
  const { subject } = pass;
  const capoWouldDelete =
    subject.infrastructure?.managedNetwork &&
    !isAnnotated(infrastructure, MANAGED_BY_ANNOTATION) &&
    finalizersOf(infrastructure).includes(INFRASTRUCTURE_FINALIZER);
  const madeByCapo = subject.recorded.filter(
    ({ kind, slot }) =>
      slot && (kind === 'network' || (kind === 'router' && subject.infrastructure?.managedRouter)),
  );
  const neighbours = await pass.neighbours();
  const users = neighbours.all.filter(
    (other) =>
      other.living &&
      (other.subject.infrastructure?.uid === infrastructure.metadata.uid ||
        (capoWouldDelete &&
          madeByCapo.some(({ id, slot = '' }) => neighbours.refers(other, id, slot)))),
  );
  const annotate = shell(
    'kubectl',
    'annotate',
    ...kubectlArgs(infrastructure),
    `${MANAGED_BY_ANNOTATION}=operator`,
  );
  return users.map(({ subject: user }) => ({
    cause: 'shared-network',
    ends: 'never',
    kind: 'Cluster',
    id: refOf(user),
    reason:
      user.infrastructure?.uid === infrastructure.metadata.uid
        ? `the living cluster ${refOf(user)} has the same OpenStackCluster`
        : `the living cluster ${refOf(user)} uses this cluster's network, which CAPO would take apart`,
    remedy: `Delete that cluster too, or keep the network by marking ours as externally managed: ${annotate}`,
  }));
}

export async function removeBastion(pass: Pass): Promise<Obstacle[]> {
  const { infrastructure } = pass.objects;
  const shared = infrastructure ? await sharedNetwork(pass, infrastructure) : [];
  if (shared.length > 0) return shared;
  // From here on CAPO rebuilds nothing.
  await pass.mark([infrastructure]);
  return removeMachines(pass, 'bastion', { goAhead: true });
}
