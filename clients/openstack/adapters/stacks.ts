import type { Stack } from '../../../model/cloud/resources.js';
import { hasPrefix } from '../../../model/kube/heat-stacks.js';
import type { Query, Session } from '../session.js';
import { at, base, type Adapter, type Raw } from './adapter.js';
import { resourcesOf } from './stack-resources.js';

interface RawStack extends Raw {
  stack_name?: string;
  stack_status?: string;
  stack_status_reason?: string | null;
  tags?: string[] | string | null;
  /** Given only to those who may see other projects' stacks. */
  project?: string;
}

const toStack = (raw: RawStack, session: Session): Stack => ({
  kind: 'stack',
  ...base(raw, session),
  name: raw.stack_name ?? '',
  status: raw.stack_status ?? '',
  statusReason: raw.stack_status_reason ?? '',
  projectId: raw.project ?? session.projectId,
  tags: typeof raw.tags === 'string' ? raw.tags.split(',') : (raw.tags ?? []),
  resources: [],
});

async function listStacks(session: Session, query: Query = {}): Promise<Stack[]> {
  // A stack that Heat hides for its tags would look gone.
  const all = { show_hidden: 'true', ...query };
  const found = await session.list<RawStack>('orchestration', '/stacks', 'stacks', all);
  return found.map((raw) => toStack(raw, session));
}

/** The stacks with these IDs, deleted ones too. */
export async function findStacks(session: Session, ids: string[]): Promise<Stack[]> {
  const found = await listStacks(session, { id: ids.slice(0, 50), show_deleted: 'true' });
  return found.filter(({ id }) => ids.includes(id));
}

const stack: Adapter<Stack> = {
  service: 'orchestration',
  noun: 'stack',
  deletesSlowly: true,
  async list(session, { inventory: { heatStacks } }) {
    // A stack is only ever ours through a HeatStack.
    if (heatStacks.length === 0) return [];
    const mayBeDeleted = ({ id, name, status }: Stack): boolean =>
      status !== 'DELETE_IN_PROGRESS' &&
      heatStacks.some(({ stackIds, namePrefix }) =>
        stackIds.length > 0 ? stackIds.includes(id) : hasPrefix(name, namePrefix),
      );
    const found = (await listStacks(session)).filter(({ status }) => status !== 'DELETE_COMPLETE');
    return Promise.all(
      found.map(async (each) =>
        mayBeDeleted(each) ? { ...each, resources: await resourcesOf(session, each) } : each,
      ),
    );
  },
  // By name alone Heat only redirects.
  remove: (session, { name, id }) =>
    session.request('orchestration', 'DELETE', at('stacks', name, id)),
  condition: ({ status }) => (status === 'DELETE_IN_PROGRESS' ? 'busy' : undefined),
};

export const STACK_ADAPTERS = { stack };
