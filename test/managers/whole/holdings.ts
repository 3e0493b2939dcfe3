// All that a project holds, listed with no regard to names or markers.
import type { CloudApi, Service } from '../../support/cloud-api.js';
import { Resource } from '../../support/world/index.js';
import { KINDS, type ResourceKind } from '../../support/world/resources.js';

export interface Holding {
  kind: string;
  id: string;
  body: any;
}

const LISTINGS: Record<string, [Service, path: string, key: string]> = {
  server: ['compute', '/servers/detail', 'servers'],
  'server-group': ['compute', '/os-server-groups', 'server_groups'],
  volume: ['volume', '/volumes/detail', 'volumes'],
  snapshot: ['volume', '/snapshots/detail', 'snapshots'],
  network: ['network', '/networks', 'networks'],
  subnet: ['network', '/subnets', 'subnets'],
  router: ['network', '/routers', 'routers'],
  port: ['network', '/ports', 'ports'],
  trunk: ['network', '/trunks', 'trunks'],
  'floating-ip': ['network', '/floatingips', 'floatingips'],
  'security-group': ['network', '/security-groups', 'security_groups'],
  'load-balancer': ['load-balancer', '/loadbalancers', 'loadbalancers'],
  listener: ['load-balancer', '/listeners', 'listeners'],
  pool: ['load-balancer', '/pools', 'pools'],
  'health-monitor': ['load-balancer', '/healthmonitors', 'healthmonitors'],
  share: ['share', '/shares/detail', 'shares'],
  zone: ['dns', '/zones', 'zones'],
  recordset: ['dns', '/recordsets?limit=max', 'recordsets'],
  stack: ['orchestration', '/stacks', 'stacks'],
};

/** These change by themselves. */
const RESTLESS = [
  'updated',
  'updated_at',
  'revision_number',
  'operating_status',
  'serial',
  'version',
];

async function inBarbican(api: CloudApi, kind: 'secret' | 'container'): Promise<Holding[]> {
  const page = await api.get('key-manager', `/${kind}s?limit=100`);
  if (page.next) throw new Error(`Barbican holds more than one page of ${kind}s.`);
  const idOf = (body: any) => body[`${kind}_ref`].split('/').at(-1);
  return page[`${kind}s`].map((body: any) => ({ kind, id: idOf(body), body }));
}

export async function holdingsOf(api: CloudApi): Promise<Holding[]> {
  if (!api.has('key-manager')) {
    throw new Error('This test needs the 2025.1 lab, for Barbican. See test/lab/README.md.');
  }
  const lists = Object.entries(LISTINGS).map(async ([kind, [service, path, key]]) =>
    (await api.list(service, path, key))
      // The external network is visible to all.
      .filter((it) => !['network', 'subnet'].includes(kind) || it.project_id === api.projectId)
      // These are part of their zone.
      .filter((it) => kind !== 'recordset' || !['SOA', 'NS'].includes(it.type))
      .map((body) => ({ kind, id: body.id, body })),
  );
  const all = await Promise.all([
    ...lists,
    inBarbican(api, 'secret'),
    inBarbican(api, 'container'),
  ]);
  return all.flat();
}

export const nameOf = ({ body }: Holding): string =>
  body.name || body.stack_name || body.description || body.device_owner || '';

export const label = (it: Holding) => `${it.kind} ${nameOf(it)} (${it.id})`;

export const asResource = (api: CloudApi, it: Holding) =>
  new Resource(api, it.kind as ResourceKind, it.id, nameOf(it), it.body);

export const without = (all: Holding[], some: Holding[]) =>
  all.filter(({ id }) => !some.some((it) => it.id === id));

/** Lists come in no fixed order. */
function steady(value: any): unknown {
  if (Array.isArray(value)) return value.map((it) => JSON.stringify(steady(it))).sort();
  if (!value || typeof value !== 'object') return value;
  const keys = Object.keys(value).filter((key) => !RESTLESS.includes(key));
  return Object.fromEntries(keys.sort().map((key) => [key, steady(value[key])]));
}

/** Every field of each, in a form that two listings can be compared in. */
export const statesOf = (holdings: Holding[]) =>
  Object.fromEntries(holdings.map((it) => [label(it), steady(it.body)]));

/** Deletes all that the project holds, but for `kept` and what goes only with the project. */
export async function removeAllBut(
  api: CloudApi,
  kept: Holding[],
  remove = (it: Resource) => it.remove(),
) {
  const goesWithItsOwner = ({ kind, body }: Holding) =>
    (kind === 'port' && body.device_owner.startsWith('network:')) ||
    (kind === 'security-group' && body.name === 'default');
  const doomed = without(await holdingsOf(api), kept).filter((it) => !goesWithItsOwner(it));
  const ofKind = (kind: string) => doomed.filter((it) => it.kind === kind);
  for (const kind of Object.keys(KINDS) as ResourceKind[]) {
    await Promise.all(ofKind(kind).map((it) => remove(asResource(api, it))));
  }
}
