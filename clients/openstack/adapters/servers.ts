import type { Server } from '../../../model/cloud/resources.js';
import type { Session } from '../session.js';
import { at, base, getEach, utc, type Adapter, type Raw } from './adapter.js';

interface RawServer extends Raw {
  created?: string;
  locked?: boolean;
  'OS-EXT-STS:task_state'?: string | null;
}

const toServers = (found: RawServer[], session: Session): Server[] =>
  found
    .filter(({ status }) => status !== 'DELETED')
    .map((raw) => ({
      kind: 'server',
      ...base(raw, session),
      status: raw['OS-EXT-STS:task_state']?.endsWith('deleting') ? 'deleting' : (raw.status ?? ''),
      createdAt: utc(raw.created),
      locked: raw.locked === true,
    }));

/** Nova reads the filter as a regular expression; a dot in a name only matches a little more. */
function nameFilter([first = '', ...others]: string[]): string | undefined {
  let prefix = first;
  for (const name of others) while (!name.startsWith(prefix)) prefix = prefix.slice(0, -1);
  return /^[\w.-]+$/.test(prefix) ? `^${prefix}` : undefined;
}

/** Nova remembers a project's deleted servers until an admin archives them. Living ones come too. */
export function listDeletedServers(
  session: Session,
  names: string[],
  since = '2000-01-01T00:00:00Z',
): Promise<{ id: string; name: string }[]> {
  return session.list('compute', '/servers', 'servers', {
    name: nameFilter(names),
    'changes-since': since,
  });
}

const server: Adapter<Server> = {
  service: 'compute',
  noun: 'server',
  deletesSlowly: true,
  async list(session, { inventory }) {
    const names = [inventory.name, ...inventory.machines.map(({ name }) => name)];
    const name = inventory.namespace ? nameFilter(names) : undefined;
    return toServers(
      await session.list<RawServer>('compute', '/servers/detail', 'servers', { name }),
      session,
    );
  },
  // A listing misses servers that were renamed or soft-deleted.
  fetch: async (session, ids) =>
    toServers(await getEach<RawServer>(session, 'compute', ['servers', 'server'], ids), session),
  remove: (session, { id }) => session.request('compute', 'DELETE', at('servers', id)),
  condition({ status }) {
    if (status === 'SOFT_DELETED') return 'soft-deleted';
    return status === 'deleting' ? 'busy' : undefined;
  },
};

export const SERVER_ADAPTERS = { server };
