import { finalizerHolds, stockController } from '../../model/finalizers.js';
import type { Obstacle } from '../../model/obstacles.js';
import { describe } from '../../model/resources.js';
import { removeHeatStacks } from '../heat.js';
import { releaseHolds, stillThere } from '../holds.js';
import type { Pass } from '../pass.js';
import { machinesOf, removeFirstHeatStacks } from './machines.js';

/** The cluster lives, so the server and the stock finalizers stay the stock controllers' business. */
export async function freeStuckMachine(pass: Pass): Promise<Obstacle[]> {
  const machines = machinesOf(pass).filter(({ name }) => name === pass.record.machine?.name);
  const [{ machine, openStackMachine, server } = {}] = machines;

  const listed = await pass.cloud.survey(['server']);
  const running = listed.find(
    ({ id, status }) => status !== 'SOFT_DELETED' && pass.finding(id)?.claim?.machine,
  );
  const waiting = server ?? openStackMachine ?? machine;
  if (running && waiting)
    return [
      { ...stillThere(waiting), reason: `${describe(running)} has not been deleted by CAPO` },
    ];

  if (!waiting) return removeHeatStacks(pass, () => true);
  const stacks = await removeFirstHeatStacks(pass, machines);
  if (stacks.length > 0) return stacks;
  const holds = finalizerHolds(waiting).filter((hold) => !stockController(hold));
  return holds.length > 0 ? releaseHolds(pass, holds) : [stillThere(waiting)];
}
