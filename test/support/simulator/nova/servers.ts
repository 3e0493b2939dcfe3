// A server's life: what it takes from Neutron and Cinder, and what it gives back.
import { randomUUID } from 'node:crypto';
import { createVolume, findStored, isDeletable, removeLater } from '../cinder.js';
import { timestamp, type Scope } from '../cloud.js';
import { IMAGE } from '../glance.js';
import { dropPort, ports } from '../neutron/ports.js';
import { revise } from '../neutron/resource.js';
import { owns, Refusal, refuse } from '../service.js';
import type { Row } from '../table.js';

export const FLAVORS = [
  { id: 'm1.tiny', name: 'm1.tiny', vcpus: 1, ram: 512, disk: 1 },
  { id: 'm1.small', name: 'm1.small', vcpus: 1, ram: 2048, disk: 20 },
  { id: 'm1.medium', name: 'm1.medium', vcpus: 2, ram: 4096, disk: 40 },
  { id: 'unschedulable', name: 'unschedulable', vcpus: 100000, ram: 512, disk: 1 },
];

export function findServer(scope: Scope, id: string): Row {
  const server = scope.db.server.get(id);
  return server && owns(scope, server) ? server : refuse(404, `Instance ${id} could not be found.`);
}

export function requireUnlocked(scope: Scope, server: Row): void {
  if (server.hidden.lock && !scope.admin) refuse(409, `Instance ${server.id} is locked`);
}

/** Checks an entry of `networks`, and returns what will bind it. */
export function planPort(scope: Scope, wanted: any, groups: string[] = []): (server: Row) => Row {
  const { db } = scope;
  const given = wanted.port && db.port.get(wanted.port);
  if (wanted.port && !given) refuse(400, `Port id ${wanted.port} could not be found.`);
  if (given?.device_id) refuse(409, `Port ${given.id} is still in use.`);
  if (!given && !db.network.get(wanted.uuid))
    refuse(400, `Network ${wanted.uuid} could not be found.`);

  return (server) => {
    const port =
      given ||
      ports.create(scope, {
        network_id: wanted.uuid,
        fixed_ips: wanted.fixed_ip && [{ ip_address: wanted.fixed_ip }],
        security_groups: groups.length > 0 ? groups : undefined,
      });
    const hidden = { bound: true, madeByNova: !given };
    revise(scope, 'port', port, {
      device_id: server.id,
      device_owner: 'compute:nova',
      status: 'ACTIVE',
      hidden,
    });
    return port;
  };
}

export function releasePort(scope: Scope, port: Row): void {
  if (port.hidden.madeByNova) dropPort(scope, port);
  else revise(scope, 'port', port, { device_id: '', device_owner: '', status: 'DOWN', hidden: {} });
}

export function attachVolume({ db }: Scope, server: Row, volume: Row, deleteOnTermination = false) {
  const attachment = {
    id: volume.id,
    attachment_id: randomUUID(),
    volume_id: volume.id,
    server_id: server.id,
    host_name: null,
    device: `/dev/sd${String.fromCharCode(97 + server.hidden.disks++)}`,
    attached_at: timestamp('.000000'),
  };
  db.volume.update(volume, {
    status: 'in-use',
    attachments: [attachment],
    hidden: { deleteOnTermination },
  });
}

export const detachVolume = ({ db }: Scope, volume: Row) =>
  db.volume.update(volume, { status: 'available', attachments: [], hidden: {} });

export function availableVolume(scope: Scope, id: string): Row {
  const volume = findStored(scope, 'volume', id);
  if (volume.status === 'available') return volume;
  refuse(400, `Invalid volume: volume ${id} status must be available, but is ${volume.status}`);
}

/** Checks an entry of `block_device_mapping_v2`, and returns what will attach it. */
function planVolume(scope: Scope, mapping: any): (server: Row) => void {
  if (mapping.destination_type !== 'volume') return () => {};
  const given = mapping.source_type === 'volume' ? availableVolume(scope, mapping.uuid) : undefined;
  const boots = Number(mapping.boot_index ?? -1) === 0;
  if (boots && given?.bootable === 'false')
    refuse(400, `Block Device ${given.id} is not bootable.`);

  return (server) => {
    const imageRef = mapping.source_type === 'image' ? mapping.uuid : undefined;
    const volume = given ?? createVolume(scope, { name: '', size: mapping.volume_size, imageRef });
    attachVolume(scope, server, volume, Boolean(mapping.delete_on_termination));
    if (boots) server.hidden.rootVolume = volume.id;
  };
}

function groupId({ db, projectId }: Scope, name: string): string {
  const group =
    db.securityGroup.get(name) ?? db.securityGroup.where('name', `${projectId} ${name}`)[0];
  return group?.id ?? refuse(400, `Security group ${name} not found.`);
}

export function createServer(scope: Scope, fields: any, serverGroup?: string): Row {
  const { cloud, db } = scope;
  const flavor =
    FLAVORS.find(({ id }) => id === fields.flavorRef) ??
    refuse(400, `Flavor ${fields.flavorRef} could not be found.`);
  const mappings: any[] = fields.block_device_mapping_v2 ?? [];
  if (!fields.imageRef && mappings.length === 0) refuse(400, 'Missing imageRef attribute');
  if (fields.imageRef && fields.imageRef !== IMAGE.id)
    refuse(400, `Image ${fields.imageRef} could not be found.`);
  const groups = (fields.security_groups ?? [])
    .filter(({ name }) => name !== 'default')
    .map(({ name }) => groupId(scope, name));
  const networks: any[] = Array.isArray(fields.networks) ? fields.networks : [];
  const steps = [
    ...networks.map((wanted) => planPort(scope, wanted, groups)),
    ...mappings.map((mapping) => planVolume(scope, mapping)),
  ];

  const server = db.server.add({
    id: randomUUID(),
    name: fields.name,
    status: 'BUILD',
    project_id: scope.projectId,
    user_id: scope.userId,
    metadata: fields.metadata ?? {},
    description: fields.description ?? null,
    tags: fields.tags ?? [],
    key_name: fields.key_name ?? null,
    created: timestamp(),
    updated: timestamp(),
    hidden: {
      flavor,
      image: fields.imageRef,
      serverGroup,
      task: null,
      disks: fields.imageRef ? 1 : 0,
    },
  });
  db.serverGroup.get(serverGroup ?? '')?.members.push(server.id);

  let failure = flavor.id === 'unschedulable' ? 'No valid host was found. ' : undefined;
  try {
    if (!failure) steps.forEach((step) => step(server));
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    failure = `Build of instance ${server.id} aborted: ${error.message}`;
  }
  server.hidden.scheduled = !failure;
  cloud.later(cloud.knobs.latency.serverCreate, () => {
    if (server.status !== 'BUILD') return;
    server.status = failure ? 'ERROR' : 'ACTIVE';
    if (failure) server.fault = { code: 500, message: failure, created: timestamp() };
  });
  return server;
}

function destroy(scope: Scope, server: Row): void {
  const { db, region } = scope;
  db.server.remove(server);
  Object.assign(server, { status: 'DELETED', updated: timestamp() }).hidden.task = null;
  region.deleted.server.set(server.id, server);

  db.port.where('device', server.id).forEach((port) => releasePort(scope, port));
  for (const volume of db.volume.where('server', server.id)) {
    const { deleteOnTermination } = volume.hidden;
    detachVolume(scope, volume);
    // Nova says nothing when Cinder refuses, as it does for a volume with a snapshot.
    if (deleteOnTermination && isDeletable(scope, volume)) removeLater(scope, 'volume', volume);
  }
  const group = db.serverGroup.get(server.hidden.serverGroup);
  if (group) group.members = group.members.filter((id: string) => id !== server.id);
}

/** Returns whether this started anything. */
export function deleteServer(scope: Scope, server: Row, { force = false } = {}): boolean {
  const { cloud } = scope;
  requireUnlocked(scope, server);
  if (server.hidden.task || (server.status === 'SOFT_DELETED' && !force)) return false;
  if (!server.hidden.scheduled) {
    destroy(scope, server);
    return true;
  }
  const soft = cloud.knobs.softDelete && !force;
  server.hidden.task = soft ? 'soft-deleting' : 'deleting';
  cloud.later(cloud.knobs.latency.serverDelete, () => {
    if (!soft) return destroy(scope, server);
    server.status = 'SOFT_DELETED';
    server.hidden.task = null;
  });
  return true;
}
