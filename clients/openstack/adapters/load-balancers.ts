import { union } from 'es-toolkit/array';
import { capo, loadBalancerMarker, sharerMarkers } from '../../../model/cloud/markers.js';
import type { LoadBalancer, Member } from '../../../model/cloud/resources.js';
import { mayBeMemberPort } from '../../../model/cloud/service-ports.js';
import type { Query, Session } from '../session.js';
import { at, base, type Adapter, type Raw, type Scope } from './adapter.js';
import { PART_ADAPTERS, partsOf } from './listeners.js';
import { findHolders, listPorts } from './neutron.js';
import { toPort } from './ports.js';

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
  protocol_port?: number;
  subnet_id?: string | null;
}

const listBalancers = (session: Session, query: Query): Promise<RawLoadBalancer[]> =>
  session.list('load-balancer', '/loadbalancers', 'loadbalancers', query);

const labelsOf = (raw: RawLoadBalancer): Pick<LoadBalancer, 'name' | 'description' | 'tags'> => ({
  name: raw.name ?? '',
  description: raw.description ?? '',
  tags: raw.tags ?? [],
});

const isByHand = (raw: RawLoadBalancer): boolean =>
  !loadBalancerMarker(labelsOf(raw)) && !raw.name?.startsWith(capo.network(''));

/** Only their members show which of these has an amphora on the cluster's network. */
async function mayHaveAmphoraThere(
  session: Session,
  balancers: RawLoadBalancer[],
  { tracesAmphorae, ownNetworkIds }: Scope,
): Promise<RawLoadBalancer[]> {
  const byHand = tracesAmphorae ? balancers.filter(isByHand) : [];
  const ports = byHand.length > 0 ? await listPorts(session, 'network_id', ownNetworkIds) : [];
  return ports.some((raw) => mayBeMemberPort(toPort(raw, session))) ? byHand : [];
}

/** Members cost a call for each pool, so they are read only where they can change a verdict or a blocker. */
function membersMatter(raw: RawLoadBalancer, scope: Scope): boolean {
  const labels = labelsOf(raw);
  const marker = loadBalancerMarker(labels);
  const forServices =
    marker !== undefined ||
    labels.tags.some((tag) => tag.startsWith('kube_service_')) ||
    scope.workload.servicesWith(raw.id).length > 0;
  const mayBeApi = labels.name === capo.loadBalancer(scope.inventory.qualifiedName);
  const recorded = scope.inventory.recorded.some(({ id }) => id === raw.id);
  return (
    (forServices || (mayBeApi && !recorded)) &&
    (!scope.isNeighboursNetwork(raw.vip_network_id ?? '') ||
      [marker, ...sharerMarkers(labels)].some((it) => scope.mayBeOurs(raw.id, it?.cluster)))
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
      const members = pages.flatMap((page, index) =>
        page.map((member) => ({
          poolId: pools?.[index]?.id,
          port: member.protocol_port,
          name: member.name ?? '',
          address: member.address ?? '',
          subnetId: member.subnet_id ?? vip_subnet_id ?? '',
        })),
      );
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
      members.map(({ address, subnetId, ...member }) => ({
        ...member,
        ...find(address, [subnetId], member.name),
      })),
    ]),
  );
}

/** By ID, what would go with each load balancer that a Service or an Ingress made. */
async function detailsOf(
  session: Session,
  balancers: RawLoadBalancer[],
): Promise<Map<string, Pick<LoadBalancer, 'parts' | 'secretIds'>>> {
  const entries = balancers
    .filter((raw) => loadBalancerMarker(labelsOf(raw)))
    .map(async ({ id, name }) => {
      const { parts, secretIds } = await partsOf(session, id);
      const isIngress = name?.startsWith('kube_ingress_');
      return [id, { parts, secretIds: isIngress ? secretIds : undefined }] as const;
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
    const staying = found.filter((raw) => raw.provisioning_status !== 'PENDING_DELETE');
    const candidates = union(
      staying.filter((raw) => membersMatter(raw, scope)),
      await mayHaveAmphoraThere(session, staying, scope),
    );
    const [members, details] = await Promise.all([
      membersOf(session, candidates),
      detailsOf(session, candidates),
    ]);
    return found.map((raw) => ({
      kind: 'load-balancer',
      ...base(raw, session),
      status: raw.provisioning_status ?? '',
      vipPortId: raw.vip_port_id ?? '',
      vipNetworkId: raw.vip_network_id ?? '',
      tags: raw.tags ?? [],
      members: members.get(raw.id) ?? [],
      ...details.get(raw.id),
    }));
  },
  remove: (session, { id }) =>
    session.request('load-balancer', 'DELETE', at('loadbalancers', id), {
      query: { cascade: 'true' },
    }),
  condition: ({ status }) => (status.startsWith('PENDING_') ? 'busy' : undefined),
};

export const LOAD_BALANCER_ADAPTERS = { 'load-balancer': loadBalancer, ...PART_ADAPTERS };
