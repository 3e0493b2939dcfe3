// The machine routine. Each machine moves through the stages as fast as it can, beside the others.
import { compact } from '../../model/collections.js';
import { finalizerHolds, hasOnlyStockHolds, hookHolds } from '../../model/finalizers.js';
import {
  groupMachines,
  objectsOf,
  type MachineFacts,
  type MachineObjects,
  type Role,
} from '../../model/machines.js';
import { isDeleting, type KubeObject } from '../../model/objects.js';
import type { Obstacle } from '../../model/obstacles.js';
import { isDue, isLeftover, type Finding } from '../../model/record.js';
import type { Kind } from '../../model/resources.js';
import { count } from '../../model/text.js';
import { comebacksOf, removeHeatStacks } from '../heat.js';
import { releaseHolds, stillThere } from '../holds.js';
import { unproven } from '../obstacles.js';
import type { Pass } from '../pass.js';
import { sweep } from '../sweep.js';
import { hearWorkloadAgain } from '../workload.js';

export type Machine = MachineFacts & Partial<MachineObjects>;

/** Does what it can for some machines, and returns what holds each of them back. */
type Stage = (pass: Pass, machines: Machine[]) => Promise<Obstacle[]>;

function among(machines: Machine[]): (name: string | undefined) => boolean {
  const names = new Set<string | undefined>(machines.map(({ name }) => name));
  return (name) => names.has(name);
}

/** Runs one piece of work for each machine, and notes whose obstacles they are. */
async function forEach(
  machines: Machine[],
  work: (machine: Machine) => Promise<Obstacle[]>,
): Promise<Obstacle[]> {
  const tagged = machines.map(async (each) =>
    (await work(each)).map((obstacle) => ({ ...obstacle, machine: each.name })),
  );
  return (await Promise.all(tagged)).flat();
}

/** Skips the machines that a listing during this activity has already shown to be past the stage. */
const once =
  (name: string, stage: Stage): Stage =>
  async (pass, machines) => {
    const { cleared } = pass.attempt;
    const open = machines.filter((machine) => !cleared.has(`${name}/${machine.name}`));
    const obstacles = open.length > 0 ? await stage(pass, open) : [];
    const held = new Set(obstacles.map(({ machine }) => machine));
    for (const machine of open) if (!held.has(machine.name)) cleared.add(`${name}/${machine.name}`);
    return obstacles;
  };

const awaitHooks: Stage = (pass, machines) =>
  forEach(machines, async ({ machine }) => {
    // The patch would be refused: marking has just changed the object.
    if (machine && !isDeleting(machine) && hookHolds(machine).length > 0)
      return [stillThere(machine)];
    return releaseHolds(pass, machine ? hookHolds(machine) : []);
  });

const hearLastWishes: Stage = async (pass, machines) => {
  if (machines.some(({ role }) => role === 'control-plane')) await hearWorkloadAgain(pass);
  return [];
};

const markInstances: Stage = async (pass, machines) => {
  await pass.mark(machines.map(({ openStackMachine }) => openStackMachine));
  await pass.mark(machines.map(({ server }) => server));
  return [];
};

async function sweepMachines(
  pass: Pass,
  machines: Machine[],
  kinds: Kind[],
  context: Kind[],
): Promise<Obstacle[]> {
  const isTheirs = among(machines);
  const wanted = ({ kind, claim }: Finding): boolean =>
    kinds.includes(kind as Kind) && isTheirs(claim?.machine);
  const obstacles = await sweep(pass, await pass.cloud.survey([...kinds, ...context]), wanted);
  // A finalizer is never released over something that may be the machine's.
  const doubtful = pass.record.resources.filter(
    (finding) => wanted(finding) && isLeftover(finding) && !finding.left,
  );
  return [...obstacles, ...doubtful.map((finding) => unproven(finding, "may be the machine's"))];
}

const removeServers: Stage = (pass, machines) => {
  // A recorded ID speaks for itself; any other server is judged by its ports.
  const proven = machines.every(
    ({ serverIds }) =>
      serverIds.length > 0 && serverIds.every((id) => pass.finding(id)?.verdict === 'owned'),
  );
  const context: Kind[] = proven ? [] : ['port'];
  // Once the server is gone, an address that somebody detached looks like one that came loose.
  if (machines.some(({ role }) => role !== 'worker')) context.push('floating-ip');
  return sweepMachines(pass, machines, ['server'], context);
};

/** An add-on may make a HeatStack again for as long as its machine exists, so only the first is waited for. */
export const removeFirstHeatStacks: Stage = async (pass, machines) => {
  const obstacles = await removeHeatStacks(pass, among(machines));
  const madeAgain = pass.heatStacks.filter(({ object }) => comebacksOf(pass, object) > 0);
  const excused = among(
    machines.filter(
      (each) => each.openStackMachine && madeAgain.some(({ machine }) => machine === each.name),
    ),
  );
  return obstacles.filter(({ machine }) => !excused(machine));
};

const removeAttachments: Stage = (pass, machines) => {
  const hasVolumes = pass.record.resources.some(
    (finding) =>
      finding.kind === 'volume' &&
      finding.claim?.machine &&
      (isDue(finding) || isLeftover(finding)),
  );
  return hasVolumes
    ? sweepMachines(pass, machines, ['trunk', 'port', 'volume'], ['snapshot'])
    : sweepMachines(pass, machines, ['trunk', 'port'], []);
};

/** Sees objects go whose dependents are all gone. */
export async function seeGo(pass: Pass, objects: KubeObject[]): Promise<Obstacle[]> {
  await pass.mark(objects);
  const results = objects.map(async (object) => {
    const held = isDeleting(object) ? await releaseHolds(pass, finalizerHolds(object)) : [];
    return held.length > 0 ? held : [stillThere(object)];
  });
  return (await Promise.all(results)).flat();
}

const seeInstancesGo: Stage = (pass, machines) =>
  forEach(machines, ({ claims = [], server, openStackMachine }) => {
    const innermost = compact([...claims, server]);
    return seeGo(pass, innermost.length > 0 ? innermost : compact([openStackMachine]));
  });

const removeLateHeatStacks: Stage = (pass, machines) => removeHeatStacks(pass, among(machines));

const seeMachinesGo: Stage = (pass, machines) =>
  forEach(machines, async ({ machine }) => {
    if (!machine) return [];
    // We cannot tell when another provider's machine is gone, so its finalizer is Cluster API's to drop.
    const ours = machine.spec?.infrastructureRef?.kind === 'OpenStackMachine';
    return ours ? seeGo(pass, [machine]) : [stillThere(machine)];
  });

const CLOUD_STAGES: Stage[] = [
  awaitHooks,
  hearLastWishes,
  markInstances,
  once('servers', removeServers),
  removeFirstHeatStacks,
  once('attachments', removeAttachments),
];
const OBJECT_STAGES: Stage[] = [seeInstancesGo, removeLateHeatStacks, seeMachinesGo];

export function machinesOf(pass: Pass): Machine[] {
  const groups = groupMachines(pass.objects);
  return pass.subject.machines.map((facts) => ({ ...facts, ...groups.get(facts.name) }));
}

/** Returns what holds some back, and the machines that got through. */
async function runStages(
  pass: Pass,
  stages: Stage[],
  machines: Machine[],
): Promise<{ obstacles: Obstacle[]; through: Machine[] }> {
  const obstacles: Obstacle[] = [];
  let through = machines;
  for (const stage of stages) {
    if (through.length === 0) break;
    obstacles.push(...(await stage(pass, through)));
    const held = new Set(obstacles.map(({ machine }) => machine));
    through = through.filter(({ name }) => !held.has(name));
  }
  return { obstacles, through };
}

/**
 * Whether nothing but paperwork is left of a machine once its server and ports are gone: only
 * Cluster API and CAPO hold its objects, and it was built in full, so CAPO will make nothing more.
 */
function isPlain(pass: Pass, each: Machine): boolean {
  return (
    [each.serverIds, each.portIds, each.portNames].every((recorded) => recorded.length > 0) &&
    !each.claims?.length &&
    !pass.subject.heatStacks.some(({ machine }) => machine === each.name) &&
    objectsOf(each).every((object) => isDeleting(object) && hasOnlyStockHolds(object))
  );
}

/**
 * CAPO sleeps for ten seconds after it deletes a server, and no nudge wakes it. With `goAhead`, the
 * objects of plain machines do not hold the step back: `finishPlainMachines` sees them go.
 */
export async function removeMachines(
  pass: Pass,
  role: Role,
  { goAhead }: { goAhead: boolean },
): Promise<Obstacle[]> {
  const machines = machinesOf(pass).filter((machine) => machine.role === role);
  pass.note = count(machines.length, 'machine');
  await pass.mark(machines.map(({ machine }) => machine));

  const { obstacles, through } = await runStages(pass, CLOUD_STAGES, machines);
  const awaited = through.filter((machine) => !(goAhead && isPlain(pass, machine)));
  return [...obstacles, ...(await runStages(pass, OBJECT_STAGES, awaited)).obstacles];
}

/** Returns nothing if some other machine has objects too: that one needs its own step again. */
export async function finishPlainMachines(pass: Pass): Promise<Obstacle[] | undefined> {
  const left = machinesOf(pass).filter((machine) => objectsOf(machine).length > 0);
  if (!left.every((machine) => isPlain(pass, machine))) return undefined;
  return (await runStages(pass, [...CLOUD_STAGES, ...OBJECT_STAGES], left)).obstacles;
}
