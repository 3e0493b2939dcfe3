// In the wrong project everything looks clean, so credentials must show that they lead to the cluster.
import { WHOLE_PROJECT } from '../clients/openstack/adapters/adapter.js';
import { adapterFor } from '../clients/openstack/adapters/index.js';
import { listDeletedServers } from '../clients/openstack/adapters/servers.js';
import { findStacks } from '../clients/openstack/adapters/stacks.js';
import type { Session } from '../clients/openstack/session.js';
import type { MachineFacts } from '../model/machines.js';
import type { TeardownRecord } from '../model/record.js';
import { isInTokensProject, type CloudResource, type Kind } from '../model/resources.js';
import type { Subject } from '../model/subject.js';

export type Sighting =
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
function sightingOf(found: CloudResource[]): Sighting | undefined {
  const resource = found.find((each) => each.projectId !== '' && !isInTokensProject(each));
  if (resource) return { cluster: 'elsewhere', resource };
  return found.some(isInTokensProject) ? { cluster: 'here' } : undefined;
}

/** Each machine must have left a trace: CAPO may have built newer ones with the wrong credentials. */
async function lookForMachines(session: Session, machines: MachineFacts[]): Promise<Sighting> {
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
    const sighting = sightingOf(found);
    if (sighting?.cluster === 'elsewhere') return sighting;
    for (const { id } of found) seen.add(id);
  }
  const names = unseen().map(({ name }) => name);
  if (names.length > 0) for (const { id } of await listDeletedServers(session, names)) seen.add(id);
  const [missing] = unseen();
  return missing
    ? { cluster: 'unseen', missing: `the server ${missing.name} (${missing.serverIds.join(', ')})` }
    : { cluster: 'here' };
}

async function lookForInfrastructure(session: Session, subject: Subject): Promise<Sighting> {
  const { infrastructure, recorded, name, createdAt } = subject;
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
    const sighting = sightingOf(await fetchAll(session, kind, ids));
    if (sighting) return sighting;
  }
  // The stock controllers may have removed everything, the machines' objects too, before we looked.
  const deleted = await listDeletedServers(session, [`${name}-`], createdAt);
  return deleted.some((server) => server.name.startsWith(`${name}-`))
    ? { cluster: 'here' }
    : { cluster: 'unseen', missing: `the ${first.kind} ${first.id}` };
}

async function lookForStacks(session: Session, ids: string[]): Promise<Sighting> {
  if (ids.length === 0 || !session.has('orchestration')) return { cluster: 'unrecorded' };
  return (
    sightingOf(await findStacks(session, ids)) ?? {
      cluster: 'unseen',
      missing: `the stack ${ids.join(' or ')}`,
    }
  );
}

/** Looks for what was made with the identity `key`, or for Nova's and Heat's memory of it. */
export async function lookForCluster(
  session: Session,
  subject: Subject,
  key: string,
): Promise<Sighting> {
  const home = subject.infrastructure?.identity ?? key;
  const machines = subject.machines.filter(
    ({ identity = home, serverIds, provider, role }) =>
      identity === key &&
      serverIds.length > 0 &&
      provider !== 'other' &&
      !(role === 'bastion' && subject.infrastructure?.externallyManaged),
  );
  if (machines.length > 0) return lookForMachines(session, machines);
  const sighting = key === home ? await lookForInfrastructure(session, subject) : undefined;
  if (sighting && sighting.cluster !== 'unrecorded') return sighting;
  const stacks = subject.heatStacks.filter(
    ({ identity, suspended }) => identity === key && !suspended,
  );
  return lookForStacks(
    session,
    stacks.flatMap(({ stackIds }) => stackIds),
  );
}

/** The `project/region` that this identity has been shown to lead to. */
export function knownPlace(record: TeardownRecord, key: string): string | undefined {
  const place = record.places[key];
  const shown =
    record.placesChecked ??
    record.resources.some((each) => each.place === place && each.claim?.proven);
  return shown ? place : undefined;
}
