// The actions that a project member may take on a volume, a share or a share's snapshot.
import { randomUUID } from 'node:crypto';
import { timestamp } from './cloud.js';
import { refuse, type Request } from './service.js';
import type { Row } from './table.js';

type Action = (row: Row, fields: any, request: Request) => unknown;

export const whenAvailable = (row: Row) =>
  row.status === 'available'
    ? row
    : refuse(400, `Its status must be available, but is ${row.status}.`);

const resize: Action = (row, { new_size }) => (row.size = new_size);

export const MEMBERS_ACTIONS: Record<string, Action> = {
  'os-extend': resize,
  'os-retype': (row, { new_type }) => (row.volume_type = new_type),
  'os-set_bootable': (row, { bootable }) => (row.bootable = String(bootable)),
  'os-set_image_metadata': (row, { metadata }) =>
    Object.assign((row.volume_image_metadata ??= {}), metadata),
  'os-update_readonly_flag': (row, { readonly }) =>
    (row.metadata.readonly = readonly ? 'True' : 'False'),
  'os-reimage': (row, { image_id }) =>
    Object.assign(whenAvailable(row), { bootable: 'true', volume_image_metadata: { image_id } }),
  'os-volume_upload_image': whenAvailable,
  'os-reserve': (row) => (whenAvailable(row).status = 'attaching'),
  'os-attach': (row, { host_name }) =>
    Object.assign(whenAvailable(row), {
      status: 'in-use',
      attachments: [{ server_id: null, host_name }],
    }),
  revert: whenAvailable,

  extend: resize,
  shrink: resize,
  allow_access: (row, fields) =>
    (row.hidden.accessRules ??= []).push({
      ...fields,
      id: randomUUID(),
      created_at: timestamp('.000000'),
    }),
  deny_access: ({ hidden }, { access_id }) =>
    (hidden.accessRules = hidden.accessRules.filter(({ id }: Row) => id !== access_id)),
  soft_delete(share, _, { db }) {
    requireNoDependents(db, share);
    whenAvailable(share).is_soft_deleted = true;
  },
};

export function requireNoDependents(db: Request['db'], share: Row): void {
  if (share.hidden.isLocked)
    refuse(403, `Resource lock/s prevent delete action on share ${share.id}.`);
  if (share.has_replicas) refuse(409, `Share ${share.id} has replicas.`);
  if (db.shareSnapshot.where('share', share.id).length > 0)
    refuse(403, 'Invalid share: Share still has 1 dependent snapshots.');
  if (share.hidden.hasBackup) refuse(403, 'Invalid share: Share still has 1 dependent backups.');
}
