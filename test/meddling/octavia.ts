// Changes to a load balancer, one part at a time.
import type { Network } from '../support/world/project.js';
import type { Resource } from '../support/world/resources.js';
import type { Cluster } from './cluster.js';
import { only } from './meddling.js';
import { exposed, LOAD_BALANCER_ID } from './workload.js';

/** Each change must end before the next. */
export async function write(
  on: Resource,
  c: Cluster,
  method: 'post' | 'put' | 'delete',
  path: string,
  body?: object,
) {
  const reply = await c.project.api[method]('load-balancer', path, body);
  await on.reaches('ACTIVE');
  return Object.values<any>(reply ?? {})[0];
}

export const first = async (it: Resource, parts: 'listeners' | 'pools'): Promise<string> =>
  only((await it.read())[parts][0]).id;

export const addListener = (it: Resource, c: Cluster, fields: object) =>
  write(it, c, 'post', '/listeners', {
    listener: { loadbalancer_id: it.id, protocol: 'TCP', protocol_port: 5432, ...fields },
  });

export const addPool = (it: Resource, c: Cluster, fields: object) =>
  write(it, c, 'post', '/pools', {
    pool: { loadbalancer_id: it.id, protocol: 'TCP', lb_algorithm: 'ROUND_ROBIN', ...fields },
  });

export const addMember = (it: Resource, c: Cluster, pool: string, member: object) =>
  write(it, c, 'post', `/pools/${pool}/members`, { member });

export const addPolicy = (it: Resource, c: Cluster, listener_id: string) =>
  write(it, c, 'post', '/l7policies', {
    l7policy: { listener_id, action: 'REDIRECT_TO_URL', redirect_url: 'https://blog.example' },
  });

/** What the cloud controller does for each port of a Service. */
export async function addServicePort(
  it: Resource,
  c: Cluster,
  service: string,
  protocol_port: number,
) {
  const name = `kube_service_${c.cloudName}_default_${service}`;
  const fields = { name: `listener_1_${name}`, tags: [name], protocol_port };
  const listener = await addListener(it, c, fields);
  const pool = await addPool(it, c, { name: `pool_1_${name}`, listener_id: listener.id });
  const [{ name: node, port }] = c.workers;
  const at = { address: port.address, subnet_id: c.subnet.id, protocol_port: 30443 };
  await addMember(it, c, pool.id, { name: node, ...at });
  return { name, listener: listener.id, pool: pool.id };
}

export const byHand = (c: Cluster, on: Network = c) =>
  c.project.loadBalancer({ name: 'by-hand', description: '', on });

/** A new Service joins a load balancer, as with the annotation `load-balancer-id`. */
export async function join(it: Resource, c: Cluster) {
  const parts = await addServicePort(it, c, 'joiner', 8443);
  await it.update({ tags: [...(await it.read()).tags, parts.name] });
  c.workload.set(parts.name, exposed('Service', 'joiner', { [LOAD_BALANCER_ID]: it.id }));
  return parts;
}
