// After CAPO deletes a server it sleeps for ten seconds, and the machine's objects stay that long.
// The cloud need not wait for that. So the objects of an ordinary machine have a step of their own,
// `machine-objects`, which runs beside the removal of the network.
import { uniq } from 'es-toolkit/array';
import { hasOnlyStockFinalizers } from '../../model/kube/finalizers.js';
import { isControlPlane, objectsOf, type Role } from '../../model/kube/machines.js';
import { isDeleting, type KubeObject } from '../../model/kube/objects.js';
import { compact } from '../../model/util/collections.js';
import { count } from '../../model/util/text.js';
import {
  mustWait,
  skipped,
  type Step,
  type StepContext,
  type StepResult,
  type StepWait,
  waiting,
} from '../context.js';
import { askWorkloadAgain } from '../workload.js';
import { deleteAndWait } from './finalizers.js';
import {
  awaitHooks,
  CLOUD_STAGES,
  machinesOf,
  machinesWithKeptVolumes,
  OBJECT_STAGES,
  runStages,
  type MachineState,
} from './machines.js';
import { deleteObjects, stillThere } from './objects.js';

/** CAPO built it in full and will create nothing more, and only stock finalizers hold its objects. */
function isOrdinary({ draft }: StepContext, machine: MachineState): boolean {
  return (
    [machine.serverIds, machine.portIds, machine.portNames].every((list) => list.length > 0) &&
    !machine.claims?.length &&
    !draft.inventory.heatStacks.some((each) => each.machine === machine.name) &&
    objectsOf(machine).every((object) => isDeleting(object) && hasOnlyStockFinalizers(object))
  );
}

/** Whether the next steps can run while Machines with this role, and their owners, still exist. */
function nextStepsCanOverlap({ objects, draft }: StepContext, role: Role): boolean {
  const { controlPlane, workerOwners } = objects;
  if (role === 'bastion') return true;
  if (role === 'worker') {
    // A control plane provider keeps its hooks until the workers' Machines are gone.
    const holdsUpControlPlane = controlPlane !== undefined && !draft.record.parallel;
    return (
      !holdsUpControlPlane && workerOwners.every((it) => !isPool(it) && hasOnlyStockFinalizers(it))
    );
  }
  // A control plane with no Machines runs somewhere that we cannot see.
  const hasMachines = draft.inventory.machines.some((machine) => machine.role === role);
  return hasMachines && compact([controlPlane]).every(hasOnlyStockFinalizers);
}

const isPool = ({ kind }: KubeObject): boolean => kind === 'MachinePool';

async function awaitOwners(context: StepContext, role: Role): Promise<StepWait[]> {
  const { controlPlane, workerOwners } = context.objects;
  if (role === 'bastion') return [];
  if (role === 'control-plane') return deleteAndWait(context, compact([controlPlane]));
  const owners = workerOwners.filter((owner) => !isPool(owner));
  const sets = owners.filter(({ kind }) => kind === 'MachineSet');
  // CAPO has no machine pools, so a MachinePool's finalizer is another provider's to remove.
  const pools = workerOwners.filter(isPool).map((pool) => stillThere(pool));
  return [...(await deleteAndWait(context, sets.length > 0 ? sets : owners)), ...pools];
}

/** The API needs most of the control plane, so a hook on one of its machines keeps all of them. */
async function awaitControlPlaneHooks(
  context: StepContext,
  machines: MachineState[],
): Promise<StepResult | undefined> {
  const waits = await awaitHooks(context, machines);
  if (waits.length === 0) return undefined;
  // Cluster API removes each machine that is let go, so each may be the last chance to ask.
  const asked = `workload while ${uniq(waits.map(({ machine }) => machine)).join()} are held`;
  if (!context.cleared.has(asked)) await askWorkloadAgain(context);
  return { state: 'waiting', waits, cleared: [asked] };
}

/**
 * Removes the machines with one role from the cloud, and those objects that the next steps need gone.
 * `owners` go first, from the top: a living owner would replace what is deleted under it.
 */
export async function removeMachines(
  context: StepContext,
  role: Role,
  ...owners: (KubeObject | undefined)[][]
): Promise<StepResult> {
  const machines = machinesOf(context).filter((machine) => machine.role === role);
  const deletes = await deleteObjects(
    context,
    ...owners,
    machines.map(({ machine }) => machine),
  );
  if (deletes.length > 0) return waiting(deletes);
  const hooks =
    role === 'control-plane' ? await awaitControlPlaneHooks(context, machines) : undefined;
  if (hooks) return hooks;
  const { waits, cleared, passed } = await runStages(context, CLOUD_STAGES, machines);

  const overlap = nextStepsCanOverlap(context, role);
  // A CAPO that comes back would delete those volumes, for as long as it has its objects.
  const urgent = machinesWithKeptVolumes(context);
  const awaited = passed.filter(
    (machine) => urgent.has(machine.name) || !(overlap && isOrdinary(context, machine)),
  );
  waits.push(...(await runStages(context, OBJECT_STAGES, awaited)).waits);
  if (!overlap && !mustWait(waits)) waits.push(...(await awaitOwners(context, role)));
  if (mustWait(waits)) return { state: 'waiting', waits, cleared };
  return { state: 'done', note: count(machines.length, 'machine') };
}

/** Goes on to the next part only when all objects of the earlier parts are gone. */
async function inTurn(...parts: (() => Promise<StepWait[]>)[]): Promise<StepWait[]> {
  const waits: StepWait[] = [];
  for (const part of parts)
    if (waits.every(({ removed }) => removed)) waits.push(...(await part()));
  return waits;
}

/** From the inside out, as their controllers would. */
function removeObjectsOf(context: StepContext, machines: MachineState[]): Promise<StepWait[]> {
  const { controlPlane, workerOwners } = context.objects;
  const owners = (wanted: string): KubeObject[] =>
    workerOwners.filter(({ kind }) => kind === wanted);
  const remove =
    (...objects: (KubeObject | undefined)[]) =>
    (): Promise<StepWait[]> =>
      deleteAndWait(context, compact(objects));
  // A control plane provider lets its Machines go only after the workers'.
  const last = machines.filter(isControlPlane);
  const removeOne = (each: MachineState): Promise<StepWait[]> =>
    inTurn(
      remove(each.server),
      remove(each.openStackMachine),
      remove(last.includes(each) ? undefined : each.machine),
    );
  return inTurn(
    async () => (await Promise.all(machines.map(removeOne))).flat(),
    remove(...last.map(({ machine }) => machine), ...owners('MachineSet')),
    remove(controlPlane, ...owners('MachineDeployment')),
  );
}

/** Removes the objects that `removeMachines` did not wait for. */
export const removeMachineObjects: Step = async (context) => {
  const { workerOwners, controlPlane } = context.objects;
  const machines = machinesOf(context).filter((machine) => objectsOf(machine).length > 0);
  const ownersAreDeleted = compact([...workerOwners, controlPlane]).every(isDeleting);
  // Something has been created again. `verify` will make the machines' own steps run again.
  if (!ownersAreDeleted || !machines.every((each) => isOrdinary(context, each)))
    return skipped('new objects have appeared');

  const { waits, cleared } = await runStages(context, CLOUD_STAGES, machines);
  if (mustWait(waits)) return { state: 'waiting', waits, cleared };
  const left = await removeObjectsOf(context, machines);
  return left.length > 0 ? { state: 'waiting', waits: left, cleared } : { state: 'done' };
};
