// What the writes to several services have in common.
import { CloudError, type Service } from '../support/cloud-api.js';
import type { Resource } from '../support/world/resources.js';
import type { Cluster } from './cluster.js';
import { happens, harmless, takes } from './meddling.js';

export const post = (it: Resource, { project }: Cluster, path: string, body: object) =>
  project.api.post(it.service, it.path + path, body);
export const put = (it: Resource, { project }: Cluster, path: string, body: object) =>
  project.api.put(it.service, it.path + path, body);

/** Makes calls to a service with these headers, and throws on a refusal. */
const callerOf =
  (service: Service, headers: Record<string, string>) =>
  async ({ project }: Pick<Cluster, 'project'>, method: string, path: string, body?: object) => {
    const reply = await project.api.request(service, method, path, body, headers);
    if (reply.status >= 300) throw new CloudError(`${method} ${service} ${path}`, reply);
    return reply.body;
  };

export const nova = callerOf('compute', { 'X-OpenStack-Nova-API-Version': '2.87' });
export const cinder = callerOf('volume', { 'OpenStack-API-Version': 'volume 3.68' });
export const manila = callerOf('share', {
  'X-OpenStack-Manila-API-Version': '2.81',
  'X-OpenStack-Manila-API-Experimental': 'True',
});
export const barbican = callerOf('key-manager', { 'OpenStack-API-Version': 'key-manager 1.1' });
export const designate = callerOf('dns', {});
export const heat = callerOf('orchestration', {});

export const COST_CENTRE = { 'cost-centre': '7' };
export const TAGS = { tags: ['cost-centre=7'] };

/** A setting that says nothing about whose the resource is, or whether it is needed. */
export const adjust = (fields: object) => harmless((it) => it.update(fields));
export const label = harmless((it, c) => post(it, c, '/metadata', { metadata: COST_CENTRE }));
export const remove = happens((it) => it.remove());
export const RELABELLING = {
  rename: takes((it) => it.update({ name: 'do-not-delete' })),
  describe: takes((it) => it.update({ description: 'The database team needs this' })),
};

/** Somebody's own server, on the cluster's network or in one of its groups. */
export async function database(c: Cluster, groups: Resource[] = []) {
  const port = await c.project.port('database-port', c, { groups });
  return { port, server: await c.project.server('database', port) };
}
