import { capo, loadBalancerMarker } from '../../../model/cloud/markers.js';
import type { LoadBalancer, Member } from '../../../model/cloud/resources.js';
import type { Query, Session } from '../session.js';
import { at, base, type Adapter, type Raw, type Scope } from './adapter.js';
import { listListeners, secretIdsOf } from './listeners.js';
import { findHolders } from './neutron.js';

interface RawLoadBalancer extends Raw {
  provisioning_status?: string;
  vip_port_id?: string | null;
  vip_subnet_id?: string | null;
  vip_network_id?: string | null;
  tags?: string[] | null;
  pools?: { id: string }[] | null;
}

interface RawMember extends Raw {
  address?: string;
  subnet_id?: string | null;
}

const listBalancers = (session: Session, query: Query): Promise<RawLoadBalancer[]> =>
  session.list('load-balancer', '/loadbalancers', 'loadbalancers', query);

/** Members cost a call for each pool, so they are read only where they can change a verdict. */
function membersMatter(raw: RawLoadBalancer, session: Session, scope: Scope): boolean {
  const named = base(raw, session);
  const marker = loadBalancerMarker({ ...named, tags: raw.tags ?? [] });
  const forServices =
    marker !== undefined || raw.tags?.some((tag) => tag.startsWith('kube_service_')) === true;
  const mayBeApi = named.name === capo.loadBalancer(scope.inventory.qualifiedName);
  const recorded = scope.inventory.recorded.some(({ id }) => id === raw.id);
  return (
    (forServices || (mayBeApi && !recorded)) &&
    raw.provisioning_status !== 'PENDING_DELETE' &&
    (!scope.isNeighboursNetwork(raw.vip_network_id ?? '') ||
      scope.mayBeOurs(raw.id, marker?.cluster))
  );
}

async function membersOf(
  session: Session,
  balancers: RawLoadBalancer[],
): Promise<Map<string, Member[]>> {
  const listed = await Promise.all(
    balancers.map(async ({ id, pools, vip_subnet_id }) => {
      const pages = await Promise.all(
        (pools ?? []).map((pool) =>
          session.list<RawMember>('load-balancer', at('pools', pool.id, 'members'), 'members'),
        ),
      );
      const members = pages.flat().map((member) => ({
        name: member.name ?? '',
        address: member.address ?? '',
        subnetId: member.subnet_id ?? vip_subnet_id ?? '',
      }));
      return { id, members };
    }),
  );
  const all = listed.flatMap(({ members }) => members);
  const find = await findHolders(
    session,
    all.map(({ address }) => address),
    all.map(({ subnetId }) => subnetId),
  );
  return new Map(
    listed.map(({ id, members }) => [
      id,
      members.map(({ name, address, subnetId }) => ({ name, ...find(address, [subnetId], name) })),
    ]),
  );
}

/** By load balancer, the TLS secrets of those that may be the cluster's Ingresses. */
async function secretsOf(
  session: Session,
  balancers: RawLoadBalancer[],
): Promise<Map<string, string[]>> {
  const ingresses = balancers.filter(({ name }) => name?.startsWith('kube_ingress_'));
  const entries = ingresses.map(async ({ id }) => {
    const listeners = await listListeners(session, { loadbalancer_id: id });
    return [id, listeners.flatMap(secretIdsOf)] as const;
  });
  return new Map(await Promise.all(entries));
}

const loadBalancer: Adapter<LoadBalancer> = {
  service: 'load-balancer',
  noun: 'loadbalancer',
  deletesSlowly: true,
  async list(session, scope) {
    const listed = await listBalancers(session, { project_id: session.projectId });
    const found = listed.filter((raw) => raw.provisioning_status !== 'DELETED');
    const candidates = found.filter((raw) => membersMatter(raw, session, scope));
    const [members, secrets] = await Promise.all([
      membersOf(session, candidates),
      secretsOf(session, candidates),
    ]);
    return found.map((raw) => ({
      kind: 'load-balancer',
      ...base(raw, session),
      status: raw.provisioning_status ?? '',
      vipPortId: raw.vip_port_id ?? '',
      vipNetworkId: raw.vip_network_id ?? '',
      tags: raw.tags ?? [],
      members: members.get(raw.id) ?? [],
      secretIds: secrets.get(raw.id),
    }));
  },
  remove: (session, { id }) =>
    session.request('load-balancer', 'DELETE', at('loadbalancers', id), {
      query: { cascade: 'true' },
    }),
  condition: ({ status }) => (status.startsWith('PENDING_') ? 'busy' : undefined),
};

export const LOAD_BALANCER_ADAPTERS = { 'load-balancer': loadBalancer };
