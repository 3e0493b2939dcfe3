// In the wrong project everything looks clean, so credentials must show that they lead to the cluster.
import { WHOLE_PROJECT } from '../../clients/openstack/adapters/adapter.js';
import { adapterFor } from '../../clients/openstack/adapters/index.js';
import { listDeletedServers } from '../../clients/openstack/adapters/servers.js';
import { findStacks } from '../../clients/openstack/adapters/stacks.js';
import type { Session } from '../../clients/openstack/session.js';
import { describe, isInTokensProject, type CloudResource } from '../../model/cloud/resources.js';
import type { MachineFacts } from '../../model/kube/machines.js';
import type { Inventory } from '../../model/teardown/inventory.js';
import type { TeardownRecord } from '../../model/teardown/record.js';
import type { Kind } from '../../model/teardown/steps.js';
import { BY_OTHER_CREDENTIALS, WaitError, type Remedy } from '../../model/teardown/waits.js';

type SearchResult =
  | { cluster: 'here' }
  /** The cluster's objects record nothing that could be looked for. */
  | { cluster: 'unrecorded' }
  | { cluster: 'unseen'; missing: string }
  | { cluster: 'elsewhere'; resource: CloudResource };

async function fetchAll(session: Session, kind: Kind, ids: string[]): Promise<CloudResource[]> {
  const adapter = adapterFor(kind);
  if (ids.length === 0 || !session.has(adapter.service)) return [];
  const found = await (adapter.fetch?.(session, ids) ?? adapter.list(session, WHOLE_PROJECT));
  return found.filter(({ id }) => ids.includes(id));
}

/** An admin sees the resources of every project. */
function resultFor(found: CloudResource[]): SearchResult | undefined {
  const resource = found.find((each) => each.projectId !== '' && !isInTokensProject(each));
  if (resource) return { cluster: 'elsewhere', resource };
  return found.some(isInTokensProject) ? { cluster: 'here' } : undefined;
}

/** Each machine must have left a trace: CAPO may have built newer ones with the wrong credentials. */
async function lookForMachines(session: Session, machines: MachineFacts[]): Promise<SearchResult> {
  const seen = new Set<string>();
  const unseen = (): MachineFacts[] =>
    machines.filter(
      ({ portIds, serverIds }) => ![...portIds, ...serverIds].some((id) => seen.has(id)),
    );

  for (const kind of ['port', 'server'] as const) {
    const ids = unseen().flatMap((machine) =>
      kind === 'port' ? machine.portIds : machine.serverIds,
    );
    const found = await fetchAll(session, kind, ids);
    const result = resultFor(found);
    if (result?.cluster === 'elsewhere') return result;
    for (const { id } of found) seen.add(id);
  }
  const names = unseen().map(({ name }) => name);
  if (names.length > 0) for (const { id } of await listDeletedServers(session, names)) seen.add(id);
  const [missing] = unseen();
  return missing
    ? { cluster: 'unseen', missing: `the server ${missing.name} (${missing.serverIds.join(', ')})` }
    : { cluster: 'here' };
}

async function lookForInfrastructure(
  session: Session,
  inventory: Inventory,
): Promise<SearchResult> {
  const { infrastructure, recorded, name, createdAt } = inventory;
  // What the cluster only borrows may well be in another project.
  const madeByCapo = recorded.filter(
    ({ kind, slot }) =>
      slot &&
      !infrastructure?.externallyManaged &&
      (kind === 'network'
        ? infrastructure?.managedNetwork
        : kind === 'security-group' || kind === 'load-balancer'),
  );
  const [first] = madeByCapo;
  if (!first) return { cluster: 'unrecorded' };

  for (const kind of ['network', 'security-group', 'load-balancer'] as const) {
    const ids = madeByCapo.filter((each) => each.kind === kind).map(({ id }) => id);
    const result = resultFor(await fetchAll(session, kind, ids));
    if (result) return result;
  }
  // The stock controllers may have removed everything, the machines' objects too, before we looked.
  const deleted = await listDeletedServers(session, [`${name}-`], createdAt);
  return deleted.some((server) => server.name.startsWith(`${name}-`))
    ? { cluster: 'here' }
    : { cluster: 'unseen', missing: `the ${first.kind} ${first.id}` };
}

async function lookForStacks(session: Session, ids: string[]): Promise<SearchResult> {
  if (ids.length === 0 || !session.has('orchestration')) return { cluster: 'unrecorded' };
  return (
    resultFor(await findStacks(session, ids)) ?? {
      cluster: 'unseen',
      missing: `the stack ${ids.join(' or ')}`,
    }
  );
}

/** Looks for what was made with the identity `key`, or for Nova's and Heat's memory of it. */
async function lookForCluster(
  session: Session,
  inventory: Inventory,
  key: string,
): Promise<SearchResult> {
  const home = inventory.infrastructure?.identity ?? key;
  const machines = inventory.machines.filter(
    ({ identity = home, serverIds, provider, role }) =>
      identity === key &&
      serverIds.length > 0 &&
      provider !== 'other' &&
      !(role === 'bastion' && inventory.infrastructure?.externallyManaged),
  );
  if (machines.length > 0) return lookForMachines(session, machines);
  const result = key === home ? await lookForInfrastructure(session, inventory) : undefined;
  if (result && result.cluster !== 'unrecorded') return result;
  const stacks = inventory.heatStacks.filter(
    ({ identity, suspended }) => identity === key && !suspended,
  );
  const stackIds = stacks.flatMap((stack) => stack.stackIds);
  return lookForStacks(session, stackIds);
}

interface OfferedCredentials {
  session: Session;
  /** The Secret or cloud that they come from. */
  source: string;
  /** An operator gave them. Then they must see the cluster even if its objects record no ID. */
  substitute: boolean;
  confirmProject?: string;
}

/** Throws unless these credentials lead to what the identity `key` made. */
export async function checkProject(
  record: TeardownRecord,
  key: string,
  { session, source, substitute, confirmProject }: OfferedCredentials,
): Promise<void> {
  const wrong = (but: string, ...more: Remedy[]): WaitError =>
    new WaitError({
      cause: 'wrong-project',
      ends: 'never',
      kind: 'credentials',
      id: source,
      reason: `the credentials ${source} are for project and region ${session.place}, ${but}`,
      remedies: [{ text: "Restore the cluster's own credentials." }, BY_OTHER_CREDENTIALS, ...more],
    });
  const expected = record.places[key];
  if (expected === session.place) return;
  if (expected) throw wrong(`but the cluster is in ${expected}`);

  const result = await lookForCluster(session, record.inventory, key);
  if (result.cluster === 'elsewhere') {
    const { resource } = result;
    throw wrong(`but the cluster's ${describe(resource)} is in project ${resource.projectId}`);
  }
  if (result.cluster === 'here' || session.projectId === confirmProject) return;
  if (result.cluster === 'unrecorded' && !substitute) return;

  const missing = result.cluster === 'unseen' ? result.missing : "the cluster's resources";
  throw wrong(`where there is no trace of ${missing}`, {
    text: 'If the project is right, and that was deleted earlier, confirm the project:',
    decision: { action: 'credentials', target: source, confirmProject: session.projectId },
  });
}
