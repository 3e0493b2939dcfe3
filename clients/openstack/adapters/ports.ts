import { capo } from '../../../model/cloud/markers.js';
import type { Port, Trunk } from '../../../model/cloud/resources.js';
import { statusOf } from '../errors.js';
import type { Session } from '../session.js';
import { at, base, type Adapter, type Raw } from './adapter.js';
import { listAll, listPorts, type RawPort } from './neutron.js';

const subPortsOf = (raw: RawPort): string[] =>
  (raw.trunk_details?.sub_ports ?? []).map((sub) => sub.port_id);

export const toPort = (raw: RawPort, session: Session): Port => ({
  kind: 'port',
  ...base(raw, session),
  networkId: raw.network_id ?? '',
  deviceId: raw.device_id ?? '',
  deviceOwner: raw.device_owner ?? '',
  securityGroupIds: raw.security_groups ?? [],
  subPortIds: subPortsOf(raw),
});

async function withSubPorts(session: Session, found: RawPort[]): Promise<Port[]> {
  const have = new Set(found.map(({ id }) => id));
  const missing = found.flatMap(subPortsOf).filter((id) => !have.has(id));
  const subPorts = await listPorts(session, 'id', missing);
  return [...found, ...subPorts].map((raw) => toPort(raw, session));
}

const port: Adapter<Port> = {
  service: 'network',
  noun: 'port',
  /** A project may hold tens of thousands of ports, so they are never listed whole. */
  async list(session, { inventory, ownNetworkIds, securityGroupIds }) {
    const unrecorded = inventory.machines.filter(({ portIds }) => portIds.length === 0);
    const names = unrecorded.flatMap(({ name, portNames }) => [`${name}-0`, ...portNames]);
    const descriptions = [inventory.name, inventory.qualifiedName].map(capo.description);
    const found = await Promise.all([
      listPorts(session, 'network_id', ownNetworkIds),
      listPorts(session, 'security_groups', securityGroupIds),
      listPorts(session, 'description', descriptions),
      listPorts(session, 'name', names),
    ]);
    return withSubPorts(session, found.flat());
  },
  fetch: async (session, ids) => withSubPorts(session, await listPorts(session, 'id', ids)),
  remove: (session, { id }) => session.request('network', 'DELETE', at('ports', id)),
};

interface RawTrunk extends Raw {
  port_id?: string;
  admin_state_up?: boolean;
  sub_ports?: { port_id: string }[];
}

type RawExtensions = { extensions?: { alias: string }[] };

/** A 404 on the listing means "no trunks" only if the cloud says that it lacks the extension. */
async function lacksTrunks(session: Session): Promise<boolean> {
  const { extensions } = await session.get<RawExtensions>('network', '/extensions');
  return Array.isArray(extensions) && !extensions.some(({ alias }) => alias === 'trunk');
}

const trunk: Adapter<Trunk> = {
  service: 'network',
  noun: 'network trunk',
  async list(session) {
    const found = await listAll<RawTrunk>(session, 'trunks', {
      project_id: session.projectId,
    }).catch(async (error: unknown) => {
      if (statusOf(error) === 404 && (await lacksTrunks(session))) return [];
      throw error;
    });
    return found.map((raw) => ({
      kind: 'trunk',
      ...base(raw, session),
      portId: raw.port_id ?? '',
      subPortIds: (raw.sub_ports ?? []).map((sub) => sub.port_id),
      isDisabled: raw.admin_state_up === false || undefined,
    }));
  },
  async remove(session, { id, isDisabled }) {
    // Neutron refuses to delete a disabled trunk.
    const body = { trunk: { admin_state_up: true } };
    if (isDisabled) await session.request('network', 'PUT', at('trunks', id), { body });
    return session.request('network', 'DELETE', at('trunks', id));
  },
};

export const PORT_ADAPTERS = { port, trunk };
