import type { Stack } from '../../../model/resources.js';
import { at, base, type Adapter, type Raw } from './adapter.js';

interface RawStack extends Raw {
  stack_name?: string;
  stack_status?: string;
  stack_status_reason?: string | null;
  tags?: string[] | string | null;
  /** Given only to those who may see other projects' stacks. */
  project?: string;
}

export const stack: Adapter<Stack> = {
  service: 'orchestration',
  noun: 'stack',
  lingers: true,
  async list(session, { subject }) {
    // A stack is only ever ours through a HeatStack.
    if (subject.heatStacks.length === 0) return [];
    const found = await session.list<RawStack>('orchestration', '/stacks', 'stacks', {
      // A stack that Heat hides for its tags would look gone.
      show_hidden: 'true',
    });
    return found
      .filter((raw) => raw.stack_status !== 'DELETE_COMPLETE')
      .map((raw) => ({
        kind: 'stack',
        ...base(raw, session),
        name: raw.stack_name ?? '',
        status: raw.stack_status ?? '',
        statusReason: raw.stack_status_reason ?? '',
        projectId: raw.project ?? session.projectId,
        tags: typeof raw.tags === 'string' ? raw.tags.split(',') : (raw.tags ?? []),
      }));
  },
  // By name alone Heat only redirects.
  remove: (session, { name, id }) =>
    session.request('orchestration', 'DELETE', at('stacks', name, id)),
  condition: ({ status }) => (status === 'DELETE_IN_PROGRESS' ? 'busy' : undefined),
};
