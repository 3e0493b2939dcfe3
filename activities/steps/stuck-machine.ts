import { describe } from '../../model/cloud/resources.js';
import { otherFinalizersOn, stockController } from '../../model/kube/finalizers.js';
import { awaitOrRemove } from '../deletion/finalizers.js';
import { deleteHeatStacks } from '../deletion/heat-stacks.js';
import { machinesOf, removeFirstHeatStacks } from '../deletion/machines.js';
import { stillThere } from '../deletion/objects.js';
import { listAndJudge } from '../cloud/listing.js';
import { doneUnless, mustWait, waiting, type Step } from '../context.js';

/** The cluster lives. So we never delete the server, and never remove a stock finalizer. */
export const freeStuckMachine: Step = async (context) => {
  const { draft } = context;
  const machines = machinesOf(context).filter(({ name }) => name === draft.record.machine?.name);
  const [{ machine, openStackMachine, server } = {}] = machines;
  const innermost = server ?? openStackMachine ?? machine;

  const running = (await listAndJudge(context, ['server'])).find(
    ({ id, status }) => status !== 'SOFT_DELETED' && draft.finding(id)?.claim?.machine,
  );
  if (!innermost) return doneUnless(await deleteHeatStacks(context));
  if (running) {
    const reason = `${describe(running)} has not been deleted by CAPO`;
    return waiting([{ ...stillThere(innermost), reason }]);
  }

  const waits = await removeFirstHeatStacks(context, machines);
  if (mustWait(waits)) return waiting(waits);
  const finalizers = otherFinalizersOn(innermost).filter((each) => !stockController(each));
  const held = awaitOrRemove(context, innermost, finalizers);
  return doneUnless([...waits, ...(held.length > 0 ? held : [stillThere(innermost)])]);
};
