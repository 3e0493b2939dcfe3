import type { Share, VolumeCopy } from '../../../model/cloud/resources.js';
import type { Session } from '../session.js';
import { at, getEach, type Adapter, type Scope } from './adapter.js';
import { sourceOf, storageCondition, storageFields, type RawStorage } from './storage.js';

/** The workload cluster has said that it has no share, so Manila's failure holds nothing back. */
const canSkip = (_status: number, { workload }: Scope): boolean =>
  workload.answered && !workload.hasShares;

const toShares = (found: RawStorage[], session: Session): Share[] =>
  found.map((raw) => ({
    kind: 'share',
    ...storageFields(raw, session),
    copiedFrom: sourceOf(raw),
  }));

const share: Adapter<Share> = {
  service: 'share',
  noun: 'share',
  deletesSlowly: true,
  list: async (session) =>
    toShares(await session.list('share', '/shares/detail', 'shares'), session),
  // Pages go by offset, so a listing can miss one while others are being deleted.
  fetch: async (session, ids) =>
    toShares(await getEach(session, 'share', ['shares', 'share'], ids), session),
  canSkip,
  remove: (session, { id }) => session.request('share', 'DELETE', at('shares', id)),
  condition: storageCondition,
};

type RawSnapshot = RawStorage & { share_id?: string };
type ShareSnapshot = VolumeCopy<'share-snapshot'>;

const toSnapshots = (found: RawSnapshot[], session: Session): ShareSnapshot[] =>
  found.map((raw) => ({
    kind: 'share-snapshot',
    ...storageFields(raw, session),
    volumeId: raw.share_id ?? '',
  }));

const shareSnapshot: Adapter<ShareSnapshot> = {
  service: 'share',
  noun: 'share snapshot',
  deletesSlowly: true,
  list: async (session) =>
    toSnapshots(await session.list('share', '/snapshots/detail', 'snapshots'), session),
  fetch: async (session, ids) =>
    toSnapshots(await getEach(session, 'share', ['snapshots', 'snapshot'], ids), session),
  canSkip,
  remove: (session, { id }) => session.request('share', 'DELETE', at('snapshots', id)),
  condition: storageCondition,
};

export const SHARE_ADAPTERS = { share, 'share-snapshot': shareSnapshot };
