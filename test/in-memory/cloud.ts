// Stands in for our OpenStack sessions, and for the calls of the adapters.
import { adapterFor } from '../../clients/openstack/adapters/index.js';
import { CloudLimiter } from '../../clients/openstack/limiter.js';
import { PermitExpired } from '../../clients/permit.js';
import { CLOUD_KINDS } from '../../model/ownership/judge.js';
import type { Calls } from './calls.js';

/** A project's resources, as the product's model spells them. */
export interface Project {
  list(kind: string): any[];
  /** Throws if the cloud refuses. */
  remove(resource: any): void;
  missingServices?: string[];
}

for (const kind of CLOUD_KINDS) {
  const adapter = adapterFor(kind);
  adapter.list = (session: any) => session.listKind(kind);
  adapter.fetch = undefined;
  adapter.remove &&= (session: any, resource) => session.remove(resource);
}

export function memorySessions(calls: Calls, project: Project) {
  const limiter = new CloudLimiter(16, Infinity);
  const session = {
    projectId: 'shop',
    place: 'shop/north',
    user: {},
    permit: () => false,
    has: (service: string) => !project.missingServices?.includes(service),
    /** Nova's and Heat's memory of what was deleted. */
    list: async () => [],
    reserve: (most: number, work: any) => limiter.run('shop', work, most),
    withPermit: (permit: () => boolean) => ({ ...session, permit }),
    async listKind(kind: string) {
      await calls.before({ to: 'cloud', method: 'LIST', kind });
      return structuredClone(project.list(kind));
    },
    async remove(resource: any) {
      await calls.before({ to: 'cloud', method: 'DELETE', kind: resource.kind });
      if (!this.permit()) throw new PermitExpired();
      project.remove(resource);
      calls.made(`delete ${resource.kind}/${resource.id}`, {
        isDestructive: true,
        object: resource,
      });
    },
  };
  return { open: async () => session };
}
