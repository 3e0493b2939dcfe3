// The writes to Cinder's volumes, Manila's shares, and the snapshots of both.
import type { Resource } from '../support/world/resources.js';
import type { Cluster } from './cluster.js';
import {
  cinder,
  COST_CENTRE,
  database,
  label,
  manila,
  nova,
  post,
  put,
  RELABELLING,
  remove,
} from './common-writes.js';
import { beside, erases, happens, harmless, only, takes, uses } from './meddling.js';

const KEEP = { 'janitor.capi.azimuth-cloud.com/keep': 'true' };
const ANOTHER_HOST = { access_type: 'ip', access_to: '192.0.2.7' };

const keep = uses((it, c) => post(it, c, '/metadata', { metadata: KEEP }));
const unlabel = takes((it, c) => put(it, c, '/metadata', { metadata: {} }));

const isClaim = ({ name }: Resource) => name.startsWith('pvc-');
const available = async (it: Resource) => only((await it.read()).status === 'available' && it);

async function attachmentOf(it: Resource) {
  const server = only((await it.read()).attachments[0]?.server_id);
  return `/servers/${server}/os-volume_attachments/${it.id}`;
}

async function detach(it: Resource, c: Cluster) {
  await c.project.api.delete('compute', await attachmentOf(it));
  await it.reaches('available');
}

export const setDeleteOnTermination = async (
  it: Resource,
  c: Cluster,
  delete_on_termination: boolean,
) =>
  nova(c, 'PUT', await attachmentOf(it), {
    volumeAttachment: { volumeId: it.id, delete_on_termination },
  });

const actOn = (it: Resource, c: Cluster, action: object) =>
  manila(c, 'POST', `${it.path}/action`, action);

const resize = (action: 'extend' | 'shrink', new_size: number) =>
  harmless(async (it, c) => {
    await actOn(it, c, { [action]: { new_size } });
    await it.reaches('available');
  });

export const STORAGE_WRITES = {
  volume: {
    ...RELABELLING,
    'set metadata': label,
    extend: harmless((it, c) =>
      cinder(c, 'POST', `${it.path}/action`, { 'os-extend': { new_size: 2 } }),
    ),
    "set the janitor's keep": keep,
    'preserve it on termination': uses(
      (it, c) => only(!isClaim(it)) && setDeleteOnTermination(it, c, false),
    ),
    'have it deleted on termination': happens(
      (it, c) => only(isClaim(it)) && setDeleteOnTermination(it, c, true),
    ),
    detach: uses((it, c) => only(!isClaim(it)) && detach(it, c)),
    'attach it to another server': uses(async (it, c) => {
      if ((await it.read()).status === 'in-use') await detach(it, c);
      await c.project.attach(it, (await database(c)).server);
    }),
    'make it read-only': uses(async (it) => {
      await (await available(it)).act({ 'os-update_readonly_flag': { readonly: true } });
    }),
    'make it bootable': uses((it) => it.act({ 'os-set_bootable': { bootable: true } })),
    'offer it to another project': uses((it, c) =>
      c.project.api.post('volume', '/os-volume-transfer', { transfer: { volume_id: it.id } }),
    ),
    'take a snapshot': uses((it, c) => c.project.snapshot('before-upgrade', it)),
    'back it up': beside((it, c) => c.project.create('backup', { volume_id: it.id, force: true })),
    'clone it, with its labels': beside(async (it, c) => {
      const { name, description, metadata } = await it.read();
      await c.project.volume(name, { description, metadata, source_volid: it.id });
    }),
    delete: happens(async (it, { roles: { snapshot } }) => {
      await available(it);
      if (snapshot?.body.volume_id === it.id) await snapshot.remove();
      await it.remove();
    }),
    'remove its metadata': unlabel,
    'set image metadata': harmless((it) =>
      it.act({ 'os-set_image_metadata': { metadata: { hw_disk_bus: 'scsi' } } }),
    ),
    retype: harmless((it) => it.act({ 'os-retype': { new_type: 'fast' } })),
    'revert it to its snapshot': harmless(async (it, c) => {
      const { snapshot } = c.roles;
      const revert = { snapshot_id: only(snapshot?.body.volume_id === it.id && snapshot).id };
      await cinder(c, 'POST', `${it.path}/action`, { revert });
      await it.reaches('available');
    }),
    // With a tool's key as well, it cannot be told from a copy that a backup tool has restored.
    'restore a backup into it': happens(async (it, c) => {
      const backup = await c.project.create('backup', { volume_id: (await available(it)).id });
      await post(await backup.reaches('available'), c, '/restore', {
        restore: { volume_id: it.id },
      });
      await it.reaches('available');
      await backup.remove();
    }),
    'write an image to it': uses(async (it, c) => {
      const action = { 'os-reimage': { image_id: c.project.ids.image } };
      await cinder(c, 'POST', `${(await available(it)).path}/action`, action);
      await it.reaches('available');
    }),
    'upload it as an image': beside(async (it) => {
      await (await available(it)).act({ 'os-volume_upload_image': { image_name: 'golden' } });
      await it.reaches('available');
    }),
    'reserve it': uses(async (it) => (await available(it)).act({ 'os-reserve': null })),
    'attach it to a host': uses(async (it) =>
      (await available(it)).act({
        'os-attach': { host_name: 'bare-metal', mountpoint: '/dev/sdb' },
      }),
    ),
    'put it in a group': uses(async (it, c) => {
      const fields = { group_type: 'consistent', volume_types: [(await it.read()).volume_type] };
      const { group } = await cinder(c, 'POST', '/groups', { group: fields });
      await cinder(c, 'PUT', `/groups/${group.id}`, { group: { add_volumes: it.id } });
    }),
  },

  snapshot: {
    ...RELABELLING,
    'set metadata': label,
    "set the janitor's keep": keep,
    'make a volume from it': beside((it, c) =>
      c.project.volume('restored', { snapshot_id: it.id }),
    ),
    delete: remove,
    'remove its metadata': unlabel,
    'back it up': beside((it, c) =>
      c.project.create('backup', { volume_id: it.body.volume_id, snapshot_id: it.id }),
    ),
  },

  share: {
    ...RELABELLING,
    'set metadata': label,
    "set the janitor's keep": keep,
    'make it public': uses((it) => it.update({ is_public: true })),
    'let another host mount it': uses((it, c) => actOn(it, c, { allow_access: ANOTHER_HOST })),
    'take a snapshot': uses((it, c) =>
      c.project.create('share-snapshot', { name: 'before-upgrade', share_id: it.id }),
    ),
    extend: resize('extend', 2),
    shrink: harmless(async (it, c, teardown) => {
      await resize('extend', 3).act(it, c, teardown);
      await resize('shrink', 1).act(it, c, teardown);
    }),
    'revoke its access rule': harmless(async (it, c) => {
      const { access_list } = await manila(c, 'GET', `/share-access-rules?share_id=${it.id}`);
      await actOn(it, c, { deny_access: { access_id: only(access_list[0]).id } });
    }),
    'revert it to its snapshot': harmless(async (it, c) => {
      await actOn(it, c, { revert: { snapshot_id: c.roles['share snapshot']!.id } });
      await it.reaches('available');
    }),
    // The driver writes no metadata unless it is told to.
    'remove its metadata': erases(unlabel.act),
    lock: uses((it, c) =>
      manila(c, 'POST', '/resource-locks', {
        resource_lock: { resource_id: it.id, resource_type: 'share', resource_action: 'delete' },
      }),
    ),
    'offer it to another project': uses((it, c) =>
      manila(c, 'POST', '/share-transfers', { transfer: { share_id: it.id } }),
    ),
    replicate: uses((it, c) =>
      manila(c, 'POST', '/share-replicas', { share_replica: { share_id: it.id } }),
    ),
    'back it up': uses(async (it, c) => {
      await manila(c, 'POST', '/share-backups', { share_backup: { share_id: it.id } });
      await it.reaches('available');
    }),
    'move it to the recycle bin': takes(async (it, c) => {
      for (const made of c.project.made) if (made.kind === 'share-snapshot') await made.remove();
      await actOn(it, c, { soft_delete: null });
    }),
  },

  'share-snapshot': {
    ...RELABELLING,
    delete: remove,
    'set metadata': harmless((it, c) =>
      manila(c, 'POST', `${it.path}/metadata`, { metadata: COST_CENTRE }),
    ),
    "set the janitor's keep": uses((it, c) =>
      manila(c, 'POST', `${it.path}/metadata`, { metadata: KEEP }),
    ),
    'let a host mount it': uses((it, c) => actOn(it, c, { allow_access: ANOTHER_HOST })),
    'make a share from it': beside((it, c) =>
      c.project.create('share', {
        name: 'restored',
        size: 1,
        share_proto: 'NFS',
        snapshot_id: it.id,
      }),
    ),
  },
};
