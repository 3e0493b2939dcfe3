import type { ProjectScan } from '../../model/orphans.js';
import type { Kind } from '../../model/resources.js';
import { emptySubject } from '../../model/subject.js';
import { base, type Scope } from './adapters/adapter.js';
import { adapterFor } from './adapters/index.js';
import { listAll, type RawPort } from './adapters/neutron.js';
import { toPort } from './adapters/ports.js';
import type { Session } from './session.js';

/** The adapters of these kinds list the whole project when they are given no cluster. */
const LISTED_WHOLE: Kind[] = ['server', 'load-balancer', 'floating-ip', 'volume', 'snapshot'];

const NO_CLUSTER: Scope = {
  subject: emptySubject({ namespace: '', name: '' }),
  ownNetworkIds: [],
  networkIds: [],
  routerIds: [],
  securityGroupIds: [],
  isNeighboursNetwork: () => false,
};

const FIELDS = ['id', 'name', 'description', 'project_id', 'tenant_id', 'created_at'];
const PORT_FIELDS = [...FIELDS, 'network_id', 'device_id', 'device_owner', 'security_groups'];

/** Neutron's times are UTC, and older releases leave the Z out. */
const timeOf = (text: string): number => Date.parse(text.replace(/(?<=T[\d:.]+)$/, 'Z'));

/** Everything in a project that may carry a cluster's name, or show that the cluster lives. */
export async function scanProject(session: Session): Promise<ProjectScan> {
  const createdAt = new Map<string, number>();
  async function list(kind: Kind, fields = FIELDS): Promise<RawPort[]> {
    const found = await listAll<RawPort & { created_at?: string }>(session, `${kind}s`, {
      project_id: session.projectId,
      fields,
    });
    for (const { id, created_at } of found) if (created_at) createdAt.set(id, timeOf(created_at));
    return found;
  }

  const whole = LISTED_WHOLE.map(adapterFor)
    .filter(({ service }) => session.has(service))
    .map((adapter) => adapter.list(session, NO_CLUSTER));
  const named = (['network', 'router', 'security-group'] as const).map(async (kind) =>
    (await list(kind)).map((raw) => ({ kind, ...base(raw, session) })),
  );
  const ports = list('port', PORT_FIELDS).then((found) => found.map((raw) => toPort(raw, session)));
  return { resources: (await Promise.all([...whole, ...named, ports])).flat(), createdAt };
}
