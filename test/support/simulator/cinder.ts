import { randomUUID } from 'node:crypto';
import { timestamp, type Scope } from './cloud.js';
import { allFilters, fieldFilter, listBody, page, type Predicate } from './listing.js';
import { ACCEPTED, inListedProjects, microversion, namedFault, ok, omit, owns } from './service.js';
import { pick, refuse, routes, sent, webobNotFound } from './service.js';
import type { Request, ServiceDefinition } from './service.js';
import { MEMBERS_ACTIONS, requireNoDependents, whenAvailable } from './storage-actions.js';
import type { Row } from './table.js';

/** Manila began as a copy of Cinder, so its shares are kept and listed in the same way. */
export type Stored = 'volume' | 'snapshot' | 'backup' | 'share' | 'shareSnapshot';
type View = (request: Request, row: Row) => object;

/** The word for it in paths and bodies. */
const nounOf = (kind: Stored) => (kind === 'shareSnapshot' ? 'snapshot' : kind);
const isOfManila = (kind: Stored) => kind.startsWith('share');

const DELETABLE = ['available', 'error', 'error_restoring', 'error_extending', 'error_managing'];
const versionOf = (request: Request) => microversion(request, 70);
const isSet = ({ query }: Request, flag: string) => /^(true|1)$/i.test(query.get(flag) ?? '');

export function findStored(scope: Scope, kind: Stored, id: string): Row {
  const row = scope.db[kind].get(id);
  const name = kind[0]!.toUpperCase() + kind.slice(1);
  return row && owns(scope, row) ? row : refuse(404, `${name} ${id} could not be found.`);
}

export function createStored({ cloud, db, projectId }: Scope, kind: Stored, fields: any): Row {
  const row = db[kind].add({
    name: null,
    description: null,
    metadata: {},
    ...fields,
    id: randomUUID(),
    status: 'creating',
    project_id: projectId,
    created_at: timestamp('.000000'),
    updated_at: null,
    hidden: {},
  });
  cloud.later(cloud.knobs.latency.volume, () => {
    if (row.status === 'creating') row.status = 'available';
  });
  return row;
}

export function removeLater({ cloud, db }: Scope, kind: Stored, row: Row): void {
  row.status = 'deleting';
  cloud.later(cloud.knobs.latency.volume, () => {
    // A test may have forced another status in the meantime.
    if (row.status === 'deleting') db[kind].remove(row);
  });
}

export function createVolume(scope: Scope, { imageRef, ...fields }: any): Row {
  const size = fields.snapshot_id ? findStored(scope, 'snapshot', fields.snapshot_id).size : 0;
  if (!fields.size && !size) refuse(400, "Invalid input: 'size' is a required property");
  return createStored(scope, 'volume', {
    size,
    availability_zone: 'nova',
    volume_type: '__DEFAULT__',
    snapshot_id: null,
    source_volid: null,
    consistencygroup_id: null,
    replication_status: null,
    encrypted: false,
    multiattach: false,
    ...fields,
    user_id: scope.userId,
    bootable: String(Boolean(imageRef)),
    attachments: [],
    ...(imageRef && { volume_image_metadata: { image_id: imageRef } }),
  });
}

export function isDeletable({ db }: Scope, volume: Row, cascade = false): boolean {
  const goesToo = ({ status }: Row) =>
    cascade && ['available', 'error', 'deleting'].includes(status);
  return (
    DELETABLE.includes(volume.status) &&
    volume.attachments.length === 0 &&
    !volume.group_id &&
    db.snapshot.where('volume', volume.id).every(goesToo)
  );
}

function metadataFilter(json: string): Predicate | undefined {
  try {
    const wanted = Object.entries(JSON.parse(json.replaceAll("'", '"')));
    return ({ metadata }) => wanted.every(([key, value]) => metadata[key] === value);
  } catch {
    return undefined;
  }
}

function list(request: Request, kind: Stored, view: View) {
  const matches = allFilters(request, (name, values) => {
    if (['name', 'status', 'volume_id'].includes(name)) return fieldFilter(name, values.slice(-1));
    if (name === 'metadata' && kind !== 'backup') {
      return kind === 'snapshot' && versionOf(request) < 22
        ? undefined
        : metadataFilter(values[0]!);
    }
    const strict = !isOfManila(kind) && !request.admin && versionOf(request) >= 31;
    return strict ? refuse(400, `Invalid filters ${name} are found in query options.`) : undefined;
  });
  const table = request.db[kind];
  const matching = table
    .all()
    .filter(inListedProjects(request))
    .filter((row) => !row.is_soft_deleted && matches(row));
  const { rows, next } = page(request, table, matching, {
    defaultLimit: 1000,
    byOffset: isOfManila(kind),
    newestFirst: true,
    requireMarker: (id) => findStored(request, kind, id),
  });
  return ok(
    listBody(
      `${nounOf(kind)}s`,
      rows.map((row) => view(request, row)),
      next,
    ),
  );
}

/** Every route but create. */
export function storedRoutes(kind: Stored, view: View) {
  const noun = nounOf(kind);
  const target = (request: Request) => findStored(request, kind, request.params.id!);
  const brief: View = (_, row) =>
    kind === 'snapshot'
      ? omit(row, 'hidden', 'project_id')
      : { id: row.id, name: row.name, links: [] };
  return routes(kind, {
    [`GET /${noun}s`]: (request) => list(request, kind, brief),
    [`GET /${noun}s/detail`]: (request) => list(request, kind, view),
    [`GET /${noun}s/:id`]: (request) => ok({ [noun]: view(request, target(request)) }),
    [`PUT /${noun}s/:id`]: (request) => {
      const changes = pick(sent(request, noun), ['name', 'description', 'metadata', 'is_public']);
      return ok({ [noun]: view(request, Object.assign(target(request), changes)) });
    },
    [`POST /${noun}s/:id/metadata`]: (request) =>
      ok({ metadata: Object.assign(target(request).metadata, sent(request, 'metadata')) }),
    [`PUT /${noun}s/:id/metadata`]: (request) =>
      ok({ metadata: (target(request).metadata = sent(request, 'metadata')) }),
    [`POST /${noun}s/:id/action`]: (request) => {
      const row = target(request);
      const [action] = Object.keys(request.body ?? {});
      if (action in MEMBERS_ACTIONS) {
        MEMBERS_ACTIONS[action](row, request.body[action], request);
        return ACCEPTED;
      }
      if (action === 'os-detach') refuse(409, 'Detach volume from instance using the Compute API');
      if (action !== 'os-reset_status' && action !== 'os-force_delete') {
        refuse(400, `There is no such action: ${action}`);
      }
      if (!request.admin) refuse(403, `Policy doesn't allow ${action} to be performed.`);
      if (action === 'os-force_delete') removeLater(request, kind, row);
      else row.status = request.body[action].status ?? row.status;
      return ACCEPTED;
    },
    [`DELETE /${noun}s/:id`]: (request) => {
      const row = target(request);
      if (kind === 'volume') return deleteVolume(request, row);
      if (row.share_group_id && request.query.get('share_group_id') !== row.share_group_id)
        refuse(400, "Must provide 'share_group_id' as a request parameter.");
      if (kind === 'share') requireNoDependents(request.db, row);
      if (!['available', 'error'].includes(row.status)) {
        refuse(400, `Invalid ${kind}: status must be available or error.`);
      }
      removeLater(request, kind, row);
      return ACCEPTED;
    },
  });
}

function deleteVolume(request: Request, volume: Row) {
  const force = isSet(request, 'force') && versionOf(request) >= 23;
  if (force && !request.admin) {
    refuse(
      403,
      "Policy doesn't allow volume_extension:volume_admin_actions:force_delete to be performed.",
    );
  }
  if (!force && !isDeletable(request, volume, isSet(request, 'cascade'))) {
    refuse(
      400,
      'Invalid volume: Volume status must be available or error or error_restoring or error_extending or error_managing and must not be migrating, attached, belong to a group, have snapshots, awaiting a transfer, or be disassociated from snapshots after volume transfer.',
    );
  }
  request.db.snapshot
    .where('volume', volume.id)
    .forEach((row) => removeLater(request, 'snapshot', row));
  removeLater(request, 'volume', volume);
  return ACCEPTED;
}

const volumeView: View = ({ base }, row) => ({
  ...omit(row, 'hidden', 'project_id'),
  'os-vol-tenant-attr:tenant_id': row.project_id,
  links: [{ rel: 'self', href: `${base}/volumes/${row.id}` }],
});
const snapshotView: View = (_, row) => ({
  ...omit(row, 'hidden', 'project_id'),
  'os-extended-snapshot-attributes:project_id': row.project_id,
  'os-extended-snapshot-attributes:progress': '100%',
});
const backupView: View = (request, row) => ({
  ...omit(row, 'hidden', 'project_id', 'metadata'),
  ...(versionOf(request) >= 43 && { metadata: row.metadata }),
  ...(versionOf(request) >= 18 &&
    request.admin && { 'os-backup-project-attr:project_id': row.project_id }),
});

const copyRoutes = (kind: 'snapshot' | 'backup', view: View) => [
  ...storedRoutes(kind, view),
  ...routes(kind, {
    [`POST /${kind}s`]: (request) => {
      const { force, ...fields } = sent(request, kind);
      const { status, size } = findStored(request, 'volume', fields.volume_id);
      if (status !== 'available' && !(force && status === 'in-use')) {
        refuse(
          400,
          `Invalid volume: Volume ${fields.volume_id} status must be available, but current status is: ${status}.`,
        );
      }
      return ok({ [kind]: view(request, createStored(request, kind, { ...fields, size })) }, 202);
    },
  }),
];

export function requireOwnProject({ params, projectId }: Request): void {
  if ((params.project ?? projectId) !== projectId) refuse(400, 'Malformed request url');
}

export const cinder: ServiceDefinition = {
  name: 'volume',
  base: /^\/v3(\/(?<project>[0-9a-f]{32}))?/,
  versions: { status: 300, id: 'v3.0', path: '/v3', min: '3.0', max: '3.70' },
  routes: [
    ...storedRoutes('volume', volumeView),
    ...routes('volume', {
      'POST /volumes': (request) =>
        ok({ volume: volumeView(request, createVolume(request, sent(request, 'volume'))) }, 202),
      'POST /os-volume-transfer': (request) => {
        const volume = findStored(request, 'volume', sent(request, 'transfer').volume_id);
        if (volume.status !== 'available') refuse(400, 'Invalid volume: status must be available');
        volume.status = 'awaiting-transfer';
        return ok({ transfer: { id: randomUUID(), volume_id: volume.id } }, 202);
      },
      'POST /backups/:id/restore': (request) => {
        const volume = findStored(request, 'volume', sent(request, 'restore').volume_id);
        whenAvailable(volume).metadata.src_backup_id = request.params.id;
        return ACCEPTED;
      },
    }),
    // A group exists only as its volumes' `group_id`.
    ...routes(undefined, {
      'POST /groups': () => ok({ group: { id: randomUUID() } }, 202),
      'PUT /groups/:id': (request) => {
        const volume = findStored(request, 'volume', sent(request, 'group').add_volumes);
        volume.group_id = request.params.id;
        return ACCEPTED;
      },
    }),
    ...copyRoutes('snapshot', snapshotView),
    ...copyRoutes('backup', backupView),
  ],
  admit(request) {
    requireOwnProject(request);
    versionOf(request);
  },
  errorBody: namedFault,
  wrongPath: webobNotFound,
};
