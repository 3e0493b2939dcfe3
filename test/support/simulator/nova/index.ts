import { randomUUID } from 'node:crypto';
import { createStored } from '../cinder.js';
import type { Scope } from '../cloud.js';
import { ACCEPTED, inListedProjects, namedFault, NO_CONTENT, ok, owns, pick } from '../service.js';
import { refuse, routes, sent, webobNotFound } from '../service.js';
import type { Request, ServiceDefinition } from '../service.js';
import type { Row } from '../table.js';
import { attachVolume, availableVolume, createServer, deleteServer } from './servers.js';
import {
  detachVolume,
  findServer,
  FLAVORS,
  planPort,
  releasePort,
  requireUnlocked,
} from './servers.js';
import { linksOf, listServers, serverView, versionOf } from './views.js';

const target = (request: Request) => findServer(request, request.params.id!);

function unlockedTarget(request: Request): Row {
  const server = target(request);
  requireUnlocked(request, server);
  return server;
}

const STATUS_AFTER = {
  'os-stop': 'SHUTOFF',
  pause: 'PAUSED',
  suspend: 'SUSPENDED',
  shelve: 'SHELVED_OFFLOADED',
  rescue: 'RESCUE',
  reboot: 'ACTIVE',
  rebuild: 'ACTIVE',
};

function act(request: Request) {
  const server = target(request);
  const [action] = Object.keys(request.body ?? {});
  switch (action) {
    case 'lock':
      server.hidden.lock ??= {
        byAdmin: server.project_id !== request.projectId,
        reason: request.body.lock?.locked_reason,
      };
      return ACCEPTED;
    case 'unlock':
      if (server.hidden.lock?.byAdmin && !request.admin) {
        refuse(
          403,
          "Policy doesn't allow os_compute_api:os-lock-server:unlock:unlock_override to be performed.",
        );
      }
      delete server.hidden.lock;
      return ACCEPTED;
    case 'resize':
      requireUnlocked(request, server);
      server.hidden.flavor = FLAVORS.find(({ id }) => id === request.body.resize.flavorRef);
      server.status = 'VERIFY_RESIZE';
      return ACCEPTED;
    case 'confirmResize':
      server.status = 'ACTIVE';
      return NO_CONTENT;
    case 'createImage':
      for (const { id, size } of server.hidden.rootVolume
        ? request.db.volume.where('server', server.id)
        : []) {
        const name = `snapshot for ${request.body.createImage.name}`;
        createStored(request, 'snapshot', { name, volume_id: id, size });
      }
      return ACCEPTED;
    case 'forceDelete':
      return { ...ACCEPTED, unchanged: !deleteServer(request, server, { force: true }) };
    default:
      requireUnlocked(request, server);
      server.status = STATUS_AFTER[action] ?? refuse(400, `There is no such action: ${action}`);
      return ACCEPTED;
  }
}

const serverRoutes = routes('server', {
  'GET /servers': (request) =>
    listServers(request, (server) => ({
      ...pick(server, ['id', 'name']),
      links: linksOf(request, server),
    })),
  'GET /servers/detail': (request) => listServers(request, (server) => serverView(request, server)),
  'GET /servers/:id': (request) => ok({ server: serverView(request, target(request)) }),
  'POST /servers': (request) => {
    const fields = sent(request, 'server');
    if (fields.tags && versionOf(request) < 52) {
      refuse(400, "Additional properties are not allowed ('tags' was unexpected)");
    }
    const server = createServer(request, fields, request.body['os:scheduler_hints']?.group);
    return ok({ server: { id: server.id, links: linksOf(request, server) } }, 202);
  },
  'PUT /servers/:id': (request) => {
    const server = Object.assign(
      target(request),
      pick(sent(request, 'server'), ['name', 'description']),
    );
    return ok({ server: serverView(request, server) });
  },
  'DELETE /servers/:id': (request) => ({
    ...NO_CONTENT,
    unchanged: !deleteServer(request, target(request)),
  }),
  'POST /servers/:id/action': act,
  'PUT /servers/:id/tags': (request) =>
    ok({ tags: (target(request).tags = sent(request, 'tags')) }),
  'POST /servers/:id/metadata': (request) =>
    ok({ metadata: Object.assign(unlockedTarget(request).metadata, sent(request, 'metadata')) }),
});

const attachmentView = ({ id, attachments: [{ server_id, device }] }: Row) => ({
  id,
  volumeId: id,
  serverId: server_id,
  device,
});
const interfaceView = (port: Row) => ({
  port_id: port.id,
  net_id: port.network_id,
  mac_addr: port.mac_address,
  port_state: port.status,
  fixed_ips: port.fixed_ips,
});

const attachmentRoutes = routes('server', {
  'GET /servers/:id/os-volume_attachments': (request) =>
    ok({
      volumeAttachments: request.db.volume.where('server', target(request).id).map(attachmentView),
    }),
  'POST /servers/:id/os-volume_attachments': (request) => {
    const server = unlockedTarget(request);
    if (server.status === 'BUILD') {
      refuse(409, `Cannot 'attach_volume' instance ${server.id} while it is in vm_state building`);
    }
    const { volumeId, delete_on_termination } = sent(request, 'volumeAttachment');
    const volume = availableVolume(request, volumeId);
    attachVolume(request, server, volume, delete_on_termination);
    return ok({ volumeAttachment: attachmentView(volume) });
  },
  'PUT /servers/:id/os-volume_attachments/:volume': (request) => {
    const { db, params } = request;
    const server = unlockedTarget(request);
    const volume =
      db.volume.where('server', server.id).find(({ id }) => id === params.volume) ??
      refuse(404, `Instance ${server.id} is not attached to volume ${params.volume}`);
    if (versionOf(request) < 85) refuse(403, "Policy doesn't allow a swap of volumes.");
    volume.hidden.deleteOnTermination = sent(request, 'volumeAttachment').delete_on_termination;
    return ACCEPTED;
  },
  'DELETE /servers/:id/os-volume_attachments/:volume': (request) => {
    const { cloud, db, params } = request;
    const server = unlockedTarget(request);
    const volume =
      db.volume.where('server', server.id).find(({ id }) => id === params.volume) ??
      refuse(404, `Instance ${server.id} is not attached to volume ${params.volume}`);
    if (volume.id === server.hidden.rootVolume) refuse(400, 'Cannot detach a root device volume');
    volume.status = 'detaching';
    cloud.later(cloud.knobs.latency.volume, () => {
      if (volume.status === 'detaching') detachVolume(request, volume);
    });
    return ACCEPTED;
  },
  'GET /servers/:id/os-interface': (request) =>
    ok({
      interfaceAttachments: request.db.port.where('device', target(request).id).map(interfaceView),
    }),
  'POST /servers/:id/os-interface': (request) => {
    const { port_id, net_id } = sent(request, 'interfaceAttachment');
    const port = planPort(request, { port: port_id, uuid: net_id })(unlockedTarget(request));
    return ok({ interfaceAttachment: interfaceView(port) });
  },
  'DELETE /servers/:id/os-interface/:port': (request) => {
    const { db, params } = request;
    const port = db.port
      .where('device', unlockedTarget(request).id)
      .find(({ id }) => id === params.port);
    releasePort(request, port ?? refuse(404, `Port ${params.port} is not attached`));
    return ACCEPTED;
  },
});

export const createServerGroup = (scope: Scope, { name, policy, policies = [policy] }: any) =>
  scope.db.serverGroup.add({
    id: randomUUID(),
    name,
    policies,
    members: [],
    metadata: {},
    project_id: scope.projectId,
    user_id: scope.userId,
  });

function findGroup(request: Request): Row {
  const { id } = request.params;
  const group = request.db.serverGroup.get(id!);
  return group && owns(request, group)
    ? group
    : refuse(404, `Instance group ${id} could not be found.`);
}

function groupView(request: Request, { id, name, members, policies, project_id, user_id }: Row) {
  const version = versionOf(request);
  return {
    id,
    name,
    members,
    ...(version >= 13 && { project_id, user_id }),
    ...(version >= 64 ? { policy: policies[0], rules: {} } : { policies, metadata: {} }),
  };
}

const groupRoutes = routes('serverGroup', {
  'GET /os-server-groups': (request) => {
    const groups = request.db.serverGroup.all().filter(inListedProjects(request));
    return ok({ server_groups: groups.map((group) => groupView(request, group)) });
  },
  'GET /os-server-groups/:id': (request) =>
    ok({ server_group: groupView(request, findGroup(request)) }),
  'POST /os-server-groups': (request) =>
    ok({
      server_group: groupView(request, createServerGroup(request, sent(request, 'server_group'))),
    }),
  'DELETE /os-server-groups/:id': (request) => {
    request.db.serverGroup.remove(findGroup(request));
    return NO_CONTENT;
  },
});

const findKeyPair = ({ db, params, userId }: Request) =>
  db.keypair.get(`${userId} ${params.id}`) ?? refuse(404, `Keypair ${params.id} not found.`);

/** A key pair belongs to a user, and is known by its name. */
const keyPairRoutes = routes('keypair', {
  'GET /os-keypairs': ({ db, userId }) =>
    ok({
      keypairs: db.keypair
        .all()
        .filter((row) => row.user_id === userId)
        .map(({ name }) => ({ keypair: { name } })),
    }),
  'GET /os-keypairs/:id': (request) => ok({ keypair: pick(findKeyPair(request), ['name']) }),
  'POST /os-keypairs': (request) => {
    const { db, userId: user_id, projectId: project_id } = request;
    const { name } = sent(request, 'keypair');
    db.keypair.add({ id: `${user_id} ${name}`, name, user_id, project_id });
    return ok({ keypair: { name } });
  },
  'DELETE /os-keypairs/:id': (request) => {
    request.db.keypair.remove(findKeyPair(request));
    return ACCEPTED;
  },
});

const flavorRoutes = routes(undefined, {
  'GET /flavors': () => ok({ flavors: FLAVORS.map(({ id, name }) => ({ id, name })) }),
  'GET /flavors/detail': () => ok({ flavors: FLAVORS }),
});

export const nova: ServiceDefinition = {
  name: 'compute',
  base: /^\/v2\.1(\/(?<project>[0-9a-f]{32}))?/,
  versions: { status: 200, id: 'v2.1', path: '/v2.1', min: '2.1', max: '2.93' },
  routes: [...serverRoutes, ...attachmentRoutes, ...groupRoutes, ...keyPairRoutes, ...flavorRoutes],
  admit(request) {
    const { project = request.projectId } = request.params;
    if (project !== request.projectId) refuse(400, 'Malformed request URL');
    versionOf(request);
  },
  errorBody: namedFault,
  wrongPath: webobNotFound,
};
