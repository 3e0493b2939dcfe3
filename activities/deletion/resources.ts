// The one loop that deletes cloud resources, whatever their kind.
import { adapterFor } from '../../clients/openstack/adapters/index.js';
import { classifyRefusal, CloudError, skippedServicesOf } from '../../clients/openstack/errors.js';
import { deletions } from '../../clients/telemetry/metrics.js';
import { Dependents, type Dependent } from '../../model/cloud/dependents.js';
import { describe, ofKind, type CloudResource } from '../../model/cloud/resources.js';
import { isToDelete, overridesOf, type Finding } from '../../model/teardown/record.js';
import { DELETION_ORDER } from '../../model/teardown/steps.js';
import type { Wait } from '../../model/teardown/waits.js';
import { compact, mergeBy } from '../../model/util/collections.js';
import type { Cloud, StepContext } from '../step-context.js';
import { beingDeleted, inUse, leftByOctavia, notReady, refused } from './resource-waits.js';

/** Each round checks first that the deletion is still meant, so no round may delete for long. */
const DELETES_PER_ROUND = 200;
const MAX_DEPENDENTS_SHOWN = 10;

export type NextAction =
  | { to: 'delete' }
  | { to: 'leave'; because: string }
  /** With no waits, it only waits for our own resources, which have waits of their own. */
  | { to: 'wait'; waits: Wait[] };

async function describeServer(cloud: Cloud, place: string, id: string): Promise<string> {
  const session = (await cloud.sessions()).find((each) => each.place === place);
  const found =
    session &&
    (await adapterFor('server')
      .fetch?.(session, [id])
      .catch(() => []));
  return found?.[0] ? `${found[0].name} (${id})` : id;
}

/** What to do with an owned resource, given what depends on it. This only reads. */
export async function nextAction(
  { store, cloud }: StepContext,
  resource: CloudResource,
  dependents: Dependent[],
): Promise<NextAction> {
  const condition = adapterFor(resource.kind).condition?.(resource);
  if (condition === 'soft-deleted')
    return { to: 'leave', because: 'Nova keeps it as SOFT_DELETED until it is reclaimed' };

  const overrides = overridesOf(store.record);
  const isOurs = ({ finding }: Dependent): boolean => finding?.verdict === 'owned';
  const staying = dependents.find(
    (each) =>
      each.finding?.left !== undefined ||
      [each.id, each.serverId ?? ''].some((id) => overrides.get(id)?.action === 'leave') ||
      (each.kind === 'load-balancer' && skippedServicesOf(store.record).has('load-balancer')) ||
      // Somebody else's snapshot keeps only its volume. That is no reason to block the teardown.
      (each.kind.endsWith('snapshot') && !isOurs(each)),
  );
  if (staying)
    return { to: 'leave', because: `${describe(staying)} (${staying.id}) stays and holds it` };

  const foreign = dependents.filter((each) => !isOurs(each) && !each.removedByOctavia);
  if (foreign.length > 0) {
    const waits = foreign.slice(0, MAX_DEPENDENTS_SHOWN).map(async (each) => {
      const server = each.serverId && (await describeServer(cloud, resource.place, each.serverId));
      return inUse(resource, each, server);
    });
    return { to: 'wait', waits: await Promise.all(waits) };
  }
  if (dependents.length > 0)
    return { to: 'wait', waits: dependents.filter((it) => it.removedByOctavia).map(leftByOctavia) };
  return condition ? { to: 'wait', waits: [notReady(resource, condition)] } : { to: 'delete' };
}

async function sendDelete(
  { cloud, log, store }: StepContext,
  resource: CloudResource,
): Promise<NextAction & { accepted?: true }> {
  const { kind, id, name, status } = resource;
  try {
    await cloud.delete(resource);
  } catch (error) {
    if (!(error instanceof CloudError)) throw error;
    const refusal = classifyRefusal(error);
    // Some clouds let only admins release an address. It is detached when its port goes.
    if (refusal === 'forbidden' && kind === 'floating-ip')
      return { to: 'leave', because: error.message };
    const wait = refusal === 'gone' ? beingDeleted(resource) : refused(resource, refusal, error);
    return { to: 'wait', waits: [wait] };
  }
  log.info({ kind, id, resource: name, evidence: store.finding(id)?.reason }, 'deleting');
  deletions.inc({ kind });
  // Heat accepts every delete, and may fail each one.
  const changedIn = status !== 'DELETE_FAILED' && 'cloud';
  return { to: 'wait', waits: [{ ...beingDeleted(resource), changedIn }], accepted: true };
}

/**
 * Deletes the owned resources of a fresh listing, each when nothing depends on it any more.
 * A resource is gone only when a later listing lacks it. So a delete always gives a wait.
 */
export async function deleteResources(
  context: StepContext,
  listed: CloudResource[],
  wanted: (finding: Finding) => boolean = () => true,
): Promise<Wait[]> {
  const { store } = context;
  const dependents = new Dependents(listed, (id) => store.finding(id));
  const goneAtOnce = new Set<string>();
  const waits: Wait[] = [];
  const behindOurs: Wait[] = [];
  let budget = DELETES_PER_ROUND;

  async function handle(resource: CloudResource): Promise<Finding | undefined> {
    const finding = store.finding(resource.id);
    // A router interface is listed as a port as well, under the same ID.
    if (finding?.kind !== resource.kind || !isToDelete(finding) || !wanted(finding)) return;
    const remaining = dependents.of(resource).filter(({ id }) => !goneAtOnce.has(id));
    const planned = await nextAction(context, resource, remaining);
    const due = planned.to === 'delete' && budget-- > 0;
    const next = due ? await sendDelete(context, resource) : planned;
    if ('accepted' in next && !adapterFor(resource.kind).deletesSlowly) goneAtOnce.add(resource.id);
    if (next.to === 'leave') return { ...finding, left: next.because };

    const machine = finding.claim?.machine;
    const its = next.to === 'wait' ? next.waits : [beingDeleted(resource)];
    waits.push(...its.map((wait) => ({ ...wait, machine })));
    if (its.length === 0) behindOurs.push({ ...notReady(resource, 'busy'), machine });
    return undefined;
  }

  for (const kind of DELETION_ORDER) {
    const left = compact(await Promise.all(ofKind(listed, kind).map(handle)));
    if (left.length > 0) await store.report(...left);
  }
  // A resource that waits only for our own must still keep its step or its machine from finishing.
  const held = new Set(waits.map(({ machine }) => machine));
  const all = [...waits, ...behindOurs.filter(({ machine }) => !held.has(machine))];
  return mergeBy(all, ({ id, machine = '' }) => `${id}/${machine}`);
}
