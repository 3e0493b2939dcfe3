// What the model of stock reads, from a real cloud and a real API server.
import { camelCase } from 'es-toolkit/string';
import { nova } from '../../meddling/common-writes.js';
import type { Snapshot } from '../../meddling/stock.js';
import { inKubernetes, type Place } from '../support/real-cluster.js';
import { holdingsOf, type Holding } from '../whole/holdings.js';

/** Neutron's and Octavia's own ports come and go with what they serve. */
const isServicePort = ({ kind, body }: Holding) =>
  kind === 'port' &&
  (/^(network:|Octavia)/.test(body.device_owner) || /^(octavia|ovn)-lb-/.test(body.name));

export async function listProject({ project: { api } }: Place): Promise<Holding[]> {
  const all = await holdingsOf(api);
  const rules = all
    .flatMap(({ body }) => body.security_group_rules ?? [])
    .map((body) => ({ kind: 'security-group-rule', id: body.id, body }));
  return [...all.filter((it) => !isServicePort(it)), ...rules];
}

export async function takeSnapshot(cluster: Place, holdings: Holding[]): Promise<Snapshot> {
  const [objects, { servers }] = await Promise.all([
    inKubernetes(cluster),
    nova(cluster, 'GET', '/servers/detail'),
  ]);
  const attachments = servers.flatMap((it: any) => it['os-extended-volumes:volumes_attached']);
  const bodies = new Map(holdings.map(({ id, body }) => [id, body]));
  return {
    objects: (kind) => objects.filter((it) => it.kind === kind),
    all: (kind) => holdings.filter((it) => camelCase(it.kind) === kind).map(({ body }) => body),
    goesWithServer: ({ id }) =>
      attachments.some((it: any) => it.id === id && it.delete_on_termination),
    loadBalancerOf: (part) =>
      (part.loadbalancers ?? bodies.get(part.pools[0].id).loadbalancers)[0].id,
  };
}
