// The one loop that deletes cloud resources, whatever their kind.
import { adapterFor } from '../clients/openstack/adapters/index.js';
import { classifyRefusal, CloudError } from '../clients/openstack/errors.js';
import type { Session } from '../clients/openstack/session.js';
import { deletions } from '../clients/telemetry/metrics.js';
import { uniqueBy } from '../model/collections.js';
import type { Obstacle } from '../model/obstacles.js';
import { DELETION_ORDER } from '../model/order.js';
import { Pins, type Pin } from '../model/pins.js';
import { isDue, rulingsOf, type Finding } from '../model/record.js';
import { describe, ofKind, type CloudResource } from '../model/resources.js';
import { beingDeleted, goingByItself, inUse, notReady, refused } from './obstacles.js';
import type { Pass } from './pass.js';

/** Intent is checked once a pass, so no pass may go on deleting for long. */
const DELETES_A_PASS = 200;

export type Disposal =
  { to: 'delete' } | { to: 'leave'; because: string } | { to: 'wait'; obstacles: Obstacle[] };

async function withServerName(session: Session, pin: Pin): Promise<string | undefined> {
  if (!pin.serverId) return undefined;
  const found = await adapterFor('server')
    .fetch?.(session, [pin.serverId])
    .catch(() => []);
  return found?.[0] ? `${found[0].name} (${pin.serverId})` : pin.serverId;
}

async function sessionFor(pass: Pass, { place }: CloudResource): Promise<Session> {
  const session = (await pass.cloud.sessions()).find((each) => each.place === place);
  if (!session) throw new Error(`No session leads to ${place}.`);
  return session;
}

/** What is to be done with an owned resource, given what holds it. This only reads. */
export async function disposalOf(
  pass: Pass,
  resource: CloudResource,
  pins: Pin[],
): Promise<Disposal> {
  const condition = adapterFor(resource.kind).condition?.(resource);
  if (condition === 'soft-deleted')
    return { to: 'leave', because: 'Nova keeps it as SOFT_DELETED until it is reclaimed' };

  const rulings = rulingsOf(pass.record);
  const isOurs = (pin: Pin): boolean => pin.finding?.verdict === 'owned';
  const staying = pins.find(
    (pin) =>
      pin.finding?.left !== undefined ||
      [pin.id, pin.serverId ?? ''].some((id) => rulings.get(id)?.action === 'leave') ||
      (pin.kind === 'load-balancer' && pass.cloud.leavesService('load-balancer')) ||
      // Somebody's snapshot is there to be kept, and costs the teardown nothing but this volume.
      (pin.kind === 'snapshot' && !isOurs(pin)),
  );
  if (staying)
    return { to: 'leave', because: `${describe(staying)} (${staying.id}) stays and holds it` };

  const strangers = pins.filter((pin) => !isOurs(pin) && !pin.goesByItself).slice(0, 10);
  if (strangers.length > 0) {
    const session = await sessionFor(pass, resource);
    const obstacles = strangers.map(async (pin) =>
      inUse(resource, pin, await withServerName(session, pin)),
    );
    return { to: 'wait', obstacles: await Promise.all(obstacles) };
  }
  // A pin of our own speaks for itself.
  if (pins.length > 0)
    return { to: 'wait', obstacles: pins.filter((pin) => pin.goesByItself).map(goingByItself) };
  return condition ? { to: 'wait', obstacles: [notReady(resource, condition)] } : { to: 'delete' };
}

async function remove(
  pass: Pass,
  resource: CloudResource,
  removed: Set<string>,
): Promise<Disposal> {
  const adapter = adapterFor(resource.kind);
  const { kind, id, name } = resource;
  try {
    await adapter.remove?.(await sessionFor(pass, resource), resource);
    pass.attempt.dependencies.log.info(
      { kind, id, resource: name, evidence: pass.finding(id)?.reason },
      'deleting',
    );
    deletions.inc({ kind });
    if (!adapter.lingers) removed.add(id);
    // Heat accepts every delete, and may fail each one.
    pass.acted ||= resource.status !== 'DELETE_FAILED';
  } catch (error) {
    if (!(error instanceof CloudError)) throw error;
    const refusal = classifyRefusal(error);
    // Some clouds reserve this for admins. The address comes loose when its port goes.
    if (refusal === 'forbidden' && kind === 'floating-ip')
      return { to: 'leave', because: error.message };
    if (refusal !== 'gone') return { to: 'wait', obstacles: [refused(resource, refusal, error)] };
  }
  return { to: 'wait', obstacles: [beingDeleted(resource)] };
}

/**
 * Deletes the owned resources of a fresh listing, each once nothing holds it. Nothing counts as
 * gone until a later listing lacks it, so no obstacles means that this listing held nothing to do.
 */
export async function sweep(
  pass: Pass,
  listed: CloudResource[],
  wanted: (finding: Finding) => boolean = () => true,
): Promise<Obstacle[]> {
  const pins = new Pins(listed, (id) => pass.finding(id));
  const removed = new Set<string>();
  const obstacles: Obstacle[] = [];
  const held: CloudResource[] = [];
  let budget = DELETES_A_PASS;

  for (const kind of DELETION_ORDER) {
    const left: Finding[] = [];
    const work = ofKind(listed, kind).map(async (resource) => {
      const finding = pass.finding(resource.id);
      // A router interface is listed as a port as well, under the same ID.
      if (finding?.kind !== kind || !isDue(finding) || !wanted(finding)) return;
      const holding = pins.on(resource).filter(({ id }) => !removed.has(id));
      let disposal = await disposalOf(pass, resource, holding);
      if (disposal.to === 'delete' && budget-- > 0)
        disposal = await remove(pass, resource, removed);

      const { machine } = finding.claim ?? {};
      if (disposal.to === 'leave') left.push({ ...finding, left: disposal.because });
      else if (disposal.to === 'delete') obstacles.push({ ...beingDeleted(resource), machine });
      else if (disposal.obstacles.length === 0) held.push(resource);
      else obstacles.push(...disposal.obstacles.map((obstacle) => ({ ...obstacle, machine })));
    });
    await Promise.all(work);
    if (left.length > 0) await pass.report(...left);
  }

  // What is held only by something of ours still keeps its step, or its machine, from being over.
  const speakingFor = new Set(obstacles.map(({ machine }) => machine));
  const unspoken = held
    .map((resource) => ({
      ...notReady(resource, 'busy'),
      machine: pass.finding(resource.id)?.claim?.machine,
    }))
    .filter(({ machine }) => !speakingFor.has(machine));
  return uniqueBy([...obstacles, ...unspoken], ({ id, machine = '' }) => `${id}/${machine}`);
}
