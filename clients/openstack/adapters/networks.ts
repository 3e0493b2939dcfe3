import { capo, securityGroupMarker } from '../../../model/cloud/markers.js';
import type {
  FloatingIp,
  Network,
  SecurityGroup,
  SecurityGroupRule,
  Subnet,
} from '../../../model/cloud/resources.js';
import { compact, indexBy } from '../../../model/util/collections.js';
import { statusOf, undefinedIfNotFound } from '../errors.js';
import type { Session } from '../session.js';
import { at, base, utc, type Adapter, type Raw } from './adapter.js';
import { listAll, listWhere, namedByCapo, type RawSubnet } from './neutron.js';

const network: Adapter<Network> = namedByCapo('network');

const toSubnets = (found: RawSubnet[], session: Session): Subnet[] =>
  found.map((raw) => ({ kind: 'subnet', ...base(raw, session), networkId: raw.network_id ?? '' }));

const subnet: Adapter<Subnet> = {
  service: 'network',
  noun: 'subnet',
  async list(session, { inventory, ownNetworkIds }) {
    const found = await Promise.all([
      listWhere<RawSubnet>(session, 'subnets', 'network_id', ownNetworkIds),
      listWhere<RawSubnet>(session, 'subnets', 'name', [capo.network(inventory.qualifiedName)]),
    ]);
    return toSubnets(found.flat(), session);
  },
  fetch: async (session, ids) => toSubnets(await listWhere(session, 'subnets', 'id', ids), session),
  remove: (session, { id }) => session.request('network', 'DELETE', at('subnets', id)),
};

interface RawRule extends Raw {
  security_group_id?: string;
  remote_group_id?: string | null;
  direction?: string;
  port_range_min?: number | null;
  port_range_max?: number | null;
}

/** The rules in these groups, and those that refer to them. */
async function listRules(session: Session, groupIds: string[]): Promise<SecurityGroupRule[]> {
  const found = await Promise.all(
    ['security_group_id', 'remote_group_id'].map((field) =>
      listWhere<RawRule>(session, 'security-group-rules', field, groupIds),
    ),
  );
  return found.flat().map((raw) => ({
    id: raw.id,
    groupId: raw.security_group_id ?? '',
    remoteGroupId: raw.remote_group_id ?? undefined,
    description: raw.description ?? '',
    isIngress: raw.direction === 'ingress',
    port: (raw.port_range_min === raw.port_range_max && raw.port_range_min) || undefined,
    createdAt: utc(raw.created_at),
  }));
}

/** A group's own field `shared` says only whether it is shared with us. Undefined if we may not know. */
async function sharedAmong(session: Session, ids: string[]): Promise<Set<string> | undefined> {
  try {
    const policies = await listWhere<Raw & { object_id: string }>(
      session,
      'rbac-policies',
      'object_id',
      ids,
    ).catch(undefinedIfNotFound);
    return new Set(policies?.map(({ object_id }) => object_id));
  } catch (error) {
    if (statusOf(error) === 403) return undefined;
    throw error;
  }
}

const securityGroup: Adapter<SecurityGroup> = {
  service: 'network',
  noun: 'security group',
  async list(session) {
    // Without `fields`, every group comes with all its rules.
    const fields = ['id', 'name', 'description', 'project_id', 'tenant_id', 'created_at'];
    const found = await listAll(session, 'security-groups', {
      project_id: session.projectId,
      fields,
    });
    const groups = found.map((raw): SecurityGroup => ({
      kind: 'security-group',
      ...base(raw, session),
    }));
    const ofServices = groups.filter(securityGroupMarker).map(({ id }) => id);
    const [allRules, shared] = await Promise.all([
      listRules(session, ofServices),
      sharedAmong(session, ofServices),
    ]);
    const rules = indexBy(allRules, ({ groupId, remoteGroupId }) =>
      compact([groupId, remoteGroupId]),
    );
    return groups.map((group) =>
      securityGroupMarker(group)
        ? { ...group, rules: rules.get(group.id) ?? [], isShared: shared?.has(group.id) }
        : group,
    );
  },
  remove: (session, { id }) => session.request('network', 'DELETE', at('security-groups', id)),
};

export interface RawFloatingIp extends Raw {
  floating_ip_address?: string;
  floating_network_id?: string;
  port_id?: string | null;
  port_forwardings?: unknown[] | null;
}

const floatingIp: Adapter<FloatingIp> = {
  service: 'network',
  noun: 'floating ip',
  async list(session) {
    const found = await listAll<RawFloatingIp>(session, 'floatingips', {
      project_id: session.projectId,
    });
    return found.map((raw) => ({
      kind: 'floating-ip',
      ...base(raw, session),
      name: raw.floating_ip_address ?? '',
      address: raw.floating_ip_address ?? '',
      networkId: raw.floating_network_id ?? '',
      portId: raw.port_id ?? '',
      forwardsPorts: Boolean(raw.port_forwardings?.length),
    }));
  },
  remove: (session, { id }) => session.request('network', 'DELETE', at('floatingips', id)),
};

export const NETWORK_ADAPTERS = {
  network,
  subnet,
  'security-group': securityGroup,
  'floating-ip': floatingIp,
};
