// How a machine is removed: in stages. A machine that waits in one stage holds no other machine back.
import { ofKind, type CloudResource } from '../../model/cloud/resources.js';
import {
  CAPO,
  otherFinalizersOn,
  otherHooksOn,
  stockController,
} from '../../model/kube/finalizers.js';
import {
  groupMachines,
  isControlPlane,
  type MachineFacts,
  type MachineObjects,
} from '../../model/kube/machines.js';
import { isDeleting } from '../../model/kube/objects.js';
import { hasApiLoadBalancer } from '../../model/teardown/inventory.js';
import { stopAskingWorkload } from '../../model/teardown/progress.js';
import { isLeftover, isToDelete, type Finding } from '../../model/teardown/record.js';
import type { Kind } from '../../model/teardown/steps.js';
import { compact } from '../../model/util/collections.js';
import { listAndJudge } from '../cloud/listing.js';
import { mustWait, type StepContext, type StepWait } from '../context.js';
import { askWorkloadAgain, renewWorkloadAnswer } from '../workload.js';
import { awaitOrRemove, deleteAndWait, isPastGrace } from './finalizers.js';
import { deleteHeatStacks, recreationsOf } from './heat-stacks.js';
import { deleteObjects, stillThere } from './objects.js';
import { unproven } from './resource-waits.js';
import { deleteResources, takenVolumeWaits, volumesTakenBy } from './resources.js';

export type MachineState = MachineFacts & Partial<MachineObjects>;

export interface Stage {
  /** Does what it can for these machines. A wait holds back the machine that it names. A delete that names none holds back all. */
  run: (context: StepContext, machines: MachineState[]) => Promise<StepWait[]>;
  /** If set, a machine that has passed the stage is not listed for it again in this activity. */
  remembered?: string;
}

export function machinesOf({ objects, draft }: StepContext): MachineState[] {
  const groups = groupMachines(objects);
  return draft.inventory.machines.map((facts) => ({ ...facts, ...groups.get(facts.name) }));
}

function isOneOf(machines: MachineState[]): (name: string | undefined) => boolean {
  const names = new Set<string | undefined>(machines.map(({ name }) => name));
  return (name) => names.has(name);
}

const forEachMachine =
  (
    work: (context: StepContext, machine: MachineState) => StepWait[] | Promise<StepWait[]>,
  ): Stage['run'] =>
  async (context, machines) => {
    const results = machines.map(async (each) =>
      (await work(context, each)).map((wait) => ({ ...wait, machine: each.name })),
    );
    return (await Promise.all(results)).flat();
  };

export const awaitHooks = forEachMachine((context, { machine }) => {
  // A deleted KubeadmControlPlane does nothing at its hook, but keeps it until the workers are gone.
  const hooks = (machine ? otherHooksOn(machine) : []).filter(
    (hook) => !(context.draft.record.parallel && stockController(hook)),
  );
  if (!machine || hooks.length === 0) return [];
  // We have just deleted it, so a patch of the version that we read would be refused.
  return isDeleting(machine) ? awaitOrRemove(context, machine, hooks) : [stillThere(machine, true)];
});

/** Not for the last time, since a server that cannot be deleted goes on answering. */
const askWorkloadBeforeItDies: Stage['run'] = async (context, machines) => {
  if (machines.some(isControlPlane)) await askWorkloadAgain(context);
  return renewWorkloadAnswer(context);
};

function serversOf({ draft }: StepContext, machines: MachineState[]): Finding[] {
  const isTheirs = isOneOf(machines);
  return draft.record.resources.filter(
    (it) => it.kind === 'server' && isToDelete(it) && isTheirs(it.claim?.machine),
  );
}

/** Deleting its objects lets CAPO delete a server, and Nova its volumes. */
const awaitVolumesThatMustStay: Stage['run'] = async (context, machines) => {
  async function waits(): Promise<StepWait[]> {
    const all = serversOf(context, machines).map(async (server) =>
      (await takenVolumeWaits(context, server)).map((it) => ({
        ...it,
        machine: server.claim?.machine,
      })),
    );
    return (await Promise.all(all)).flat();
  }
  if ((await waits()).length === 0) return [];
  await listAndJudge(context, ['server', 'volume']);
  return waits();
};

const deleteCapoObjects: Stage['run'] = (context, machines) =>
  deleteObjects(
    context,
    machines.map(({ openStackMachine }) => openStackMachine),
    machines.map(({ server }) => server),
  );

/** `alsoList` are kinds that are not deleted here, but are evidence or dependents. */
async function deleteResourcesOf(
  context: StepContext,
  machines: MachineState[],
  kinds: Kind[],
  alsoList: Kind[],
): Promise<StepWait[]> {
  const isTheirs = isOneOf(machines);
  const wanted = ({ kind, claim }: Finding): boolean =>
    kinds.includes(kind as Kind) && isTheirs(claim?.machine);
  const listed = await listAndJudge(context, [...kinds, ...alsoList]);
  const waits = await deleteResources(context, listed, wanted);
  // A machine's finalizers stay while anything is left that may be the machine's.
  const doubtful = context.draft.record.resources.filter(
    (finding) => wanted(finding) && isLeftover(finding) && !finding.left && !finding.claim?.proven,
  );
  return [...waits, ...doubtful.map((finding) => unproven(finding, "may be the machine's"))];
}

/** The names of the machines for which CAPO made a volume that must stay. */
export const machinesWithKeptVolumes = ({ draft }: StepContext): Set<string> =>
  new Set(
    compact(
      draft.record.resources
        .filter((it) => it.kind === 'volume' && !it.deleted && !isToDelete(it))
        .map(({ claim }) => claim?.machine),
    ),
  );

/**
 * If CAPO finds a machine's server gone, it deletes the machine's volumes by name. So where one must
 * stay, CAPO deletes the server itself. It gets no nudge, which could make it look a second time.
 */
function leaveServersToCapo(
  context: StepContext,
  machines: MachineState[],
  listed: CloudResource[],
): StepWait[] {
  if (isPastGrace(context, CAPO)) return [];
  const atRisk = machinesWithKeptVolumes(context);
  return machines.flatMap(({ name, serverIds, server, openStackMachine }): StepWait[] => {
    const object = server ?? openStackMachine;
    const hold = atRisk.has(name) && object && otherFinalizersOn(object).find(stockController);
    if (!hold) return [];
    const wait = { ...stillThere(object), machine: name };
    const inCloud = ofKind(listed, 'server').find(({ id }) => serverIds.includes(id));
    // A slow Nova must not count against CAPO, or the next machine would get no grace.
    if (inCloud?.status === 'deleting') return [{ ...wait, ends: 'maybe' }];
    const dueFrom = {
      controller: CAPO,
      item: inCloud?.id ?? `${object.metadata.uid}/${hold.name}`,
    };
    return [{ ...wait, ends: 'surely', dueFrom }];
  });
}

/** Whether any control plane server is left whose delete Nova has not accepted. */
function hasApiServer({ draft }: StepContext, listed: CloudResource[], waits: StepWait[]): boolean {
  const ids = draft.inventory.machines.filter(isControlPlane).flatMap(({ serverIds }) => serverIds);
  return ofKind(listed, 'server')
    .filter(({ id, status }) => ids.includes(id) && status !== 'deleting')
    .some(({ id }) => !waits.some((wait) => wait.id === id && wait.changedIn));
}

/** Where CAPO puts a floating IP, or where we last saw one. */
function mayHaveAddress({ draft }: StepContext, machines: MachineState[]): boolean {
  const hasBalancer = hasApiLoadBalancer(draft.inventory);
  const seenOn = new Set(draft.record.resources.map((it) => !it.deleted && it.attachedTo));
  return machines.some(
    (it) =>
      it.role === 'bastion' ||
      (isControlPlane(it) && !hasBalancer) ||
      it.portIds.some((id) => seenOn.has(id)),
  );
}

const deleteServers: Stage['run'] = async (context, machines) => {
  // A server with no recorded ID is judged by its ports.
  const isProven = (id: string): boolean => context.draft.finding(id)?.verdict === 'owned';
  const proven = machines.every(({ serverIds: ids }) => ids.length > 0 && ids.every(isProven));
  const takesVolumes = serversOf(context, machines).some((it) => volumesTakenBy(it).length > 0);
  const alsoList = compact<Kind>([
    !proven && 'port',
    // Once the server is gone, we could not tell whether a person had detached its address.
    mayHaveAddress(context, machines) && 'floating-ip',
    takesVolumes && 'volume',
  ]);
  const listed = await listAndJudge(context, ['server', ...alsoList]);
  const forCapo = leaveServersToCapo(context, machines, listed);
  const left = new Set(forCapo.map(({ machine }) => machine));
  const others = machines.filter(({ name }) => !left.has(name));
  const waits = await deleteResourcesOf(context, others, ['server'], alsoList);
  if (machines.some(isControlPlane) && !hasApiServer(context, listed, waits))
    context.draft.update(stopAskingWorkload);
  return [...forCapo, ...waits];
};

/** An add-on may create a HeatStack again for as long as its machine exists. Only the first is waited for. */
export const removeFirstHeatStacks: Stage['run'] = async (context, machines) => {
  const { heatStacks, draft } = context;
  const recreated = heatStacks.filter(({ object }) => recreationsOf(draft.inventory, object) > 0);
  const mayGoOn = isOneOf(
    machines.filter(
      (it) => it.openStackMachine && recreated.some(({ machine }) => machine === it.name),
    ),
  );
  const waits = await deleteHeatStacks(context, isOneOf(machines));
  return waits.map((wait) => ({ ...wait, optional: mayGoOn(wait.machine) }));
};

const deletePortsAndVolumes: Stage['run'] = (context, machines) => {
  const hasVolumes = context.draft.record.resources.some(
    (it) => it.kind === 'volume' && it.claim?.machine && (isToDelete(it) || isLeftover(it)),
  );
  return hasVolumes
    ? deleteResourcesOf(context, machines, ['trunk', 'port', 'volume'], ['snapshot'])
    : deleteResourcesOf(context, machines, ['trunk', 'port'], []);
};

const awaitCapoObjects = forEachMachine((context, { claims = [], server, openStackMachine }) => {
  const innermost = compact([...claims, server]);
  return deleteAndWait(context, innermost.length > 0 ? innermost : compact([openStackMachine]));
});

const awaitMachines = forEachMachine(async (context, { machine }) => {
  if (!machine) return [];
  // We cannot tell when another provider's server is gone, so we never remove that Machine's finalizer.
  const isCapos = machine.spec?.infrastructureRef?.kind === 'OpenStackMachine';
  return isCapos ? deleteAndWait(context, [machine]) : [stillThere(machine)];
});

/** After these, nothing of the machine is left in the cloud. */
export const CLOUD_STAGES: Stage[] = [
  { run: awaitHooks },
  { run: awaitVolumesThatMustStay },
  { run: askWorkloadBeforeItDies, remembered: 'workload' },
  { run: deleteCapoObjects },
  { run: deleteServers, remembered: 'servers' },
  { run: removeFirstHeatStacks },
  { run: deletePortsAndVolumes, remembered: 'ports' },
];

/** After these, its Kubernetes objects are gone too. */
export const OBJECT_STAGES: Stage[] = [
  { run: awaitCapoObjects },
  { run: (context, machines) => deleteHeatStacks(context, isOneOf(machines)) },
  { run: awaitMachines },
];

export async function runStages(
  context: StepContext,
  stages: Stage[],
  machines: MachineState[],
): Promise<{ waits: StepWait[]; cleared: string[]; passed: MachineState[] }> {
  const waits: StepWait[] = [];
  const cleared: string[] = [];
  let passed = machines;
  for (const { run, remembered } of stages) {
    const keyOf = ({ name }: MachineState): string => `${remembered ?? ''}/${name}`;
    const open = passed.filter((machine) => !context.cleared.has(keyOf(machine)));
    if (open.length > 0) waits.push(...(await run(context, open)));
    const holding = waits.filter((wait) => mustWait([wait]));
    const held = new Set(holding.map(({ machine }) => machine));
    const holdsAll = holding.some(({ machine, wants }) => wants && !machine);
    passed = passed.filter(({ name }) => !holdsAll && !held.has(name));
    if (remembered) cleared.push(...passed.map(keyOf));
  }
  return { waits, cleared, passed };
}
