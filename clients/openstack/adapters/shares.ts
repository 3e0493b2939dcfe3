import { MANILA_CLUSTER_KEY } from '../../../model/cloud/markers.js';
import type { Share, ShareSnapshot } from '../../../model/cloud/resources.js';
import { statusOf, undefinedIfNotFound } from '../errors.js';
import type { Session } from '../session.js';
import { at, getEach, utc, type Adapter, type Raw, type Scope } from './adapter.js';
import { sourceOf, storageCondition, storageFields, type RawStorage } from './storage.js';

/** The workload cluster has said that it has no share, so Manila's failure holds nothing back. */
const canSkip = (_status: number, { workload }: Scope): boolean =>
  workload.answered && !workload.hasShares;

type RawShare = RawStorage & {
  is_public?: boolean;
  is_soft_deleted?: boolean;
  share_group_id?: string | null;
};

const toShares = (found: RawShare[], session: Session): Share[] =>
  found.map((raw) => ({
    kind: 'share',
    ...storageFields(raw, session),
    copiedFrom: sourceOf(raw),
    isPublic: raw.is_public,
    isInRecycleBin: raw.is_soft_deleted,
    groupId: raw.share_group_id ?? undefined,
  }));

async function withAccessRules(session: Session, share: Share): Promise<Share> {
  const reply = await session
    .request<{ access_list?: Raw[] }>('share', 'GET', '/share-access-rules', {
      query: { share_id: share.id },
      headers: { 'X-OpenStack-Manila-API-Version': '2.45' },
    })
    .catch(undefinedIfNotFound);
  const accessRules = reply?.access_list?.map(({ id, created_at }) => ({
    id,
    createdAt: utc(created_at),
  }));
  return { ...share, accessRules };
}

const share: Adapter<Share> = {
  service: 'share',
  noun: 'share',
  deletesSlowly: true,
  async list(session, { workload, mayBeOurs }) {
    const found = toShares(await session.list('share', '/shares/detail', 'shares'), session);
    const matters = ({ id, metadata }: Share): boolean =>
      workload.storageWithId(id).length > 0 || mayBeOurs(id, metadata[MANILA_CLUSTER_KEY]);
    return Promise.all(found.map(async (it) => (matters(it) ? withAccessRules(session, it) : it)));
  },
  // Pages go by offset, so a listing can miss one while others are being deleted.
  fetch: async (session, ids) =>
    toShares(await getEach(session, 'share', ['shares', 'share'], ids), session),
  canSkip,
  // Manila refuses to delete a share in a group unless the group is named.
  remove: (session, { id, groupId }) =>
    session.request('share', 'DELETE', at('shares', id), { query: { share_group_id: groupId } }),
  condition: storageCondition,
};

type RawSnapshot = RawStorage & { share_id?: string };

const toSnapshots = (found: RawSnapshot[], session: Session): ShareSnapshot[] =>
  found.map((raw) => ({
    kind: 'share-snapshot',
    ...storageFields(raw, session),
    volumeId: raw.share_id ?? '',
  }));

async function withSnapshotAccess(
  session: Session,
  snapshot: ShareSnapshot,
): Promise<ShareSnapshot> {
  const reply = await session
    .get<{ snapshot_access_list?: Raw[] }>('share', at('snapshots', snapshot.id, 'access-list'))
    // 400 says that the snapshots of this share cannot be mounted.
    .catch((error: unknown) =>
      statusOf(error) === 400 ? { snapshot_access_list: [] } : undefinedIfNotFound(error),
    );
  return { ...snapshot, accessRules: reply?.snapshot_access_list?.map(({ id }) => ({ id })) };
}

const shareSnapshot: Adapter<ShareSnapshot> = {
  service: 'share',
  noun: 'share snapshot',
  deletesSlowly: true,
  async list(session, { workload }) {
    const found = toSnapshots(
      await session.list('share', '/snapshots/detail', 'snapshots'),
      session,
    );
    return Promise.all(
      found.map(async (it) =>
        workload.storageWithId(it.id).length > 0 ? withSnapshotAccess(session, it) : it,
      ),
    );
  },
  fetch: async (session, ids) =>
    toSnapshots(await getEach(session, 'share', ['snapshots', 'snapshot'], ids), session),
  canSkip,
  remove: (session, { id }) => session.request('share', 'DELETE', at('snapshots', id)),
  condition: storageCondition,
};

export const SHARE_ADAPTERS = { share, 'share-snapshot': shareSnapshot };
