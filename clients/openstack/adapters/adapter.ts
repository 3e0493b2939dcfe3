import type { CloudResource } from '../../../model/cloud/resources.js';
import { WorkloadIndex } from '../../../model/kube/workload.js';
import { emptyInventory, type Inventory } from '../../../model/teardown/inventory.js';
import type { Finding } from '../../../model/teardown/record.js';
import { compact } from '../../../model/util/collections.js';
import type { Service } from '../catalog.js';
import { badReply, undefinedIfNotFound } from '../errors.js';
import type { Session } from '../session.js';

/** Where to look. It only saves calls: whatever comes back is judged on its own merits. */
export interface Scope {
  inventory: Inventory;
  workload: WorkloadIndex;
  /** The verdicts so far, on deleted resources too. */
  findings: Finding[];
  /** The networks that are the cluster's own, or may be. */
  ownNetworkIds: string[];
  /** Those, and the ones that it borrows. */
  networkIds: string[];
  routerIds: string[];
  securityGroupIds: string[];
  /** The cluster's own network is in this listing, so we must know whose amphora may be on it. */
  tracesAmphorae?: boolean;
  /** Networks that only other clusters are on. */
  isNeighboursNetwork: (id: string) => boolean;
  /** Whether this load balancer may be the cluster's even on such a network. */
  mayBeOurs: (balancerId: string, markerName: string | undefined) => boolean;
}

/** With no cluster to narrow the search, an adapter lists all that it ever lists by project. */
export const WHOLE_PROJECT: Scope = {
  inventory: emptyInventory({ namespace: '', name: '' }),
  workload: new WorkloadIndex(undefined),
  findings: [],
  ownNetworkIds: [],
  networkIds: [],
  routerIds: [],
  securityGroupIds: [],
  isNeighboursNetwork: () => false,
  mayBeOurs: () => true,
};

/** All that differs between kinds of resource. */
export interface Adapter<R> {
  service: Service;
  list(session: Session, scope: Scope): Promise<R[]>;
  /** Those of the IDs that exist. For known resources that `list` may not cover. */
  fetch?(session: Session, ids: string[]): Promise<R[]>;
  /** Whether the teardown can do without a listing that failed like this. */
  canSkip?(status: number, scope: Scope): boolean;
  /** Absent for kinds that are only reported. */
  remove?(session: Session, resource: R): Promise<unknown>;
  /** Whether it is still there for a while after its delete was accepted. */
  deletesSlowly?: true;
  /** `busy`: a delete would be refused or repeated. `stuck`: the same, until somebody steps in. */
  condition?(resource: R): 'busy' | 'stuck' | 'soft-deleted' | undefined;
  /** The words of the `openstack` command for this kind. */
  noun: string;
}

export interface Raw {
  id: string;
  name?: string | null;
  description?: string | null;
  status?: string | null;
  project_id?: string | null;
  tenant_id?: string | null;
  created_at?: string | null;
}

/** OpenStack's times are UTC, and most services leave the Z out. */
export const utc = (time: string | null | undefined): string | undefined =>
  time?.replace(/(?<=T[\d:]+)(\.\d+)?Z?$/, 'Z');

export const base = (raw: Raw, session: Session): Omit<CloudResource, 'kind'> => ({
  id: raw.id,
  name: raw.name ?? '',
  description: raw.description ?? '',
  status: raw.status ?? '',
  projectId: raw.project_id ?? raw.tenant_id ?? '',
  place: session.place,
  createdAt: utc(raw.created_at),
});

export const at = (...segments: string[]): string =>
  `/${segments.map(encodeURIComponent).join('/')}`;

/** Asks for each ID by itself. The caller has just listed the service, so a 404 means gone. */
export async function getEach<T extends Raw>(
  session: Session,
  service: Service,
  [collection, key]: [collection: string, key: string],
  ids: string[],
): Promise<T[]> {
  async function get(id: string): Promise<T | undefined> {
    const path = at(collection, id);
    const body = await session
      .get<Record<string, T | undefined>>(service, path)
      .catch(undefinedIfNotFound);
    if (!body || body[key]?.id === id) return body?.[key];
    throw badReply(service, path, `the reply is not that ${key}`);
  }
  return compact(await Promise.all(ids.map(get)));
}
