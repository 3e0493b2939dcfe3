import { randomUUID } from 'node:crypto';
import { createStored, findStored, requireOwnProject, storedRoutes } from './cinder.js';
import { microversion, namedFault, ok, omit, routes, sent, webobNotFound } from './service.js';
import type { Request, ServiceDefinition } from './service.js';
import { whenAvailable } from './storage-actions.js';
import type { Row } from './table.js';

const since = (request: Request, minor: number) => microversion(request, 73) >= minor;

const shareView = (request: Request, share: Row) => ({
  is_public: false,
  is_soft_deleted: false,
  ...omit(share, 'hidden', 'share_group_id'),
  ...(since(request, 31) && { share_group_id: share.share_group_id ?? null }),
});

const snapshotView = (request: Request, snapshot: Row) =>
  omit(snapshot, 'hidden', ...(since(request, 73) ? [] : ['metadata']));

/** Makes something that refers to a share. Only what that does to the share is kept. */
const concerning = (key: string, change: (share: Row) => unknown) => (request: Request) => {
  const { share_id, resource_id = share_id } = sent(request, key);
  change(whenAvailable(findStored(request, 'share', resource_id)));
  return ok({ [key]: { id: randomUUID() } }, 202);
};

export const manila: ServiceDefinition = {
  name: 'share',
  base: /^\/v2(\/(?<project>[0-9a-f]{32}))?/,
  versions: { status: 300, id: 'v2.0', path: '/v2', min: '2.0', max: '2.73' },
  routes: [
    ...storedRoutes('share', shareView),
    ...routes('share', {
      'POST /shares': (request) =>
        ok({ share: shareView(request, createStored(request, 'share', sent(request, 'share'))) }),
      'POST /resource-locks': concerning('resource_lock', (it) => (it.hidden.isLocked = true)),
      'POST /share-transfers': concerning('transfer', (it) => (it.status = 'awaiting_transfer')),
      'POST /share-replicas': concerning('share_replica', (it) => (it.has_replicas = true)),
      'POST /share-backups': concerning('share_backup', (it) => (it.hidden.hasBackup = true)),
      'GET /share-access-rules': (request) => {
        const { hidden } = findStored(request, 'share', request.query.get('share_id')!);
        return ok({ access_list: hidden.accessRules ?? [] });
      },
    }),
    ...storedRoutes('shareSnapshot', snapshotView),
    ...routes('shareSnapshot', {
      'GET /snapshots/:id/access-list': (request) => {
        const { hidden } = findStored(request, 'shareSnapshot', request.params.id!);
        return ok({ snapshot_access_list: hidden.accessRules ?? [] });
      },
      'POST /snapshots': (request) => {
        const fields = sent(request, 'snapshot');
        const { size } = findStored(request, 'share', fields.share_id);
        const snapshot = createStored(request, 'shareSnapshot', { ...fields, size });
        return ok({ snapshot: snapshotView(request, snapshot) }, 202);
      },
    }),
  ],
  admit: requireOwnProject,
  errorBody: namedFault,
  wrongPath: webobNotFound,
};
